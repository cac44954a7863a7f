#include "scan/group_columns.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

namespace skipstone::scan {

GroupColumns::GroupColumns(const table::OpenedFile& file, int group, Decoder decoder,
                           parquet::Reach reach)
    : file_(file),
      group_(group),
      decoder_(decoder),
      ranges_(file.input()),
      readers_(file.sources().size()) {
  if (file.footer() != nullptr)
    input_.emplace(parquet::RowGroupInput{*file.footer(), group, ranges_, reach});
}

Result<parquet::ColumnReader*> GroupColumns::Reader(int column) {
  std::unique_ptr<parquet::ColumnReader>& reader = readers_[column];
  if (!reader) {
    ARROW_ASSIGN_OR_RAISE(
        reader, file_.sources()[column].MakeReader(file_.row_groups()[group_],
                                                   input_ ? &*input_ : nullptr, decoder_));
  }
  return reader.get();
}

Result<int64_t> GroupColumns::StoredBytes(int column) const {
  const parquet::FileField* const field = file_.sources()[column].match.stored;
  if (field == nullptr) return 0;
  int64_t bytes = 0;
  for (int leaf = field->first_leaf; leaf < field->end_leaf; ++leaf) {
    ARROW_ASSIGN_OR_RAISE(const parquet::ColumnChunk chunk, file_.footer()->Chunk(group_, leaf));
    bytes += chunk.uncompressed_bytes;
  }
  return bytes;
}

Status GroupColumns::Expect(std::span<const int> columns, const Rows& rows) {
  std::vector<io::ByteRange> wanted;
  for (const int column : columns) {
    ARROW_ASSIGN_OR_RAISE(parquet::ColumnReader* const reader, Reader(column));
    ARROW_RETURN_NOT_OK(reader->AddRanges(rows, wanted));
  }
  ranges_.Expect(std::move(wanted));
  return Status::OK();
}

Result<int64_t> GroupColumns::RowsThatFit(std::span<const int> columns, int64_t bytes) {
  int64_t per_row = 1;
  for (const int column : columns) {
    ARROW_ASSIGN_OR_RAISE(parquet::ColumnReader* const reader, Reader(column));
    ARROW_ASSIGN_OR_RAISE(const int64_t size, reader->BytesPerRow());
    per_row += size;
  }
  return std::max<int64_t>(bytes / per_row, 1);
}

Status GroupColumns::Read(std::span<const int> columns, const Rows& rows, parquet::Form form,
                          bool parallel, std::span<ArrayPtr> out) {
  const auto read = [&](int64_t i) -> Status {
    ARROW_ASSIGN_OR_RAISE(parquet::ColumnReader* const reader, Reader(columns[i]));
    return reader->Read(rows, form).Value(&out[columns[i]]);
  };
  if (parallel && columns.size() > 1) {
    return file_.input().operation().ParallelFor(runtime::Pool::kCpu, std::ssize(columns), 0, read);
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
