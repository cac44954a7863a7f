package skipstone.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.spark.sql.connector.expressions.filter.AlwaysTrue;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsOverwriteV2;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * The driver's side of a write. Spark hands it the receipts of one attempt of each task, and it
 * commits those files in one snapshot.
 */
final class LakeWrite implements SupportsOverwriteV2, BatchWrite {
  private final Source source;
  private final SkipstoneTable table; // Null if it has to be created.
  private final StructType schema;
  private final Options options;
  private List<Predicate> replaced; // Null for an append.
  private Handle pending;

  LakeWrite(Source source, SkipstoneTable table, LogicalWriteInfo info) {
    source.requireLake();
    source.options().refuse(Options.OF_VIEW, "is not for writes");
    this.source = source;
    this.table = table;
    schema = info.schema();
    options = source.options().forUse(info.options(), Options.OF_WRITE);
  }

  @Override
  public WriteBuilder overwrite(Predicate[] conditions) {
    replaced = Arrays.stream(conditions).filter(each -> !(each instanceof AlwaysTrue)).toList();
    String mode = SQLConf.get().getConfString("spark.sql.sources.partitionOverwriteMode");
    boolean isPartitioned = table != null && table.partitioning().length > 0;
    if (replaced.isEmpty() && isPartitioned && mode.equalsIgnoreCase("dynamic")) {
      throw new UnsupportedOperationException(
          "partitionOverwriteMode is dynamic, but this would replace all of "
              + source.name()
              + "; name the rows with writeTo().overwrite(condition), or set the mode to static");
    }
    try (Filters filters = new Filters(table)) {
      for (Predicate condition : replaced) {
        if (!filters.translate(condition).exact()) {
          throw new IllegalArgumentException(
              "cannot overwrite the rows with "
                  + condition
                  + ": Spark and Skipstone might differ on which they are; compare plain columns");
        }
      }
    }
    return this;
  }

  @Override
  public Write build() {
    return new Write() {
      @Override
      public BatchWrite toBatch() {
        return LakeWrite.this;
      }

      @Override
      public String description() {
        return source.name();
      }
    };
  }

  @Override
  public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
    byte[][] pairs = Native.texts(options.pairs(Options.OF_WRITE.toArray(String[]::new)));
    byte[][] instructions = new byte[1][];
    // A commit moves its handle on, so it is not the one that queries read.
    try (Handle target = table != null ? source.open() : source.create(schema, source.options());
        Filters filters = new Filters(table)) {
      Handle where = replaced == null ? null : filters.all(replaced);
      long begun = Native.appendBegin(target, replaced != null, where, pairs, instructions);
      pending = new Handle(begun, Native::appendFree);
    }
    if (options.has("new_columns")) {
      try (ArrowSchema columns = ArrowSchema.allocateNew(Engine.ALLOCATOR)) {
        Data.exportSchema(Engine.ALLOCATOR, Types.toArrow(schema), null, columns);
        instructions[0] = Native.appendAddColumns(pending, columns.memoryAddress());
      } catch (RuntimeException e) {
        pending.close();
        throw e;
      }
    }
    return new Writers(source.options().storage(), instructions[0], schema);
  }

  @Override
  public void commit(WriterCommitMessage[] messages) {
    byte[][] receipts =
        Arrays.stream(messages)
            .flatMap(message -> ((Writers.Receipts) message).all().stream())
            .toArray(byte[][]::new);
    try (Handle append = pending) {
      Native.appendCommit(append, receipts);
    }
  }

  /** Files that were written stay as orphans, until the lake's expire() removes them. */
  @Override
  public void abort(WriterCommitMessage[] messages) {
    if (pending != null) {
      pending.close();
    }
  }
}
