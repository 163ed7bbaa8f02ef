"""An adapter for redis-py's own lock, shared by the threads of a process."""

import os
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import redis

client = redis.Redis.from_url(os.environ["LOCKRACE_REDIS_URL"])
lease = int(os.environ["LOCKRACE_LEASE_MS"]) / 1000
lock = client.lock(os.environ["LOCKRACE_KEY"], timeout=lease)


def answer(request: str, thread: str) -> None:
    result = "ok"
    try:
        if request == "lock":
            lock.acquire()
        else:
            lock.release()
    except redis.RedisError as error:
        result = f"error {error}"
    # One write, so that two threads' answers cannot mix.
    print(f"lockrace {thread} {result}\n", end="", flush=True)


# The lock keeps its token in the thread, so each number keeps its own thread.
threads: dict[str, ThreadPoolExecutor]
threads = defaultdict(lambda: ThreadPoolExecutor(max_workers=1))

print("lockrace ready threads", flush=True)
for line in sys.stdin:
    request, thread = line.split()
    threads[thread].submit(answer, request, thread)
os._exit(0)  # a thread may still be waiting for the lock
