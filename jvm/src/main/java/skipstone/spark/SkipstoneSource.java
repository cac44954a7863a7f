package skipstone.spark;

import java.util.Map;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsCatalogOptions;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The format "skipstone". It sends Spark on to the catalog of that name, since Spark joins buckets
 * without a shuffle only if a catalog defines their function.
 */
public final class SkipstoneSource implements DataSourceRegister, SupportsCatalogOptions {
  @Override
  public String shortName() {
    return "skipstone";
  }

  @Override
  public String extractCatalog(CaseInsensitiveStringMap options) {
    return shortName();
  }

  @Override
  public Identifier extractIdentifier(CaseInsensitiveStringMap options) {
    return SkipstoneCatalog.identify(new Source(new Options(options)));
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return open(options).columnTypes();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    return open(options);
  }

  private static SkipstoneTable open(Map<String, String> options) {
    return SkipstoneTable.open(new Source(new Options(options)), false);
  }
}
