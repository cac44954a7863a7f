#include "sources/ducklake/write/spool.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <system_error>
#include <utility>

#include "io/listing.h"
#include "sources/ducklake/write/fit.h"
#include "types/array_of.h"

namespace skipstone::ducklake {
namespace {

// A chunk's columns are each one array, and Arrow's offsets reach only 2 GiB.
constexpr int64_t kMostChunkBytes = 512 << 20;

Status InTemporaryFile(const Status& status) {
  if (!status.IsIOError()) return status;
  return Error(ErrorKind::kFile, "cannot set rows aside in the folder for temporary files, which ",
               "TMPDIR names: ", status.message());
}

Status OpenNamelessFile(std::shared_ptr<arrow::io::OutputStream>& out,
                        std::shared_ptr<arrow::io::RandomAccessFile>& in) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "skipstone-XXXXXX";
  if (error) return Status::IOError(error.message());
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return io::SystemError(path, "create it");
  auto writer = arrow::io::FileOutputStream::Open(descriptor);
  auto reader = arrow::io::ReadableFile::Open(path);
  unlink(path.c_str());
  ARROW_ASSIGN_OR_RAISE(out, std::move(writer));
  ARROW_ASSIGN_OR_RAISE(in, std::move(reader));
  return Status::OK();
}

}  // namespace

Spool::Spool(Operation& operation, int64_t parts)
    : operation_(operation),
      most_bytes_(std::min(kMostChunkBytes, operation.runtime().budget.limit() / parts)) {}

Status Spool::Add(const arrow::ArrayDataVector& columns, const std::vector<uint32_t>& bins) {
  if (columns[0]->length == 0) return Status::OK();
  const int64_t more = BytesOf(columns) + (std::ssize(bins) * int64_t{sizeof(uint32_t)});
  const std::scoped_lock lock(mutex_);
  if (charge_.bytes() + more > most_bytes_) ARROW_RETURN_NOT_OK(Cut(/*to_file=*/true));
  pieces_.resize(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) pieces_[i].push_back(columns[i]);
  piece_bins_.insert(piece_bins_.end(), bins.begin(), bins.end());
  bytes_ += more;
  charge_.Reset(operation_.runtime().budget, charge_.bytes() + more);
  return Status::OK();
}

Status Spool::Seal() { return Cut(/*to_file=*/out_ != nullptr); }

Status Spool::Cut(bool to_file) {
  if (pieces_.empty()) return Status::OK();
  arrow::ArrayDataVector columns;
  for (arrow::ArrayDataVector& pieces : std::exchange(pieces_, {})) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), types::Concatenate(std::exchange(pieces, {})));
  }
  const std::vector<uint32_t> bins = std::exchange(piece_bins_, {});
  std::vector<int64_t> ends = {columns[0]->length};
  if (const uint32_t last = bins.empty() ? 0 : std::ranges::max(bins); last > 0) {
    // A counting sort, which moves each entry from its bin's start to its end.
    ends.assign(last + 1, 0);
    for (const uint32_t bin : bins) ++ends[bin];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), int64_t{0});
    std::vector<int64_t> order(bins.size());
    for (int64_t row = 0; row < std::ssize(bins); ++row) order[ends[bins[row]]++] = row;
    const ArrayPtr indices = ArrayOf(arrow::int64(), std::move(order));
    for (ArrayPtr& column : columns) {
      ARROW_ASSIGN_OR_RAISE(column, types::TakeValues(column, indices));
    }
  }
  bins_.resize(std::max(bins_.size(), ends.size()));
  for (int64_t bin = 0, first = 0; bin < std::ssize(ends); first = ends[bin++]) {
    if (ends[bin] == first) continue;
    const int64_t rows = ends[bin] - first;
    Chunk& chunk = bins_[bin].emplace_back(Chunk{.rows = rows});
    for (const ArrayPtr& column : columns) chunk.held.push_back(column->Slice(first, rows));
    if (to_file) ARROW_RETURN_NOT_OK(InTemporaryFile(Store(chunk)));
  }
  if (to_file) charge_ = {};
  return Status::OK();
}

Status Spool::Store(Chunk& chunk) {
  if (!out_) {
    ARROW_RETURN_NOT_OK(OpenNamelessFile(out_, in_));
    arrow::FieldVector fields;
    for (const ArrayPtr& column : chunk.held) fields.push_back(arrow::field("", column->type));
    schema_ = arrow::schema(std::move(fields));
  }
  const auto batch = arrow::RecordBatch::Make(schema_, chunk.rows, std::exchange(chunk.held, {}));
  ARROW_ASSIGN_OR_RAISE(const auto bytes, arrow::ipc::SerializeRecordBatch(
                                              *batch, arrow::ipc::IpcWriteOptions::Defaults()));
  chunk.offset = std::exchange(file_bytes_, file_bytes_ + bytes->size());
  chunk.bytes = bytes->size();
  return out_->Write(bytes);
}

Result<arrow::ArrayDataVector> Spool::Load(const Chunk& chunk) const {
  if (!chunk.held.empty()) return chunk.held;
  ARROW_ASSIGN_OR_RAISE(auto bytes, in_->ReadAt(chunk.offset, chunk.bytes));
  arrow::io::BufferReader reader(std::move(bytes));
  const arrow::ipc::DictionaryMemo none;
  ARROW_ASSIGN_OR_RAISE(const auto batch, arrow::ipc::ReadRecordBatch(schema_, &none, {}, &reader));
  return batch->column_data();
}

std::vector<int64_t> Spool::ChunkRows(uint32_t bin) const {
  std::vector<int64_t> rows;
  if (bin >= bins_.size()) return rows;
  for (const Chunk& chunk : bins_[bin]) rows.push_back(chunk.rows);
  return rows;
}

Status Spool::Read(uint32_t bin,
                   const std::function<Status(const arrow::ArrayDataVector&)>& visit) const {
  if (bin >= bins_.size()) return Status::OK();
  for (const Chunk& chunk : bins_[bin]) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    const runtime::Reservation charge(operation_.runtime().budget, chunk.bytes);
    const auto columns = Load(chunk);
    ARROW_RETURN_NOT_OK(InTemporaryFile(columns.status()));
    ARROW_RETURN_NOT_OK(visit(*columns));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
