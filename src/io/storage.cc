#include "io/storage.h"

#define XXH_INLINE_ALL
#include <arrow/buffer.h>
#include <arrow/filesystem/filesystem.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>
#include <arrow/util/uri.h>
#include <arrow/vendored/xxhash.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <tuple>

#include "io/gcs_range.h"
#include "io/http.h"
#include "io/page_lister.h"
#include "io/request.h"
#include "io/s3.h"
#include "io/store_plugins.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

namespace fs = arrow::fs;

constexpr std::string_view kSeparator = "://";

std::string_view SchemeOf(std::string_view uri) { return uri.substr(0, uri.find(kSeparator)); }

// The scheme and the bucket.
std::string_view RootOf(std::string_view uri) {
  return uri.substr(0, uri.find('/', SchemeOf(uri).size() + kSeparator.size()));
}

bool IsS3(std::string_view uri) {
  const std::string_view scheme = SchemeOf(uri);
  return scheme == "s3" || scheme == "s3a" || scheme == "s3n";
}

// Some stores list times to the millisecond, but tell only seconds when asked about one object.
FileIdentity IdentityOf(std::string uri, const fs::FileInfo& info) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(info.mtime().time_since_epoch());
  return {.path = std::move(uri),
          .size = info.size(),
          .change_time_ns = std::chrono::nanoseconds(seconds).count()};
}

Status OnlyFilesAreRead() {
  return Status::IOError("over HTTP, only single files can be read; give the URL of each");
}

}  // namespace

Status CheckUri(std::string_view uri) {
  const std::string_view rest = uri.substr(SchemeOf(uri).size() + kSeparator.size());
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (SchemeOf(uri) == "file") {
    // Arrow would serve it, but without flushing what it writes or seeing through links.
    return Error(ErrorKind::kArgument, uri, ": give this as a plain path, without file://");
  }
  if (IsHttp(uri)) {
    if (!bucket.empty() && bucket.find('@') == bucket.npos) return Status::OK();
    return Error(ErrorKind::kArgument, "a URL must name a host, and no user or password");
  }
  // A secret key may itself hold a slash.
  const bool has_password = bucket.find(':') != bucket.npos && rest.find('@') != rest.npos;
  if (has_password || (IsS3(uri) && bucket.find('@') != bucket.npos)) {
    return Error(ErrorKind::kArgument, "a URI must not hold credentials; give them in ",
                 "storage_options, or in the AWS variables");
  }
  if (bucket.find_first_of("?#*[%") != bucket.npos || (IsS3(uri) && bucket.empty())) {
    return Error(ErrorKind::kArgument, SchemeOf(uri),
                 ":// must be followed by the name of a bucket; options go in storage_options");
  }
  return Status::OK();
}

std::string UsualUri(std::string_view uri) {
  return IsS3(uri) ? Concat("s3", uri.substr(SchemeOf(uri).size())) : std::string(uri);
}

bool IsDenied(const Status& status) {
  // As Arrow words it for S3, GCS and Azure.
  return std::ranges::any_of(
      std::array{"ACCESS_DENIED", "AccessDenied", "HTTP status 403", "PERMISSION_DENIED",
                 "[Authorization"},
      [&](const char* sign) { return status.message().find(sign) != std::string::npos; });
}

Storage::Storage(StorageOptions options, int connections)
    : options_(std::move(options)), connections_(connections) {
  const std::string server = ChoiceOfServer(options_);
  store_id_ = XXH3_64bits(server.data(), server.size());
}

const Storage& StorageFor(const Operation& operation) {
  const runtime::StorageSlot& slot = operation.storage();
  const auto make = [&]() -> Result<std::shared_ptr<const Storage>> {
    return std::make_shared<Storage>(slot.options, operation.runtime().remote.size());
  };
  return **slot.storage.GetOrMake(make);
}

struct Storage::Bucket {
  std::unique_ptr<PageLister> executor;
  std::shared_ptr<fs::FileSystem> files;
  // If set, it does the reading. A web server has nothing else.
  std::shared_ptr<HttpClient> http;
  std::string public_objects;  // As PublicGcsObjects() gives it.
  std::string path;            // What `files` calls the bucket.
};

struct Storage::Place {
  std::shared_ptr<const Bucket> bucket;
  std::string path;

  fs::FileSystem& files() const { return *bucket->files; }
};

