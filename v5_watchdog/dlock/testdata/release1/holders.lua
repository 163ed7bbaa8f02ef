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

-- reads tells whether owner is a reader. Without the mark in the lock, the set
-- is left over from before somebody deleted the lock.
local function reads(lock, readers, owner)
  return redis.call('zscore', readers, owner) and redis.call('hexists', lock, 'readers') == 1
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

-- renew tells whether owner holds the lock, and if so restarts its lease,
-- unless that is '0'.
local function renew(lock, readers, owner, lease)
  local writes, shared = unpack(redis.call('hmget', lock, owner, 'readers'))
  if writes then
    if lease ~= '0' then redis.call('pexpire', lock, lease) end
    return true
  elseif shared and redis.call('zscore', readers, owner) then
    if lease ~= '0' then
      -- A full server lets a script add data only once it has made some other write.
      redis.call('pexpire', readers, lease)
      share(lock, readers, owner, lease)
    end
    return true
  end
  return false
end

