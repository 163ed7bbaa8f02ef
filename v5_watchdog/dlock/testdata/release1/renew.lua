-- Renew a batch of holds.
--
-- KEYS  for each hold: its lock, its readers
-- ARGV  for each hold: its owner id, its lease in ms ('0' only checks it)
--
-- Reply: a string with a character for each hold: '1' if still held, or else '0'.

local reply = {}
for i = 1, #KEYS, 2 do
  -- A key overwritten with another type loses one hold, not the whole batch.
  local held = redis.call('type', KEYS[i]).ok == 'hash'
    and renew(KEYS[i], KEYS[i + 1], ARGV[i], ARGV[i + 1])
  table.insert(reply, held and '1' or '0')
end
return table.concat(reply)
