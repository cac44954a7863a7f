// Rows held in memory as the batches that they came in, each row reached by one number.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "filter/bound_filter.h"
#include "runtime/operation.h"
#include "types/arrays.h"
#include "types/cell_reader.h"

namespace skipstone::scan {

// A chunk's number in the high bits, and the row within it in the low ones.
using Slot = uint64_t;

// Threads may share it once it is filled.
class RowStore {
 public:
  static constexpr int kRowBits = 16;
  static constexpr int64_t kChunkRows = int64_t{1} << kRowBits;

  static Slot SlotOf(int64_t chunk, int64_t row) {
    return static_cast<Slot>((chunk << kRowBits) + row);
  }
  static uint64_t ChunkOf(Slot slot) { return slot >> kRowBits; }
  static uint32_t RowOf(Slot slot) { return slot & (kChunkRows - 1); }

  explicit RowStore(std::shared_ptr<arrow::Schema> schema);
  // With full chunks, so that each row's slot is its position in `table`.
  static Result<std::shared_ptr<const RowStore>> Of(const arrow::Table& table);

  // Adds the batch's first columns, one for each of the schema's, as one chunk or more.
  void Append(const arrow::RecordBatch& batch);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  int64_t num_chunks() const { return std::ssize(lengths_); }
  int64_t length(int64_t chunk) const { return lengths_[chunk]; }
  const ArrayPtr& array(int column, int64_t chunk) const { return arrays_[column][chunk]; }
  // All of a column of text or a dictionary, each row at its slot. Null unless it is one array.
  const ArrayPtr& whole(int column) const { return whole_[column]; }
  // One for each chunk.
  const types::CellReader* readers(int column) const { return readers_[column].data(); }

  Result<ArrayPtr> Take(int column, std::span<const Slot> slots) const;
  // For each slot, whether its row matches. `columns` says where each of the filter's columns is.
  Result<std::vector<uint8_t>> Match(const filter::BoundFilter& filter,
                                     std::span<const int> columns, Operation& operation) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int64_t> lengths_;
  std::vector<std::vector<ArrayPtr>> arrays_;
  std::vector<std::vector<types::CellReader>> readers_;
  std::vector<ArrayPtr> whole_;
};

// Some rows of a store.
struct StoredRows {
  std::shared_ptr<const RowStore> store;
  std::vector<Slot> slots;
};

}  // namespace skipstone::scan
