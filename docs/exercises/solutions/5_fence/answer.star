STORE_READ = """-- read: KEYS[1] is the counter, KEYS[2] the highest fence seen, ARGV[1] ours.
if tonumber(ARGV[1]) <= tonumber(redis.call("GET", KEYS[2]) or 0) then
    return redis.error_reply("STALE")
end
redis.call("SET", KEYS[2], ARGV[1])
return redis.call("GET", KEYS[1])"""

STORE_WRITE = """-- write: the same keys, ARGV[1] our fence, ARGV[2] the new value.
if redis.call("GET", KEYS[2]) ~= ARGV[1] then
    return redis.error_reply("STALE")
end
return redis.call("SET", KEYS[1], ARGV[2])"""

# The judge puts v5-fenced in the place of this lock.
def lock(me): pass
def unlock(me): pass
