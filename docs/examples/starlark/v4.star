# v4: Redis runs a Lua script as one command, so nothing comes between its GET and DEL.

def lock(me):
    me.token = random_token()
    # FLAW: the lease is a guess. Work that outlasts it goes on unprotected.
    while not redis("SET", KEY, me.token, "EX", LEASE_MS // 1000, "NX"):
        sleep(LEASE_MS // 10)

def unlock(me):
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
