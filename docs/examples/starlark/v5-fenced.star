# v5 with a fence: a number that rises with each holder, and that the store checks.

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)
    me.watchdog = every(LEASE_MS / 3, renew, me)
    me.fence, error = attempt(redis, "EVAL", DRAW, 2, KEY, KEY + ":fence", me.token)
    if error:
        unlock(me)
        fail(error)
    if me.fence == 0:  # the lock expired before we got a number
        me.watchdog.stop()
        return False

def fence(me):
    return me.fence

# FLAW: this shows that the process lives, not that the work advances.
def renew(me):
    if not redis("EVAL", RENEW, 1, KEY, me.token, LEASE_MS):
        me.watchdog.stop()  # the lock is no longer ours

def unlock(me):
    # Stop first: if the release then fails, the lock still expires by itself.
    me.watchdog.stop()
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RENEW = """-- renew: KEYS[1] is the lock, ARGV[1] our token, ARGV[2] the lease in ms.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("PEXPIRE", KEYS[1], ARGV[2])
end
return 0"""

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""

DRAW = """-- draw: KEYS[1] is the lock, KEYS[2] the counter, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("INCR", KEYS[2])
end
return 0"""
