// Object stores, through Arrow's file systems. Every path here is a URI, and errors name it.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/memo.h"
#include "io/file.h"
#include "runtime/operation.h"
#include "skipstone/context.h"

namespace arrow::fs {
class FileSystem;
}

namespace skipstone::io {

// Refuses a URI that holds credentials, without repeating it.
Status CheckUri(std::string_view uri);

// The same object under its usual scheme: s3a:// is s3://.
std::string UsualUri(std::string_view uri);

// Whether `status`, from a Storage, says that the caller lacks the right.
bool IsDenied(const Status& status);

struct Listing {
  std::vector<FileIdentity> objects;
  std::vector<std::string> folders;  // Without a slash at the end.
  bool is_partial = false;
};

// Whether a listing need not go on after the page that has this path.
using StopsListing = bool (*)(std::string_view path);

// Connects at the first use of each bucket. Thread-safe, also across fork().
class Storage {
 public:
  // `connections` is how many requests may be in flight to one bucket.
  Storage(StorageOptions options, int connections);

  // Differs between storages in which one URI may name different objects.
  uint64_t store_id() const { return store_id_; }

  // Unset if there is no such object.
  Result<std::optional<FileIdentity>> Find(const std::string& uri) const;
  // Sets `inode` to a hash of the object's ETag, if the store gives one, and `size` to match.
  Status Tag(FileIdentity& object) const;
  // What is in `folder`, or with `deep` anywhere below it. Nothing if it does not exist. The
  // listing is whole, or an error, unless `stops` ends it.
  Result<Listing> List(const std::string& folder, bool deep, StopsListing stops = nullptr) const;
  // The same, but it does not ask again whether nothing is there, which a lost page looks like.
  Result<Listing> ListOnce(const std::string& folder, bool deep,
                           StopsListing stops = nullptr) const;
  // For Read(). In S3 this takes no request.
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const FileIdentity& object) const;
  // One request, for exactly the bytes of `range`.
  Status Read(const FileIdentity& object,
              const std::shared_ptr<arrow::io::RandomAccessFile>& opened, ByteRange range,
              uint8_t* out) const;

  // The object appears whole or not at all.
  Status Put(const std::string& uri, std::string_view bytes) const;
  Status Upload(const std::string& uri, const std::string& local_path) const;
  // An object that is gone already is no error.
  Status Remove(const std::string& uri) const;

 private:
  struct Bucket;
  struct Place;

  Result<Place> Locate(const std::string& uri) const;
  Status Write(const std::string& uri, const std::shared_ptr<arrow::io::InputStream>& bytes) const;
  Status Failure(std::string_view uri, std::string_view action, const Status& cause) const;

  StorageOptions options_;
  int connections_;
  uint64_t store_id_ = 0;
  Memos<Bucket, std::pair<int, std::string>> buckets_;  // By process id and URI.
};

// The storage of the operation's context.
const Storage& StorageFor(const Operation& operation);

}  // namespace skipstone::io
