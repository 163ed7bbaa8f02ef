package adapters;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import adapters.Adapter.Work;
import java.io.IOException;
import org.redisson.Redisson;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** An adapter for Redisson's locks. Its argument is watchdog, lease or fenced. */
public final class RedissonAdapter {
  /** Answers the harness's requests. */
  public static void main(String[] args) throws IOException {
    RedissonClient redisson = connect();
    RLock lock = redisson.getLock(Adapter.KEY);
    switch (String.join(" ", args)) {
      case "watchdog" -> Adapter.serve(work -> withWatchdog(lock, work));
      case "lease" -> Adapter.serve(work -> withLease(lock, work));
      case "fenced" -> Adapter.serve(work -> withFence(redisson.getFencedLock(Adapter.KEY), work));
      default -> {
        redisson.shutdown();
        throw new IllegalArgumentException("name a lock: watchdog, lease or fenced");
      }
    }
  }

  static RedissonClient connect() {
    Config config = new Config();
    config.useSingleServer().setAddress(Adapter.URL);
    config.setLockWatchdogTimeout(Adapter.LEASE_MS); // the lease that the watchdog renews
    return Redisson.create(config);
  }

  static void withWatchdog(RLock lock, Work work) throws InterruptedException {
    lock.lock();
    try {
      work.run();
    } finally {
      lock.unlock();
    }
  }

  static void withLease(RLock lock, Work work) throws InterruptedException {
    lock.lock(Adapter.LEASE_MS, MILLISECONDS); // a lease turns the watchdog off
    try {
      work.run();
    } finally {
      lock.unlock();
    }
  }

  static void withFence(RFencedLock lock, Work work) throws InterruptedException {
    Long fence = lock.lockAndGetToken();
    try {
      work.run(fence);
    } finally {
      lock.unlock();
    }
  }
}
