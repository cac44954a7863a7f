#include "filter/compare_kernel.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/vectorized.h"
#include "filter/range_kernel.h"
#include "types/cell_reader.h"

namespace skipstone::filter {
namespace {

constexpr size_t kBlock = 512;

// The layout of the values, or NA if Fetch() cannot reach them.
arrow::Type::type ReachableLayout(const arrow::ArrayData& array) {
  const bool reachable =
      !array.dictionary || (array.type->id() == arrow::Type::DICTIONARY &&
                            array.type->byte_width() == sizeof(uint32_t) &&
                            array.dictionary->length > 0 && !array.dictionary->MayHaveNulls());
  return reachable ? types::LayoutOf(types::StorageOf(*array.type)) : arrow::Type::NA;
}

// The values of `count` rows from `first` on. That of a null row is arbitrary.
template <typename T>
[[gnu::always_inline]] inline void Fetch(const arrow::ArrayData& array, size_t first, size_t count,
                                         T* __restrict out) {
  const arrow::ArrayData& source = array.dictionary ? *array.dictionary : array;
  const uint8_t* const values = source.buffers[1]->data() + (source.offset * sizeof(T));
  if (!array.dictionary) {
    std::memcpy(out, values + (first * sizeof(T)), count * sizeof(T));
    return;
  }
  const uint32_t* const indices = array.GetValues<uint32_t>(1) + first;
  const auto last = static_cast<size_t>(source.length - 1);
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(out + i, values + (std::min<size_t>(indices[i], last) * sizeof(T)), sizeof(T));
  }
}

struct OrderCodes {
  uint8_t less;
  uint8_t equal;
  uint8_t greater;
};

template <typename T>
[[gnu::always_inline]] inline void Compare(const arrow::ArrayData& left,
                                           const arrow::ArrayData& right, OrderCodes codes,
                                           std::span<uint8_t> out) {
  std::array<T, kBlock> a{};
  std::array<T, kBlock> b{};
  for (size_t first = 0; first < out.size(); first += kBlock) {
    const size_t count = std::min(kBlock, out.size() - first);
    Fetch(left, first, count, a.data());
    Fetch(right, first, count, b.data());
    uint8_t* const block = out.data() + first;
    for (size_t i = 0; i < count; ++i) {
      block[i] = (codes.less & -uint8_t{a[i] < b[i]}) | (codes.equal & -uint8_t{a[i] == b[i]}) |
                 (codes.greater & -uint8_t{a[i] > b[i]});
    }
  }
}

SKIPSTONE_VECTORIZED void CompareValues(bool wide, const arrow::ArrayData& left,
                                        const arrow::ArrayData& right, OrderCodes codes,
                                        std::span<uint8_t> out) {
  if (wide) {
    Compare<int64_t>(left, right, codes, out);
  } else {
    Compare<int32_t>(left, right, codes, out);
  }
}

}  // namespace

bool CompareIntegerColumns(const ColumnComparison& comparison, const arrow::ArrayData& left,
                           const arrow::ArrayData& right, const OutcomeCodes& codes,
                           std::span<uint8_t> out) {
  const Relation relation = comparison.relation;
  const arrow::Type::type layout = ReachableLayout(left);
  if ((layout != arrow::Type::INT32 && layout != arrow::Type::INT64) ||
      layout != ReachableLayout(right) || comparison.as_literals || comparison.left.factor != 1 ||
      comparison.right.factor != 1) {
    return false;
  }
  // Then two nulls have another outcome than one.
  if (relation.null_is_value && left.MayHaveNulls() && right.MayHaveNulls()) return false;

  CompareValues(layout == arrow::Type::INT64, left, right,
                {codes[OutcomeOf(relation.less)], codes[OutcomeOf(relation.equal)],
                 codes[OutcomeOf(relation.greater)]},
                out);
  for (const arrow::ArrayData* side : {&left, &right}) {
    if (!side->MayHaveNulls()) continue;
    MarkBits(side->buffers[0]->data(), side->offset, false, codes[relation.OnNull(false)], out);
  }
  return true;
}

}  // namespace skipstone::filter
