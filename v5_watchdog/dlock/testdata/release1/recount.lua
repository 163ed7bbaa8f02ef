-- Record how often a writer has entered. The count is set rather than raised, so
-- that a repeat changes nothing. A reader's count is not stored.
--
-- KEYS[1]  lock
-- KEYS[2]  readers
-- ARGV[1]  owner id
-- ARGV[2]  count
--
-- Reply: '1' if owner holds the lock, or else '0'.

if redis.call('hexists', KEYS[1], ARGV[1]) == 1 then
  redis.call('hset', KEYS[1], ARGV[1], ARGV[2])
  return '1'
end
return reads(KEYS[1], KEYS[2], ARGV[1]) and '1' or '0'
