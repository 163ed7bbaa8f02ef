// Shows that redlock's using() does not renew a lock for which it waited longer than one lease.
// It needs no harness: its argument is the URL of a Redis server.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import Redlock from "redlock";

const redis = new Redis(process.argv[2] ?? "");
const redlock = new Redlock([redis], { retryCount: 0 });
const key = `lockrace:${randomUUID()}`;
const lease = 2000;

for (const wait of [0, 3000]) {
  if (wait) await redis.set(key, "another worker", "PX", wait);
  await redlock
    .using([key], lease, { retryCount: -1 }, async (signal) => {
      await sleep(lease * 1.5);
      const held = (await redis.exists(key)) === 1;
      console.log(`after a wait of ${wait} ms: still held: ${held}, aborted: ${signal.aborted}`);
    })
    .catch((error) => console.log(`the release throws ${error.name}`));
}
redis.disconnect();
