-- Read or write a fenced value. Either records the hold in it, which shuts out
-- every earlier hold, and any other that has the same number.
--
-- KEYS[1]  hash: fence, owner, value
-- ARGV[1]  the hold's fence number
-- ARGV[2]  the hold's owner id
-- ARGV[3]  the new value, given only to write
--
-- Reply: 'ok' and the value read, if any; or 'stale' and the number that is recorded.

local fence, owner, value = unpack(redis.call('hmget', KEYS[1], 'fence', 'owner', 'value'))

if not fence and redis.call('exists', KEYS[1]) == 1 then
  return redis.error_reply('WRONGTYPE the key of this FencedValue holds a lock or other data')
elseif fence and owner ~= ARGV[2] and tonumber(ARGV[1]) <= tonumber(fence) then
  return {'stale', fence}
elseif ARGV[3] then
  redis.call('hset', KEYS[1], 'fence', ARGV[1], 'owner', ARGV[2], 'value', ARGV[3])
  return {'ok', ''}
end
redis.call('hset', KEYS[1], 'fence', ARGV[1], 'owner', ARGV[2])
return {'ok', value or ''}
