#include "scan/group_columns.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>

namespace skipstone::scan {

GroupColumns::GroupColumns(const table::OpenedFile& file, int group, Decoder decoder,
                           format::Reach reach)
    : file_(file),
      group_(group),
      input_(file.reader().OpenGroup(group, reach, decoder)),
      readers_(file.sources().size()) {}

Result<format::ColumnReader*> GroupColumns::Reader(int column) {
  std::unique_ptr<format::ColumnReader>& reader = readers_[column];
  if (!reader) {
    ARROW_ASSIGN_OR_RAISE(reader,
                          file_.sources()[column].MakeReader(file_.row_groups()[group_], *input_));
  }
  return reader.get();
}

Result<int64_t> GroupColumns::StoredBytes(int column) const {
  const format::FileField* const field = file_.sources()[column].read_field();
  if (field == nullptr) return 0;
  ARROW_ASSIGN_OR_RAISE(const format::ColumnCost cost, file_.reader().Cost(*field, group_));
  return cost.bytes;
}

Status GroupColumns::Expect(std::span<const int> columns, const Rows& rows) {
  for (const int column : columns) {
    ARROW_ASSIGN_OR_RAISE(format::ColumnReader* const reader, Reader(column));
    ARROW_RETURN_NOT_OK(reader->Expect(rows));
  }
  input_->Announce();
  return Status::OK();
}

Result<int64_t> GroupColumns::RowsThatFit(std::span<const int> columns, int64_t bytes) {
  int64_t per_row = 1;
  for (const int column : columns) {
    ARROW_ASSIGN_OR_RAISE(format::ColumnReader* const reader, Reader(column));
    ARROW_ASSIGN_OR_RAISE(const int64_t size, reader->BytesPerRow());
    per_row += size;
  }
  return std::max<int64_t>(bytes / per_row, 1);
}

Status GroupColumns::Read(std::span<const int> columns, const Rows& rows, format::Form form,
                          bool parallel, std::span<ArrayPtr> out) {
  // A reader that has given its last row is done, unless a filter asked. Its memory is still in the
  // processor's cache, and so serves the next column best.
  const bool ends =
      form != format::Form::kEncoded && rows.back() + 1 == file_.row_groups()[group_].num_rows;
  const auto read = [&](int64_t i) -> Status {
    ARROW_ASSIGN_OR_RAISE(format::ColumnReader* const reader, Reader(columns[i]));
    ARROW_ASSIGN_OR_RAISE(out[columns[i]], reader->Read(rows, form));
    if (ends) readers_[columns[i]].reset();
    return Status::OK();
  };
  if (parallel && columns.size() > 1) {
    return file_.operation().ParallelFor(runtime::Pool::kCpu, std::ssize(columns), 0, read);
  }
  for (int64_t i = 0; i < std::ssize(columns); ++i) ARROW_RETURN_NOT_OK(read(i));
  return Status::OK();
}

bool IsEncoded(const arrow::ArrayData& array, const arrow::DataType& type) {
  return array.type->id() == arrow::Type::DICTIONARY && type.id() != arrow::Type::DICTIONARY;
}

Result<ArrayPtr> Decoded(const ArrayPtr& array, const arrow::DataType& type) {
  if (!IsEncoded(*array, type)) return array;
  const ArrayPtr codes = types::WithType(array, arrow::int32());
  codes->dictionary = nullptr;
  return types::TakeValues(array->dictionary, codes);
}

}  // namespace skipstone::scan
