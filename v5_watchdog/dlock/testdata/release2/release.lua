-- Give up the lock, or a place in its queue, and pass the lock on. The receipt
-- makes a repeat give the same reply, and stops an acquire that is still on its way.
--
-- KEYS     see grant.lua
-- ARGV[1]  owner id
-- ARGV[2]  how long to keep the receipt, ms
-- ARGV[3]  for how many ms more the lock stays taken; given only for a minimum hold
--
-- Reply: see status in holders.lua.

local owner, keep, stay = unpack(ARGV)

local held, why = role(lock, readers, owner)
local reply = status(held, why)
if held == 'write' then
  redis.call('hdel', lock, owner)
elseif held == 'read' then
  redis.call('zrem', readers, owner)
  settle(lock, readers)
else
  if why == 'overrun' then redis.call('hdel', lock, owner) end
  reply = redis.call('get', receipt) or reply
  redis.call('hdel', waiters, owner)
  redis.call('lrem', queue, '0', owner)
end
redis.call('set', receipt, reply, 'px', keep)

if held and stay then
  -- Under another id, so that a renewal that is still on its way cannot change the time.
  grant(owner .. ':min-hold', held, stay)
  if yield then announce() end -- Java would sleep for the TTL that it saw last
end
pass_on(held)
return reply
