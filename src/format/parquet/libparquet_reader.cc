#include "format/parquet/libparquet_reader.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "format/parquet/int96.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

class CountedFile final : public arrow::io::RandomAccessFile {
 public:
  explicit CountedFile(io::InputFile& file) : file_(file) {}

  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return position_; }
  Result<int64_t> GetSize() override { return file_.identity().size; }
  Status Seek(int64_t position) override {
    position_ = position;
    return Status::OK();
  }

  Result<int64_t> Read(int64_t bytes, void* out) override {
    const io::ByteRange range = Next(bytes);
    ARROW_RETURN_NOT_OK(file_.ReadInto(range, static_cast<uint8_t*>(out)));
    return range.length;
  }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override {
    return file_.Read(Next(bytes));
  }

 private:
  io::ByteRange Next(int64_t bytes) {
    const io::ByteRange range{position_, std::min(bytes, file_.identity().size - position_)};
    position_ = range.end();
    return range;
  }

  io::InputFile& file_;
  int64_t position_ = 0;
};

std::shared_ptr<::parquet::FileMetaData> FullMetadata(io::InputFile& file, const Footer& footer) {
  runtime::Cache& cache = file.operation().runtime().cache;
  std::string key = file.identity().Key('M');
  if (auto known = cache.Find<::parquet::FileMetaData>(key)) {
    return std::const_pointer_cast<::parquet::FileMetaData>(known);
  }
  const std::string edited = footer.schema().has_int96() ? WithInt96AsBytes(footer.bytes()) : "";
  const std::string_view bytes = edited.empty() ? footer.bytes() : edited;
  const int64_t size = std::ssize(bytes);
  auto metadata = ::parquet::FileMetaData::Make(bytes.data(), size);
  constexpr int64_t kGrowthOnDecoding = 10;
  cache.Insert(std::move(key), metadata, kGrowthOnDecoding * size);
  return metadata;
}

// How many structs lie around `field`.
int Depth(const std::vector<FileField>& siblings, const FileField& field) {
  for (const FileField& sibling : siblings) {
    if (&sibling == &field) return 0;
    if (sibling.first_leaf <= field.first_leaf && field.first_leaf < sibling.end_leaf) {
      return 1 + Depth(sibling.children, field);
    }
  }
  return 0;
}

class LibparquetReader final : public ColumnReader {
 public:
  LibparquetReader(RowGroupInput& input, const FileField& field) : input_(input), field_(field) {}

  Status Measure() {
    int64_t bytes = 0;
    for (int leaf = field_.first_leaf; leaf < field_.end_leaf; ++leaf) {
      ARROW_ASSIGN_OR_RAISE(const auto chunk, input_.footer.ReadableChunk(input_.row_group, leaf));
      bytes += std::max(chunk.uncompressed_bytes, chunk.num_values * int64_t{sizeof(int64_t)});
      pages_ += std::max<int64_t>(chunk.num_data_pages, 1);
    }
    const int64_t rows = input_.footer.row_groups()[input_.row_group].num_rows;
    bytes_per_row_ = (bytes / std::max<int64_t>(rows, 1)) + 1;
    return Status::OK();
  }

  Result<int64_t> BytesPerRow() override { return bytes_per_row_; }

  Result<ArrayPtr> Read(const Rows& rows, Form /*form*/) override {
    if (field_.first_leaf == field_.end_leaf)
      return types::MakeNulls(field_.field->type(), rows.count);
    auto array = CatchExceptions([&] { return Collect(rows); });
    if (array.ok() || KindOf(array.status()) != ErrorKind::kOther) return array;
    return array.status().WithMessage("column \"", field_.field->name(), "\" of row group ",
                                      input_.row_group, ": ", array.status().message());
  }

 private:
  Result<ArrayPtr> Collect(Rows rows) {
    if (!batches_) ARROW_RETURN_NOT_OK(Open());
    arrow::ArrayDataVector pieces;
    while (rows.count > 0) {
      while (rows[0] >= end_row_) ARROW_RETURN_NOT_OK(NextBatch());
      const int64_t here = rows.CountBelow(end_row_);
      const Rows wanted = rows.Slice(0, here).From(end_row_ - batch_->length);
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), types::TakeRows(batch_, wanted));
      rows = rows.Slice(here, rows.count - here);
    }
    return types::Concatenate(pieces);
  }

  Status Open() {
    constexpr int64_t kBatchBytes = 1 << 20;
    io::InputFile& file = input_.ranges.file();
    ::parquet::ReaderProperties reading;
    reading.enable_buffered_stream();
    reading.set_buffer_size(kBatchBytes);
    reading.set_page_checksum_verification(true);
    auto decoding = FileSchema::ArrowProperties();
    decoding.set_batch_size(std::clamp<int64_t>(kBatchBytes / bytes_per_row_, 1, 16 << 10));

    auto pages = ::parquet::ParquetFileReader::Open(std::make_shared<CountedFile>(file), reading,
                                                    FullMetadata(file, input_.footer));
    ARROW_ASSIGN_OR_RAISE(reader_, ::parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                                                      std::move(pages), decoding));
    std::vector<int> leaves(field_.end_leaf - field_.first_leaf);
    std::iota(leaves.begin(), leaves.end(), field_.first_leaf);
    ARROW_ASSIGN_OR_RAISE(batches_, reader_->GetRecordBatchReader({input_.row_group}, leaves));
    // libparquet does not say which pages it reads, so the whole chunks count.
    file.operation().Count(runtime::Counter::kPagesRead, pages_);
    file.operation().Count(runtime::Counter::kFallbackDecodes);
    return Status::OK();
  }

  Status NextBatch() {
    ARROW_RETURN_NOT_OK(input_.ranges.file().operation().Poll());
    ARROW_ASSIGN_OR_RAISE(const auto batch, batches_->Next());
    if (!batch || batch->num_rows() == 0) {
      return Status::Invalid("it ends after ", end_row_, " rows, before its row group does");
    }
    ARROW_RETURN_NOT_OK(batch->Validate());
    batch_ = batch->column_data(0);
    // Each struct around the field has only the one child that leads to it.
    for (int depth = Depth(input_.footer.schema().fields(), field_); depth > 0; --depth) {
      ARROW_ASSIGN_OR_RAISE(batch_, types::StructField(batch_, 0));
    }
    end_row_ += batch_->length;
    return Status::OK();
  }

  RowGroupInput& input_;
  const FileField& field_;
  int64_t bytes_per_row_ = 1;
  int64_t pages_ = 0;
  std::unique_ptr<::parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  ArrayPtr batch_;
  int64_t end_row_ = 0;  // Of batch_.
};

}  // namespace

Result<std::unique_ptr<ColumnReader>> MakeLibparquetReader(RowGroupInput& input,
                                                           const FileField& field) {
  auto reader = std::make_unique<LibparquetReader>(input, field);
  ARROW_RETURN_NOT_OK(reader->Measure());
  return reader;
}

}  // namespace skipstone::parquet
