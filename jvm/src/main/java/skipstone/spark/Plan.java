package skipstone.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.HasPartitionKey;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * A scan's tasks.
 *
 * @param key what all the rows of a task have in common. It is empty unless that is proven for each
 * @param rows at most this many rows come out
 * @param bytes the uncompressed size of what is read
 */
record Plan(List<Part> parts, List<Transform> key, long rows, long bytes) {
  /** Without a task, it stands for {@code rows} rows that have no columns. */
  record Part(byte[] task, long rows, InternalRow partitionKey)
      implements InputPartition, HasPartitionKey {}

  static Plan of(Handle plan, boolean onlyCounts) {
    List<Transform> key = new ArrayList<>();
    List<InternalRow> keys = readKeys(plan, key);
    List<Part> parts = new ArrayList<>();
    long rows = 0;
    long bytes = 0;
    long counted = 0;
    for (int i = 0; i < keys.size(); i++) {
      try (Handle task = new Handle(Native.planTask(plan, i), Native::taskFree)) {
        rows += Native.taskMostRows(task);
        bytes += Native.taskBytes(task);
        if (onlyCounts && Native.taskRows(task) >= 0) {
          counted += Native.taskRows(task);
        } else {
          parts.add(new Part(Native.taskSerialize(task), 0, keys.get(i)));
        }
      }
    }
    // Spark adds up the tasks' counts, and the sum of none would be null.
    if (onlyCounts && (counted > 0 || parts.isEmpty())) {
      parts.add(new Part(null, counted, InternalRow.empty()));
    }
    return new Plan(parts, parts.isEmpty() ? List.of() : key, rows, bytes);
  }

  private static List<InternalRow> readKeys(Handle plan, List<Transform> key) {
    try (ArrowSchema type = ArrowSchema.allocateNew(Engine.ALLOCATOR);
        ArrowArray array = ArrowArray.allocateNew(Engine.ALLOCATOR)) {
      Native.planKeys(plan, type.memoryAddress(), array.memoryAddress());
      try (VectorSchemaRoot root =
          Data.importVectorSchemaRoot(Engine.ALLOCATOR, array, type, null)) {
        for (Field field : root.getSchema().getFields()) {
          String column = Types.inBackticks(field.getName());
          String buckets = field.getMetadata().get("skipstone.buckets");
          key.add(
              buckets == null
                  ? Expressions.identity(column)
                  : Expressions.bucket(Integer.parseInt(buckets), column));
        }
        ColumnarBatch batch = Batches.of(root);
        List<InternalRow> rows = new ArrayList<>();
        for (int i = 0, size = Native.planSize(plan); i < size; i++) {
          rows.add(batch.getRow(i).copy());
        }
        return rows;
      }
    }
  }

  boolean hasBuckets() {
    return key.stream().anyMatch(part -> part.name().equals("bucket"));
  }

  /** Whether Spark, which has grouped the tasks of {@code first}, can run these in their places. */
  boolean fitsInto(Plan first) {
    if (first.key.isEmpty() || parts.isEmpty()) {
      return true;
    }
    Map<InternalRow, Long> room = first.partsByKey();
    return key.equals(first.key)
        && partsByKey().entrySet().stream()
            .allMatch(each -> each.getValue() <= room.getOrDefault(each.getKey(), 0L));
  }

  private Map<InternalRow, Long> partsByKey() {
    return parts.stream().collect(Collectors.groupingBy(Part::partitionKey, Collectors.counting()));
  }
}
