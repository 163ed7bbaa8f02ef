package adapters;

import java.io.IOException;
import java.util.concurrent.locks.Lock;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** An adapter for Spring Integration's RedisLockRegistry. Its argument is lease or renewal. */
public final class RegistryAdapter {
  /** Answers the harness's requests. */
  public static void main(String[] args) throws IOException {
    var address = LettuceConnectionFactory.createRedisConfiguration(Adapter.URL);
    var redis = new LettuceConnectionFactory(address);
    var registry = new RedisLockRegistry(redis, "locks", Adapter.LEASE_MS);
    switch (String.join(" ", args)) {
      case "lease" -> {
        // As it comes, the registry renews nothing.
      }
      case "renewal" -> {
        var scheduler = new ThreadPoolTaskScheduler();
        scheduler.initialize();
        registry.setRenewalTaskScheduler(scheduler);
      }
      default -> throw new IllegalArgumentException("name a lock: lease or renewal");
    }
    redis.start();
    redis.getConnection().ping(); // connect now: Lettuce is slow to do it the first time

    Adapter.serve(
        work -> {
          Lock lock = registry.obtain(Adapter.KEY);
          lock.lock();
          try {
            work.run();
          } finally {
            lock.unlock();
          }
        });
  }
}
