-- Read a fenced value without recording a hold.
--
-- KEYS[1]  see fenced.lua
--
-- Reply: the value, or '' if there is none.

return redis.call('hget', KEYS[1], 'value') or ''
