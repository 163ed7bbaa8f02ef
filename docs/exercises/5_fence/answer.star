STORE_READ = """-- read: KEYS[1] is the counter, KEYS[2] yours to use, ARGV[1] the fence.
-- TODO
return redis.call("GET", KEYS[1])"""

STORE_WRITE = """-- write: the same keys, ARGV[1] the fence, ARGV[2] the new value.
-- TODO
return redis.call("SET", KEYS[1], ARGV[2])"""

# The judge puts v5-fenced in the place of this lock.
def lock(me): pass
def unlock(me): pass
