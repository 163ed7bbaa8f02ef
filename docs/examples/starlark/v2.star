# v2: one command creates the key and its expiry, and Redis keeps the time.

def lock(me):
    while not redis("SET", KEY, 1, "EX", LEASE_MS // 1000, "NX"):
        sleep(LEASE_MS // 10)

def unlock(me):
    # FLAW: if our lease has run out, this deletes the next holder's lock.
    redis("DEL", KEY)
