package skipstone.spark;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;

/** What an executor needs to write files for a table. It needs no catalog. */
record Writers(List<String> storage, byte[] instructions, StructType schema)
    implements DataWriterFactory {
  record Receipts(List<byte[]> all) implements WriterCommitMessage {}

  @Override
  public DataWriter<InternalRow> createWriter(int partition, long task) {
    return new FileWriter();
  }

  private final class FileWriter implements DataWriter<InternalRow> {
    private final List<byte[]> receipts = new ArrayList<>();

    /** Spark gives all of a task's rows in one call, and the engine pulls them on this thread. */
    @Override
    public void writeAll(Iterator<InternalRow> rows) {
      if (!rows.hasNext()) {
        return;
      }
      RowBatches batches = new RowBatches(rows, schema);
      try (Handle context = Engine.context(storage);
          ArrowArrayStream stream = ArrowArrayStream.allocateNew(Engine.ALLOCATOR)) {
        Data.exportArrayStream(Engine.ALLOCATOR, batches, stream);
        receipts.add(Native.appendWrite(context, instructions, stream.memoryAddress()));
      } catch (RuntimeException e) {
        // Spark acts on the class of an error from further up, such as a failed fetch.
        Platform.throwException(batches.failure != null ? batches.failure : e);
      }
    }

    @Override
    public void write(InternalRow row) {
      writeAll(List.of(row).iterator());
    }

    @Override
    public WriterCommitMessage commit() {
      return new Receipts(receipts);
    }

    @Override
    public void abort() {}

    @Override
    public void close() {}
  }

  private static final class RowBatches extends ArrowReader {
    private static final int MOST_ROWS = 1 << 16;
    private static final long MOST_BYTES = 16 << 20;
    private static final int ROWS_PER_LOOK = 64;

    private final Iterator<InternalRow> rows;
    private final StructType schema;
    private Throwable failure;

    RowBatches(Iterator<InternalRow> rows, StructType schema) {
      super(Engine.ALLOCATOR);
      this.rows = rows;
      this.schema = schema;
    }

    @Override
    public boolean loadNextBatch() throws IOException {
      try {
        if (!rows.hasNext()) {
          return false;
        }
        // A new writer allocates new buffers. The engine may still hold the last ones.
        ArrowWriter writer = ArrowWriter.create(getVectorSchemaRoot());
        for (int count = 1; count <= MOST_ROWS && rows.hasNext(); count++) {
          writer.write(rows.next());
          if (count % ROWS_PER_LOOK == 0 && writer.sizeInBytes() >= MOST_BYTES) {
            break;
          }
        }
        writer.finish();
        return true;
      } catch (Throwable e) {
        failure = e;
        throw new IOException(e);
      }
    }

    @Override
    public long bytesRead() {
      return 0;
    }

    @Override
    protected void closeReadSource() {}

    @Override
    protected Schema readSchema() {
      return Types.toArrow(schema);
    }
  }
}
