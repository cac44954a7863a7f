#include "format/parquet/read_column.h"

#include "format/parquet/libparquet_reader.h"
#include "format/parquet/tuned_reader.h"

namespace skipstone::parquet {

Result<std::unique_ptr<ColumnReader>> MakeColumnReader(const RowGroupInput& input,
                                                       const FileField& field, Decoder decoder) {
  if (decoder == Decoder::kTuned && TunedReaderServes(input.footer.schema(), field)) {
    return MakeTunedReader(input, field);
  }
  return MakeLibparquetReader(input, field);
}

}  // namespace skipstone::parquet
