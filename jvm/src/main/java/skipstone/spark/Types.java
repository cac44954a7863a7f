package skipstone.spark;

import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/** Schemas and names, between Spark and the engine. */
final class Types {
  private Types() {}

  static Schema toArrow(StructType schema) {
    ArrowUtils.failDuplicatedFieldNames(schema);
    return ArrowUtils.toArrowSchema(schema, "UTC", false);
  }

  /** Every field is nullable, as in Spark's own file formats. */
  static StructType of(Handle scan) {
    try (ArrowSchema schema = ArrowSchema.allocateNew(Engine.ALLOCATOR)) {
      Native.scanSchema(scan, schema.memoryAddress());
      return ArrowUtils.fromArrowSchema(Data.importSchema(Engine.ALLOCATOR, schema, null))
          .asNullable();
    }
  }

  /** For a name that Spark parses. */
  static String inBackticks(String name) {
    return '`' + name.replace("`", "``") + '`';
  }

  /** For a name that the engine parses. */
  static String inQuotes(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }
}
