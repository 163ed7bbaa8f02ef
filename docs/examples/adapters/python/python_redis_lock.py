"""An adapter for python-redis-lock, with its automatic renewal."""

import math
import os
import sys

import redis
import redis_lock  # type: ignore[import]  # it has no type annotations

client = redis.Redis.from_url(os.environ["LOCKRACE_REDIS_URL"])
key = os.environ["LOCKRACE_KEY"]
# It takes whole seconds. With none, the lock would never expire.
lease = math.ceil(int(os.environ["LOCKRACE_LEASE_MS"]) / 1000)

print("lockrace ready", flush=True)
while sys.stdin.readline():  # lock
    try:
        with redis_lock.Lock(client, key, expire=lease, auto_renewal=True):
            print("lockrace ok", flush=True)
            if not sys.stdin.readline():  # unlock
                sys.exit()
        print("lockrace ok", flush=True)
    except (redis.RedisError, redis_lock.NotAcquired) as error:
        print("lockrace error", error, flush=True)
