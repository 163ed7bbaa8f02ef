-- Library: who waits for a lock, and handing it over.
--
-- queue    list of owner ids, oldest first
-- waiters  hash: owner id -> "<deadline> <attempt> <mode>[ <end of grace>]"
--
-- An attempt has a leading 0 if this server saw the waiter's subscription then.
-- If that subscription goes, the waiter's process has died or is reconnecting.
-- It gets this many ms of grace to come back, and is then skipped.
local grace = 500

local function channel(owner)
  return 'dlock:wake:' .. string.match(owner, '^%x+')
end

local function subscribed(owner)
  local counts = redis.pcall('pubsub', 'numsub', channel(owner))
  return not counts.err and counts[2] > 0
end

local function disconnected(owner, attempt)
  return string.sub(attempt, 1, 1) == '0' and not subscribed(owner)
end

-- place returns the ms left of a waiter's place, its last attempt, its mode, and
-- the ms left of its grace if that has begun.
local function place(owner)
  local record = redis.call('hget', waiters, owner) or '0 0 none'
  local deadline, attempt, mode, grace_end = string.match(record, '(%d+) (%d+) (%a+) ?(%d*)')
  return deadline - now(), attempt, mode, grace_end ~= '' and grace_end - now()
end

-- start_grace starts the grace of all disconnected waiters, so that together they
-- cost one. It also drops the records that were kept for waiters who never came back.
local function start_grace()
  local grace_end = string.format(' %.0f', now() + grace)
  for _, owner in ipairs(redis.call('hkeys', waiters)) do
    local left, attempt, _, grace_left = place(owner)
    if left <= 0 then
      redis.call('hdel', waiters, owner)
    elseif not grace_left and disconnected(owner, attempt) then
      redis.call('hset', waiters, owner, redis.call('hget', waiters, owner) .. grace_end)
    end
  end
end

-- remind has the next live waiter ask again if the lock, which may fall free in ms,
-- might do so before its heartbeat. That is due within a third of its place.
local function remind(ms, caller)
  if ms < 0 or 3 * ms >= redis.call('pttl', queue) then return end
  for i = 0, redis.call('llen', queue) - 1 do
    local owner = redis.call('lindex', queue, i)
    local left, _, _, grace_left = place(owner)
    if left > 0 and not grace_left then
      if owner ~= caller and 3 * ms < left then try('publish', channel(owner), owner .. ' 0 0') end
      return
    end
  end
end

-- free_in returns the ms after which the lock may fall free unannounced.
local function free_in()
  local ttl = redis.call('pttl', lock)
  return redis.call('type', lock).ok == 'string' and math.min(ttl, foreign_poll) or ttl
end

-- admit hands the lock to the head of the queue: one writer, or a run of readers.
-- A waiter gets only what is left of its place, so however many have died, they
-- are all gone one lease after their last heartbeat. If the head has to stay,
-- admit returns for how many ms at most. The caller learns from the reply.
local function admit(caller)
  local changed = not caller -- the holders, or the head, are not who they were
  local reading = false -- a run of readers has begun
  while true do
    local owner = redis.call('lindex', queue, '0')
    if not owner then return end
    local left, attempt, mode, grace_left = place(owner)

    if left <= 0 then
      redis.call('lpop', queue)
      redis.call('hdel', waiters, owner)
    elseif owner ~= caller and disconnected(owner, attempt) then
      if not grace_left then
        start_grace()
        grace_left, changed = grace, true
      end
      if grace_left > 0 then
        if changed then remind(grace_left, caller) end
        return math.min(left, grace_left)
      end
      redis.call('lpop', queue) -- its record stays, and lets it back in at the front
      changed = true
    elseif reading and mode == 'read' or open(mode) then
      redis.call('lpop', queue)
      redis.call('hdel', waiters, owner)
      local news = owner .. ' ' .. attempt .. ' ' .. grant(owner, mode, left)
      if owner ~= caller then try('publish', channel(owner), news) end
      if mode ~= 'read' then return remind(left, caller) end
      changed, reading = true, true
    else
      if changed then remind(free_in(), caller) end
      return left
    end
  end
end

-- announce wakes Redisson's waiters, both ways since a cluster may use either.
local function announce()
  redis.pcall('spublish', java_channel, '0')
  try('publish', java_channel, '0')
end

-- pass_on follows any departure. After a holder, Java may try first if it waits.
local function pass_on(held)
  if held and yield and redis.call('exists', lock) == 0 and java_waits() then
    redis.call('set', yield, '1', 'px', '10')
  end
  admit()
  if yield and redis.call('exists', lock) == 0 then announce() end
end

