package callsite;

import adapters.fixed.Locked;
import org.springframework.transaction.annotation.Transactional;

/** Two of Inventory's methods again. Only the annotation's package differs. */
class FixedInventory {
  private final Database database;

  FixedInventory(Database database) {
    this.database = database;
  }

  @Locked(key = "#product", waitTime = 0)
  public void incrementNow(String product) {
    database.write(product, database.read(product) + 1);
  }

  @Transactional
  @Locked(key = "#product")
  public void save(String product) {
    database.write(product, database.read(product) + 1);
  }
}
