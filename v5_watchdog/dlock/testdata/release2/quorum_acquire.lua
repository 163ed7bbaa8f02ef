-- acquire: takes the lock on one server of a quorum. It is safe to repeat.
--
-- KEYS[1]  lock: a hash of owner id -> 1
-- KEYS[2]  the last fence number that this server agreed to
-- KEYS[3]  receipt: exists once the owner is done with the lock
-- ARGV[1]  owner id
-- ARGV[2]  lease, ms
--
-- Reply: the holder; the ms after which to ask again; and the least fence number
-- that this server would agree to, which is never below its clock in microseconds.

local lock, fence, receipt = unpack(KEYS)
local owner, lease = unpack(ARGV)

if redis.call('exists', lock, receipt) == 0 then
  redis.call('hset', lock, owner, '1')
  redis.call('pexpire', lock, lease)
end

local holders, ttl = try('hkeys', lock), redis.call('pttl', lock)
if not holders then
  local refusal = refuse_data(lock)
  if refusal then return refusal end
  holders, ttl = {'foreign'}, math.min(ttl, foreign_poll)
end

local time, last = redis.call('time'), redis.call('get', fence) or '0'
local least = string.format('%.0f', math.max(last + 1, time[1] * 1000000 + time[2]))
return {holders[1] or '', ttl, least}
