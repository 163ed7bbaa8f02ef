# Returns once the lock is ours.
def lock(me):
    # TODO: two commands.
    while not redis("SETNX", KEY, 1):
        sleep(LEASE_MS // 10)
    redis("PEXPIRE", KEY, LEASE_MS)

# Frees the lock.
def unlock(me):
    redis("DEL", KEY)
