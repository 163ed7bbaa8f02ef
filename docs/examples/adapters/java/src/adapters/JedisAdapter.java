package adapters;

import adapters.Adapter.Work;
import java.io.IOException;
import redis.clients.jedis.RedisClient;

/** An adapter for the SETNX and GETSET lock of chapter 1, as old services have it. */
public final class JedisAdapter {
  // Older code has a JedisPool here. Jedis has deprecated it in favour of RedisClient.
  private static final RedisClient jedis = RedisClient.create(Adapter.URL);

  /** Answers the harness's requests. */
  public static void main(String[] args) throws IOException {
    Adapter.serve(JedisAdapter::withLock);
  }

  static void withLock(Work work) throws InterruptedException {
    while (!tryLock(Adapter.KEY)) {
      Thread.sleep(100);
    }
    try {
      work.run();
    } finally {
      jedis.del(Adapter.KEY); // FLAW: by now the lock may be another worker's.
    }
  }

  // The key holds the time at which the lock lapses. After that, anyone may take it over.
  @SuppressWarnings("deprecation") // setnx and getSet: SET's options have replaced both
  static boolean tryLock(String key) {
    // FLAW: each worker goes by its own clock.
    String deadline = Long.toString(System.currentTimeMillis() + Adapter.LEASE_MS);
    if (jedis.setnx(key, deadline) == 1) {
      return true;
    }
    String current = jedis.get(key);
    if (current == null || Long.parseLong(current) >= System.currentTimeMillis()) {
      return false;
    }
    String replaced = jedis.getSet(key, deadline);
    return replaced == null || replaced.equals(current);
  }
}
