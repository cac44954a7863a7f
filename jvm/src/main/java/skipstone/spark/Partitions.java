package skipstone.spark;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;

/** How a lake's table partitions its new files, in Spark's words and in the engine's. */
final class Partitions {
  private Partitions() {}

  /** As an item of partition_by. */
  static String toText(Transform key) {
    NamedReference[] columns = key.references();
    if (columns.length == 1 && columns[0].fieldNames().length == 1) {
      String column = Types.inQuotes(columns[0].fieldNames()[0]);
      switch (key.name()) {
        case "identity":
          return column;
        case "years", "months", "days", "hours":
          return key.name().replaceFirst("s$", "(") + column + ")";
        case "bucket":
          return "bucket(" + ((Literal<?>) key.arguments()[0]).value() + ", " + column + ")";
        default:
      }
    }
    throw new IllegalArgumentException("a lake's table cannot be partitioned by " + key.describe());
  }

  static Transform[] of(Handle table, StructType columns) {
    List<Transform> keys = new ArrayList<>();
    for (JsonNode key : Engine.parse(Native.tablePartitioning(table))) {
      boolean isColumn = columns.getFieldIndex(key.asText()).isDefined();
      String[] words = isColumn ? new String[] {key.asText()} : key.asText().split(" of ", 2);
      String transform = words.length == 2 ? words[0] : "identity";
      String column = Types.inBackticks(words[words.length - 1]);
      keys.add(
          switch (transform.replaceFirst("\\(.*", "")) {
            case "identity" -> Expressions.identity(column);
            case "year" -> Expressions.years(column);
            case "month" -> Expressions.months(column);
            case "day" -> Expressions.days(column);
            case "hour" -> Expressions.hours(column);
            case "bucket" ->
                Expressions.bucket(Integer.parseInt(transform.replaceAll("\\D", "")), column);
            default -> Expressions.apply(transform, Expressions.column(column));
          });
    }
    return keys.toArray(Transform[]::new);
  }
}
