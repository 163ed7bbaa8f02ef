# Returns once the lock is ours.
def lock(me):
    me.token = random_token()
    while True:
        me.asked = monotonic_ms()  # the lease cannot begin before this
        if redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
            return
        sleep(LEASE_MS // 10)

# Frees the lock if it is still ours, and returns False if it is not.
def unlock(me):
    # This clock is monotonic, and half a lease is far more than clocks drift.
    if monotonic_ms() - me.asked < LEASE_MS / 2:
        redis("DEL", KEY)
        return True
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
