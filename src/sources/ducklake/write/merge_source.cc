#include "sources/ducklake/write/merge_source.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/text/text_value.h"
#include "types/cell_reader.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

// A round's columns are each one array, and Arrow's offsets reach only 2 GiB.
constexpr int64_t kMostRoundBytes = 512 << 20;
constexpr int64_t kMergeBatchRows = 16 << 10;

ArrayPtr RowNumbers(std::vector<uint32_t> values) {
  const int64_t length = std::ssize(values);
  return arrow::ArrayData::Make(arrow::uint32(), length,
                                {nullptr, arrow::Buffer::FromVector(std::move(values))}, 0);
}

arrow::ArrayDataVector SliceColumns(arrow::ArrayDataVector columns, int64_t first, int64_t rows) {
  for (ArrayPtr& column : columns) {
    if (column) column = column->Slice(first, rows);
  }
  return columns;
}

}  // namespace

Status MergeSource::SetKeys(const std::vector<std::string>& names) {
  if (names.empty()) return Error(ErrorKind::kArgument, "a merge needs a key column");
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table_.Get(name));
    keys_.push_back(column - table_.columns.data());
    const types::Domain domain = types::DomainOf(*column->field->type());
    if (domain == types::Domain::kNone || domain == types::Domain::kFloat) {
      return Error(ErrorKind::kSchema, "column \"", name, "\" is ", *column->field->type(),
                   ", which cannot be a key");
    }
    if (!fitter_.supplies(keys_.back())) {
      return Error(ErrorKind::kSchema, "the data lacks the key column \"", name, "\"");
    }
  }
  return Status::OK();
}

std::vector<bool> MergeSource::Overwritten() const {
  std::vector<bool> overwritten(table_.columns.size());
  for (size_t i = 0; i < overwritten.size(); ++i) overwritten[i] = fitter_.supplies(i);
  for (const size_t key : keys_) overwritten[key] = false;
  return overwritten;
}

Status MergeSource::Read(arrow::RecordBatchReader& data, const std::function<Status()>& round) {
  const int64_t most_bytes = std::min(kMostRoundBytes, operation_.runtime().budget.limit() / 8);
  std::vector<arrow::ArrayDataVector> pieces(table_.columns.size());
  int64_t bytes = 0;
  const auto run_round = [&]() -> Status {
    if (std::exchange(bytes, 0) == 0) return Status::OK();
    ARROW_RETURN_NOT_OK(Load(pieces));
    ARROW_RETURN_NOT_OK(round());
    columns_.clear();
    charge_ = {};
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(fitter_.Read(data, operation_, [&](const arrow::ArrayDataVector& columns) {
    const int64_t more = BytesOf(columns);
    if (bytes + more > most_bytes) ARROW_RETURN_NOT_OK(run_round());
    bytes += more;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i]) pieces[i].push_back(columns[i]);
    }
    return Status::OK();
  }));
  return run_round();
}

Status MergeSource::Load(std::vector<arrow::ArrayDataVector>& pieces) {
  columns_.assign(pieces.size(), nullptr);
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].empty()) continue;
    ARROW_RETURN_NOT_OK(operation_.Poll());
    ARROW_ASSIGN_OR_RAISE(columns_[i], types::Concatenate(std::exchange(pieces[i], {})));
  }
  charge_ = runtime::Reservation(operation_.runtime().budget, BytesOf(columns_));
  matched_.assign(columns_[keys_[0]]->length, false);
  row_bytes_.clear();
  return IndexKeys();
}

Status MergeSource::IndexKeys() {
  for (const size_t key : keys_) {
    if (columns_[key]->GetNullCount() > 0) {
      return Error(ErrorKind::kArgument, "the key column \"", table_.columns[key].field->name(),
                   "\" holds a null, which would match no row");
    }
  }
  first_row_ = seen_.size();
  for (int64_t first = 0; first < std::ssize(matched_); first += kMergeBatchRows) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto keys, KeysOf(SliceColumns(columns_, first, kMergeBatchRows)));
    for (int64_t row = first; const uint64_t number : seen_.Insert(keys)) {
      if (number != first_row_ + row) return RepeatedKey(row);
      ++row;
    }
  }
  seen_charge_ = {};
  seen_charge_ = runtime::Reservation(operation_.runtime().budget, seen_.memory_bytes());
  return Status::OK();
}

