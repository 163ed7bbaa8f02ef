# What if I ask Redis, just before the write, how much of the lease is left?

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

# The worker calls this just before it writes, and starts over if the answer is no.
def still_held(me):
    # FLAW: this was true when Redis said it. The pause can come after that.
    return redis("EVAL", TIME_LEFT, 1, KEY, me.token) > LEASE_MS // 2

def unlock(me):
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

TIME_LEFT = """-- time-left: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("PTTL", KEYS[1])
end
return 0"""

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
