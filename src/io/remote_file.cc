#include "io/remote_file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

#include "io/storage.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

// Holds most footers, or the page indexes of a row group.
constexpr int64_t kLeastRequest = 64 << 10;
// For a read that goes on where another ended.
constexpr int64_t kOnwardRequest = 1 << 20;
// An object up to this size is fetched whole for anything before its tail.
constexpr int64_t kSmallObject = 512 << 10;
constexpr size_t kMostWindows = 16;

// The object as it is now, to be compared with how it was `listed`. Usually one request.
Result<std::optional<FileIdentity>> Examine(const Storage& storage, const FileIdentity& listed) {
  if (listed.inode == 0) return storage.Find(listed.path);
  FileIdentity tagged = listed;
  const Status asked = storage.Tag(tagged);
  if (asked.ok()) return tagged;
  ARROW_ASSIGN_OR_RAISE(auto now, storage.Find(listed.path));
  if (now) return asked;
  return now;
}

}  // namespace

std::shared_ptr<RemoteFile::Window> RemoteFile::WindowFor(ByteRange range) {
  const std::scoped_lock lock(mutex_);
  const int64_t size = identity_.size;
  runtime::MemoryBudget& budget = operation_.runtime().budget;
  int64_t least = kLeastRequest;
  for (const auto& window : windows_) {
    if (range.offset >= window->range.offset && range.offset < window->range.end()) return window;
    if (range.offset == window->range.end() && budget.Fits(kOnwardRequest)) least = kOnwardRequest;
  }
  ByteRange wider = {range.offset, std::min(least, size - range.offset)};
  const int64_t tail = std::max<int64_t>(size - kLeastRequest, 0);
  if (range.offset >= tail || range.end() == size) {
    wider = {tail, size - tail};
  } else if (size <= kSmallObject) {
    wider = {0, size};
  }
  if (wider.length <= range.length) return nullptr;
  if (windows_.size() == kMostWindows) windows_.pop_front();
  const auto window = windows_.emplace_back(std::make_shared<Window>());
  window->range = wider;
  window->charge = runtime::Reservation(budget, wider.length);
  return window;
}

Status RemoteFile::ReadInto(ByteRange range, uint8_t* out) {
  while (range.length > 0) {
    const std::shared_ptr<Window> window = WindowFor(range);
    if (!window) return Fetch(range, out);
    const std::scoped_lock lock(window->mutex);
    if (!window->bytes) {
      ARROW_ASSIGN_OR_RAISE(auto bytes, AllocatePadded(window->range.length));
      ARROW_RETURN_NOT_OK(Fetch(window->range, bytes->mutable_data()));
      window->bytes = std::move(bytes);
    }
    const int64_t held = std::min(range.end(), window->range.end()) - range.offset;
    out = std::copy_n(window->bytes->data() + (range.offset - window->range.offset), held, out);
    range = {range.offset + held, range.length - held};
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> RemoteFile::Opened() {
  const std::scoped_lock lock(opening_);
  if (!opened_) ARROW_RETURN_NOT_OK(StorageFor(operation_).Open(identity_).Value(&opened_));
  return opened_;
}

Status RemoteFile::Fetch(ByteRange range, uint8_t* out) {
  ARROW_RETURN_NOT_OK(operation_.Poll());
  const auto opened = Opened();
  Status read =
      opened.ok() ? StorageFor(operation_).Read(identity_, *opened, range, out) : opened.status();
  ++fetches_;
  if (read.IsCancelled()) return read;
  if (!read.ok()) {
    // If the object has gone or shrunk, that is the cause.
    const auto now = Examine(StorageFor(operation_), identity_);
    if (now.ok()) ARROW_RETURN_NOT_OK(CheckSameVersion(identity_, *now));
    return read;
  }
  operation_.Count(runtime::Counter::kReadCalls);
  operation_.Count(runtime::Counter::kBytesRead, range.length);
  return Status::OK();
}

Status RemoteFile::CheckUnchanged() {
  const int64_t fetches = fetches_;
  // A lake never writes a second object under one name.
  if (identity_.catalog_id >= 0 || fetches == fetches_checked_) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto now, Examine(StorageFor(operation_), identity_));
  ARROW_RETURN_NOT_OK(CheckSameVersion(identity_, now));
  fetches_checked_ = fetches;
  return Status::OK();
}

void RemoteFile::Forget() {
  const std::scoped_lock lock(mutex_, opening_);
  windows_.clear();
  opened_.reset();
}

}  // namespace skipstone::io
