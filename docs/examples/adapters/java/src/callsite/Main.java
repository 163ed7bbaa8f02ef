package callsite;

import java.util.List;
import java.util.UUID;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.EnableAspectJAutoProxy;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/** Runs chapter 10's Java under Spring. Its argument is the URL of a Redis server. */
@EnableAspectJAutoProxy
@EnableTransactionManagement
public final class Main {
  private static final String TEA = "lockrace:tea:" + UUID.randomUUID();

  /** Prints what each call does. */
  public static void main(String[] args) {
    Config config = new Config();
    config.useSingleServer().setAddress(args[0]);
    RedissonClient redisson = Redisson.create(config);
    RLock lock = redisson.getLock(TEA);
    Database database = new Database(lock);
    try (var spring = new AnnotationConfigApplicationContext()) {
      spring.registerBean(RedissonClient.class, () -> redisson);
      spring.registerBean(Database.class, () -> database);
      spring.register(Main.class, Inventory.class, FixedInventory.class);
      spring.registerBean("common", adapters.common.LockAspect.class);
      spring.registerBean("fixed", adapters.fixed.LockAspect.class);
      spring.refresh();
      Inventory inventory = spring.getBean(Inventory.class);
      final FixedInventory fixed = spring.getBean(FixedInventory.class);

      show("increment", () -> inventory.increment(TEA));
      show("importFile", () -> inventory.importFile(List.of(TEA)));
      show("save", () -> inventory.save(TEA));
      show("save, fixed", () -> fixed.save(TEA));
      show("update", () -> update(database, inventory, TEA));

      final long anotherThread = -1;
      lock.lockAsync(anotherThread).toCompletableFuture().join();
      show("busy", () -> inventory.incrementNow(TEA));
      show("busy, fixed", () -> fixed.incrementNow(TEA));
      lock.forceUnlock();
    } finally {
      redisson.shutdown();
    }
  }

  static void update(Database database, Inventory inventory, String product) {
    int count = database.read(product); // FLAW: there is no lock yet.
    inventory.setCount(product, count + 1); // @Locked
  }

  private static void show(String name, Runnable call) {
    System.out.printf("%-12s", name + ":");
    try {
      call.run();
    } catch (RuntimeException e) {
      System.out.print(" throws " + e.getClass().getSimpleName());
    }
    System.out.println();
  }
}
