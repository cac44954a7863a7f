#include "graph/store/stored_values.h"

#include <arrow/chunked_array.h>
#include <arrow/table.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/values/arrays.h"
#include "ops/key_table.h"
#include "types/array_writer.h"

namespace skipstone::graph {
namespace {

// Calls read(i, the reader of the chunk, the row within it) for each slot that is not null.
// With no calls in the loop, its misses of the cache overlap.
template <typename Read>
[[gnu::flatten]] void ReadSlots(const types::CellReader* readers, std::span<const scan::Slot> slots,
                                types::NullMask& nulls, const Read& read) {
  for (int64_t i = 0; i < std::ssize(slots); ++i) {
    const types::CellReader& reader = readers[scan::RowStore::ChunkOf(slots[i])];
    const uint32_t row = scan::RowStore::RowOf(slots[i]);
    if (reader.IsNull(row)) {
      nulls.SetNull(i);
    } else {
      read(i, reader, row);
    }
  }
}

Result<ArrayPtr> StoredTexts(const types::CellReader* readers, std::span<const scan::Slot> slots,
                             const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::BytesWriter::Make(type, std::ssize(slots)));
  // Finding them all first lets the misses of the cache overlap.
  std::vector<std::string_view> texts(slots.size());
  size_t bytes = 0;
  ReadSlots(readers, slots, out, [&](int64_t i, const types::CellReader& reader, uint32_t row) {
    texts[i] = reader.Bytes(row);
    bytes += texts[i].size();
    __builtin_prefetch(texts[i].data());
  });
  out.Reserve(bytes);
  for (const std::string_view text : texts) {
    out.Append(text);
    ARROW_RETURN_NOT_OK(out.EndRow());
  }
  return out.Finish();
}

template <typename T>
Result<ArrayPtr> StoredIntegers(const types::CellReader* readers, std::span<const scan::Slot> slots,
                                const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(type, std::ssize(slots)));
  ReadSlots(readers, slots, out,
            [values = out.values<T>()](int64_t i, const types::CellReader& reader, uint32_t row) {
              values[i] = static_cast<T>(reader.Key(row));
            });
  return out.Finish();
}

Result<ArrayPtr> StoredDoubles(const scan::RowStore& store, int column,
                               std::span<const scan::Slot> slots) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(arrow::float64(), std::ssize(slots)));
  ReadSlots(store.readers(column), slots, out, [&](int64_t i, const auto&, uint32_t row) {
    const auto chunk = static_cast<int64_t>(scan::RowStore::ChunkOf(slots[i]));
    out.values<double>()[i] = store.array(column, chunk)->GetValues<double>(1)[row];
  });
  return out.Finish();
}

// Null unless the column has few distinct values. Null counts as one of them.
Result<ArrayPtr> AsDictionary(const arrow::ChunkedArray& column, Operation& operation) {
  constexpr int64_t kBlock = 8192;
  constexpr int64_t kRowsPerEntry = 16;
  const int64_t most_entries = std::min(kBlock / 4, column.length() / kRowsPerEntry);
  if (most_entries == 0) return nullptr;
  ops::KeyTable entries;
  std::vector<int32_t> indices;
  for (const auto& chunk : column.chunks()) {
    for (int64_t begin = 0; begin < chunk->length(); begin += kBlock) {
      ARROW_RETURN_NOT_OK(operation.Poll());
      const auto numbers =
          entries.Insert({{expr::Vector::Flat(chunk->data()->Slice(begin, kBlock))}});
      if (entries.size() > most_entries) return nullptr;
      indices.reserve(column.length());
      indices.insert(indices.end(), numbers.begin(), numbers.end());
    }
  }
  ArrayPtr encoded = ArrayOf(arrow::dictionary(arrow::int32(), column.type()), std::move(indices));
  ARROW_ASSIGN_OR_RAISE(encoded->dictionary,
                        ops::ToArray(entries.column(0), entries.size(), column.type()));
  return encoded;
}

}  // namespace

Result<std::shared_ptr<arrow::Table>> WithDictionaries(std::shared_ptr<arrow::Table> rows,
                                                       Operation& operation) {
  for (int i = 0; i < rows->num_columns(); ++i) {
    if (!arrow::is_binary_like(rows->field(i)->type()->id())) continue;
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr encoded, AsDictionary(*rows->column(i), operation));
    if (!encoded) continue;
    const auto column = std::make_shared<arrow::ChunkedArray>(arrow::MakeArray(encoded));
    ARROW_ASSIGN_OR_RAISE(rows,
                          rows->SetColumn(i, rows->field(i)->WithType(encoded->type), column));
  }
  return rows;
}

Result<ArrayPtr> StoredValues(const scan::RowStore& store, int column,
                              std::span<const scan::Slot> slots) {
  TypePtr type = store.schema()->field(column)->type();
  if (type->id() == arrow::Type::DOUBLE) return StoredDoubles(store, column, slots);
  if (type->id() == arrow::Type::DICTIONARY) {
    type = static_cast<const arrow::DictionaryType&>(*type).value_type();
  }
  const types::CellReader* const readers = store.readers(column);
  if (arrow::is_binary_like(type->id())) return StoredTexts(readers, slots, type);
  if (arrow::is_integer(type->id()) || arrow::is_temporal(type->id())) {
    if (type->bit_width() == 64) return StoredIntegers<int64_t>(readers, slots, type);
    if (type->bit_width() == 32) return StoredIntegers<int32_t>(readers, slots, type);
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr taken, store.Take(column, slots));
  ARROW_ASSIGN_OR_RAISE(const expr::Vector values, expr::Vector::Of(taken));
  return values.Flatten();
}

Result<expr::Vector> StoredVector(const scan::RowStore& store, int column,
                                  std::span<const scan::Slot> slots) {
  ArrayPtr texts = store.whole(column);
  scan::Slot first = 0;
  if (!texts && !slots.empty() &&
      arrow::is_binary_like(store.schema()->field(column)->type()->id())) {
    const uint64_t chunk = scan::RowStore::ChunkOf(slots[0]);
    const auto is_there = [=](scan::Slot slot) { return scan::RowStore::ChunkOf(slot) == chunk; };
    if (std::ranges::all_of(slots, is_there)) {
      texts = store.array(column, static_cast<int64_t>(chunk));
      first = slots[0] - scan::RowStore::RowOf(slots[0]);
    }
  }
  if (!texts) return StoredValues(store, column, slots).Map(expr::Vector::Flat);
  std::vector<int32_t> rows(slots.size());
  for (size_t i = 0; i < slots.size(); ++i) rows[i] = static_cast<int32_t>(slots[i] - first);
  ARROW_ASSIGN_OR_RAISE(const expr::Vector all, expr::Vector::Of(std::move(texts)));
  return all.Select(ArrayOf(arrow::int32(), std::move(rows)));
}

Result<ArrayPtr> StoredNulls(const scan::RowStore& store, int column,
                             std::span<const scan::Slot> slots) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(arrow::boolean(), std::ssize(slots)));
  ReadSlots(store.readers(column), slots, out, [](int64_t, const auto&, uint32_t) {});
  return out.Finish();
}

}  // namespace skipstone::graph
