# v1: SETNX a deadline, and take over from a dead holder with GETSET.

def lock(me):
    while not (redis("SETNX", KEY, deadline()) or take_over()):
        sleep(LEASE_MS // 10)
    # A crash before this command leaves a key that never expires.
    redis("EXPIRE", KEY, LEASE_MS // 1000)

def deadline():
    return now_ms() + LEASE_MS

def take_over():
    seen = redis("GET", KEY)
    # FLAW: another machine's clock wrote the deadline, and ours judges it.
    if seen == None or int(seen) >= now_ms():
        return False
    # Several may get this far. Only the first gets back the deadline it saw.
    # FLAW: the losers still overwrite the winner's deadline and clear its TTL.
    return redis("GETSET", KEY, deadline()) in (seen, None)

def unlock(me):
    # FLAW: if our lease has run out, this deletes the next holder's lock.
    redis("DEL", KEY)
