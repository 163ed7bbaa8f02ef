-- The commonest cases of release.lua: a writer leaves, and nobody waits, or the next
-- is a plain writer that is still connected. See acquire_fast.lua.

if not ARGV[3] and not KEYS[7] then
  local call, lock, queue, waiters, receipt = redis.call, KEYS[1], KEYS[3], KEYS[4], KEYS[6]
  local owner, holders = ARGV[1], redis.pcall('hkeys', lock)

  if holders[1] == owner and not holders[2] then
    local line = call('lrange', queue, '0', '1')
    local head = line[1]
    if not head then
      call('hdel', lock, owner)
      call('set', receipt, '1', 'px', ARGV[2])
      return '1'
    end

    local records = call('hmget', waiters, head, line[2] or head)
    local deadline, attempt = string.match(records[1] or '', '^(%d+) (%d+) write$')
    local second_deadline = string.match(records[2] or '', '^(%d+) %d+ %a+$')
    local plain = deadline and second_deadline

    -- The second waiter needs no remind if its heartbeat comes before the head's deadline.
    -- That takes no clock if their deadlines are close: no lease is under 10 ms.
    local gap = plain and second_deadline - deadline
    if plain and (gap < 0 or gap > 6) then
      local time = call('time')
      local left = deadline - time[1] * 1000 - math.floor(time[2] / 1000)
      plain = left + gap > 0 and 3 * left >= left + gap
    end

    local channel = plain and 'dlock:wake:' .. string.sub(head, 1, 32)
    if plain and (redis.pcall('pubsub', 'numsub', channel)[2] or 0) > 0 then
      call('lpop', queue)
      call('hdel', waiters, head)
      call('set', receipt, '1', 'px', ARGV[2])
      call('hset', lock, head, '1')
      call('pexpireat', lock, deadline)
      if call('hdel', lock, owner) == 1 then
        try('publish', channel, head .. ' ' .. attempt .. ' 0')
        return '1'
      end
      -- The deadline had passed, which deleted the lock. release.lua goes on to the next
      -- waiter, as it does for a repeat.
    end
  end
end

