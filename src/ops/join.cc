#include "ops/join.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "ops/key_table.h"
#include "types/array_writer.h"

namespace skipstone::ops {
namespace {

constexpr int64_t kJoinedRows = 64 << 10;
constexpr int32_t kNoRow = -1;

Result<int> KeyColumn(const arrow::Schema& schema, const std::string& name, const char* side) {
  const int index = schema.GetFieldIndex(name);
  if (index >= 0) return index;
  return Error(ErrorKind::kSchema, "the ", side, " scan has no column ", QuoteExcerpt(name, '"'));
}

// The type that Arrow casts and takes in place of this one.
TypePtr Plainer(const TypePtr& type) {
  switch (type->id()) {
    case arrow::Type::DICTIONARY:
      return Plainer(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case arrow::Type::STRING_VIEW:
      return arrow::utf8();
    case arrow::Type::BINARY_VIEW:
      return arrow::binary();
    case arrow::Type::HALF_FLOAT:
      return arrow::float32();
    default:
      return type;
  }
}

Result<TypePtr> CommonKeyType(const TypePtr& left, const TypePtr& right) {
  const auto common =
      arrow::field("", Plainer(left))
          ->MergeWith(arrow::field("", Plainer(right)), arrow::Field::MergeOptions::Permissive());
  if (common.ok() && !arrow::is_nested(*(*common)->type())) return (*common)->type();
  return Error(ErrorKind::kSchema, "cannot join keys of ", *left, " and ", *right);
}

Result<ArrayPtr> RowNumbers(std::span<const int32_t> rows) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(arrow::int32(), std::ssize(rows)));
  for (int64_t i = 0; i < out.rows(); ++i) {
    rows[i] == kNoRow ? out.SetNull(i) : out.SetKey(i, rows[i]);
  }
  return out.Finish();
}

// The right side's rows by key: each key has a chain of them, in ascending order.
class RowsByKey {
 public:
  Status Build(Columns keys, Operation& operation) {
    const int64_t rows = keys[0].size();
    if (rows > kMostRows) {
      return Error(ErrorKind::kArgument, "a join's right side may have at most ", kMostRows,
                   " rows");
    }
    next_.resize(rows);
    std::vector<CellBuffer> buffers(keys.size());
    std::vector<Cells> cells(keys.size());
    std::vector<uint64_t> numbers;
    for (int64_t end = rows; end > 0; end -= kJoinedRows) {
      ARROW_RETURN_NOT_OK(operation.Poll());
      const int64_t begin = std::max<int64_t>(0, end - kJoinedRows);
      for (size_t i = 0; i < keys.size(); ++i)
        cells[i] = buffers[i].Read(keys[i], begin, end - begin);
      numbers.resize(end - begin);
      table_.Insert(cells, numbers);
      first_.resize(table_.size(), kNoRow);
      for (int64_t i = end - begin; i-- > 0;) {
        // A null matches nothing.
        if (std::ranges::any_of(cells, [i](const Cells& key) { return key.IsNull(i); })) continue;
        next_[begin + i] = std::exchange(first_[numbers[i]], begin + i);
      }
    }
    charge_ = runtime::Reservation(
        operation.runtime().budget,
        table_.memory_bytes() + BytesWithRoom(first_, 0) + BytesWithRoom(next_, 0));
    return Status::OK();
  }

  // For each row of `keys`: its first match, or kNoRow.
  std::vector<int32_t> FirstMatches(Columns keys) const {
    std::vector<int32_t> rows;
    for (const uint64_t number : table_.Find(keys)) {
      rows.push_back(number == KeyTable::kAbsent ? kNoRow : first_[number]);
    }
    return rows;
  }
  int32_t Next(int32_t row) const { return next_[row]; }

 private:
  KeyTable table_;
  std::vector<int32_t> first_;
  std::vector<int32_t> next_;
  runtime::Reservation charge_;
};

}  // namespace

struct Join::Side {
  arrow::ArrayDataVector columns;
  std::vector<expr::Vector> keys;  // Flat.
};

// Rows of the result. In one batch either all have a left row, or none has.
struct Join::Pairs {
  std::vector<int32_t> left;
  std::vector<int32_t> right;
};

Result<Join> Join::Make(std::shared_ptr<arrow::Schema> left, std::shared_ptr<arrow::Schema> right,
                        const JoinOptions& options) {
  if (options.left_on.empty() || options.left_on.size() != options.right_on.size()) {
    return Error(ErrorKind::kArgument, "a join needs key columns, as many on both sides");
  }
  Join join;
  join.kind_ = options.kind;
  const bool two_sided = options.kind != JoinKind::kSemi && options.kind != JoinKind::kAnti;
  arrow::FieldVector fields;
  for (const auto& field : left->fields())
    fields.push_back(arrow::field(field->name(), field->type()));
  std::set<int> left_out;
  for (size_t i = 0; i < options.left_on.size(); ++i) {
    Key& key = join.keys_.emplace_back();
    ARROW_ASSIGN_OR_RAISE(key.left, KeyColumn(*left, options.left_on[i], "left"));
    ARROW_ASSIGN_OR_RAISE(key.right, KeyColumn(*right, options.right_on[i], "right"));
    ARROW_ASSIGN_OR_RAISE(
        key.type, CommonKeyType(left->field(key.left)->type(), right->field(key.right)->type()));
    key.merged = two_sided && options.left_on[i] == options.right_on[i];
    if (!key.merged) continue;
    fields[key.left] = fields[key.left]->WithType(key.type);
    left_out.insert(key.right);
  }
  for (int i = 0; two_sided && i < right->num_fields(); ++i) {
    if (left_out.contains(i)) continue;
    const arrow::Field& field = *right->field(i);
    std::string name = field.name();
    while (std::ranges::count(fields, name, &arrow::Field::name) > 0 ||
           (name != field.name() && right->GetFieldIndex(name) >= 0)) {
      name += "_right";
    }
    fields.push_back(arrow::field(name, field.type()));
    join.right_columns_.push_back(i);
  }
  join.schema_ = arrow::schema(std::move(fields));
  join.left_ = std::move(left);
  join.right_ = std::move(right);
  return join;
}

