-- Library: the keys of one lock, and who may take it.
--
-- KEYS[1] lock     see holders.lua
-- KEYS[2] readers  see holders.lua
-- KEYS[3] queue    see queue.lua
-- KEYS[4] waiters  see queue.lua
-- KEYS[5] fence    the last fence number given out
-- KEYS[6] receipt  exists once the calling owner is done with the lock
-- KEYS[7] yield    exists while Java has a head start; given only with Redisson
--
-- A mode is 'read', 'write', or 'fenced': write, with a fence number.

local lock, readers, queue, waiters, fence, receipt, yield = unpack(KEYS)

local java_channel = yield
  and 'redisson_lock__channel:' .. (string.find(lock, '{') and lock or '{' .. lock .. '}')

-- java_waits tells whether Redisson listens for a release. Go listens on the same
-- channel, but also on a second one, so that it can be subtracted.
local function java_waits()
  if not yield then return false end
  local go_channel = 'dlock:wake:' .. java_channel
  local plain = redis.pcall('pubsub', 'numsub', java_channel, go_channel)
  if plain.err then return redis.call('exists', queue) == 1 end -- no way to tell: assume it of a busy lock
  local sharded = redis.pcall('pubsub', 'shardnumsub', java_channel, go_channel)
  return plain[2] > plain[4] or not sharded.err and sharded[2] > sharded[4]
end

local function yielding()
  return yield and redis.call('exists', yield) == 1 and java_waits()
end

local function only_readers()
  local fields = try('hmget', lock, 'readers', 'mode')
  return fields and fields[1] and not fields[2]
end

-- open tells whether there is room for one more holder in mode. Java cannot join
-- the queue, so while it waits no reader may join those who are in.
local function open(mode)
  if redis.call('exists', lock) == 0 then return not yielding() end
  return mode == 'read' and only_readers() and not java_waits()
end

-- number returns a new fence number for a fenced hold, and '0' for others. It is
-- never below the clock in microseconds, so it rises even if the counter is lost.
local function number(mode)
  if mode ~= 'fenced' then return '0' end
  time = time or redis.call('time')
  local last = tonumber(redis.call('get', fence) or '0')
  local n = string.format('%.0f', math.max(last + 1, time[1] * 1000000 + time[2]))
  redis.call('set', fence, n)
  return n
end

-- grant makes owner a holder for lease ms, and returns its fence number.
local function grant(owner, mode, lease)
  if mode == 'read' then
    share(lock, readers, owner, lease)
  else
    redis.call('hset', lock, owner, '1')
    redis.call('pexpire', lock, lease)
  end
  return number(mode)
end

