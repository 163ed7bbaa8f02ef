-- Renew a batch of holds.
--
-- KEYS  for each hold: its lock, its readers
-- ARGV  for each hold: its owner id, its lease in ms ('0' only checks it)
--
-- Reply: a string with a character for each hold: see status in holders.lua.

local reply = {}
for i = 1, #KEYS, 2 do
  table.insert(reply, status(renew(KEYS[i], KEYS[i + 1], ARGV[i], ARGV[i + 1])))
end
return table.concat(reply)