bool Join::keeps_left() const {
  return kind_ == JoinKind::kLeft || kind_ == JoinKind::kFull || kind_ == JoinKind::kAnti;
}

bool Join::keeps_right() const { return kind_ == JoinKind::kRight || kind_ == JoinKind::kFull; }

Result<Join::Side> Join::Prepare(const arrow::RecordBatch& rows, int Key::* column) const {
  Side side{rows.column_data()};
  for (const Key& key : keys_) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr cast, types::CastExactly(side.columns[key.*column], key.type));
    side.keys.push_back(expr::Vector::Flat(std::move(cast)));
  }
  return side;
}

Result<std::shared_ptr<arrow::RecordBatch>> Join::Output(const Side& left, const Side& right,
                                                         const Pairs& pairs) const {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr left_rows, RowNumbers(pairs.left));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr right_rows, RowNumbers(pairs.right));
  std::vector<std::pair<ArrayPtr, ArrayPtr>> sources;
  sources.reserve(schema_->num_fields());
  for (const ArrayPtr& column : left.columns) sources.emplace_back(column, left_rows);
  for (const int column : right_columns_) sources.emplace_back(right.columns[column], right_rows);
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (!keys_[i].merged) continue;
    sources[keys_[i].left] = pairs.left[0] != kNoRow
                                 ? std::pair(left.keys[i].values(), left_rows)
                                 : std::pair(right.keys[i].values(), right_rows);
  }
  arrow::ArrayDataVector columns;
  for (const auto& [values, rows] : sources) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), types::TakeValues(values, rows));
  }
  return arrow::RecordBatch::Make(schema_, std::ssize(pairs.left), std::move(columns));
}

Result<std::shared_ptr<arrow::Table>> Join::Run(const arrow::Table& left, const arrow::Table& right,
                                                Operation& operation) const {
  const auto same_types = [](const arrow::Schema& a, const arrow::Schema& b) {
    return std::ranges::equal(a.fields(), b.fields(), [](const auto& x, const auto& y) {
      return x->type()->Equals(y->type());
    });
  };
  if (!same_types(*left.schema(), *left_) || !same_types(*right.schema(), *right_)) {
    return Error(ErrorKind::kSchema, "the rows lack the columns that the join was made for");
  }
  ARROW_ASSIGN_OR_RAISE(const auto all_right, right.CombineChunksToBatch());
  ARROW_ASSIGN_OR_RAISE(const Side built, Prepare(*all_right, &Key::right));
  RowsByKey by_key;
  ARROW_RETURN_NOT_OK(by_key.Build(built.keys, operation));

  arrow::RecordBatchVector batches;
  Side probing;
  Pairs pairs;
  const auto flush = [&]() -> Status {
    if (pairs.left.empty()) return operation.Poll();
    ARROW_ASSIGN_OR_RAISE(batches.emplace_back(), Output(probing, built, std::exchange(pairs, {})));
    return operation.Poll();
  };
  const auto add = [&](int32_t left_row, int32_t right_row) {
    pairs.left.push_back(left_row);
    pairs.right.push_back(right_row);
    return std::ssize(pairs.left) < kJoinedRows ? Status::OK() : flush();
  };
  std::vector<bool> matched(right.num_rows());
  arrow::TableBatchReader reader(left);
  reader.set_chunksize(kJoinedRows);
  for (const auto& next : reader) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    ARROW_ASSIGN_OR_RAISE(probing, Prepare(*batch, &Key::left));
    for (int32_t row = 0; int32_t match : by_key.FirstMatches(probing.keys)) {
      if (match == kNoRow && keeps_left()) ARROW_RETURN_NOT_OK(add(row, kNoRow));
      for (; match != kNoRow && kind_ != JoinKind::kAnti; match = by_key.Next(match)) {
        ARROW_RETURN_NOT_OK(add(row, match));
        matched[match] = true;
        if (kind_ == JoinKind::kSemi) break;
      }
      ++row;
    }
    ARROW_RETURN_NOT_OK(flush());
  }
  if (keeps_right()) {
    ARROW_ASSIGN_OR_RAISE(const auto none, arrow::RecordBatch::MakeEmpty(left_));
    probing.columns = none->column_data();
    for (int32_t row = 0; row < std::ssize(matched); ++row) {
      if (!matched[row]) ARROW_RETURN_NOT_OK(add(kNoRow, row));
    }
    ARROW_RETURN_NOT_OK(flush());
  }
  return arrow::Table::FromRecordBatches(schema_, batches);
}

}  // namespace skipstone::ops
