-- Give up the lock, or a place in its queue, and pass the lock on. The receipt
-- makes a repeat give the same reply, and stops an acquire that is still on its way.
--
-- KEYS     see queue.lua
-- ARGV[1]  owner id
-- ARGV[2]  how long to keep the receipt, ms
-- ARGV[3]  Redisson's channel, given only with Redisson
--
-- Reply: '1' if owner held the lock, or else '0'.

local owner, keep, channel = unpack(ARGV)

local held = '1'
if redis.call('hdel', lock, owner) == 0 then
  if reads(lock, readers, owner) then
    redis.call('zrem', readers, owner)
    settle(lock, readers)
  else
    held = redis.call('get', receipt) or '0'
    redis.call('hdel', waiters, owner)
    redis.call('lrem', queue, '0', owner)
  end
end
redis.call('set', receipt, held, 'px', keep)
pass_on(held == '1', channel)
return held
