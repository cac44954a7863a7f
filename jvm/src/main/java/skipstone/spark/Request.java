package skipstone.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.StructType;

/**
 * All that has been pushed down.
 *
 * @param limit negative if there is none
 * @param order as the engine's order_by, or empty
 * @param counts whether only the number of rows is wanted
 */
record Request(
    SkipstoneTable table,
    Options options,
    StructType columns,
    List<Predicate> predicates,
    int limit,
    String order,
    boolean counts) {

  /** Whether a further filter would change which rows come first. */
  boolean isLimited() {
    return limit >= 0 || table.hasLimit();
  }

  /** The keys to try. Spark can use only columns that it reads. */
  List<List<String>> keys() {
    List<String> read = List.of(columns.fieldNames());
    List<List<String>> wanted =
        options.has("shard_by")
            ? List.of(table.resolve(options.list("shard_by")))
            : table.usage().keys();
    return wanted.stream()
        .map(key -> key.stream().filter(read::contains).toList())
        .filter(key -> !key.isEmpty())
        .distinct()
        .toList();
  }

  Plan plan(List<Predicate> more, List<List<String>> keys) {
    List<Predicate> all = new ArrayList<>(predicates);
    all.addAll(more);
    List<String> pairs = new ArrayList<>(List.of("order_by", order));
    if (limit >= 0) {
      pairs.addAll(List.of("limit", Integer.toString(limit)));
    }
    try (Filters filters = new Filters(table);
        Handle scan = table.scan(columns, filters.all(all), pairs);
        Handle plan = new Handle(Native.scanPlan(scan, planOptions(keys)), Native::planFree)) {
      return Plan.of(plan, columns.isEmpty());
    }
  }

  private byte[][] planOptions(List<List<String>> keys) {
    List<String> pairs = new ArrayList<>(List.of("cut_to_limit", "" + table.hasLimit()));
    pairs.addAll(List.of("repeatable", "false")); // Only the driver plans.
    if (options.has("task_bytes")) {
      String size = options.get("task_bytes").toLowerCase(Locale.ROOT).replaceAll(" |i(?=b)", "");
      pairs.addAll(List.of("task_bytes", "" + JavaUtils.byteStringAsBytes(size)));
    } else {
      SparkContext spark = SparkSession.active().sparkContext();
      pairs.addAll(List.of("min_tasks", "" + spark.defaultParallelism()));
    }
    IntStream.range(0, keys.size())
        .forEach(i -> keys.get(i).forEach(name -> pairs.addAll(List.of("shard_by." + i, name))));
    return Native.texts(pairs);
  }
}
