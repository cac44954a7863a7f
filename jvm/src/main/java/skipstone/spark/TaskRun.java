package skipstone.spark;

import java.io.IOException;
import java.util.List;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskInterruptListener;

/** One task while an executor reads it. Killing Spark's task cancels it. */
final class TaskRun implements PartitionReader<ColumnarBatch> {
  private final ArrowArrayStream stream;
  private final Handle run;
  private ArrowReader reader; // It takes over the stream at the first batch.
  private ColumnarBatch batch;
  private boolean closed;

  TaskRun(List<String> storage, byte[] bytes) {
    try (Handle context = Engine.context(storage);
        Handle task = new Handle(Native.taskDeserialize(context, bytes), Native::taskFree)) {
      stream = ArrowArrayStream.allocateNew(Engine.ALLOCATOR);
      try {
        run = new Handle(Native.taskStream(task, stream.memoryAddress()), Native::runFree);
      } catch (RuntimeException e) {
        stream.close();
        throw e;
      }
    }
    cancelWithTask(run);
  }

  private static void cancelWithTask(Handle run) {
    TaskInterruptListener cancel = (task, reason) -> run.ifOpen(() -> Native.runCancel(run));
    TaskContext.get().addTaskInterruptListener(cancel);
  }

  /** In place of reading the batches. */
  long count() {
    try {
      return Native.streamCount(stream.memoryAddress());
    } catch (SkipstoneException e) {
      throwTheCause();
      throw e;
    }
  }

  @Override
  public boolean next() throws IOException {
    if (reader == null) {
      reader = Data.importArrayStream(Engine.ALLOCATOR, stream);
    }
    try {
      if (!reader.loadNextBatch()) {
        return false;
      }
    } catch (IOException e) {
      throwTheCause();
      throw e;
    }
    batch = Batches.of(reader.getVectorSchemaRoot());
    return true;
  }

  private void throwTheCause() {
    TaskContext.get().killTaskIfInterrupted();
    Native.runStatus(run);
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  @Override
  public void close() throws IOException {
    if (closed) {
      return;
    }
    closed = true;
    try (run) {
      if (reader != null) {
        reader.close();
      } else {
        stream.release();
        stream.close();
      }
    }
  }
}
