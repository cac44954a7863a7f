#include "table/delete_file.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/sort_unique.h"
#include "format/file_reader.h"
#include "format/read_integers.h"
#include "io/listing.h"
#include "table/deletion_vector.h"
#include "table/puffin.h"
#include "table/shared_deletes.h"

namespace skipstone::table {
namespace {

// The columns are the data file's path, the position, and maybe the deleting snapshot.
Result<DeleteEntries> ReadDeletedRows(const DeleteFile& file, int64_t data_rows,
                                      Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(
      const auto reader,
      file.format->Open(file.identity, {.counter = runtime::Counter::kDeleteFilesOpened},
                        operation));
  const std::vector<format::FileField>& fields = reader->schema()->fields();
  if (fields.size() < 2) return Corrupt("this delete file has no column of positions");
  if (reader->num_rows() > data_rows) {
    return Corrupt("it deletes ", reader->num_rows(), " rows of a file that has ", data_rows);
  }
  DeleteEntries entries;
  ARROW_ASSIGN_OR_RAISE(entries.positions, format::ReadIntegers(*reader, fields[1]));
  if (fields.size() > 2 && fields[2].field->name() == "_ducklake_internal_snapshot_id") {
    ARROW_ASSIGN_OR_RAISE(entries.snapshots, format::ReadIntegers(*reader, fields[2]));
  }
  if (std::ranges::adjacent_find(entries.positions, std::greater_equal()) !=
      entries.positions.end()) {
    return Corrupt("the positions in this delete file do not ascend");
  }
  return entries;
}

Result<DeleteEntries> DecodeArrow(const std::shared_ptr<arrow::Buffer>& bytes, int64_t data_rows) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchFileReader::Open(
                                               std::make_shared<arrow::io::BufferReader>(bytes)));
  const arrow::FieldVector& fields = reader->schema()->fields();
  if (fields.size() != 1 || !arrow::is_integer(*fields[0]->type()) ||
      fields[0]->type()->bit_width() != 32) {
    return Corrupt("this delete file is not one column of 32-bit positions");
  }
  DeleteEntries entries;
  std::vector<int64_t>& positions = entries.positions;
  for (int i = 0; i < reader->num_record_batches(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->ReadRecordBatch(i));
    ARROW_RETURN_NOT_OK(batch->ValidateFull());
    const arrow::ArrayData& column = *batch->column_data(0);
    if (column.GetNullCount() > 0 || column.length > data_rows - std::ssize(positions)) {
      return Corrupt("this delete file has nulls, or more rows than its data file");
    }
    const auto* const values = column.GetValues<uint32_t>(1);
    positions.insert(positions.end(), values, values + column.length);
  }
  SortUnique(positions);
  return entries;
}

Result<DeleteEntries> ReadEntries(const DeleteFile& file, int64_t data_rows, Operation& operation) {
  using Encoding = DeleteFile::Encoding;
  if (file.encoding == Encoding::kRows) return ReadDeletedRows(file, data_rows, operation);
  if (file.encoding == Encoding::kRowsOfFiles) {
    ARROW_ASSIGN_OR_RAISE(auto positions, PositionsForPath(file, operation));
    return DeleteEntries{std::move(positions)};
  }
  const bool is_part = file.encoding == Encoding::kVector;
  io::InputFile input(file.identity, operation, runtime::Counter::kDeleteFilesOpened);
  ARROW_ASSIGN_OR_RAISE(const auto bytes,
                        input.Read(is_part ? file.part : io::ByteRange{0, input.identity().size}));
  if (file.encoding == Encoding::kPuffin) return DecodePuffin(std::string_view(*bytes), data_rows);
  if (file.encoding == Encoding::kArrow) return DecodeArrow(bytes, data_rows);
  ARROW_ASSIGN_OR_RAISE(auto positions,
                        is_part ? DecodeDeletionVector(std::string_view(*bytes), data_rows)
                                : DecodeRoaring(std::string_view(*bytes), data_rows));
  return DeleteEntries{std::move(positions)};
}

}  // namespace

Result<DeleteEntries> ReadDeleteFileAnew(const DeleteFile& file, int64_t data_rows,
                                         Operation& operation) {
  const std::string& path = file.identity.path;
  DeleteFile sized = file;
  ARROW_RETURN_NOT_OK(io::FindSize(sized.identity, operation));
  ARROW_ASSIGN_OR_RAISE(DeleteEntries read, InFile(path, ReadEntries(sized, data_rows, operation)));
  const std::vector<int64_t>& positions = read.positions;
  if (!positions.empty() && (positions.front() < 0 || positions.back() >= data_rows)) {
    return Corrupt(path, ": it deletes a row that its data file, of ", data_rows, " rows, lacks");
  }
  if (file.count >= 0 && file.count != std::ssize(positions)) {
    return Corrupt(path, ": it deletes ", positions.size(), " rows but the table records ",
                   file.count);
  }
  return read;
}

Result<std::shared_ptr<const DeleteEntries>> ReadDeleteFile(const DeleteFile& file,
                                                            int64_t data_rows,
                                                            Operation& operation) {
  runtime::Cache& cache = operation.runtime().cache;
  std::string key = file.Key(data_rows);
  if (auto known = cache.Find<DeleteEntries>(key)) return known;

  ARROW_ASSIGN_OR_RAISE(DeleteEntries read, ReadDeleteFileAnew(file, data_rows, operation));
  const auto bytes =
      static_cast<int64_t>(sizeof(int64_t) * (read.positions.size() + read.snapshots.size()));
  auto entries = std::make_shared<DeleteEntries>(std::move(read));
  cache.Insert(std::move(key), entries, bytes);
  return entries;
}

}  // namespace skipstone::table
