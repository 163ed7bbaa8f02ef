-- The commonest cases of release.lua: a writer leaves, and nobody waits, or the next
-- is a plain writer that is subscribed. See acquire_fast.lua.

if not ARGV[3] and not KEYS[7] then
  local call, lock, queue, waiters = redis.call, KEYS[1], KEYS[3], KEYS[4]
  local owner, holders = ARGV[1], redis.pcall('hkeys', lock)

  if holders[1] == owner and not holders[2] then
    local head = call('lindex', queue, '0')
    if not head then
      call('hdel', lock, owner)
      call('set', KEYS[6], '1', 'px', ARGV[2])
      return '1'
    end

    local deadline, attempt = string.match(call('hget', waiters, head) or '', '^(%d+) (%d+) write$')
    local time, channel = call('time'), 'dlock:wake:' .. string.match(head, '^%x+')
    local left = (deadline or 0) - time[1] * 1000 - math.floor(time[2] / 1000)
    -- A place that is short for this queue would need remind.
    if left > 0 and 3 * left >= call('pttl', queue) and (redis.pcall('pubsub', 'numsub', channel)[2] or 0) > 0 then
      call('lpop', queue)
      call('hdel', waiters, head)
      call('hset', lock, head, '1')
      call('hdel', lock, owner)
      call('pexpire', lock, left)
      call('set', KEYS[6], '1', 'px', ARGV[2])
      try('publish', channel, head .. ' ' .. attempt .. ' 0')
      return '1'
    end
  end
end

