#include "io/wire.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <utility>

#include "base/bytes.h"
#include "base/checksum.h"

namespace skipstone::io {
namespace {

std::string Heading(std::string_view what) {
  return Concat("Skipstone ", SKIPSTONE_VERSION, " ", what);
}

// An IPC stream of a schema and at most one batch.
Result<std::string> ToStream(const std::shared_ptr<arrow::Schema>& schema,
                             const arrow::RecordBatch* batch) {
  ARROW_ASSIGN_OR_RAISE(auto sink, arrow::io::BufferOutputStream::Create());
  ARROW_ASSIGN_OR_RAISE(auto writer, arrow::ipc::MakeStreamWriter(sink, schema));
  if (batch != nullptr) ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(*batch));
  ARROW_RETURN_NOT_OK(writer->Close());
  ARROW_ASSIGN_OR_RAISE(auto bytes, sink->Finish());
  return bytes->ToString();
}

Result<std::shared_ptr<arrow::ipc::RecordBatchStreamReader>> OpenStream(std::string bytes) {
  return arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes))));
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchFromStream(std::string bytes) {
  ARROW_ASSIGN_OR_RAISE(auto reader, OpenStream(std::move(bytes)));
  ARROW_ASSIGN_OR_RAISE(auto batch, reader->Next());
  if (!batch) return Status::Invalid("a batch is missing");
  ARROW_RETURN_NOT_OK(batch->Validate());
  return batch;
}

}  // namespace

WireWriter::WireWriter(std::string_view what,
                       std::function<FileIdentity(const FileIdentity&)> respell)
    : respell_(std::move(respell)) {
  String(Heading(what));
}

void WireWriter::Int(int64_t value) { bytes_.append(RawBytes(value)); }

void WireWriter::String(std::string_view value) {
  Int(static_cast<int64_t>(value.size()));
  bytes_.append(value);
}

void WireWriter::Identity(const FileIdentity& given) {
  const FileIdentity respelt = respell_ ? respell_(given) : FileIdentity();
  const FileIdentity& identity = respell_ ? respelt : given;
  String(identity.path);
  Int(identity.size);
  Int(static_cast<int64_t>(identity.inode));
  Int(identity.change_time_ns);
  Int(identity.catalog_id);
  String(identity.base);
  Int(static_cast<int64_t>(identity.scope));
}

void WireWriter::Schema(const std::shared_ptr<arrow::Schema>& schema) {
  auto bytes = schema ? ToStream(schema, nullptr) : std::string();
  Fail(bytes.status());
  String(std::move(bytes).ValueOr(""));
}

void WireWriter::Batch(const std::shared_ptr<arrow::RecordBatch>& batch) {
  auto bytes = batch ? ToStream(batch->schema(), batch.get()) : std::string();
  Fail(bytes.status());
  String(std::move(bytes).ValueOr(""));
}

void WireWriter::Array(const std::shared_ptr<arrow::Array>& array) {
  Batch(array ? arrow::RecordBatch::Make(arrow::schema({arrow::field("", array->type())}),
                                         array->length(), {array})
              : nullptr);
}

Result<std::string> WireWriter::Finish() {
  ARROW_RETURN_NOT_OK(status_);
  Int(Crc32(bytes_));
  return std::move(bytes_);
}

Result<WireReader> WireReader::Open(std::string_view what, std::string_view bytes) {
  const size_t body = bytes.size() < sizeof(int64_t) ? 0 : bytes.size() - sizeof(int64_t);
  WireReader reader;
  reader.in_ = ByteCursor(bytes.substr(body));
  if (reader.Int() != Crc32(bytes.substr(0, body)) || body == 0) {
    return Error(ErrorKind::kArgument, "these bytes are not a serialized ", what,
                 ", or are damaged");
  }
  reader.in_ = ByteCursor(bytes.substr(0, body));
  if (const std::string heading = reader.String(); heading != Heading(what)) {
    return Error(ErrorKind::kArgument, "these bytes hold a ", heading, ", not a ", Heading(what));
  }
  return reader;
}

void WireReader::Fail(const Status& status) {
  if (status.ok()) return;
  status_ &= Error(ErrorKind::kArgument, "cannot deserialize: ", status.message());
  in_.Fail();
}

Status WireReader::Finish() const {
  if (!status_.ok() || in_.ok()) return status_;
  return Error(ErrorKind::kArgument, "cannot deserialize: the bytes end early");
}

int64_t WireReader::Int() { return in_.Fixed<int64_t>(); }

int64_t WireReader::Count() {
  const int64_t count = Int();
  if (count >= 0 && std::cmp_less_equal(count, in_.left())) return count;
  Fail(Status::Invalid("a count exceeds the bytes that are left"));
  return 0;
}

std::string WireReader::String() { return std::string(in_.Bytes(Count())); }

FileIdentity WireReader::Identity() {
  return {String(), Int(),    static_cast<uint64_t>(Int()), Int(),
          Int(),    String(), static_cast<uint64_t>(Int())};
}

std::shared_ptr<arrow::Schema> WireReader::Schema() {
  std::string bytes = String();
  if (bytes.empty()) return nullptr;
  const auto reader = OpenStream(std::move(bytes));
  Fail(reader.status());
  return reader.ok() ? (*reader)->schema() : nullptr;
}

std::shared_ptr<arrow::RecordBatch> WireReader::Batch() {
  std::string bytes = String();
  if (bytes.empty()) return nullptr;
  auto batch = BatchFromStream(std::move(bytes));
  Fail(batch.status());
  return std::move(batch).ValueOr(nullptr);
}

std::shared_ptr<arrow::Array> WireReader::Array() {
  const auto batch = Batch();
  return batch && batch->num_columns() == 1 ? batch->column(0) : nullptr;
}

}  // namespace skipstone::io
