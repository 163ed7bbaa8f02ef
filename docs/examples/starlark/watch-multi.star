# What if I release with a transaction in place of a script?

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

# WATCH belongs to a connection. All the commands of one call use the same one.
def unlock(me):
    redis("WATCH", KEY)
    if redis("GET", KEY) != me.token:
        return False
    redis("MULTI")
    redis("DEL", KEY)
    # If the key has changed since the WATCH, Redis runs nothing and says nil.
    return redis("EXEC") != None
