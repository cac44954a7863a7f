package skipstone.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.NullOrdering;
import org.apache.spark.sql.connector.expressions.SortDirection;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation;
import org.apache.spark.sql.connector.expressions.aggregate.CountStar;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownAggregates;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownTopN;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Collects the parts of a query that the engine takes on. */
final class Pushdown
    implements SupportsPushDownV2Filters,
        SupportsPushDownRequiredColumns,
        SupportsPushDownLimit,
        SupportsPushDownTopN,
        SupportsPushDownAggregates {
  // The engine holds a task's first rows in memory, where Spark can spill them.
  private static final int MOST_TOP_ROWS = 100_000;

  private final SkipstoneTable table;
  private final Options options;
  private final List<Predicate> predicates = new ArrayList<>();
  private StructType columns;
  private int limit = -1;
  private String order = "";
  private boolean counts;

  Pushdown(SkipstoneTable table, Options options) {
    this.table = table;
    this.options = options;
    columns = table.columnTypes();
  }

  // Spark offers a limit, an order or a count only if it has nothing left to test. But it filters
  // one side of a join by the other's keys only if it still sees a filter on that side.
  @Override
  public Predicate[] pushPredicates(Predicate[] offered) {
    if (table.hasLimit()) {
      return offered;
    }
    List<Predicate> left = new ArrayList<>();
    try (Filters filters = new Filters(table)) {
      for (Predicate predicate : offered) {
        Filters.Translation ours = filters.translate(predicate);
        if (ours.condition() != null) {
          predicates.add(predicate);
        }
        if (!ours.exact() || table.usage().joined()) {
          left.add(predicate);
        }
      }
    }
    return left.toArray(Predicate[]::new);
  }

  @Override
  public Predicate[] pushedPredicates() {
    return predicates.toArray(Predicate[]::new);
  }

  // Structs are read whole.
  @Override
  public void pruneColumns(StructType required) {
    if (!counts) {
      columns =
          new StructType(
              Arrays.stream(required.fieldNames())
                  .map(name -> table.viewTypes().apply(name))
                  .toArray(StructField[]::new));
    }
  }

  @Override
  public boolean pushLimit(int rows) {
    return pushTopN(new SortOrder[0], rows);
  }

  @Override
  public boolean pushTopN(SortOrder[] orders, int rows) {
    if (table.hasLimit() || counts || limit >= 0 || (orders.length > 0 && rows > MOST_TOP_ROWS)) {
      return false;
    }
    List<String> terms = new ArrayList<>();
    try (Filters filters = new Filters(table)) {
      for (SortOrder term : orders) {
        // The option columns gives a struct's field a name with a dot, which order_by lacks.
        if (!(term.expression() instanceof NamedReference column)
            || column.fieldNames()[0].contains(".")
            || !filters.sortsAlike(column)) {
          return false;
        }
        terms.add(
            Arrays.stream(column.fieldNames()).map(Types::inQuotes).collect(Collectors.joining("."))
                + (term.direction() == SortDirection.DESCENDING ? " DESC" : " ASC")
                + (term.nullOrdering() == NullOrdering.NULLS_FIRST ? " NULLS FIRST" : ""));
      }
    }
    order = String.join(", ", terms);
    limit = rows;
    return true;
  }

  /** Each task gives its own first rows. */
  @Override
  public boolean isPartiallyPushed() {
    return true;
  }

  /** Each task gives its own count. */
  @Override
  public boolean pushAggregation(Aggregation wanted) {
    counts =
        limit < 0
            && wanted.groupByExpressions().length == 0
            && wanted.aggregateExpressions().length == 1
            && wanted.aggregateExpressions()[0] instanceof CountStar;
    if (counts) {
      columns = new StructType();
    }
    return counts;
  }

  @Override
  public Scan build() {
    return new SkipstoneScan(
        new Request(table, options, columns, List.copyOf(predicates), limit, order, counts));
  }
}
