# Returns once the lock is ours.
def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

# Frees the lock if it is still ours, and returns False if it is not.
def unlock(me):
    if redis("GET", KEY) != me.token:
        return False
    redis("DEL", KEY)
    return True
