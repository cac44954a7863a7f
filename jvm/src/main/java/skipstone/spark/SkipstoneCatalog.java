package skipstone.spark;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.analysis.NoSuchFunctionException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.connector.catalog.FunctionCatalog;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableContext;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * With the option {@code path}, the tables of that lake. Without it, any table: its name is its
 * path, and its namespace has its other options, each as NAME=VALUE.
 */
public final class SkipstoneCatalog implements StagingTableCatalog, FunctionCatalog {
  private String name;
  private Source lake; // Null if tables are named by their paths.

  static Identifier identify(Source source) {
    Map<String, String> texts = new TreeMap<>(source.options().texts());
    texts.keySet().removeAll(Options.OF_SCAN);
    texts.keySet().removeAll(List.of("commit_id", "message", "new_columns"));
    String path = texts.remove("path");
    String[] namespace =
        texts.entrySet().stream().map(e -> e.getKey() + "=" + e.getValue()).toArray(String[]::new);
    return Identifier.of(namespace, path != null ? path : "paths");
  }

  private Source sourceOf(Identifier table) throws NoSuchTableException {
    String[] namespace = table.namespace();
    if (lake != null) {
      if (namespace.length > 1) {
        throw new NoSuchTableException(table);
      }
      return lake.with("table", prefixOf(namespace) + table.name());
    }
    Map<String, String> texts = new TreeMap<>();
    for (String part : namespace) {
      String[] pair = part.split("=", 2);
      if (pair.length < 2) {
        throw new NoSuchTableException(table);
      }
      texts.put(pair[0], pair[1]);
    }
    if (!texts.containsKey("paths") || !table.name().equals("paths")) {
      texts.put("path", table.name());
    }
    return new Source(new Options(texts));
  }

  private static String prefixOf(String[] namespace) {
    String schema = String.join(".", namespace);
    return schema.isEmpty() || schema.equalsIgnoreCase("main") ? "" : schema + ".";
  }

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    this.name = name;
    lake = options.isEmpty() ? null : new Source(new Options(options));
    if (lake != null && !lake.isLake()) {
      throw new IllegalArgumentException("the path of the catalog " + name + " is not a lake's");
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Identifier[] listTables(String[] namespace) {
    String prefix = prefixOf(namespace);
    return (lake == null ? List.<String>of() : lake.tables())
        .stream()
            .filter(table -> table.regionMatches(true, 0, prefix, 0, prefix.length()))
            .map(table -> table.substring(prefix.length()))
            .filter(table -> !table.contains("."))
            .map(table -> Identifier.of(namespace, table))
            .toArray(Identifier[]::new);
  }

  @Override
  public boolean tableExists(Identifier table) {
    try {
      return sourceOf(table).exists();
    } catch (NoSuchTableException e) {
      return false;
    }
  }

  @Override
  public Table loadTable(Identifier table) throws NoSuchTableException {
    Source source = sourceOf(table);
    try {
      return SkipstoneTable.open(source, lake != null);
    } catch (SkipstoneException e) {
      // Where a user has named it, the engine's error says more than Spark's would.
      if (lake == null || source.exists()) {
        throw e;
      }
      throw new NoSuchTableException(table);
    }
  }

  @Override
  public Table loadTable(Identifier table, Set<TableWritePrivilege> privileges)
      throws NoSuchTableException {
    Source source = sourceOf(table);
    return lake != null || source.exists() ? loadTable(table) : new MissingTable(source);
  }

  @Override
  public Set<String> tableStateOptionKeys() {
    return Set.of("new_columns");
  }

  @Override
  public Table loadTable(Identifier table, TableContext context, CaseInsensitiveStringMap options)
      throws NoSuchTableException {
    Table loaded = StagingTableCatalog.super.loadTable(table, context, options);
    boolean grows =
        !context.writePrivileges().isEmpty() && "add".equals(options.get("new_columns"));
    return grows && loaded instanceof SkipstoneTable target ? new GrowingTable(target) : loaded;
  }

  @Override
  public Table loadTable(Identifier table, String version) throws NoSuchTableException {
    return SkipstoneTable.open(sourceOf(table).atVersion(version), false);
  }

  @Override
  public Table loadTable(Identifier table, long micros) throws NoSuchTableException {
    return SkipstoneTable.open(sourceOf(table).atTime(micros), false);
  }

  @Override
  public SkipstoneTable createTable(Identifier table, TableInfo info)
      throws TableAlreadyExistsException {
    Source source;
    try {
      source = sourceOf(table);
    } catch (NoSuchTableException e) {
      throw new IllegalArgumentException(table + " cannot be the name of a table in " + name, e);
    }
    if (source.isLake() && source.exists()) {
      throw new TableAlreadyExistsException(table);
    }
    source.create(info.schema(), settingsOf(source, info)).close();
    return SkipstoneTable.open(source, lake != null);
  }

  @Override
  public StagedTable stageCreate(Identifier table, TableInfo info)
      throws TableAlreadyExistsException {
    return new NewTable(createTable(table, info));
  }

  /** Left to itself, Spark would drop the old table before a job that may yet fail. */
  @Override
  public StagedTable stageReplace(Identifier table, TableInfo info) {
    throw new UnsupportedOperationException(
        "Skipstone does not replace a table: use INSERT OVERWRITE, or drop the table first");
  }

  @Override
  public StagedTable stageCreateOrReplace(Identifier table, TableInfo info) {
    try {
      return stageCreate(table, info);
    } catch (TableAlreadyExistsException e) {
      return stageReplace(table, info);
    }
  }

  private static Options settingsOf(Source source, TableInfo info) {
    boolean hasRules =
        info.constraints().length > 0
            || Arrays.stream(info.columns()).anyMatch(column -> column.defaultValue() != null);
    if (hasRules) {
      throw new UnsupportedOperationException("Skipstone creates no constraints or defaults");
    }
    Map<String, String> texts = new TreeMap<>(source.options().texts());
    info.properties()
        .forEach(
            (key, value) -> {
              String option = key.replaceFirst("^option\\.", "");
              if (Options.OF_NEW_TABLE.contains(option)) {
                texts.put(option, value);
              } else if (!Set.of(PROP_OWNER, PROP_PROVIDER, PROP_TABLE_TYPE).contains(key)) {
                throw new IllegalArgumentException(
                    "a new table takes " + Options.OF_NEW_TABLE + ", not " + Options.quote(key));
              }
            });
    String keys =
        Arrays.stream(info.partitions()).map(Partitions::toText).collect(Collectors.joining(","));
    if (!keys.isEmpty() && texts.put("partition_by", keys) != null) {
      throw new IllegalArgumentException("the partitioning is given twice");
    }
    return new Options(texts);
  }

  @Override
  public boolean dropTable(Identifier table) {
    try {
      Source source = sourceOf(table);
      boolean exists = source.exists();
      if (exists) {
        source.drop();
      }
      return exists;
    } catch (NoSuchTableException e) {
      return false;
    }
  }

  @Override
  public Table alterTable(Identifier table, TableChange... changes) {
    throw new UnsupportedOperationException("ALTER TABLE: change the table with Skipstone itself");
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw new UnsupportedOperationException("Skipstone does not rename tables");
  }

  @Override
  public Identifier[] listFunctions(String[] namespace) {
    return new Identifier[0];
  }

  @Override
  public UnboundFunction loadFunction(Identifier function) throws NoSuchFunctionException {
    if (function.namespace().length > 0 || !function.name().equals("bucket")) {
      throw new NoSuchFunctionException(function);
    }
    return new BucketFunction();
  }
}
