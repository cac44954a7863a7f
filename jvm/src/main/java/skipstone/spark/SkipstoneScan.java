package skipstone.spark;

import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportPartitioning;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.connector.read.partitioning.KeyGroupedPartitioning;
import org.apache.spark.sql.connector.read.partitioning.Partitioning;
import org.apache.spark.sql.connector.read.partitioning.UnknownPartitioning;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** One query's read of a table. It equals no other, so Spark never takes one for another. */
final class SkipstoneScan
    implements Batch,
        SupportsReportStatistics,
        SupportsReportPartitioning,
        SupportsRuntimeV2Filtering {
  // Beyond so many tasks that are this small, starting them costs more than a shuffle.
  private static final int FEW_TASKS = 256;
  private static final long SMALL_TASK_BYTES = 4 << 20;
  // Each task carries a join's keys.
  private static final int MOST_JOIN_KEYS = 100_000;

  private final Request request;
  // A scan can stand at several places in a plan. Spark filters it and at once asks for its tasks,
  // so a filter holds for that one call.
  private final ThreadLocal<List<Predicate>> joinFilters = ThreadLocal.withInitial(List::of);
  private Plan plan;

  SkipstoneScan(Request request) {
    this.request = request;
  }

  private synchronized Plan plan() {
    if (plan == null) {
      Plan keyed = request.plan(List.of(), request.keys());
      plan = keyed.key().isEmpty() || isOfUse(keyed) ? keyed : request.plan(List.of(), List.of());
    }
    return plan;
  }

  private boolean isOfUse(Plan keyed) {
    // With this setting, Spark would want to compute the buckets of another table's rows.
    if (keyed.hasBuckets() && SQLConf.get().v2BucketingShuffleEnabled()) {
      return false;
    }
    int tasks = keyed.parts().size();
    return request.options().has("shard_by")
        || tasks <= FEW_TASKS
        || keyed.bytes() / tasks >= SMALL_TASK_BYTES;
  }

  @Override
  public StructType readSchema() {
    return request.counts()
        ? new StructType().add("count(*)", DataTypes.LongType, false)
        : request.columns();
  }

  @Override
  public String description() {
    return "PushedFilters: "
        + request.predicates()
        + (request.order().isEmpty() ? "" : ", PushedOrder: [" + request.order() + "]")
        + (request.limit() < 0 ? "" : ", PushedLimit: " + request.limit())
        + (request.counts() ? ", PushedAggregates: [COUNT(*)]" : "");
  }

  @Override
  public Statistics estimateStatistics() {
    long tasks = plan().parts().size();
    long perTask = request.counts() ? 1 : request.limit();
    long rows = perTask < 0 ? plan().rows() : Math.min(plan().rows(), perTask * tasks);
    // Encoded values may be far smaller than Spark's, and long strings larger than it assumes.
    double width = plan().bytes() / Math.max(1.0, plan().rows());
    long bytes = (long) (rows * Math.max(width, Math.max(1, readSchema().defaultSize())));
    return new Size(OptionalLong.of(bytes), OptionalLong.of(rows));
  }

  @Override
  public Partitioning outputPartitioning() {
    int tasks = plan().parts().size();
    return plan().key().isEmpty()
        ? new UnknownPartitioning(tasks)
        : new KeyGroupedPartitioning(plan().key().toArray(Expression[]::new), tasks);
  }

  @Override
  public NamedReference[] filterAttributes() {
    return Arrays.stream(request.columns().fields())
        .filter(field -> !request.isLimited() && Filters.comparesAlike(field.dataType()))
        .map(field -> Expressions.column(Types.inBackticks(field.name())))
        .toArray(NamedReference[]::new);
  }

  @Override
  public void filter(Predicate[] predicates) {
    joinFilters.set(
        Arrays.stream(predicates)
            .filter(each -> !request.isLimited() && each.children().length <= MOST_JOIN_KEYS)
            .toList());
  }

  @Override
  public InputPartition[] planInputPartitions() {
    List<Predicate> more = joinFilters.get();
    joinFilters.remove();
    Plan tasks = plan();
    if (!more.isEmpty()) {
      List<String> key = tasks.key().stream().map(k -> k.references()[0].fieldNames()[0]).toList();
      Plan fewer = request.plan(more, List.of(key));
      tasks = fewer.fitsInto(tasks) ? fewer : tasks;
    }
    return tasks.parts().toArray(InputPartition[]::new);
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    List<String> storage = request.table().source().options().storage();
    return new Readers(storage, !request.columns().isEmpty(), request.counts());
  }

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}
}
