#include "format/parquet/read_column.h"

#include <utility>

#include "format/parquet/hybrid_calendar.h"
#include "format/parquet/libparquet_reader.h"
#include "format/parquet/tuned_reader.h"

namespace skipstone::parquet {

Result<std::unique_ptr<ColumnReader>> RowGroupInput::MakeDecoder(const FileField& field) {
  if (decoder == Decoder::kTuned && TunedReaderServes(footer.schema(), field)) {
    return MakeTunedReader(*this, field);
  }
  return MakeLibparquetReader(*this, field);
}

Result<std::unique_ptr<ColumnReader>> RowGroupInput::MakeReader(const FileField& field) {
  ARROW_ASSIGN_OR_RAISE(auto reader, MakeDecoder(field));
  return RefuseJulianValues(std::move(reader), *this, field);
}

void RowGroupInput::Announce() { ranges.Expect(std::exchange(expected, {})); }

}  // namespace skipstone::parquet
