package skipstone.spark;

import org.apache.spark.sql.connector.catalog.StagedTable;

/** A table that was just made for a job to fill. It is dropped again if the job fails. */
record NewTable(SkipstoneTable table) implements StagedTable, WrappedTable {
  /** The write has committed its rows already. */
  @Override
  public void commitStagedChanges() {}

  @Override
  public void abortStagedChanges() {
    table.source().drop();
  }
}
