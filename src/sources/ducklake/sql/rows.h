// The result of a query, held by column.
#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/bit_util.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sources/ducklake/sql/connection.h"

namespace skipstone::sql {

// Immutable, and cheap to copy. REQUIRES: each cell is asked for as its column's type.
class SqlRows {
 public:
  SqlRows() = default;
  // Null gives no rows. REQUIRES: every column is int64 or large_binary.
  explicit SqlRows(std::shared_ptr<arrow::RecordBatch> batch);
  // Casts what a connection returned to the types that were asked for.
  static Result<SqlRows> Conform(const arrow::RecordBatch& batch, std::span<const SqlType> types);

  int64_t size() const { return size_; }
  const std::shared_ptr<arrow::RecordBatch>& batch() const { return batch_; }

  bool IsNull(int64_t row, int column) const {
    const Cells& cells = columns_[column];
    return cells.validity != nullptr &&
           !arrow::bit_util::GetBit(cells.validity, cells.offset + row);
  }
  int64_t Int(int64_t row, int column, int64_t if_null = -1) const {
    return IsNull(row, column) ? if_null : columns_[column].integers[row];
  }
  // Empty for NULL.
  std::string_view Text(int64_t row, int column) const {
    if (IsNull(row, column)) return {};
    const int64_t* offsets = columns_[column].integers + row;
    return {columns_[column].bytes + offsets[0], static_cast<size_t>(offsets[1] - offsets[0])};
  }
  std::optional<std::string_view> TextOrNull(int64_t row, int column) const {
    if (IsNull(row, column)) return std::nullopt;
    return Text(row, column);
  }

  // Cheaper than ORDER BY, since catalogs nearly always return their rows in id order.
  Result<SqlRows> SortedBy(int integer_column) const;

 private:
  struct Cells {
    const uint8_t* validity = nullptr;
    int64_t offset = 0;
    const int64_t* integers = nullptr;  // The values, or the offsets into `bytes`.
    const char* bytes = nullptr;
  };

  std::shared_ptr<arrow::RecordBatch> batch_;
  std::vector<Cells> columns_;
  int64_t size_ = 0;
};

// Collects a driver's cells, in any order of columns. Throws if memory runs out.
class SqlRowsBuilder {
 public:
  explicit SqlRowsBuilder(std::span<const SqlType> types);

  void AddInt(int column, int64_t value) { columns_[column].integers.push_back(value); }
  void AddText(int column, std::string_view value) {
    Cells& cells = columns_[column];
    cells.bytes.append(value);
    cells.integers.push_back(static_cast<int64_t>(cells.bytes.size()));
  }
  void AddNull(int column, int64_t row) {
    Cells& cells = columns_[column];
    if (static_cast<size_t>(row / 8) >= cells.validity.size()) {
      cells.validity.resize(row / 4 + 8, 0xFF);
    }
    arrow::bit_util::ClearBit(cells.validity.data(), row);
    cells.integers.push_back(static_cast<int64_t>(cells.bytes.size()));
  }

  // REQUIRES: every column has `rows` cells.
  std::shared_ptr<arrow::RecordBatch> Finish(int64_t rows);

 private:
  struct Cells {
    SqlType type;
    std::vector<uint8_t> validity;  // Reaches at least to the last null.
    std::vector<int64_t> integers;
    std::string bytes;
  };

  std::vector<Cells> columns_;
};

}  // namespace skipstone::sql
