"""An adapter for a sound watchdog lock, and for variants with one bug each."""

import os
import sys
import threading
import time
import uuid

import redis

client = redis.Redis.from_url(os.environ["LOCKRACE_REDIS_URL"])
KEY = os.environ["LOCKRACE_KEY"]
LEASE_MS = int(os.environ["LOCKRACE_LEASE_MS"])
IF_OWNER = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
RELEASE = client.register_script(
    IF_OWNER + "return redis.call('DEL', KEYS[1])")
RENEW = client.register_script(
    IF_OWNER + "return redis.call('PEXPIRE', KEYS[1], ARGV[2])")


class Sound:
    """Each thread has one of these."""

    def __init__(self) -> None:
        self.token = ""
        self.stopped = threading.Event()

    def new_token(self) -> str:
        return uuid.uuid4().hex

    def take(self, token: str) -> bool:
        return bool(client.set(KEY, token, nx=True, px=LEASE_MS))

    def renew(self) -> bool:
        return bool(RENEW([KEY], [self.token, LEASE_MS]))

    def release(self) -> None:
        RELEASE([KEY], [self.token])

    def lock(self) -> None:
        token = self.new_token()
        while not self.take(token):
            time.sleep(LEASE_MS / 10_000)
        self.token, self.stopped = token, threading.Event()
        threading.Thread(target=self.watch, args=[self.stopped]).start()

    def watch(self, stopped: threading.Event) -> None:
        while not stopped.wait(LEASE_MS / 3000):
            try:
                if not self.renew():
                    return
            except redis.RedisError:
                pass  # there is time for another try

    def unlock(self) -> None:
        self.stopped.set()
        self.release()


class Gauge(Sound):
    """Counts its holders, and releases in two commands."""

    def lock(self) -> None:
        super().lock()
        client.incr("holders")

    def release(self) -> None:
        client.decr("holders")
        if client.get(KEY) == self.token.encode():
            client.delete(KEY)


class Serialized(Sound):
    """Stores its token in a form that its scripts do not look for."""

    def take(self, token: str) -> bool:
        return super().take(f's:{len(token)}:"{token}";')


class ErrorIsGrant(Sound):
    def take(self, token: str) -> bool:
        try:
            return super().take(token)
        except redis.RedisError:
            return True


class PlainRenewal(Sound):
    def renew(self) -> bool:
        return bool(client.pexpire(KEY, LEASE_MS))


class SplitRenewal(Sound):
    def renew(self) -> bool:
        owner = client.get(KEY) == self.token.encode()
        return owner and bool(client.set(KEY, self.token, px=LEASE_MS))


class ProcessToken(Sound):
    TOKEN = uuid.uuid4().hex

    def new_token(self) -> str:
        return self.TOKEN


class SleepsLong(Sound):
    """A refused worker sleeps for six leases."""

    def take(self, token: str) -> bool:
        taken = super().take(token)
        time.sleep(0 if taken else 6 * LEASE_MS / 1000)
        return taken


class OwnLease(Sound):
    """Has a lease of its own, and no watchdog."""

    def take(self, token: str) -> bool:
        return bool(client.set(KEY, token, nx=True, px=3000))

    def watch(self, stopped: threading.Event) -> None:
        pass


def answer(lock: Sound, request: str, thread: str) -> None:
    result = "ok"
    try:
        lock.lock() if request == "lock" else lock.unlock()
    except redis.RedisError as error:
        result = f"error {error}"
    os.write(1, f"lockrace {thread} {result}\n".encode())


def main(name: str) -> None:
    kinds = {kind.__name__: kind for kind in Sound.__subclasses__()}
    locks = {thread: kinds.get(name, Sound)() for thread in "12"}
    if name == "OneObject":  # with one field for the token
        locks["2"] = locks["1"]
    print("lockrace ready threads", flush=True)
    for line in sys.stdin:
        request, thread = line.split()
        threading.Thread(
            target=answer, args=[locks[thread], request, thread], daemon=True
        ).start()


main(sys.argv[1])
