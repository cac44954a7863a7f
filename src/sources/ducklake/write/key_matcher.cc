#include "sources/ducklake/write/key_matcher.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "index/zones.h"
#include "sources/ducklake/text/text_value.h"
#include "sources/ducklake/write/read_rows.h"
#include "types/array_of.h"
#include "types/cell_reader.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

constexpr int64_t kKeysAtOnce = 16 << 10;
// What a key takes in a hash table and in a filter, apart from its own bytes.
constexpr int64_t kBytesPerKey = 48;
// Where the keys are listed, a column is one array, and Arrow's offsets reach only 2 GiB.
constexpr int64_t kMostBinBytes = int64_t{2} << 30;

std::string_view CellBytes(const ops::Cells& cells, int64_t row) {
  if (cells.IsNull(row)) return {};
  const int64_t words = ops::WordsIn(cells.form);
  if (words == 0) return cells.texts[row];
  return {reinterpret_cast<const char*>(cells.words + (words * row)), words * sizeof(int64_t)};
}

// The least and the greatest of `values`, which has no null.
Result<ArrayPtr> Extremes(const ArrayPtr& values) {
  ARROW_ASSIGN_OR_RAISE(const expr::Vector vector, expr::Vector::Of(values));
  ops::CellBuffer buffer;
  const ops::Cells cells = buffer.Read(vector);
  std::vector<int64_t> rows = {0, 0};
  for (int64_t row = 1; row < values->length; ++row) {
    if (ops::CompareCells(cells, row, cells, rows[0]) < 0) rows[0] = row;
    if (ops::CompareCells(cells, row, cells, rows[1]) > 0) rows[1] = row;
  }
  return types::TakeValues(values, ArrayOf(arrow::int64(), std::move(rows)));
}

}  // namespace

Result<std::vector<size_t>> KeyColumns(const TableDefinition& table,
                                       const std::vector<std::string>& names) {
  if (names.empty()) return Error(ErrorKind::kArgument, "a merge needs a key column");
  std::vector<size_t> places;
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(name));
    const types::Domain domain = types::DomainOf(*column->field->type());
    if (domain == types::Domain::kNone || domain == types::Domain::kFloat) {
      return Error(ErrorKind::kSchema, "column \"", name, "\" is ", *column->field->type(),
                   ", which cannot be a key");
    }
    places.push_back(column - table.columns.data());
  }
  return places;
}

Status KeyMatcher::SetKeys(const TableDefinition& table, const BatchFitter& fitter,
                           const std::vector<std::string>& names) {
  ARROW_ASSIGN_OR_RAISE(places_, KeyColumns(table, names));
  for (const size_t place : places_) {
    const std::string& name = names_.emplace_back(table.columns[place].field->name());
    if (fitter.supplies(place)) continue;
    return Error(ErrorKind::kSchema, "the data lacks the key column \"", name, "\"");
  }
  return Status::OK();
}

bool KeyMatcher::IsKey(size_t column) const { return std::ranges::count(places_, column) > 0; }

Status KeyMatcher::Add(const arrow::ArrayDataVector& columns) {
  arrow::ArrayDataVector keys;
  for (const size_t place : places_) {
    if (columns[place]->GetNullCount() > 0) {
      return Error(ErrorKind::kArgument, "the key column \"", names_[keys.size()],
                   "\" holds a null, which would match no row");
    }
    keys.push_back(columns[place]);
  }
  std::vector<int64_t> numbers(keys[0]->length);
  std::iota(numbers.begin(), numbers.end(), rows_);
  rows_ += keys[0]->length;
  keys.push_back(ArrayOf(arrow::int64(), std::move(numbers)));
  return keys_.Add(keys);
}

Status KeyMatcher::Seal() {
  ARROW_RETURN_NOT_OK(keys_.Seal());
  if (rows_ == 0) return Status::OK();
  const int64_t most_bytes =
      std::clamp<int64_t>(operation_.runtime().budget.limit() / 6, 64 << 10, kMostBinBytes);
  bins_ = 1 + (((2 * keys_.bytes()) + (rows_ * kBytesPerKey)) / most_bytes);
  if (bins_ == 1) return ListKeys();
  ARROW_RETURN_NOT_OK(Spread());
  for (uint32_t bin = 0; bin < bins_; ++bin) ARROW_RETURN_NOT_OK(Build(spread_, bin));
  return Status::OK();
}

Status KeyMatcher::ListKeys() {
  ARROW_ASSIGN_OR_RAISE(only_bin_, Build(keys_, 0));
  std::vector<arrow::ArrayDataVector> pieces(names_.size());
  ARROW_RETURN_NOT_OK(keys_.Read(0, [&](const arrow::ArrayDataVector& columns) {
    for (size_t i = 0; i < pieces.size(); ++i) pieces[i].push_back(columns[i]);
    return Status::OK();
  }));
  for (size_t i = 0; i < pieces.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr all, types::Concatenate(pieces[i]));
    candidates_.Require(
        Expr::Call("in_list", {Expr::Column({names_[i]}), Expr::List(arrow::MakeArray(all))}));
  }
  return Status::OK();
}

Status KeyMatcher::Spread() {
  std::vector<arrow::ArrayDataVector> extremes(names_.size());
  ARROW_RETURN_NOT_OK(keys_.Read(0, [&](const arrow::ArrayDataVector& columns) -> Status {
    for (size_t i = 0; i < extremes.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(extremes[i].emplace_back(), Extremes(columns[i]));
    }
    ARROW_ASSIGN_OR_RAISE(const auto bins, BinsOf(columns));
    return spread_.Add(columns, bins);
  }));
  for (size_t i = 0; i < extremes.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr some, types::Concatenate(extremes[i]));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr ends, Extremes(some));
    const auto end = [&](int64_t side) {
      return Expr::Literal(arrow::MakeArray(ends->Slice(side, 1)));
    };
    candidates_.Require(Expr::Call("between", {Expr::Column({names_[i]}), end(0), end(1)}));
  }
  return spread_.Seal();
}

