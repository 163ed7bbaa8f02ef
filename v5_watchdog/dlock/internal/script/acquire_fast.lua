-- The commonest cases of acquire.lua: a plain writer's first request takes a free
-- lock, or joins the queue of a held one. This comes before the large libraries,
-- whose functions Lua builds anew in each run. If it does not reply, the rest runs.

if ARGV[2] == 'write' and ARGV[5] == '1' and not KEYS[7] then
  local call, lock, queue, waiters, receipt = redis.call, KEYS[1], KEYS[3], KEYS[4], KEYS[6]
  local owner, place_ttl = ARGV[1], tonumber(ARGV[4])

  local found = call('exists', lock, queue, receipt, receipt, receipt)
  if found == 0 then
    call('hset', lock, owner, '1')
    call('pexpire', lock, ARGV[3])
    return 'granted 0'
  end

  local ttl = found < 3 and place_ttl > 0 and redis.pcall('hexists', lock, owner) == 0 and call('pttl', lock)
  if ttl and ttl > 0 then
    local time = call('time')
    local listeners = redis.pcall('pubsub', 'numsub', 'dlock:wake:' .. string.sub(owner, 1, 32))[2] or 0
    local deadline = time[1] * 1000 + math.floor(time[2] / 1000) + place_ttl
    if call('hsetnx', waiters, owner, string.format(listeners > 0 and '%.0f 01 write' or '%.0f 1 write', deadline)) == 1 then
      if call('rpush', queue, owner) == 1 or call('pttl', queue) < place_ttl then
        call('pexpire', queue, 2 * place_ttl)
        call('pexpire', waiters, 2 * place_ttl)
      end
      return 'busy ' .. ttl
    end
  end
end

