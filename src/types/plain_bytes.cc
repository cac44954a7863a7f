#include "types/plain_bytes.h"

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/ree_util.h>

#include <algorithm>

#include "types/arrays.h"
#include "types/cell_reader.h"

namespace skipstone::types {
namespace {

template <typename Offset>
int64_t BytesByOffsets(const arrow::ArrayData& values, int64_t first, int64_t count) {
  const Offset* const offsets = values.GetValues<Offset>(1) + first;
  const int64_t inner = offsets[count] - offsets[0];
  return (4 * count) +
         (values.child_data.empty() ? inner : PlainBytes(*values.child_data[0], offsets[0], inner));
}

template <typename Bytes>
int64_t SumOverRows(const arrow::ArrayData& values, int64_t first, int64_t count, const Bytes& of) {
  int64_t bytes = 0;
  for (int64_t row = first; row < first + count; ++row) bytes += values.IsNull(row) ? 4 : of(row);
  return bytes;
}

template <typename Offset>
int64_t BytesOfListViews(const arrow::ArrayData& values, int64_t first, int64_t count) {
  return SumOverRows(values, first, count, [&](int64_t row) {
    return 4 + PlainBytes(*values.child_data[0], values.GetValues<Offset>(1)[row],
                          values.GetValues<Offset>(2)[row]);
  });
}

int64_t BytesOfEntries(const arrow::ArrayData& values, int64_t first, int64_t count) {
  // Where even the whole dictionary is small, its mean entry will do.
  constexpr int64_t kSmallDictionary = 1024;
  const arrow::ArrayData& entries = *values.dictionary;
  if (entries.length <= count) {
    const int64_t all = PlainBytes(entries, 0, entries.length);
    if (all <= kSmallDictionary) return count * all / std::max<int64_t>(1, entries.length);
  }
  arrow::ArrayData codes = values;
  codes.type =
      static_cast<const arrow::DictionaryType&>(*WithoutExtension(values.type)).index_type();
  codes.dictionary = nullptr;
  const CellReader cells(codes);
  return SumOverRows(codes, first, count, [&](int64_t row) {
    const Int128 entry = cells.Key(row);
    // A bad code is refused when the values are decoded.
    return entry >= 0 && entry < entries.length
               ? PlainBytes(entries, static_cast<int64_t>(entry), 1)
               : 0;
  });
}

int64_t BytesOfRuns(const arrow::ArrayData& values, int64_t first, int64_t count) {
  const CellReader ends(*values.child_data[0]);
  int64_t row = values.offset + first;
  const int64_t last = row + count;
  int64_t bytes = 0;
  for (int64_t run =
           arrow::ree_util::FindPhysicalIndex(arrow::ArraySpan(values), first, values.offset);
       row < last; ++run) {
    const int64_t end = std::min(last, static_cast<int64_t>(ends.Key(run)));
    bytes += (end - row) * PlainBytes(*values.child_data[1], run, 1);
    row = end;
  }
  return bytes;
}

}  // namespace

int64_t PlainBytes(const arrow::ArrayData& values, int64_t first, int64_t count) {
  using arrow::Type;
  if (count == 0) return 0;
  const arrow::DataType* type = values.type.get();
  if (type->id() == Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType&>(*type).storage_type().get();
  }
  switch (type->id()) {
    case Type::STRING:
    case Type::BINARY:
    case Type::LIST:
    case Type::MAP:
      return BytesByOffsets<int32_t>(values, first, count);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
    case Type::LARGE_LIST:
      return BytesByOffsets<int64_t>(values, first, count);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW: {
      const auto* const views = values.GetValues<arrow::BinaryViewType::c_type>(1);
      return SumOverRows(values, first, count,
                         [&](int64_t row) { return 4 + int64_t{views[row].size()}; });
    }
    case Type::LIST_VIEW:
      return BytesOfListViews<int32_t>(values, first, count);
    case Type::LARGE_LIST_VIEW:
      return BytesOfListViews<int64_t>(values, first, count);
    case Type::FIXED_SIZE_LIST: {
      const int64_t size = static_cast<const arrow::FixedSizeListType&>(*type).list_size();
      return PlainBytes(*values.child_data[0], (values.offset + first) * size, count * size);
    }
    case Type::STRUCT:
      return PlainBytes(values.child_data, values.offset + first, count);
    case Type::DICTIONARY:
      return BytesOfEntries(values, first, count);
    case Type::RUN_END_ENCODED:
      return BytesOfRuns(values, first, count);
    default:
      return count * std::max(1, type->byte_width());
  }
}

int64_t PlainBytes(const arrow::ArrayDataVector& columns, int64_t first, int64_t count) {
  int64_t bytes = 0;
  for (const auto& column : columns) bytes += column ? PlainBytes(*column, first, count) : 0;
  return bytes;
}

}  // namespace skipstone::types
