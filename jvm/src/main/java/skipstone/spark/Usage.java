package skipstone.spark;

import java.util.List;

/**
 * What a query does with a table's rows, which Spark does not tell a scan. It changes how they are
 * read, and never which.
 *
 * @param keys the columns of each join, grouping and window above the table, the nearest first
 * @param joined whether the rows go into a join
 */
record Usage(List<List<String>> keys, boolean joined) {
  static final Usage NONE = new Usage(List.of(), false);
}
