-- Turn the writer into a reader, for the rest of its lease, and let in the
-- readers at the head of the queue. It is safe to repeat.
--
-- KEYS     see grant.lua
-- ARGV[1]  owner id
--
-- Reply: see status in holders.lua.

local owner = ARGV[1]

if role(lock, readers, owner) == 'write' then
  share(lock, readers, owner, redis.call('pttl', lock))
  redis.call('hdel', lock, owner)
  admit()
end
return status(role(lock, readers, owner))
