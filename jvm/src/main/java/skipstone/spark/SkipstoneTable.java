package skipstone.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsMetadataColumns;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * One state of a table.
 *
 * @param view a scan of all that Spark can see, against which its filters are translated
 * @param viewTypes the columns of that scan: {@code columnTypes}, and then the meta columns
 * @param follows whether Spark is to load the newest state for each query
 */
record SkipstoneTable(
    Source source,
    Handle handle,
    Handle view,
    StructType columnTypes,
    StructType viewTypes,
    boolean follows,
    Usage usage)
    implements SupportsRead, SupportsWrite, SupportsMetadataColumns {

  static SkipstoneTable open(Source source, boolean follows) {
    Handle handle = source.open();
    List<String> chosen = source.options().list("columns");
    StructType columns;
    try (Handle scan = scan(source, handle, null, columnOptions(chosen))) {
      columns = Types.of(scan);
    }
    List<String> names = new ArrayList<>(List.of(columns.fieldNames()));
    if (Set.copyOf(names).size() < names.size()) {
      throw new IllegalArgumentException("Spark takes each column once, but these are " + names);
    }
    for (String meta : List.of("rowid", "filename", "snapshot_id")) {
      String name = isAmong(meta, names) && chosen.isEmpty() ? "_" + meta : meta;
      if (!isAmong(name, names) && hasColumn(source, handle, name)) {
        names.add(name);
      }
    }
    Handle view = scan(source, handle, null, columnOptions(names));
    return new SkipstoneTable(source, handle, view, columns, Types.of(view), follows, Usage.NONE);
  }

  private static boolean isAmong(String name, List<String> names) {
    return names.stream().anyMatch(name::equalsIgnoreCase);
  }

  private static boolean hasColumn(Source source, Handle table, String name) {
    try {
      scan(source, table, null, columnOptions(List.of(name))).close();
      return true;
    } catch (IllegalArgumentException e) {
      return false;
    }
  }

  private static List<String> columnOptions(List<String> names) {
    List<String> pairs = new ArrayList<>();
    names.forEach(name -> pairs.addAll(List.of("column", name)));
    return pairs;
  }

  private static Handle scan(Source source, Handle table, Handle filter, List<String> more) {
    List<String> pairs =
        source.options().pairs("where", "limit", "changes_start", "changes_end", "include_moved");
    if (hasLimit(source)) {
      // So that every action, and every retry, gets the same rows.
      pairs.addAll(List.of("ordered", "true"));
    }
    pairs.addAll(more);
    return new Handle(Native.scanCreate(table, filter, Native.texts(pairs)), Native::scanFree);
  }

  /** The filter may be null. */
  Handle scan(StructType columns, Handle filter, List<String> more) {
    // Only a scan of no names, or with "*", refuses a file whose further columns it leaves out.
    List<String> chosen = source.options().list("columns");
    boolean isAll = (chosen.isEmpty() || chosen.contains("*")) && columns.equals(columnTypes);
    List<String> pairs = columnOptions(isAll ? chosen : List.of(columns.fieldNames()));
    if (columns.isEmpty()) {
      pairs.addAll(List.of("no_columns", "true"));
    }
    pairs.addAll(more);
    return scan(source, handle, filter, pairs);
  }

  /** The names that the engine gives these columns, which a user may have spelt in other ways. */
  List<String> resolve(List<String> names) {
    try (Handle scan = scan(source, handle, null, columnOptions(names))) {
      return List.of(Types.of(scan).fieldNames());
    }
  }

  private static boolean hasLimit(Source source) {
    return source.options().has("limit");
  }

  /** The option {@code limit} comes before a query's own filters, order and limit. */
  boolean hasLimit() {
    return hasLimit(source);
  }

  SkipstoneTable usedAs(Usage how) {
    return new SkipstoneTable(source, handle, view, columnTypes, viewTypes, follows, how);
  }

  @Override
  public String name() {
    return source.name();
  }

  @Override
  public String version() {
    return follows ? Long.toString(Native.tableSnapshot(handle)) : null;
  }

  @Override
  public Column[] columns() {
    return CatalogV2Util.structTypeToV2Columns(columnTypes, false);
  }

  @Override
  public MetadataColumn[] metadataColumns() {
    return Arrays.stream(viewTypes.fields())
        .skip(columnTypes.size())
        .map(field -> new Meta(field.name(), field.dataType()))
        .toArray(MetadataColumn[]::new);
  }

  @Override
  public Transform[] partitioning() {
    return Partitions.of(handle, columnTypes);
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(
        TableCapability.BATCH_READ,
        TableCapability.BATCH_WRITE,
        TableCapability.TRUNCATE,
        TableCapability.OVERWRITE_BY_FILTER);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new Pushdown(this, source.options().forUse(options, Options.OF_SCAN));
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return new LakeWrite(source, this, info);
  }

  // Spark finds a cached table by this. A directory's listings have no numbers to compare.
  @Override
  public boolean equals(Object object) {
    if (!(object instanceof SkipstoneTable other)) {
      return false;
    }
    long snapshot = Native.tableSnapshot(handle);
    boolean sameState =
        handle == other.handle || (snapshot >= 0 && snapshot == Native.tableSnapshot(other.handle));
    return sameState && source.equals(other.source) && usage.equals(other.usage);
  }

  @Override
  public int hashCode() {
    return Objects.hash(source);
  }

  @Override
  public String toString() {
    return name();
  }

  private record Meta(String name, DataType dataType) implements MetadataColumn {}
}
