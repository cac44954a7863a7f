#include "scan/row_store.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace skipstone::scan {
namespace {

// The result points into `indices`.
template <typename Index>
ArrayPtr AsIndices(std::span<const Index> indices) {
  return arrow::ArrayData::Make(sizeof(Index) == 4 ? arrow::uint32() : arrow::uint64(),
                                std::ssize(indices),
                                {nullptr, arrow::Buffer::Wrap(indices.data(), indices.size())}, 0);
}

Result<ArrayPtr> Joined(const arrow::ChunkedArray& column) {
  arrow::ArrayDataVector pieces;
  for (const auto& piece : column.chunks()) pieces.push_back(piece->data());
  return types::Concatenate(pieces);
}

// Joining it takes as much memory again for a moment, so there is a limit well below Arrow's own.
bool FitsOneText(const arrow::ChunkedArray& column) {
  constexpr int64_t kMostBytes = 512 << 20;
  return arrow::is_binary_like(column.type()->id()) && column.length() > 0 &&
         arrow::util::TotalBufferSize(column) <= kMostBytes;
}

bool IsOneDictionary(const arrow::ChunkedArray& column) {
  return column.type()->id() == arrow::Type::DICTIONARY && column.num_chunks() == 1 &&
         column.length() <= INT32_MAX &&
         static_cast<const arrow::DictionaryType&>(*column.type()).index_type()->id() ==
             arrow::Type::INT32;
}

}  // namespace

RowStore::RowStore(std::shared_ptr<arrow::Schema> schema)
    : schema_(std::move(schema)),
      arrays_(schema_->num_fields()),
      readers_(arrays_.size()),
      whole_(arrays_.size()) {}

Result<std::shared_ptr<const RowStore>> RowStore::Of(const arrow::Table& table) {
  auto store = std::make_shared<RowStore>(table.schema());
  arrow::ChunkedArrayVector sources = table.columns();
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!FitsOneText(*sources[i]) && !IsOneDictionary(*sources[i])) continue;
    ARROW_ASSIGN_OR_RAISE(store->whole_[i], Joined(*sources[i]));
    sources[i] = std::make_shared<arrow::ChunkedArray>(arrow::MakeArray(store->whole_[i]));
  }
  for (int64_t first = 0; first < table.num_rows(); first += kChunkRows) {
    const int64_t rows = std::min(kChunkRows, table.num_rows() - first);
    arrow::ArrayDataVector columns;
    for (const auto& column : sources) {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), Joined(*column->Slice(first, rows)));
    }
    store->Append(*arrow::RecordBatch::Make(table.schema(), rows, std::move(columns)));
  }
  return store;
}

void RowStore::Append(const arrow::RecordBatch& batch) {
  for (int64_t first = 0; first < batch.num_rows(); first += kChunkRows) {
    lengths_.push_back(std::min(kChunkRows, batch.num_rows() - first));
    for (int column = 0; column < std::ssize(arrays_); ++column) {
      ArrayPtr array = batch.column_data(column);
      if (batch.num_rows() > kChunkRows) array = array->Slice(first, lengths_.back());
      readers_[column].emplace_back(*array);
      arrays_[column].push_back(std::move(array));
    }
  }
}

// Arrow's kernel would join all the chunks first, however few rows are wanted.
Result<ArrayPtr> RowStore::Take(int column, std::span<const Slot> slots) const {
  if (slots.empty()) return types::MakeNulls(schema_->field(column)->type(), 0);
  if (num_chunks() == 1) return types::TakeValues(array(column, 0), AsIndices(slots));

  std::vector<uint32_t> next(num_chunks() + 1);
  for (const Slot slot : slots) ++next[ChunkOf(slot) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<uint32_t> rows(slots.size());  // Grouped by chunk.
  std::vector<uint32_t> order(slots.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    order[i] = next[ChunkOf(slots[i])]++;
    rows[order[i]] = RowOf(slots[i]);
  }
  arrow::ArrayDataVector pieces;
  for (uint32_t chunk = 0, begin = 0; chunk < num_chunks(); begin = next[chunk++]) {
    if (next[chunk] == begin) continue;
    const ArrayPtr indices =
        AsIndices<uint32_t>(std::span(rows).subspan(begin, next[chunk] - begin));
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), types::TakeValues(array(column, chunk), indices));
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr grouped, types::Concatenate(pieces));
  if (std::ranges::is_sorted(order)) return grouped;
  return types::TakeValues(grouped, AsIndices<uint32_t>(order));
}

Result<std::vector<uint8_t>> RowStore::Match(const filter::BoundFilter& filter,
                                             std::span<const int> columns,
                                             Operation& operation) const {
  if (num_chunks() == 0) return std::vector<uint8_t>();
  std::vector<uint8_t> matches(SlotOf(num_chunks() - 1, 0) + lengths_.back(), 1);
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, num_chunks(), 0, [&](int64_t chunk) {
        std::vector<ArrayPtr> arrays;
        arrays.reserve(columns.size());
        for (const int column : columns) arrays.push_back(array(column, chunk));
        return filter::KeepMatches(filter, arrays,
                                   std::span(matches).subspan(SlotOf(chunk, 0), lengths_[chunk]));
      }));
  return matches;
}

}  // namespace skipstone::scan
