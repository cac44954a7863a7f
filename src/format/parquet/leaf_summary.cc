#include "format/parquet/leaf_summary.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>

#include <algorithm>
#include <cmath>
#include <compare>
#include <type_traits>
#include <utility>

#include "base/bytes.h"
#include "types/arrays.h"
#include "types/cell_reader.h"
#include "types/fixed_lists.h"

namespace skipstone::parquet {
namespace {

// As a <=> b. For short strings a call to memcmp costs more than the comparison.
[[gnu::always_inline]] inline std::strong_ordering Compare(std::string_view a, std::string_view b) {
  const size_t common = std::min(a.size(), b.size());
  if (common < 8 || common > 64) return a <=> b;
  for (size_t next = 0; next < common; next += 8) {
    const size_t at = std::min(next, common - 8);
    const auto x = Load<uint64_t>(a.data() + at);
    const auto y = Load<uint64_t>(b.data() + at);
    if (x != y) return __builtin_bswap64(x) <=> __builtin_bswap64(y);
  }
  return a.size() <=> b.size();
}

void BoundBytes(const arrow::Array& values, LeafSummary& out) {
  const types::CellReader cells(*values.data());
  std::optional<std::string_view> min;
  std::string_view max;
  int64_t bytes = 0;
  for (int64_t row = 0, rows = values.length(); row < rows; ++row) {
    if (cells.IsNull(row)) continue;
    const std::string_view value = cells.Bytes(row);
    bytes += std::ssize(value) + int64_t{sizeof(uint32_t)};
    if (!min) min = max = value;
    if (Compare(value, max) > 0) {
      max = value;
    } else if (Compare(value, *min) < 0) {
      min = value;
    }
  }
  out.plain_bytes = bytes;
  out.min = std::string(min->substr(0, LeafSummary::kLongestBound));
  out.max = std::string(max.substr(0, LeafSummary::kLongestBound));
}

// Sets the bounds, unless there is a NaN. REQUIRES: there are values, and no nulls.
template <typename T>
bool BoundPlainly(const arrow::Array& values, LeafSummary& out) {
  const auto* const first = values.data()->buffers[1]->data() + (values.offset() * sizeof(T));
  auto min = Load<T>(first);
  auto max = min;
  bool has_nan = false;
  for (int64_t row = 0, rows = values.length(); row < rows; ++row) {
    const auto value = Load<T>(first + (row * sizeof(T)));
    min = std::min(min, value);
    max = std::max(max, value);
    if constexpr (std::is_floating_point_v<T>) has_nan |= std::isnan(value);
  }
  if (has_nan) return false;
  using Bound = std::conditional_t<std::is_floating_point_v<T>, double, types::Int128>;
  out.min = Bound{min} + 0;  // Which turns -0.0 into 0.0.
  out.max = Bound{max} + 0;
  return true;
}

void BoundNumbers(const arrow::Array& values, types::Domain domain, LeafSummary& out) {
  out.plain_bytes = out.values * std::max(1, values.type()->byte_width());
  if (values.null_count() == 0) {
    const arrow::Type::type layout = types::LayoutOf(*values.type());
    if ((layout == arrow::Type::INT32 && BoundPlainly<int32_t>(values, out)) ||
        (layout == arrow::Type::INT64 && BoundPlainly<int64_t>(values, out)) ||
        (layout == arrow::Type::FLOAT && BoundPlainly<float>(values, out)) ||
        (layout == arrow::Type::DOUBLE && BoundPlainly<double>(values, out))) {
      return;
    }
  }
  const types::CellReader cells(*values.data());
  const types::Int128 nan =
      domain == types::Domain::kFloat ? types::Int128{types::kNaNKey} : types::kHugeKey;
  types::Int128 min = types::kHugeKey;
  types::Int128 max = -types::kHugeKey;
  for (int64_t row = 0; row < values.length(); ++row) {
    if (cells.IsNull(row)) continue;
    const types::Int128 key = cells.Key(row);
    if (key == nan) {
      out.has_nan = true;
    } else {
      min = std::min(min, key);
      max = std::max(max, key);
    }
  }
  if (min > max) return;
  out.min = domain == types::Domain::kFloat ? Value(types::FloatOfKey(min)) : Value(min);
  out.max = domain == types::Domain::kFloat ? Value(types::FloatOfKey(max)) : Value(max);
}

// Adds `data` to the leaves from `next` on. `absent` counts the lists above it with no element.
Status AddChunk(const ArrayPtr& data, int64_t absent, std::vector<Leaf>& leaves, size_t& next) {
  TypePtr type = types::WithoutExtension(data->type);
  if (type->id() == arrow::Type::STRUCT) {
    for (int i = 0; i < type->num_fields(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr field, types::StructField(data, i));
      ARROW_RETURN_NOT_OK(AddChunk(field, absent, leaves, next));
    }
    return Status::OK();
  }
  if (type->num_fields() > 0) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr plain, types::WithoutFixedSize(data));
    const arrow::ListArray lists(types::WithType(plain, arrow::list(type->field(0))));
    for (int64_t row = 0; row < lists.length(); ++row) {
      absent += lists.IsNull(row) || lists.value_length(row) == 0;
    }
    ARROW_ASSIGN_OR_RAISE(const auto elements, lists.Flatten());
    return AddChunk(elements->data(), absent, leaves, next);
  }
  const types::Domain domain = types::DomainOf(*type);
  auto values = arrow::MakeArray(types::WithType(data, std::move(type)));
  ARROW_RETURN_NOT_OK(values->ValidateFull());
  LeafSummary summary = {values->length() - values->null_count(), values->null_count() + absent};
  if (summary.values > 0 && domain == types::Domain::kBytes) {
    BoundBytes(*values, summary);
  } else if (summary.values > 0 && domain != types::Domain::kNone) {
    BoundNumbers(*values, domain, summary);
  }
  if (next == leaves.size()) leaves.emplace_back();
  leaves[next].summary.Add(summary);
  leaves[next++].chunks.push_back(std::move(values));
  return Status::OK();
}

}  // namespace

types::ValueView ViewOf(const Value& value) {
  if (const auto* integer = std::get_if<types::Int128>(&value)) return *integer;
  if (const auto* number = std::get_if<double>(&value)) return *number;
  return std::string_view(std::get<std::string>(value));
}

void LeafSummary::Add(const LeafSummary& other) {
  values += other.values;
  nulls += other.nulls;
  plain_bytes += other.plain_bytes;
  has_nan |= other.has_nan;
  if (other.min && (!min || *other.min < *min)) min = other.min;
  if (other.max && (!max || *other.max > *max)) max = other.max;
}

Result<std::vector<Leaf>> SplitIntoLeaves(const arrow::ChunkedArray& column) {
  std::vector<Leaf> leaves;
  for (const auto& chunk : column.chunks()) {
    size_t next = 0;
    ARROW_RETURN_NOT_OK(AddChunk(chunk->data(), 0, leaves, next));
  }
  return leaves;
}

}  // namespace skipstone::parquet
