# v3: a token marks the key as ours, and unlock checks it before it deletes.

def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "EX", LEASE_MS // 1000, "NX"):
        sleep(LEASE_MS // 10)

def unlock(me):
    if redis("GET", KEY) != me.token:
        return False
    # FLAW: the lock can expire and change hands between that GET and this DEL.
    redis("DEL", KEY)
    return True
