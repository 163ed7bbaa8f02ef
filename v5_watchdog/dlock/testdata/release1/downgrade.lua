-- Turn the writer into a reader, for the rest of its lease, and let in the
-- readers at the head of the queue. It is safe to repeat.
--
-- KEYS     see queue.lua
-- ARGV[1]  owner id
--
-- Reply: '1' if owner is now a reader, or else '0'.

local owner = ARGV[1]

if redis.call('hexists', lock, owner) == 1 then
  share(lock, readers, owner, redis.call('pttl', lock))
  redis.call('hdel', lock, owner)
  admit()
end
return reads(lock, readers, owner) and '1' or '0'
