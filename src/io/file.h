// Reading ranges of a file, counted, and only while it is the file that was listed.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "runtime/operation.h"
#include "runtime/runtime.h"

namespace skipstone::io {

class RemoteFile;

// Whether `path` is a URI, such as s3://bucket/key, and so names an object and not a local file.
bool IsRemote(std::string_view path);
inline bool IsAbsolute(std::string_view path) { return path.starts_with('/') || IsRemote(path); }

// Tells one version of a file from every other. Caches are keyed by all of it.
struct FileIdentity {
  std::string path;
  int64_t size = 0;
  // On disk, the inode and the change time: `cp -p` keeps the modification time. In an object
  // store, the time, which the store sets, and for an object so new that another version could have
  // the same time, its Storage::Tag(). A file that a catalog vouches for has the catalog's id and
  // the inode 0. Its time is 0 too, unless its name can be used again: then it is a time at which
  // the catalog listed it.
  uint64_t inode = 0;
  int64_t change_time_ns = 0;
  int64_t catalog_id = -1;
  // What a relative `path` starts from, ending in a slash. Empty: the working directory.
  std::string base;
  // A hash of whatever else tells it from a file with the same path, such as the lake that
  // registered it. 0 if nothing does.
  uint64_t scope = 0;

  bool operator==(const FileIdentity&) const = default;
  // A cache key for the `part` of this file that starts at `offset`.
  std::string Key(char part, int64_t offset = 0) const;
};

// An error unless `now`, which is unset if the file is gone, is the version that was `listed`.
Status CheckSameVersion(const FileIdentity& listed, const std::optional<FileIdentity>& now);

struct ByteRange {
  int64_t offset = 0;
  int64_t length = 0;

  int64_t end() const { return offset + length; }
};

// Every buffer from AllocatePadded() or InputFile::Read() may be read, and one from
// AllocatePadded() written, this far past its size. Decoders rely on it to move whole words.
inline constexpr int64_t kPadding = 64;

Result<std::shared_ptr<arrow::Buffer>> AllocatePadded(int64_t size);

class InputFile;

// Shows other bytes instead of a file's own, as decryption does. Thread-safe.
class FileView {
 public:
  virtual ~FileView() = default;

  // REQUIRES: `range` lies inside `file`.
  virtual Status ReadInto(InputFile& file, ByteRange range, uint8_t* out) = 0;
};

// One operation's use of one file. Opens it at the first read. Thread-safe, except for Close().
class InputFile {
 public:
  // `opened` is the counter that the operation's first open of this path adds one to, if any.
  InputFile(FileIdentity identity, Operation& operation,
            std::optional<runtime::Counter> opened = runtime::Counter::kDataFilesOpened);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const FileIdentity& identity() const { return identity_; }
  Operation& operation() const { return operation_; }
  bool remote() const { return remote_ != nullptr; }

  // Exactly the bytes of `range`, or an error that names the file.
  Result<std::shared_ptr<arrow::Buffer>> Read(ByteRange range);
  Status ReadInto(ByteRange range, uint8_t* out);
  // From now on those two give what `view` shows. REQUIRES: no read is running.
  void SetView(std::unique_ptr<FileView> view) { view_ = std::move(view); }
  // For the view: the file's own bytes.
  Status ReadStoredInto(ByteRange range, uint8_t* out);
  // An error unless `range` lies inside the file.
  Status CheckRange(ByteRange range) const;
  // An error if the file was written to since it was listed. Call it before trusting what was read.
  Status CheckUnchanged() const;

  // Frees the descriptor, or what was fetched ahead. A later read opens the file again.
  void Close();

 private:
  Result<int> Descriptor();
  Status CheckIdentity(int descriptor) const;

  FileIdentity identity_;
  Operation& operation_;
  std::optional<runtime::Counter> opened_;
  std::atomic<int> descriptor_ = -1;
  std::unique_ptr<RemoteFile> remote_;
  std::unique_ptr<FileView> view_;
};

}  // namespace skipstone::io
