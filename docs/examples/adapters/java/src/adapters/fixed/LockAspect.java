package adapters.fixed;

import static java.util.concurrent.TimeUnit.SECONDS;

import adapters.BusyException;
import adapters.Keys;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.core.annotation.Order;

/** The aspect as chapter 10 fixes it. */
@Aspect
@Order(0) // lower than a transaction's, so the lock is on the outside
public class LockAspect {
  private final RedissonClient redisson;

  LockAspect(RedissonClient redisson) {
    this.redisson = redisson;
  }

  @Around("@annotation(locked)")
  @SuppressWarnings("try") // the body does not use "held"
  Object withLock(ProceedingJoinPoint call, Locked locked) throws Throwable {
    RLock lock = redisson.getLock(Keys.of(call, locked.key()));
    if (!lock.tryLock(locked.waitTime(), locked.leaseTime(), SECONDS)) {
      throw new BusyException();
    }
    // Unlike finally, this keeps the work's exception if the unlock fails too.
    try (AutoCloseable held = lock::unlock) {
      return call.proceed();
    }
  }
}
