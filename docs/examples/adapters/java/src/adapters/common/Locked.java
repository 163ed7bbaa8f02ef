package adapters.common;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Runs a method under a lock. Times are in seconds. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME) // without this, Spring cannot see the annotation
public @interface Locked {
  /** The lock's name, as a Spring expression. */
  String key();

  /** How long to wait for the lock. */
  long waitTime() default 10;

  /** FLAW: every call now names a lease, which turns the watchdog off. */
  long leaseTime() default 10;
}
