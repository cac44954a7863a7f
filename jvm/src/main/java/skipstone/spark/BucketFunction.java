package skipstone.spark;

import java.io.Serializable;
import java.math.BigInteger;
import org.apache.spark.sql.connector.catalog.functions.BoundFunction;
import org.apache.spark.sql.connector.catalog.functions.Reducer;
import org.apache.spark.sql.connector.catalog.functions.ReducibleFunction;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Tells Spark which tables' buckets hold the same keys. Spark never computes it. */
final class BucketFunction implements UnboundFunction {
  private static final long serialVersionUID = 1;

  @Override
  public String name() {
    return "bucket";
  }

  @Override
  public String description() {
    return "bucket(n, column): the hash bucket by which a table is partitioned";
  }

  @Override
  public BoundFunction bind(StructType arguments) {
    if (arguments.size() != 2) {
      throw new UnsupportedOperationException(description());
    }
    return new Bound(arguments.fields()[1].dataType());
  }

  private record Bound(DataType type)
      implements BoundFunction, ReducibleFunction<Integer, Integer> {
    @Override
    public String name() {
      return "bucket";
    }

    // Equal names promise equal hashes.
    @Override
    public String canonicalName() {
      return "skipstone.bucket(" + type.catalogString() + ")";
    }

    @Override
    public DataType[] inputTypes() {
      return new DataType[] {DataTypes.IntegerType, type};
    }

    @Override
    public DataType resultType() {
      return DataTypes.IntegerType;
    }

    @Override
    public Reducer<Integer, Integer> reducer(int ours, ReducibleFunction<?, ?> other, int theirs) {
      int common = BigInteger.valueOf(ours).gcd(BigInteger.valueOf(theirs)).intValue();
      return equals(other) && common > 1 && common < ours ? new Remainder(common) : null;
    }
  }

  private record Remainder(int buckets) implements Reducer<Integer, Integer>, Serializable {
    @Override
    public Integer reduce(Integer bucket) {
      return bucket == null ? null : bucket % buckets;
    }

    @Override
    public DataType resultType() {
      return DataTypes.IntegerType;
    }
  }
}
