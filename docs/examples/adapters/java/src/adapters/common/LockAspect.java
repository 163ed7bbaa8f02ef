package adapters.common;

import static java.util.concurrent.TimeUnit.SECONDS;

import adapters.BusyException;
import adapters.Keys;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

/** The aspect as it is commonly written. FLAW: it has no order, so a transaction can enclose it. */
@Aspect
public class LockAspect {
  private final RedissonClient redisson;

  LockAspect(RedissonClient redisson) {
    this.redisson = redisson;
  }

  @Around("@annotation(locked)")
  Object withLock(ProceedingJoinPoint call, Locked locked) throws Throwable {
    RLock lock = redisson.getLock(Keys.of(call, locked.key()));
    try {
      if (!lock.tryLock(locked.waitTime(), locked.leaseTime(), SECONDS)) {
        throw new BusyException();
      }
      return call.proceed();
    } finally {
      lock.unlock(); // FLAW: this also runs after the throw.
    }
  }
}
