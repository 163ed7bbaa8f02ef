-- Take the lock, or take or keep a place in its queue. It is safe to repeat: the
-- same script is a waiter's heartbeat and confirms a hand-off.
--
-- KEYS     see grant.lua
-- ARGV[1]  owner id
-- ARGV[2]  mode
-- ARGV[3]  lease, ms
-- ARGV[4]  how long to keep a place in the queue, ms; '0' does not queue
-- ARGV[5]  attempt number, which a hand-off quotes
--
-- Reply: 'granted <fence>'; 'held <fence>' if owner had it already; or
-- 'busy <ms>', where the lock may fall free unannounced after ms, unless that is -1.

local owner, mode, lease, place_ttl, attempt = unpack(ARGV)

-- EXISTS counts a key as often as it is named, so one call answers two questions.
local found = redis.call('exists', lock, queue, receipt, receipt, receipt)
if found == 0 and not yielding() then
  return 'granted ' .. grant(owner, mode, lease)
elseif found >= 3 then
  return 'busy -1' -- this request was overtaken by its owner's release
end

local held, why = renew(lock, readers, owner, lease)
if held then return 'held ' .. number(mode) end
local refusal = why == 'foreign' and refuse_data(lock)
if refusal then return refusal end

-- An expiry tells nobody, so those who ask move the queue along: when the lock has
-- expired, and for readers also when the place of a writer before them has.
local ttl = redis.call('pttl', lock)
if ttl == -2 or mode == 'read' then
  local head = admit(owner)
  if renew(lock, readers, owner, lease) then
    return 'granted ' .. number(mode)
  elseif not head and open(mode) then
    return 'granted ' .. grant(owner, mode, lease)
  end
  ttl = redis.call('pttl', yielding() and yield or lock)
  if head and (ttl < 0 or head < ttl) then ttl = head end
  if mode == 'read' and java_waits() and only_readers() then
    ttl = math.min(ttl, 250) -- nobody is told when Java gives up
  end
end

if place_ttl == '0' then
  -- A write that changes nothing: a demoted master must fail, not answer 'busy'.
  redis.call('hdel', waiters, owner)
else
  if subscribed(owner) then attempt = '0' .. attempt end
  if redis.call('hset', waiters, owner, string.format('%.0f %s %s', now() + place_ttl, attempt, mode)) == 1 then
    -- start_grace may have dropped the record of a late waiter that is still in line.
    if tonumber(attempt) == 1 or not redis.call('lpos', queue, owner) then redis.call('rpush', queue, owner) end
  elseif not redis.call('lpos', queue, owner) then
    redis.call('lpush', queue, owner) -- it was skipped while it was disconnected
  end
  if redis.call('pttl', queue) < tonumber(place_ttl) then
    redis.call('pexpire', queue, 2 * place_ttl)
    redis.call('pexpire', waiters, 2 * place_ttl)
  end
  if why == 'foreign' and redis.call('lindex', queue, '0') == owner then ttl = free_in() end
end
return 'busy ' .. math.max(-1, ttl)
