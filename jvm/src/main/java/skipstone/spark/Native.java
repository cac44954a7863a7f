package skipstone.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;

/**
 * Skipstone's C interface, which skipstone.h describes. Text crosses as UTF-8, options as keys and
 * values in turn, and Arrow's structs by their addresses. Schemas and streams have Spark's types.
 */
final class Native {
  private static final int ARGUMENT = 2;
  private static final int FILTER = 3;
  private static final int SCHEMA = 4;

  private Native() {}

  static byte[] text(String text) {
    return text.getBytes(UTF_8);
  }

  static byte[][] texts(List<String> texts) {
    return texts.stream().map(Native::text).toArray(byte[][]::new);
  }

  static byte[][] texts(String... texts) {
    return texts(Arrays.asList(texts));
  }

  /** Called by a native method that has failed. */
  static void fail(int code, byte[] message) {
    String text = new String(message, UTF_8);
    boolean isMistake = code == ARGUMENT || code == FILTER || code == SCHEMA;
    throw isMistake ? new IllegalArgumentException(text) : new SkipstoneException(code, text);
  }

  static native long contextCreate(byte[][] options);

  static native long contextDerive(Handle parent, byte[][] options);

  static native byte[] contextStats(Handle context);

  static native void contextFree(long address);

  static native long exprColumn(byte[][] path);

  static native long exprValues(long type, long values, boolean asList);

  static native long exprCall(byte[] function, Handle[] args);

  static native void exprFree(long address);

  static native long tableOpen(Handle context, byte[][] sources, byte[][] options);

  static native long tableSnapshot(Handle table);

  static native byte[] tablePartitioning(Handle table);

  static native void tableFree(long address);

  static native long lakeOpen(Handle context, byte[] address, byte[][] options);

  static native byte[] lakeTables(Handle lake);

  static native long lakeTable(Handle lake, byte[] name, byte[][] options);

  static native long lakeCreateTable(Handle lake, byte[] name, long schema, byte[][] options);

  static native void lakeDropTable(Handle lake, byte[] name);

  static native void lakeFree(long address);

  static native long scanCreate(Handle table, Handle filter, byte[][] options);

  static native void scanSchema(Handle scan, long schema);

  static native long scanTranslate(Handle scan, Handle filter, int[] exact);

  static native long scanPlan(Handle scan, byte[][] options);

  static native void scanFree(long address);

  static native int planSize(Handle plan);

  static native void planKeys(Handle plan, long type, long keys);

  static native long planTask(Handle plan, int index);

  static native void planFree(long address);

  static native long taskRows(Handle task);

  static native long taskMostRows(Handle task);

  static native long taskBytes(Handle task);

  static native byte[] taskSerialize(Handle task);

  static native long taskDeserialize(Handle context, byte[] bytes);

  /** Returns the run. */
  static native long taskStream(Handle task, long stream);

  static native void taskFree(long address);

  static native void runCancel(Handle run);

  static native void runStatus(Handle run);

  static native void runFree(long address);

  /** Adds up the lengths of the remaining batches, which may be beyond an int. */
  static native long streamCount(long stream);

  static native long appendBegin(
      Handle table, boolean overwrite, Handle where, byte[][] options, byte[][] instructions);

  static native byte[] appendAddColumns(Handle append, long schema);

  static native byte[] appendWrite(Handle context, byte[] instructions, long stream);

  static native void appendCommit(Handle append, byte[][] receipts);

  static native void appendFree(long address);
}
