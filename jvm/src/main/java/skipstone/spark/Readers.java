package skipstone.spark;

import java.io.IOException;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** What an executor needs to read a scan's tasks. */
record Readers(List<String> storage, boolean hasColumns, boolean counts)
    implements PartitionReaderFactory {
  @Override
  public boolean supportColumnarReads(InputPartition partition) {
    return true;
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    throw new UnsupportedOperationException("Skipstone gives batches of columns, not rows");
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
    Plan.Part part = (Plan.Part) partition;
    return hasColumns ? new TaskRun(storage, part.task()) : new Counted(part);
  }

  /** One row with a task's count, or else that many rows without columns. */
  private final class Counted implements PartitionReader<ColumnarBatch> {
    private static final int MOST_ROWS = 1 << 20;

    private final Plan.Part part;
    private long left = -1;
    private ColumnarBatch batch;

    Counted(Plan.Part part) {
      this.part = part;
    }

    @Override
    public boolean next() throws IOException {
      if (left == 0) {
        return false;
      }
      if (left < 0) {
        left = count();
      }
      if (counts) {
        ConstantColumnVector count = new ConstantColumnVector(1, DataTypes.LongType);
        count.setLong(left);
        batch = new ColumnarBatch(new ColumnVector[] {count}, 1);
        left = 0;
      } else {
        batch = new ColumnarBatch(new ColumnVector[0], (int) Math.min(left, MOST_ROWS));
        left -= batch.numRows();
      }
      return batch.numRows() > 0;
    }

    private long count() throws IOException {
      if (part.task() == null) {
        return part.rows();
      }
      try (TaskRun run = new TaskRun(storage, part.task())) {
        return run.count();
      }
    }

    @Override
    public ColumnarBatch get() {
      return batch;
    }

    @Override
    public void close() {}
  }
}
