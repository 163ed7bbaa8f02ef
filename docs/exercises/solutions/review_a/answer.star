# Returns once the lock is ours.
def lock(me):
    me.token = random_token()
    while not redis("EVAL", ACQUIRE, 1, KEY, me.token, LEASE_MS):
        sleep(LEASE_MS // 10)

ACQUIRE = """-- acquire: KEYS[1] is the lock, ARGV[1] our token, ARGV[2] the lease in ms.
local won = redis.call("SETNX", KEYS[1], ARGV[1])
if won == 1 then
    redis.call("PEXPIRE", KEYS[1], ARGV[2])
end
return won"""

# Frees the lock if it is still ours, and returns False if it is not.
def unlock(me):
    return redis("EVAL", RELEASE, 1, KEY, me.token) == 1

RELEASE = """-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
    return redis.call("DEL", KEYS[1])
end
return 0"""
