-- Library: who waits for a lock, and handing it over.
--
-- KEYS[1] lock     see holders.lua
-- KEYS[2] readers  see holders.lua
-- KEYS[3] queue    list of owner ids, oldest first
-- KEYS[4] waiters  hash: owner id -> "<deadline> <attempt> <mode>"
-- KEYS[5] fence    the last fence number given out
-- KEYS[6] receipt  exists once the calling owner is done with the lock
-- KEYS[7] yield    exists while Java has a head start; given only with Redisson
--
-- A mode is 'read', 'write', or 'fenced': write, with a fence number.

local lock, readers, queue, waiters, fence, receipt, yield = unpack(KEYS)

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

-- open tells whether the present holders leave room for one more in mode.
local function open(mode)
  if yield and redis.call('exists', yield) == 1 then return false end
  return redis.call('exists', lock) == 0
    or mode == 'read' and redis.call('hexists', lock, 'readers') == 1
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

local function wake(owner, news)
  redis.call('publish', 'dlock:wake:' .. string.match(owner, '^%x+'), owner .. ' ' .. news)
end

-- place returns the ms left of a waiter's place, its last attempt and its mode.
local function place(owner)
  local record = redis.call('hget', waiters, owner) or '0 0 none'
  local deadline, attempt, mode = string.match(record, '(%d+) (%d+) (%a+)')
  return deadline - now(), attempt, mode
end

-- nudge has the next live waiter ask again if the lock, which now expires in ms,
-- might do so before its heartbeat. That is due within a third of its place. Behind
-- a long run of dead waiters, the heartbeat has to do.
local function nudge(ms, caller)
  if ms < 0 or 3 * ms >= redis.call('pttl', queue) then return end
  for _, owner in ipairs(redis.call('lrange', queue, '0', '15')) do
    local left = place(owner)
    if left > 0 then
      if owner ~= caller and 3 * ms < left then wake(owner, '0 0') end
      return
    end
  end
end

-- admit hands the lock to the head of the queue: one writer, or a run of readers.
-- A waiter gets only what is left of its place, so however many have died, they
-- are all gone one lease after their last heartbeat. If the head has to stay,
-- admit returns the ms left of its place. The caller learns from the reply.
local function admit(caller)
  local changed = not caller -- the holders are not who they were
  while true do
    local owner = redis.call('lindex', queue, '0')
    if not owner then return end
    local left, attempt, mode = place(owner)
    if left > 0 and not open(mode) then
      if changed then nudge(redis.call('pttl', lock), caller) end
      return left
    end
    redis.call('lpop', queue)
    redis.call('hdel', waiters, owner)
    if left > 0 then
      local news = attempt .. ' ' .. grant(owner, mode, left)
      if owner ~= caller then wake(owner, news) end
      if mode ~= 'read' then return nudge(left, caller) end
      changed = true
    end
  end
end

-- pass_on follows any departure. With Redisson, a free lock is announced on channel,
-- both ways since a cluster may use either, and after a holder Java may try first.
local function pass_on(held, channel)
  if yield and redis.call('exists', lock) == 0 then
    if held and redis.call('exists', queue) == 1 then redis.call('set', yield, '1', 'px', '10') end
    redis.pcall('spublish', channel, '0')
    redis.call('publish', channel, '0')
  else
    admit()
  end
end

