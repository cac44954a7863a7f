#include "sources/ducklake/sql/rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace skipstone::sql {
namespace {

const std::shared_ptr<arrow::DataType>& ArrowType(SqlType type) {
  return type == SqlType::kInteger ? arrow::int64() : arrow::large_binary();
}

std::shared_ptr<arrow::RecordBatch> MakeBatch(int64_t rows, arrow::ArrayDataVector columns) {
  arrow::FieldVector fields;
  fields.reserve(columns.size());
  for (const auto& column : columns) fields.push_back(arrow::field("", column->type));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
}

}  // namespace

SqlRows::SqlRows(std::shared_ptr<arrow::RecordBatch> batch) : batch_(std::move(batch)) {
  if (!batch_) return;
  size_ = batch_->num_rows();
  for (const auto& data : batch_->column_data()) {
    columns_.push_back({
        .validity = data->GetValues<uint8_t>(0, 0),
        .offset = data->offset,
        .integers = data->GetValues<int64_t>(1),
        .bytes = data->buffers.size() > 2 ? data->GetValues<char>(2, 0) : nullptr,
    });
  }
}

Result<SqlRows> SqlRows::Conform(const arrow::RecordBatch& batch, std::span<const SqlType> types) {
  if (std::cmp_not_equal(batch.num_columns(), types.size())) {
    return Status::Invalid("a query gave ", batch.num_columns(), " columns, not ", types.size());
  }
  arrow::ArrayDataVector columns = batch.column_data();
  for (size_t i = 0; i < types.size(); ++i) {
    if (columns[i]->type->Equals(ArrowType(types[i]))) continue;
    ARROW_ASSIGN_OR_RAISE(const auto cast, arrow::compute::Cast(columns[i], ArrowType(types[i])));
    columns[i] = cast.array();
  }
  return SqlRows(MakeBatch(batch.num_rows(), std::move(columns)));
}

Result<SqlRows> SqlRows::SortedBy(int integer_column) const {
  const auto key = [&](int64_t row) { return Int(row, integer_column); };
  std::vector<int64_t> order(size_);
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::is_sorted(order, {}, key)) return *this;
  std::ranges::sort(order, {}, [&](int64_t row) { return std::pair(key(row), row); });
  const arrow::Int64Array indices(size_, arrow::Buffer::Wrap(order));
  ARROW_ASSIGN_OR_RAISE(const auto sorted, arrow::compute::Take(batch_, indices));
  return SqlRows(sorted.record_batch());
}

SqlRowsBuilder::SqlRowsBuilder(std::span<const SqlType> types) {
  for (const SqlType type : types) {
    columns_.push_back({.type = type});
    if (type == SqlType::kText) columns_.back().integers.push_back(0);
  }
}

std::shared_ptr<arrow::RecordBatch> SqlRowsBuilder::Finish(int64_t rows) {
  arrow::ArrayDataVector columns;
  for (Cells& cells : columns_) {
    arrow::BufferVector buffers = {nullptr, arrow::Buffer::FromVector(std::move(cells.integers))};
    if (!cells.validity.empty()) {
      cells.validity.resize(arrow::bit_util::BytesForBits(rows), 0xFF);
      buffers[0] = arrow::Buffer::FromVector(std::move(cells.validity));
    }
    if (cells.type == SqlType::kText) {
      buffers.push_back(arrow::Buffer::FromString(std::move(cells.bytes)));
    }
    columns.push_back(arrow::ArrayData::Make(ArrowType(cells.type), rows, std::move(buffers)));
  }
  return MakeBatch(rows, std::move(columns));
}

}  // namespace skipstone::sql
