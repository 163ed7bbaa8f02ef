# What if the watchdog has no script, and writes the key again and again?

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)
    me.heartbeat = every(LEASE_MS / 3, beat, me)

def beat(me):
    # FLAW: this does not ask whose lock is there now.
    redis("SET", KEY, me.token, "PX", LEASE_MS)

def unlock(me):
    me.heartbeat.stop()
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
