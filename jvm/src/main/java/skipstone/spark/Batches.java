package skipstone.spark;

import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.vectorized.ArrowColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;

/** Arrow's batches as Spark's, without a copy. */
final class Batches {
  private Batches() {}

  /** It lasts until {@code root} is loaded again or closed, which is left to the caller. */
  static ColumnarBatch of(VectorSchemaRoot root) {
    ColumnVector[] columns =
        root.getFieldVectors().stream().map(Batches::column).toArray(ColumnVector[]::new);
    return new ColumnarBatch(columns, root.getRowCount()) {
      @Override
      public void close() {}

      @Override
      public void closeIfFreeable() {}
    };
  }

  private static ColumnVector column(FieldVector vector) {
    return vector instanceof BaseFixedWidthVector numbers
        ? new Numbers(numbers)
        : new ArrowColumnVector(vector);
  }

  /** Reads the memory itself. Arrow would check bounds and a reference count for every value. */
  private static final class Numbers extends ArrowColumnVector {
    private final long values;
    private final long validity; // 0 if there are no nulls.

    Numbers(BaseFixedWidthVector vector) {
      super(vector);
      values = vector.getDataBufferAddress();
      validity = vector.getNullCount() == 0 ? 0 : vector.getValidityBufferAddress();
    }

    @Override
    public boolean isNullAt(int row) {
      return validity != 0 && (Platform.getByte(null, validity + (row >> 3)) >> (row & 7) & 1) == 0;
    }

    @Override
    public int getInt(int row) {
      return Platform.getInt(null, values + 4L * row);
    }

    @Override
    public long getLong(int row) {
      return Platform.getLong(null, values + 8L * row);
    }

    @Override
    public float getFloat(int row) {
      return Platform.getFloat(null, values + 4L * row);
    }

    @Override
    public double getDouble(int row) {
      return Platform.getDouble(null, values + 8L * row);
    }

    @Override
    public Decimal getDecimal(int row, int precision, int scale) {
      return precision > Decimal.MAX_LONG_DIGITS() || isNullAt(row)
          ? super.getDecimal(row, precision, scale)
          : Decimal.createUnsafe(Platform.getLong(null, values + 16L * row), precision, scale);
    }
  }
}
