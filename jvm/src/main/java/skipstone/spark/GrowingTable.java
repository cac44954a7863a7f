package skipstone.spark;

import java.util.EnumSet;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.TableCapability;

/** The target of a write that may add columns. The engine matches them by name, and not Spark. */
record GrowingTable(SkipstoneTable table) implements WrappedTable {
  @Override
  public Set<TableCapability> capabilities() {
    Set<TableCapability> all = EnumSet.copyOf(table.capabilities());
    all.remove(TableCapability.BATCH_READ);
    all.add(TableCapability.ACCEPT_ANY_SCHEMA);
    return all;
  }
}
