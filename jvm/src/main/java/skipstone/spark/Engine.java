package skipstone.spark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.util.ArrowUtils;

/** What the driver, or an executor, has once: the library, and its threads, budget and caches. */
public final class Engine {
  static final BufferAllocator ALLOCATOR =
      ArrowUtils.rootAllocator().newChildAllocator("skipstone", 0, Long.MAX_VALUE);

  private static final String LIBRARY = "spark.skipstone.library";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static Handle shared;

  private Engine() {}

  /** As JSON: what this process has read, and the memory and handles that it holds. */
  public static String stats() {
    ObjectNode stats = (ObjectNode) parse(Native.contextStats(shared()));
    return stats
        .put("arrow_bytes", ALLOCATOR.getAllocatedMemory())
        .put("handles", Handle.open())
        .toString();
  }

  /** A context with these storage options. Every use of the library starts from one. */
  static Handle context(List<String> storage) {
    Handle parent = shared();
    return new Handle(Native.contextDerive(parent, Native.texts(storage)), Native::contextFree);
  }

  static JsonNode parse(byte[] json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static synchronized Handle shared() {
    if (shared == null) {
      SparkConf conf = SparkEnv.get().conf();
      File library = new File(conf.get(LIBRARY, ""));
      if (!library.isFile()) {
        throw new IllegalArgumentException(
            LIBRARY
                + " is \""
                + library
                + "\", which is no file on this machine; install Skipstone at the same path on the"
                + " driver and the executors, and use the settings of skipstone.spark.config()");
      }
      System.load(library.getAbsolutePath());
      String memory = Long.toString(conf.getSizeAsBytes("spark.skipstone.memory", "512m"));
      String threads = conf.get("spark.executor.cores", "0");
      byte[][] options = Native.texts("memory_bytes", memory, "threads", threads);
      shared = new Handle(Native.contextCreate(options), Native::contextFree);
    }
    return shared;
  }
}
