# Returns once the lock is ours.
def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)
    # At a third of the lease, one failure leaves time for another try.
    me.watchdog = every(LEASE_MS / 3, renew, me)

def renew(me):
    if not redis("EVAL", RENEW, 1, KEY, me.token, LEASE_MS):
        me.watchdog.stop()  # the lock is no longer ours

# Frees the lock if it is still ours, and returns False if it is not.
def unlock(me):
    me.watchdog.stop()  # first: if the release fails, the lock must still run out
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
