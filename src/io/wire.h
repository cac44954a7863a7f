// The encoding in which handles and tasks travel between processes of one version.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "io/file.h"

namespace skipstone::io {

// Remembers its first error, which Finish() returns.
class WireWriter {
 public:
  // `what` names the kind of object, such as "task". Identities are written as `respell` has them.
  explicit WireWriter(std::string_view what,
                      std::function<FileIdentity(const FileIdentity&)> respell = {});

  void Int(int64_t value);
  void String(std::string_view value);
  void Identity(const FileIdentity& identity);
  // These three also take null.
  void Schema(const std::shared_ptr<arrow::Schema>& schema);
  void Batch(const std::shared_ptr<arrow::RecordBatch>& batch);
  void Array(const std::shared_ptr<arrow::Array>& array);
  void Fail(const Status& status) { status_ &= status; }

  Result<std::string> Finish();

 private:
  std::function<FileIdentity(const FileIdentity&)> respell_;
  std::string bytes_;
  Status status_;
};

// After an error every read gives zero, empty or null, and Finish() returns the error.
class WireReader {
 public:
  // Refuses bytes that are damaged, of another kind of object, or from another version.
  static Result<WireReader> Open(std::string_view what, std::string_view bytes);

  int64_t Int();
  // An Int() that counts items which follow it.
  int64_t Count();
  std::string String();
  FileIdentity Identity();
  std::shared_ptr<arrow::Schema> Schema();
  std::shared_ptr<arrow::RecordBatch> Batch();
  std::shared_ptr<arrow::Array> Array();
  void Fail(const Status& status);

  Status Finish() const;

 private:
  ByteCursor in_;
  Status status_;
};

}  // namespace skipstone::io
