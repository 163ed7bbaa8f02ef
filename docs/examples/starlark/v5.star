# v5: a watchdog renews the lease for as long as the holder lives.

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)
    # FLAW: a paused holder cannot renew, and writes anyway when it wakes.
    me.watchdog = every(LEASE_MS / 3, renew, me)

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
