# Returns once the lock is ours.
def lock(me):
    me.token = random_token()
    while not try_lock(me):
        sleep(LEASE_MS // 10)

def try_lock(me):
    reply, error = attempt(redis, "SET", KEY, me.token, "PX", LEASE_MS, "NX")
    if error:
        # The SET may have landed all the same. If so, take up the lock, with
        # a full lease, rather than leave it to block everyone.
        return redis("PEXPIRE", KEY, LEASE_MS)
    return reply

# Frees the lock if it is still ours, and returns False if it is not.
def unlock(me):
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
