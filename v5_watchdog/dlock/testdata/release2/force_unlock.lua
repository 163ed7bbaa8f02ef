-- Take the lock from whoever holds it, and pass it on.
--
-- KEYS  see grant.lua
--
-- Reply: '1' if it was held, or else '0'.

local fields = try('hgetall', lock)
local refusal = not fields and refuse_data(lock)
if refusal then return refusal end
for i = 1, #(fields or {}), 2 do
  if fields[i] ~= 'mode' and not string.match(fields[i + 1], '^%d+$') then -- Redisson's has a mode
    return redis.error_reply('WRONGTYPE the key is a hash, but not of owners and counts')
  end
end

local held = redis.call('del', lock) == 1
redis.call('del', readers)
pass_on(held)
return status(held)
