# Returns once the lock is ours.
def lock(me):
    while not redis("SET", KEY, 1, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

# Frees the lock.
def unlock(me):
    redis("DEL", KEY)
