package skipstone.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.spark.sql.types.StructType;

/** Says which table or lake is meant, at which version, and opens it. */
record Source(Options options) {
  private static final List<String> OF_LAKE =
      List.of("data_path", "moved", "metadata_schema", "create");
  private static final List<String> OF_LAKE_TABLE =
      List.of("table", "snapshot", "changes_start", "changes_end", "include_moved");
  private static final List<String> OF_PATHS = List.of("union_by_name", "version");

  Source {
    List<String> paths = options.paths();
    if (paths.isEmpty()) {
      throw new IllegalArgumentException("give a path or the address of a lake");
    }
    if (!isLake(options)) {
      options.refuse(OF_LAKE, "is only for lakes");
      options.refuse(OF_LAKE_TABLE, "is only for lakes");
    } else if (paths.size() > 1) {
      throw new IllegalArgumentException("a lake has one address, and no other path");
    } else {
      options.refuse(OF_PATHS, "is not for lakes");
    }
  }

  private static boolean isLake(Options options) {
    return options.paths().get(0).startsWith("ducklake:");
  }

  boolean isLake() {
    return isLake(options);
  }

  String name() {
    return options.has("table") ? options.get("table") : String.join(", ", options.paths());
  }

  Source with(String option, String value) {
    Map<String, String> texts = new TreeMap<>(options.texts());
    if (texts.put(option, value) != null) {
      throw new IllegalArgumentException("the " + option + " is given twice");
    }
    return new Source(new Options(texts));
  }

  /** At a snapshot's id, a version's number, or a tag. */
  Source atVersion(String version) {
    return with(!isNumber(version) ? "tag" : isLake() ? "snapshot" : "version", version);
  }

  Source atTime(long micros) {
    return with("snapshot", Instant.EPOCH.plus(micros, ChronoUnit.MICROS).toString());
  }

  Handle open() {
    if (isLake()) {
      try (Handle lake = openLake()) {
        return new Handle(Native.lakeTable(lake, table(), lakeState()), Native::tableFree);
      }
    }
    byte[][] given = Native.texts(options.pairs("union_by_name", "index_dir", "version", "tag"));
    try (Handle context = Engine.context(options.storage())) {
      byte[][] paths = Native.texts(options.paths());
      return new Handle(Native.tableOpen(context, paths, given), Native::tableFree);
    }
  }

  /** Those outside the schema main are SCHEMA.TABLE. */
  List<String> tables() {
    List<String> names = new ArrayList<>();
    try (Handle lake = openLake()) {
      Engine.parse(Native.lakeTables(lake)).forEach(name -> names.add(name.asText()));
    }
    return names;
  }

  boolean exists() {
    if (!isLake()) {
      // Spark would take a write to a missing path for one that mode("ignore") leaves out.
      try {
        open().close();
        return true;
      } catch (SkipstoneException e) {
        return false;
      }
    }
    String name = new String(table(), UTF_8);
    return tables().stream()
        .anyMatch(each -> each.equalsIgnoreCase(name) || ("main." + each).equalsIgnoreCase(name));
  }

  /** {@code settings} has partition_by, sort_by and layout. */
  Handle create(StructType schema, Options settings) {
    requireLake();
    List<String> pairs = settings.pairs("layout");
    for (String option : List.of("partition_by", "sort_by")) {
      settings.list(option).forEach(item -> pairs.addAll(List.of(option, item)));
    }
    byte[] name = table();
    try (Handle lake = openLake();
        ArrowSchema columns = ArrowSchema.allocateNew(Engine.ALLOCATOR)) {
      Data.exportSchema(Engine.ALLOCATOR, Types.toArrow(schema), null, columns);
      return new Handle(
          Native.lakeCreateTable(lake, name, columns.memoryAddress(), Native.texts(pairs)),
          Native::tableFree);
    }
  }

  void drop() {
    try (Handle lake = openLake()) {
      Native.lakeDropTable(lake, table());
    }
  }

  void requireLake() {
    if (!isLake()) {
      throw new IllegalArgumentException(name() + " is no lake, and only lakes are written to");
    }
  }

  private Handle openLake() {
    requireLake();
    List<String> pairs = options.pairs(OF_LAKE.toArray(String[]::new));
    pairs.addAll(options.pairs("index_dir"));
    try (Handle context = Engine.context(options.storage())) {
      byte[] address = Native.text(options.paths().get(0));
      return new Handle(Native.lakeOpen(context, address, Native.texts(pairs)), Native::lakeFree);
    }
  }

  private byte[] table() {
    if (!options.has("table")) {
      throw new IllegalArgumentException("a lake needs the option table");
    }
    return Native.text(options.get("table"));
  }

  private byte[][] lakeState() {
    List<String> pairs = options.pairs("tag");
    String snapshot = options.get("snapshot");
    if (snapshot != null) {
      pairs.add(isNumber(snapshot) ? "snapshot" : "at_micros");
      pairs.add(isNumber(snapshot) ? snapshot : Long.toString(micros(snapshot)));
    }
    return Native.texts(pairs);
  }

  private static boolean isNumber(String text) {
    return text.matches("[0-9]+");
  }

  private static long micros(String time) {
    try {
      Instant instant = OffsetDateTime.parse(time.replace(' ', 'T')).toInstant();
      return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
    } catch (DateTimeParseException e) {
      throw new IllegalArgumentException(
          "snapshot must be an id or a time with a zone, such as 2026-01-31T12:00:00Z, not "
              + Options.quote(time));
    }
  }
}
