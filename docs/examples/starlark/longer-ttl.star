# What if the TTL is far longer than the work should need?

def lock(me):
    me.token = random_token()
    # FLAW: a pause has no upper limit, so it can outlast this too.
    while not redis("SET", KEY, me.token, "PX", 3 * LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

def unlock(me):
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