Result<Storage::Place> Storage::Locate(const std::string& uri) const {
  ARROW_RETURN_NOT_OK(CheckUri(uri));
  const std::string root(RootOf(uri));
  const auto connect = [&]() -> Result<std::shared_ptr<const Bucket>> {
    // A forked child must not close the connections that it shares with its parent.
    std::shared_ptr<Bucket> bucket(new Bucket, [owner = getpid()](const Bucket* made) {
      if (owner == getpid()) delete made;
    });
    if (IsHttp(uri)) {
      ARROW_ASSIGN_OR_RAISE(bucket->http, HttpClient::Make());
      return bucket;
    }
    ARROW_ASSIGN_OR_RAISE(auto threads, arrow::internal::ThreadPool::Make(connections_));
    bucket->executor = std::make_unique<PageLister>(std::move(threads));
    const arrow::io::IOContext io(bucket->executor.get());
    if (IsS3(uri)) {
      bucket->path = root.substr(SchemeOf(uri).size() + kSeparator.size());
      ARROW_ASSIGN_OR_RAISE(bucket->files, AwaitAnswer([bucket, io, options = options_] {
                              return ConnectToS3(bucket->path, options, io);
                            }));
      return bucket;
    }
    LoadStorePlugin(SchemeOf(uri));
    std::string address = root + "/";
    for (char mark = '?'; const auto& [key, value] : options_) {
      address += Concat(std::exchange(mark, '&'), arrow::util::UriEscape(key), '=',
                        arrow::util::UriEscape(value));
    }
    const auto files = fs::FileSystemFromUri(address, io, &bucket->path);
    if (!files.ok()) {
      // Arrow's message would repeat the address, and the options in it.
      return Error(ErrorKind::kArgument, "Arrow has no file system for ", SchemeOf(uri),
                   "://, or it refuses the storage options");
    }
    bucket->files = *files;
    bucket->public_objects = PublicGcsObjects(root, options_);
    if (!bucket->public_objects.empty()) bucket->http = HttpClient::Make().ValueOr(nullptr);
    if (bucket->path.ends_with('/')) bucket->path.pop_back();
    return bucket;
  };
  auto bucket = CatchExceptions([&] { return buckets_[{getpid(), root}].GetOrMake(connect); });
  if (!bucket.ok() && KindOf(bucket.status()) == ErrorKind::kArgument) return bucket.status();
  if (!bucket.ok()) return Failure(root, "connect to it", bucket.status());
  std::string path = (*bucket)->path + uri.substr(root.size());
  while (path.ends_with('/')) path.pop_back();
  return Place{*std::move(bucket), std::move(path)};
}

Status Storage::Failure(std::string_view uri, std::string_view action, const Status& cause) const {
  if (cause.IsCancelled()) return cause;
  ARROW_RETURN_NOT_OK(runtime::PollThisThread());
  if (IsHttp(uri)) uri = uri.substr(0, uri.find('?'));  // The rest may be a signature.
  return Corrupt(uri, ": cannot ", action, ": ", WithoutSecrets(cause.message(), options_));
}

Result<std::optional<FileIdentity>> Storage::Find(const std::string& uri) const {
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(uri));
  if (IsHttp(uri)) {
    auto found = AwaitAnswer([place, uri] { return place.bucket->http->Find(uri); });
    return found.ok() ? found : Failure(uri, "examine it", found.status());
  }
  const auto info = AwaitAnswer([place] { return place.files().GetFileInfo(place.path); });
  if (!info.ok()) return Failure(uri, "examine it", info.status());
  if (!info->IsFile()) return std::nullopt;
  return IdentityOf(uri, *info);
}

Status Storage::Tag(FileIdentity& object) const {
  if (IsHttp(object.path)) return Status::OK();  // Find() has done so.
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(object.path));
  const auto tagged = AwaitAnswer([place, object]() -> Result<FileIdentity> {
    ARROW_ASSIGN_OR_RAISE(const auto file, place.files().OpenInputFile(place.path));
    ARROW_ASSIGN_OR_RAISE(const auto headers, file->ReadMetadata());
    const std::string tag = headers ? headers->Get("ETag").ValueOr("") : "";
    FileIdentity now = object;
    if (tag.empty()) return now;
    now.inode = XXH3_64bits(tag.data(), tag.size());
    ARROW_ASSIGN_OR_RAISE(now.size, file->GetSize());
    return now;
  });
  if (!tagged.ok()) return Failure(object.path, "examine it", tagged.status());
  object = *tagged;
  return Status::OK();
}

Result<Listing> Storage::List(const std::string& folder, bool deep, StopsListing stops) const {
  ARROW_ASSIGN_OR_RAISE(Listing listing, ListOnce(folder, deep, stops));
  if (listing.objects.empty() && listing.folders.empty()) return ListOnce(folder, deep, stops);
  return listing;
}

