-- Library: commands that may be refused without failing the script.

-- Another library's lock does not announce its release. A waiter looks this often, in ms.
local foreign_poll = 50

-- try is redis.call, but returns nil if the key has another type, or if a sharded
-- server refuses a channel because it lies in another slot than the keys.
local function try(...)
  local reply = redis.pcall(...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  for _, harmless in ipairs({'wrongtype', 'slot', 'non local'}) do
    if string.find(string.lower(reply.err), harmless) then return nil end
  end
  return redis.call(...) -- fails again, with the server's own words
end

-- refuse_data is for a lock that is no hash. A string that expires is another
-- library's lock, and gives nil. Anything else gives the error to reply with.
local function refuse_data(lock)
  local kind = redis.call('type', lock).ok
  if kind ~= 'string' then
    return redis.error_reply('WRONGTYPE the key holds a ' .. kind .. ', which is no lock')
  elseif redis.call('pttl', lock) < 0 then
    return redis.error_reply('WRONGTYPE the key holds a string with no TTL, which is no lock')
  end
end

