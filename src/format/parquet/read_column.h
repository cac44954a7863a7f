// Decoding chosen rows of the columns of one row group.
#pragma once

#include <memory>
#include <vector>

#include "format/column_reader.h"
#include "format/parquet/footer.h"
#include "io/range_reader.h"
#include "skipstone/decoder.h"

namespace skipstone::parquet {

using format::ColumnReader;
using format::Form;
using format::Reach;

struct RowGroupInput final : format::GroupInput {
  // REQUIRES: `file` and `footer` outlive this.
  RowGroupInput(io::InputFile& file, const Footer& footer, int row_group, Reach reach,
                Decoder decoder = Decoder::kTuned)
      : footer(footer), row_group(row_group), reach(reach), decoder(decoder), ranges(file) {}

  Result<std::unique_ptr<ColumnReader>> MakeReader(const FileField& field) override;
  void Announce() override;
  // As MakeReader(), but it lets values in Spark's Julian calendar through.
  Result<std::unique_ptr<ColumnReader>> MakeDecoder(const FileField& field);

  const Footer& footer;
  int row_group;
  Reach reach;
  Decoder decoder;
  io::RangeReader ranges;
  std::vector<io::ByteRange> expected;  // Not announced yet.
};

}  // namespace skipstone::parquet