Result<std::vector<expr::Vector>> KeyMatcher::KeysOf(const arrow::ArrayDataVector& columns,
                                                     int64_t first, int64_t rows) const {
  arrow::ArrayDataVector keys(names_.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = columns[i]->Slice(first, rows);
  return ops::VectorsOf(keys);
}

Result<std::vector<uint32_t>> KeyMatcher::BinsOf(const arrow::ArrayDataVector& columns) const {
  std::vector<uint32_t> bins;
  bins.reserve(columns[0]->length);
  std::vector<ops::CellBuffer> buffers;
  for (int64_t first = 0; first < columns[0]->length; first += kKeysAtOnce) {
    ARROW_ASSIGN_OR_RAISE(const auto keys, KeysOf(columns, first, kKeysAtOnce));
    const std::vector<ops::Cells> cells = ops::ReadCells(keys, buffers);
    for (int64_t row = 0; row < keys[0].size(); ++row) {
      uint64_t hash = 0;
      for (const ops::Cells& key : cells)
        hash = (hash * 31) + index::BloomHash(CellBytes(key, row));
      bins.push_back(hash % bins_);
    }
  }
  return bins;
}

Result<KeyMatcher::Bin> KeyMatcher::Build(const Spool& from, uint32_t bin) const {
  Bin built;
  ARROW_RETURN_NOT_OK(from.Read(bin, [&](const arrow::ArrayDataVector& columns) -> Status {
    const int64_t* const data_rows = columns.back()->GetValues<int64_t>(1);
    for (int64_t first = 0; first < columns[0]->length; first += kKeysAtOnce) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      ARROW_ASSIGN_OR_RAISE(const auto keys, KeysOf(columns, first, kKeysAtOnce));
      for (int64_t row = first; const uint64_t number : built.keys.Insert(keys)) {
        if (number != built.data_rows.size()) return RepeatedKey(columns, row);
        built.data_rows.push_back(data_rows[row++]);
      }
    }
    return Status::OK();
  }));
  built.charge = runtime::Reservation(
      operation_.runtime().budget,
      built.keys.memory_bytes() + (std::ssize(built.data_rows) * int64_t{sizeof(int64_t)}));
  return built;
}

Status KeyMatcher::RepeatedKey(const arrow::ArrayDataVector& columns, int64_t row) const {
  std::string text;
  for (size_t i = 0; i < names_.size(); ++i) {
    const arrow::DataType& type = *columns[i]->type;
    const types::ValueView value =
        types::ValueAt(types::CellReader(*columns[i]), types::DomainOf(type), row);
    text += Concat(text.empty() ? "" : ", ", names_[i], " = ",
                   QuoteExcerpt(types::FormatValue(value, type, BlobText::kEscaped), '\''));
  }
  return Error(ErrorKind::kArgument, "the data has the key ", text, " more than once");
}

Status KeyMatcher::Probe(const Bin& bin, const arrow::ArrayDataVector& columns,
                         const std::function<KeyMatch(int64_t row)>& address,
                         const Visitor& visit) const {
  for (int64_t first = 0; first < columns[0]->length; first += kKeysAtOnce) {
    ARROW_ASSIGN_OR_RAISE(const auto keys, KeysOf(columns, first, kKeysAtOnce));
    std::vector<KeyMatch> matches;
    for (int64_t row = first; const uint64_t number : bin.keys.Find(keys)) {
      if (number != ops::KeyTable::kAbsent) {
        matches.emplace_back(address(row)).data_row = bin.data_rows[number];
      }
      ++row;
    }
    if (!matches.empty()) ARROW_RETURN_NOT_OK(visit(std::move(matches)));
  }
  return Status::OK();
}

Status KeyMatcher::Match(const LakeState& table, int64_t since, const Visitor& visit) const {
  if (rows_ == 0) return Status::OK();
  Spool found(operation_, kSpoolParts);
  const auto take = [&](int64_t file, arrow::ArrayDataVector columns,
                        const Rows& positions) -> Status {
    if (only_bin_) {
      const auto address = [&](int64_t row) { return KeyMatch{file, positions[row], 0}; };
      return Probe(*only_bin_, columns, address, visit);
    }
    ARROW_ASSIGN_OR_RAISE(const auto bins, BinsOf(columns));
    std::vector<int64_t> places(positions.count);
    for (int64_t row = 0; row < positions.count; ++row) places[row] = positions[row];
    columns.push_back(ArrayOf(arrow::int64(), std::vector(positions.count, file)));
    columns.push_back(ArrayOf(arrow::int64(), std::move(places)));
    return found.Add(columns, bins);
  };
  ARROW_RETURN_NOT_OK(ReadWrittenSince(table, since, {candidates_, names_}, operation_, take));
  ARROW_RETURN_NOT_OK(found.Seal());
  for (uint32_t bin = 0; bin < bins_; ++bin) {
    if (found.ChunkRows(bin).empty() || spread_.ChunkRows(bin).empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const Bin built, Build(spread_, bin));
    ARROW_RETURN_NOT_OK(found.Read(bin, [&](const arrow::ArrayDataVector& columns) {
      const int64_t* const files = columns[names_.size()]->GetValues<int64_t>(1);
      const int64_t* const positions = columns.back()->GetValues<int64_t>(1);
      const auto address = [&](int64_t row) { return KeyMatch{files[row], positions[row], 0}; };
      return Probe(built, columns, address, visit);
    }));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
