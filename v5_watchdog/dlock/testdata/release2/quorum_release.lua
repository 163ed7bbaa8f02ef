-- release: frees the lock on one server of a quorum. The receipt makes a repeat
-- give the same reply, and stops an acquire that is still on its way.
--
-- KEYS     see quorum_acquire.lua
-- ARGV[1]  owner id
-- ARGV[2]  how long to keep the receipt, ms
-- ARGV[3]  the channel on which to publish the owner id, if waiters should be woken
-- ARGV[4]  for how many ms more the lock stays taken; given only for a minimum hold
--
-- Reply: the owner id if it held the lock here, or else ''; and how many
-- listeners the message reached.

local lock, _, receipt = unpack(KEYS)
local owner, keep, channel, stay = unpack(ARGV)

if try('hdel', lock, owner) ~= 1 then
  redis.call('set', receipt, '', 'px', keep, 'nx')
  return {redis.call('get', receipt), 0}
end
redis.call('set', receipt, owner, 'px', keep)
if stay then -- see release.lua
  redis.call('hset', lock, owner .. ':min-hold', '1')
  redis.call('pexpire', lock, stay)
end
return {owner, channel and try('publish', channel, owner) or 0}
