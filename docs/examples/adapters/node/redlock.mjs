// An adapter for the redlock package, on one server. Its argument is acquire, using or using-once.
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import Redlock from "redlock";

const { LOCKRACE_REDIS_URL = "", LOCKRACE_KEY = "", LOCKRACE_LEASE_MS } = process.env;
const lease = Number(LOCKRACE_LEASE_MS);
const redis = new Redis(LOCKRACE_REDIS_URL);
const redlock = new Redlock([redis]);
// Given to the constructor, this would also retry a late release for ever.
const wait = { retryCount: -1 };

/** @type {Record<string, (work: () => Promise<void>) => Promise<void>>} */
const wrappers = {
  async acquire(work) {
    const lock = await redlock.acquire([LOCKRACE_KEY], lease, wait);
    try {
      await work();
    } finally {
      await lock.release();
    }
  },
  // These two renew the lease. The second fails if the lock is busy, and the harness asks again.
  using: (work) => redlock.using([LOCKRACE_KEY], lease, wait, work),
  "using-once": (work) => redlock.using([LOCKRACE_KEY], lease, { retryCount: 0 }, work),
};
const withLock = wrappers[process.argv[2] ?? ""];
if (!withLock) throw new Error("name a method: acquire, using or using-once");

const requests = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
console.log("lockrace ready");
while (!(await requests.next()).done) {
  try {
    await withLock(async () => {
      console.log("lockrace ok");
      if ((await requests.next()).done) process.exit(); // or else it is "unlock"
    });
    console.log("lockrace ok");
  } catch (error) {
    console.log(`lockrace error ${error}`);
  }
}
redis.disconnect();
