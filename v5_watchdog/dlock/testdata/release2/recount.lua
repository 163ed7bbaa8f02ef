-- Record how often a writer has entered. The count is set rather than raised, so
-- that a repeat changes nothing. A reader's count is not stored.
--
-- KEYS[1]  lock
-- KEYS[2]  readers
-- ARGV[1]  owner id
-- ARGV[2]  count
--
-- Reply: see status in holders.lua.

local held, why = role(KEYS[1], KEYS[2], ARGV[1])
if held == 'write' then
  redis.call('hset', KEYS[1], ARGV[1], ARGV[2])
end
return status(held, why)