Status MergeSource::RepeatedKey(int64_t row) const {
  std::string text;
  for (const size_t key : keys_) {
    const arrow::DataType& type = *columns_[key]->type;
    const types::ValueView value =
        types::ValueAt(types::CellReader(*columns_[key]), types::DomainOf(type), row);
    text += Concat(text.empty() ? "" : ", ", table_.columns[key].field->name(), " = ",
                   QuoteExcerpt(types::FormatValue(value, type, BlobText::kEscaped), '\''));
  }
  return Error(ErrorKind::kArgument, "the data has the key ", text, " more than once");
}

Result<std::vector<expr::Vector>> MergeSource::KeysOf(const arrow::ArrayDataVector& columns) const {
  arrow::ArrayDataVector keys;
  keys.reserve(keys_.size());
  for (const size_t key : keys_) keys.push_back(columns[key]);
  return ops::VectorsOf(keys);
}

Filter MergeSource::Candidates() const {
  std::vector<Expr> tests;
  tests.reserve(keys_.size());
  for (const size_t key : keys_) {
    tests.push_back(Expr::Call("in_list", {Expr::Column({table_.columns[key].field->name()}),
                                           Expr::List(arrow::MakeArray(columns_[key]))}));
  }
  return {.tree = Expr::Call("and", std::move(tests))};
}

int64_t MergeSource::BytesOfRow(int64_t row) {
  row_bytes_.resize(matched_.size());
  if (row_bytes_[row] == 0) row_bytes_[row] = BytesOf(SliceColumns(columns_, row, 1));
  return row_bytes_[row];
}

Status MergeSource::Apply(const arrow::ArrayDataVector& columns, const Rows& positions,
                          const RowVisitor& out) {
  ARROW_ASSIGN_OR_RAISE(const auto keys, KeysOf(columns));
  const std::vector<uint64_t> found = seen_.Find(keys);
  const int64_t most_bytes = BatchBytes(operation_);
  for (int64_t row = 0; row < positions.count;) {
    std::vector<uint32_t> targets;
    std::vector<uint32_t> sources;
    std::vector<uint32_t> offsets;
    // A key that the table has many times makes that many copies of its row.
    for (int64_t copied_bytes = 0; row < positions.count && copied_bytes < most_bytes; ++row) {
      if (found[row] == ops::KeyTable::kAbsent || found[row] < first_row_) continue;
      const auto source = static_cast<uint32_t>(found[row] - first_row_);
      if (matched_[source]) copied_bytes += BytesOfRow(source);
      matched_[source] = true;
      targets.push_back(row);
      sources.push_back(source);
      offsets.push_back(positions[row] - positions.base);
    }
    if (offsets.empty()) break;
    const ArrayPtr kept = RowNumbers(std::move(targets));
    const ArrayPtr given = RowNumbers(std::move(sources));
    arrow::ArrayDataVector merged(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const bool supplied = i < columns_.size() && columns_[i];
      ARROW_ASSIGN_OR_RAISE(merged[i], supplied ? types::TakeValues(columns_[i], given)
                                                : types::TakeValues(columns[i], kept));
    }
    ARROW_RETURN_NOT_OK(out(merged, {positions.base, std::ssize(offsets), offsets.data()}));
  }
  return Status::OK();
}

Status MergeSource::WriteUnmatched(DataWriter& writer) const {
  for (size_t row = 0; row < matched_.size();) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    std::vector<uint32_t> rows;
    for (; row < matched_.size() && std::ssize(rows) < kMergeBatchRows; ++row) {
      if (!matched_[row]) rows.push_back(row);
    }
    if (rows.empty()) break;
    const ArrayPtr indices = RowNumbers(std::move(rows));
    arrow::ArrayDataVector columns = columns_;
    for (ArrayPtr& column : columns) {
      if (column) ARROW_RETURN_NOT_OK(types::TakeValues(column, indices).Value(&column));
    }
    ARROW_RETURN_NOT_OK(fitter_.Complete(columns));
    ARROW_RETURN_NOT_OK(writer.Add(columns));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
