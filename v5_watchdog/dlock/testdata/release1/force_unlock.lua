-- Take the lock from whoever holds it, and pass it on.
--
-- KEYS     see queue.lua
-- ARGV[1]  Redisson's channel, given only with Redisson
--
-- Reply: '1' if it was held, or else '0'.

local fields = redis.call('hgetall', lock)
for i = 1, #fields, 2 do
  if fields[i] ~= 'mode' and not string.match(fields[i + 1], '^%d+$') then -- Redisson's has a mode
    return redis.error_reply('WRONGTYPE the key is a hash, but not of owners and counts')
  end
end

local held = #fields > 0
redis.call('del', lock, readers)
pass_on(held, ARGV[1])
return held and '1' or '0'
