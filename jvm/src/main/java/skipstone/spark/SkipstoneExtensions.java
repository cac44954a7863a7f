package skipstone.spark;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** Spark finds this in the jar, and applies it to each session. */
public final class SkipstoneExtensions extends AbstractFunction1<SparkSessionExtensions, BoxedUnit>
    implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    // These rules are the last before Spark builds its scans.
    extensions.injectPreCBORule(session -> new FindUsage());
    return BoxedUnit.UNIT;
  }
}
