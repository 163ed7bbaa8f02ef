-- release: frees the lock on one server of a quorum. The receipt makes a repeat
-- give the same reply, and stops an acquire that is still on its way.
--
-- KEYS     see quorum_acquire.lua
-- ARGV[1]  owner id
-- ARGV[2]  how long to keep the receipt, ms
-- ARGV[3]  the channel on which to publish the owner id, if waiters should be woken
--
-- Reply: the owner id if it held the lock here, or else ''; and how many
-- listeners the message reached.

local lock, _, receipt = unpack(KEYS)
local owner, keep, channel = unpack(ARGV)

if redis.call('hdel', lock, owner) == 0 then
  redis.call('set', receipt, '', 'px', keep, 'nx')
  return {redis.call('get', receipt), 0}
end
redis.call('set', receipt, owner, 'px', keep)
return {owner, channel and redis.call('publish', channel, owner) or 0}
