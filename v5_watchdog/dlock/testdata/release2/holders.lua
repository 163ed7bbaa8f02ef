-- Library: who holds a lock, and until when.
--
-- lock     hash: the writer's owner id -> count, or "readers" -> 1
-- readers  sorted set: a reader's owner id -> the end of its lease

local time

-- now is the server's clock in ms, read at most once in a script.
local function now()
  time = time or redis.call('time')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- role returns 'write' or 'read' if owner holds the lock. If it does not, role
-- returns nil, and 'foreign' if the key is no hash, or 'overrun' if Redisson's
-- read-write lock has joined the holders, as it does in any hash that has no mode.
local function role(lock, readers, owner)
  local fields = try('hmget', lock, owner, 'readers', 'mode')
  if not fields then return nil, 'foreign' end
  if fields[3] then return nil, 'overrun' end
  if fields[1] then return 'write' end
  -- Without the mark in the lock, the set is left over from a lock that was deleted.
  if fields[2] and redis.call('zscore', readers, owner) then return 'read' end
end

-- status is what role returns as one character: '1' held, '2' overrun, or else '0'.
local function status(held, why)
  return held and '1' or why == 'overrun' and '2' or '0'
end

-- settle drops the readers whose lease is over, and makes the lock last as long
-- as the longest lease left.
local function settle(lock, readers)
  redis.call('zremrangebyscore', readers, '-inf', now())
  local last = redis.call('zrange', readers, -1, -1, 'withscores')[2]
  if last then
    redis.call('pexpire', lock, last - now())
    redis.call('pexpire', readers, last - now())
  else
    redis.call('hdel', lock, 'readers')
  end
end

-- share makes owner a reader for lease ms from now.
local function share(lock, readers, owner, lease)
  if redis.call('hset', lock, 'readers', '1') == 1 then
    redis.call('del', readers)
  end
  redis.call('zadd', readers, now() + lease, owner)
  settle(lock, readers)
end

-- renew is role, and also restarts a holder's lease, unless that is '0'.
local function renew(lock, readers, owner, lease)
  local held, why = role(lock, readers, owner)
  if held == 'write' and lease ~= '0' then
    redis.call('pexpire', lock, lease)
  elseif held and lease ~= '0' then
    -- A full server lets a script add data only once it has made some other write.
    redis.call('pexpire', readers, lease)
    share(lock, readers, owner, lease)
  end
  return held, why
end

