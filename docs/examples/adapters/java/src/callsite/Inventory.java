package callsite;

import adapters.common.Locked;
import java.util.List;
import org.springframework.transaction.annotation.Transactional;

/** A service that uses the common annotation, and makes chapter 10's mistakes. */
class Inventory {
  private final Database database;

  Inventory(Database database) {
    this.database = database;
  }

  @Locked(key = "#product")
  public void increment(String product) {
    database.write(product, database.read(product) + 1);
  }

  @Locked(key = "#product", waitTime = 0)
  public void incrementNow(String product) {
    database.write(product, database.read(product) + 1);
  }

  public void importFile(List<String> products) {
    for (String product : products) {
      this.increment(product); // FLAW: it is @Locked, but no lock is taken.
    }
  }

  @Transactional
  @Locked(key = "#product") // FLAW: nothing says which of the two is on the outside.
  public void save(String product) {
    database.write(product, database.read(product) + 1);
  }

  @Locked(key = "#product")
  public void setCount(String product, int count) {
    database.write(product, count);
  }
}
