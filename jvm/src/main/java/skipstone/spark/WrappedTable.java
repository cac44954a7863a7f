package skipstone.spark;

import java.util.Set;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;

/** The target of a write, which answers as {@link #table()} does unless it says otherwise. */
interface WrappedTable extends SupportsWrite {
  SkipstoneTable table();

  @Override
  default String name() {
    return table().name();
  }

  @Override
  default Column[] columns() {
    return table().columns();
  }

  @Override
  default Transform[] partitioning() {
    return table().partitioning();
  }

  @Override
  default Set<TableCapability> capabilities() {
    return table().capabilities();
  }

  @Override
  default WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return table().newWriteBuilder(info);
  }
}