Result<Listing> Storage::ListOnce(const std::string& folder, bool deep, StopsListing stops) const {
  if (IsHttp(folder)) return Failure(folder, "list it", OnlyFilesAreRead());
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(folder));
  fs::FileSelector selector;
  selector.base_dir = place.path;
  selector.allow_not_found = true;
  selector.recursive = deep;
  const auto found = AwaitAnswer(
      [place, selector, stops] { return PageLister::List(place.files(), selector, stops); });
  if (!found.ok()) return Failure(folder, "list it", found.status());
  const std::string_view prefix(folder.data(), folder.find_last_not_of('/') + 1);
  Listing listing = {.is_partial = found->is_partial};
  for (const fs::FileInfo& info : found->entries) {
    if (!info.path().starts_with(place.path + '/')) continue;
    std::string uri = std::string(prefix).append(info.path(), place.path.size());
    if (info.IsFile()) {
      listing.objects.push_back(IdentityOf(std::move(uri), info));
    } else if (info.IsDirectory()) {
      listing.folders.push_back(std::move(uri));
    }
  }
  return listing;
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> Storage::Open(
    const FileIdentity& object) const {
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(object.path));
  if (const auto& http = place.bucket->http) {
    if (IsHttp(object.path)) return http->Open(object.path, object.size);
    const std::string key = place.path.substr(place.bucket->path.size() + 1);
    return http->Open(place.bucket->public_objects + arrow::util::UriEscape(key) + "?alt=media",
                      object.size);
  }
  // Given the size, Arrow does not spend a request on asking for it.
  fs::FileInfo info(place.path, fs::FileType::File);
  info.set_size(object.size);
  const auto open = [place, info] {
    auto file = place.files().OpenInputFile(info);
    // Arrow's gs:// starts a download of the whole object when a file is first used, whatever for,
    // and is not thread-safe until then.
    if (file.ok()) std::ignore = (*file)->closed();
    return file;
  };
  auto opened = IsS3(object.path) ? open() : AwaitAnswer(open);
  if (!opened.ok()) return Failure(object.path, "read it", opened.status());
  return opened;
}

Status Storage::Read(const FileIdentity& object,
                     const std::shared_ptr<arrow::io::RandomAccessFile>& opened, ByteRange range,
                     uint8_t* out) const {
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(object.path));
  // A request that is left behind must not write to `out`.
  ARROW_ASSIGN_OR_RAISE(const auto bytes, AllocatePadded(range.length));
  const Status status = AwaitRequest([place, opened, range, bytes]() -> Status {
    ARROW_ASSIGN_OR_RAISE(const int64_t got,
                          opened->ReadAt(range.offset, range.length, bytes->mutable_data()));
    if (got == range.length) return Status::OK();
    return Status::IOError("the store sent ", got, " of ", range.length, " bytes");
  });
  if (!status.ok()) return Failure(object.path, "read it", status);
  std::copy_n(bytes->data(), range.length, out);
  return Status::OK();
}

Status Storage::Write(const std::string& uri,
                      const std::shared_ptr<arrow::io::InputStream>& bytes) const {
  if (IsHttp(uri)) return Failure(uri, "write it", OnlyFilesAreRead());
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(uri));
  const auto copy = [bytes](arrow::io::OutputStream& out) -> Status {
    constexpr int64_t kChunkBytes = 1 << 20;
    for (;;) {
      ARROW_RETURN_NOT_OK(runtime::PollThisThread());
      ARROW_ASSIGN_OR_RAISE(const auto chunk, bytes->Read(kChunkBytes));
      if (chunk->size() == 0) return out.Close();
      ARROW_RETURN_NOT_OK(out.Write(chunk));
    }
  };
  const auto write = [place, bytes, copy, is_s3 = IsS3(uri)]() -> Status {
    if (!is_s3) {
      ARROW_RETURN_NOT_OK(place.files().CreateDir(place.path.substr(0, place.path.rfind('/'))));
    }
    ARROW_ASSIGN_OR_RAISE(const auto out, place.files().OpenOutputStream(place.path));
    Status copied = copy(*out);
    // Left open, the stream would be closed by its destructor, which publishes what it has.
    if (copied.ok()) return copied;
    std::ignore = out->Abort();
    // Arrow repeats an upload's last request even if the SDK's retry of it has succeeded.
    if (copied.message().find("NO_SUCH_UPLOAD during CompleteMultipartUpload") == std::string::npos)
      return copied;
    ARROW_ASSIGN_OR_RAISE(const int64_t size, bytes->Tell());
    ARROW_ASSIGN_OR_RAISE(const auto stored, place.files().GetFileInfo(place.path));
    return stored.IsFile() && stored.size() == size ? Status::OK() : copied;
  };
  const Status status = AwaitRequest(write);
  return status.ok() ? status : Failure(uri, "write it", status);
}

Status Storage::Put(const std::string& uri, std::string_view bytes) const {
  return Write(uri, arrow::io::BufferReader::FromString(std::string(bytes)));
}

Status Storage::Upload(const std::string& uri, const std::string& local_path) const {
  ARROW_ASSIGN_OR_RAISE(const auto file, InFile(uri, arrow::io::ReadableFile::Open(local_path)));
  return Write(uri, file);
}

Status Storage::Remove(const std::string& uri) const {
  if (IsHttp(uri)) return Failure(uri, "remove it", OnlyFilesAreRead());
  ARROW_ASSIGN_OR_RAISE(const Place place, Locate(uri));
  Status removed = AwaitRequest([place] { return place.files().DeleteFile(place.path); });
  if (removed.ok() || removed.IsCancelled()) return removed;
  const auto left = Find(uri);
  return left.ok() && !*left ? Status::OK() : Failure(uri, "remove it", removed);
}

}  // namespace skipstone::io
