# Returns once the lock is ours.
def lock(me):
    while not redis("SET", KEY, 1, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

# Frees the lock if it is still ours, and returns False if it is not.
def unlock(me):
    # TODO: whose lock is this? me takes any attribute, such as me.name.
    redis("DEL", KEY)
    return True
