-- Describe the lock, changing nothing.
--
-- KEYS  see queue.lua
--
-- Reply: pairs of 'ttl' and ms, 'writer' and owner id, 'count' and the writer's
-- count, 'reader' and owner id, 'waiter' and owner id.

local reply = {}
local function add(what, value)
  table.insert(reply, what)
  table.insert(reply, value)
end

add('ttl', redis.call('pttl', lock))
if redis.call('hexists', lock, 'readers') == 1 then
  for _, owner in ipairs(redis.call('zrangebyscore', readers, now() + 1, '+inf')) do
    add('reader', owner)
  end
else
  for _, owner in ipairs(redis.call('hkeys', lock)) do
    add('writer', owner)
    add('count', redis.call('hget', lock, owner))
  end
end
for _, owner in ipairs(redis.call('lrange', queue, 0, -1)) do
  if place(owner) > 0 then add('waiter', owner) end
end
return reply
