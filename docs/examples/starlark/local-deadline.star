# What if I time the lease myself, with a clock that never jumps?

def lock(me):
    me.token = random_token()
    while True:
        me.asked = monotonic_ms()  # the lease cannot begin before this
        if redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
            return
        sleep(LEASE_MS // 10)

# The worker calls this just before it writes, and starts over if the answer is no.
def still_held(me):
    # FLAW: this says when the write leaves, not when it arrives.
    return monotonic_ms() - me.asked < LEASE_MS // 2

def unlock(me):
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
