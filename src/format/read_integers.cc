#include "format/read_integers.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "runtime/operation.h"

namespace skipstone::format {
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

Result<std::vector<int64_t>> ReadAll(const FileReader& file, const FileField& field,
                                     const prune::RowSelection& positions) {
  const std::string& name = field.field->name();
  if (!arrow::is_integer(field.field->type()->id())) {
    return Corrupt("column \"", name, "\" is ", *field.field->type(), ", not an integer");
  }
  std::vector<int64_t> values;

  for (int group = 0; group < std::ssize(file.groups()); ++group) {
    const auto [first_row, num_rows] = file.groups()[group];
    const prune::RowSelection rows = prune::Slice(positions, first_row, first_row + num_rows);
    if (rows.empty()) continue;
    const Reach reach = rows.num_rows() == num_rows ? Reach::kAll : Reach::kFew;
    const auto input = file.OpenGroup(group, reach, Decoder::kTuned);
    ARROW_ASSIGN_OR_RAISE(const auto reader, input->MakeReader(field));
    for (const prune::RowRange& range : rows.ranges()) {
      ARROW_RETURN_NOT_OK(AppendIntegers(*reader, range, name, file.operation(), values));
    }
  }
  ARROW_RETURN_NOT_OK(file.CheckUnchanged());
  return values;
}

}  // namespace

Result<std::vector<int64_t>> ReadIntegers(const FileReader& file, const FileField& field,
                                          const prune::RowSelection* positions) {
  const prune::RowSelection all({0, file.num_rows()});
  return CatchExceptions(
      [&] { return ReadAll(file, field, positions != nullptr ? *positions : all); });
}

}  // namespace skipstone::format
