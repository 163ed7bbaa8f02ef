package callsite;

import org.redisson.api.RLock;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.SimpleTransactionStatus;

/** Stores nothing. It prints each step, with "(!)" if Redis has no lock at that moment. */
final class Database implements PlatformTransactionManager {
  private final RLock lock;

  Database(RLock lock) {
    this.lock = lock;
  }

  int read(String product) {
    print("read");
    return 0;
  }

  void write(String product, int count) {
    print("write");
  }

  @Override
  public TransactionStatus getTransaction(TransactionDefinition definition) {
    print("begin");
    return new SimpleTransactionStatus();
  }

  @Override
  public void commit(TransactionStatus status) {
    print("commit");
  }

  @Override
  public void rollback(TransactionStatus status) {
    print("rollback");
  }

  private void print(String step) {
    System.out.print(" " + step + (lock.isLocked() ? "" : "(!)"));
  }
}
