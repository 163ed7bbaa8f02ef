-- renew: extends the lease on one server of a quorum, or of one name of a
-- MultiMutex, and raises its fence counter. It is safe to repeat.
--
-- KEYS     see quorum_acquire.lua
-- ARGV[1]  owner id
-- ARGV[2]  lease, ms; '0' only checks
-- ARGV[3]  the hold's fence number, which later ones must exceed; '0' for none
--
-- Reply: the owner id if it holds the lock here, or else ''.

local lock, fence = unpack(KEYS)
local owner, lease, number = unpack(ARGV)

if try('hexists', lock, owner) ~= 1 then
  return ''
end
if lease ~= '0' then
  redis.call('pexpire', lock, lease)
end
if number ~= '0' and tonumber(number) > tonumber(redis.call('get', fence) or '0') then
  redis.call('set', fence, number)
end
return owner
