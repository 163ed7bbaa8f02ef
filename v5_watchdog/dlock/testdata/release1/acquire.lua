-- Take the lock, or take or keep a place in its queue. It is safe to repeat: the
-- same script is a waiter's heartbeat and confirms a hand-off.
--
-- KEYS     see queue.lua
-- ARGV[1]  owner id
-- ARGV[2]  mode
-- ARGV[3]  lease, ms
-- ARGV[4]  how long to keep a place in the queue, ms; '0' does not queue
-- ARGV[5]  attempt number, which a hand-off quotes
--
-- Reply: 'granted <fence>'; 'held <fence>' if owner had it already; or
-- 'busy <ms>', where the lock may fall free unannounced after ms, unless that is -1.

local owner, mode, lease, patience, attempt = unpack(ARGV)

-- EXISTS counts a key as often as it is named, so one call answers two questions.
local found = redis.call('exists', lock, queue, receipt, receipt, receipt)
if found == 0 then
  return 'granted ' .. grant(owner, mode, lease)
elseif found >= 3 then
  return 'busy -1' -- this request was overtaken by its owner's release
elseif renew(lock, readers, owner, lease) then
  return 'held ' .. number(mode)
end

-- An expiry tells nobody, so those who ask move the queue along: when the lock has
-- expired, and for readers also when the place of a writer before them has.
local ttl, head = redis.call('pttl', lock), nil
if ttl == -2 or mode == 'read' then
  head = admit(owner)
  if renew(lock, readers, owner, lease) then
    return 'granted ' .. number(mode)
  elseif not head and open(mode) then
    return 'granted ' .. grant(owner, mode, lease)
  end
  ttl = redis.call('pttl', lock)
  if ttl == -2 and yield then ttl = redis.call('pttl', yield) end
end

if patience == '0' then
  -- A write that changes nothing: a demoted master must fail, not answer 'busy'.
  redis.call('hdel', waiters, owner)
else
  local record = string.format('%.0f %s %s', now() + patience, attempt, mode)
  if redis.call('hset', waiters, owner, record) == 1 or not redis.call('lpos', queue, owner) then
    redis.call('rpush', queue, owner)
  end
  if redis.call('pttl', queue) < tonumber(patience) then
    redis.call('pexpire', queue, 2 * patience)
    redis.call('pexpire', waiters, 2 * patience)
  end
end
return 'busy ' .. math.max(-1, math.min(ttl, head or ttl))
