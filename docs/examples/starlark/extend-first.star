# What if v3's check also buys time for the delete?

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "PX", LEASE_MS, "NX"):
        sleep(LEASE_MS // 10)

def unlock(me):
    if redis("GETEX", KEY, "PX", 3 * LEASE_MS) != me.token:
        return False  # and if it was another's lock, we have extended that
    # FLAW: the gap is still here. It only takes a longer delay to fall into it.
    redis("DEL", KEY)
    return True
