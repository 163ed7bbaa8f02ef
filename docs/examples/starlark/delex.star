# What if I use Redis 8.4's DELEX in place of Lua?

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

def unlock(me):
    return redis("DELEX", KEY, "IFEQ", me.token) == 1
