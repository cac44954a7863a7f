#include "graph/values/arrays.h"

#include <arrow/util/byte_size.h>

#include <algorithm>

#include "ops/allowance.h"
#include "types/cell_reader.h"

namespace skipstone::graph {
namespace {

Status TooManyItems() {
  return Error(ErrorKind::kQuery, "lists may have at most ", INT32_MAX, " items");
}

// Null wherever is_null(value).
template <typename T, typename IsNull>
ArrayPtr NullableArrayOf(const TypePtr& type, std::vector<T> values, IsNull is_null) {
  types::NullMask nulls(std::ssize(values));
  for (int64_t row = 0; row < nulls.rows(); ++row) {
    if (!is_null(values[row])) continue;
    nulls.SetNull(row);
    values[row] = 0;
  }
  return nulls.Wrap(type, {nullptr, arrow::Buffer::FromVector(std::move(values))});
}

}  // namespace

std::string_view FirstText(const arrow::ArrayData& array) {
  return types::CellReader(array).Bytes(0);
}

expr::Vector VectorOfIds(std::vector<ElementId> ids) {
  const auto is_null = [](ElementId id) { return id == kNoElement; };
  return expr::Vector::Flat(NullableArrayOf(arrow::uint64(), std::move(ids), is_null));
}

std::vector<ElementId> IdsOf(const expr::Vector& vector) {
  const auto* const values = vector.values()->GetValues<ElementId>(1);
  if (vector.is_flat() && !vector.values()->MayHaveNulls()) return {values, values + vector.size()};
  std::vector<ElementId> ids(vector.size());
  for (int64_t row = 0; row < vector.size(); ++row) {
    ids[row] = vector.IsNull(row) ? kNoElement : values[vector.Position(row)];
  }
  return ids;
}

Result<expr::Vector> PickOrNull(const expr::Vector& values, std::vector<int32_t> rows) {
  if (values.size() == 0) {
    return types::MakeNulls(values.type(), std::ssize(rows)).Map(expr::Vector::Flat);
  }
  return values.Select(
      NullableArrayOf(arrow::int32(), std::move(rows), [](int32_t row) { return row < 0; }));
}

Result<expr::Vector> Join(std::span<const expr::Vector> pieces) {
  if (pieces.size() == 1) return pieces[0];
  // Pieces that pick from the same values still do so together.
  const expr::Vector& first = pieces[0];
  const bool share = std::ranges::all_of(pieces, [&](const expr::Vector& piece) {
    return !piece.is_flat() && piece.values() == first.values() &&
           piece.is_constant() == first.is_constant();
  });
  int64_t size = 0;
  arrow::ArrayDataVector arrays;
  arrays.reserve(pieces.size());
  for (const expr::Vector& piece : pieces) {
    size += piece.size();
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), share ? piece.indices() : piece.Flatten());
  }
  if (share && first.is_constant()) return expr::Vector::Constant(first.values(), size);
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr all, types::Concatenate(arrays));
  return share ? expr::Vector::Selected(first.values(), all) : expr::Vector::Flat(all);
}

Status CheckRoom(int64_t items, int64_t bytes, Operation& operation) {
  runtime::MemoryBudget& budget = operation.runtime().budget;
  if (!budget.Fits(bytes)) return ops::OverBudget("the lists of this query", budget);
  return items > INT32_MAX ? TooManyItems() : operation.Poll();
}

int64_t BytesToFlatten(const expr::Vector& vector) {
  if (vector.is_flat() || vector.type()->bit_width() > 0) return 0;
  const auto for_each = [](const arrow::ArrayData& array) {
    return arrow::util::TotalBufferSize(array) / std::max<int64_t>(array.length, 1);
  };
  if (vector.type()->id() != arrow::Type::LIST) return vector.size() * for_each(*vector.values());
  const ListColumn lists(vector);
  int64_t items = 0;
  for (int64_t row = 0; row < vector.size(); ++row) items += lists[row].size();
  return items * for_each(*vector.values()->child_data[0]);
}

Result<ArrayPtr> FlattenWithin(const expr::Vector& vector, Operation& operation) {
  if (const int64_t bytes = BytesToFlatten(vector); bytes > 0) {
    ARROW_RETURN_NOT_OK(CheckRoom(0, bytes, operation));
  }
  return vector.Flatten();
}

Result<expr::Vector> ListColumn::Items() const {
  if (reader_.elements()->length > INT32_MAX) return TooManyItems();
  return expr::Vector::Of(reader_.elements());
}

std::span<const ElementId> ListColumn::Ids(int64_t row) const {
  const types::ListReader::Range range = (*this)[row];
  if (range.size() == 0) return {};
  return {reader_.elements()->GetValues<ElementId>(1) + range.begin,
          static_cast<size_t>(range.size())};
}

Result<expr::Vector> ListCutter::Finish(const expr::Vector& items) {
  types::NullMask nulls(std::ssize(offsets_) - 1);
  for (const int64_t row : std::exchange(null_rows_, {})) nulls.SetNull(row);
  const ArrayPtr lists =
      nulls.Wrap(arrow::list(items.type()),
                 {nullptr, arrow::Buffer::FromVector(std::exchange(offsets_, {0}))});
  ARROW_ASSIGN_OR_RAISE(lists->child_data.emplace_back(), items.Flatten());
  return expr::Vector::Flat(lists);
}

}  // namespace skipstone::graph
