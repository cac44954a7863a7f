#include "format/parquet/read_integers.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "format/parquet/read_column.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

Status AppendIntegers(ColumnReader& reader, prune::RowRange rows, const std::string& name,
                      Operation& operation, std::vector<int64_t>& values) {
  constexpr int64_t kBatchRows = 64 << 10;
  for (int64_t row = rows.begin; row < rows.end; row += kBatchRows) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(auto batch,
                          reader.Read({row, std::min(kBatchRows, rows.end - row)}, Form::kPlain));
    if (batch->GetNullCount() > 0) return Corrupt("column \"", name, "\" holds a null");
    ARROW_ASSIGN_OR_RAISE(batch, types::CastExactly(batch, arrow::int64()));
    const auto* const first = batch->GetValues<int64_t>(1);
    values.insert(values.end(), first, first + batch->length);
  }
  return Status::OK();
}

Result<std::vector<int64_t>> Read(io::InputFile& file, const Footer& footer, const FileField& field,
                                  const prune::RowSelection& positions) {
  const std::string& name = field.field->name();
  if (!arrow::is_integer(field.field->type()->id())) {
    return Corrupt("column \"", name, "\" is ", *field.field->type(), ", not an integer");
  }
  std::vector<int64_t> values;
  io::RangeReader ranges(file);
  for (int group = 0; group < std::ssize(footer.row_groups()); ++group) {
    const auto [first_row, num_rows] = footer.row_groups()[group];
    const prune::RowSelection rows = prune::Slice(positions, first_row, first_row + num_rows);
    if (rows.empty()) continue;
    const Reach reach = rows.num_rows() == num_rows ? Reach::kAll : Reach::kFew;
    ARROW_ASSIGN_OR_RAISE(const auto reader,
                          MakeColumnReader({footer, group, ranges, reach}, field, Decoder::kTuned));
    for (const prune::RowRange& range : rows.ranges()) {
      ARROW_RETURN_NOT_OK(AppendIntegers(*reader, range, name, file.operation(), values));
    }
  }
  ARROW_RETURN_NOT_OK(file.CheckUnchanged());
  return values;
}

}  // namespace

Result<std::vector<int64_t>> ReadIntegers(io::InputFile& file, const Footer& footer,
                                          const FileField& field,
                                          const prune::RowSelection* positions) {
  const prune::RowSelection all({0, footer.num_rows()});
  return InFile(file.identity().path, CatchExceptions([&] {
                  return Read(file, footer, field, positions != nullptr ? *positions : all);
                }));
}

}  // namespace skipstone::parquet
