#include "io/file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <thread>
#include <utility>

#include "io/listing.h"
#include "io/remote_file.h"
#include "io/storage.h"
#include "runtime/buffer_pool.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

// Change times come from a clock that steps every few milliseconds. What is read before its next
// step would be cached under the identity that a rewrite within that step has too.
void AwaitClockStep(const FileIdentity& file) {
  constexpr int64_t kLongestStepNanos = 20'000'000;
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
    const int64_t ahead = file.change_time_ns - ((now.tv_sec * 1'000'000'000) + now.tv_nsec);
    if (ahead < 0 || ahead > kLongestStepNanos) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

bool IsRemote(std::string_view path) {
  const size_t scheme = path.find("://");
  return scheme != 0 && scheme < path.find('/');
}

std::string FileIdentity::Key(char part, int64_t offset) const {
  const std::array<int64_t, 6> numbers = {offset,         size,       static_cast<int64_t>(inode),
                                          change_time_ns, catalog_id, static_cast<int64_t>(scope)};
  std::string key;
  key.reserve(1 + sizeof numbers + base.size() + path.size());
  key.push_back(part);
  key.append(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  return std::move(key.append(base).append(path));
}

Status CheckSameVersion(const FileIdentity& listed, const std::optional<FileIdentity>& now) {
  if (listed.catalog_id >= 0) {
    if (!now) {
      return Corrupt(listed.path, ": the file has vanished, though the table lists it; unless it ",
                     "was cleaned up during this read, it is lost or the data path is wrong");
    }
    if (now->size == listed.size) return Status::OK();
    return Corrupt(listed.path, ": the file has ", now->size, " bytes but the catalog records ",
                   listed.size, "; it was truncated or replaced");
  }
  if (now && now->size == listed.size && now->inode == listed.inode &&
      now->change_time_ns == listed.change_time_ns) {
    return Status::OK();
  }
  return Corrupt(listed.path, ": the file has ", now ? "changed" : "vanished",
                 " since the table was opened; refresh the table");
}

Result<std::shared_ptr<arrow::Buffer>> AllocatePadded(int64_t size) {
  ARROW_ASSIGN_OR_RAISE(auto buffer,
                        arrow::AllocateResizableBuffer(size + kPadding, runtime::BufferPool()));
  ARROW_RETURN_NOT_OK(buffer->Resize(size, /*shrink_to_fit=*/false));
  return buffer;
}

InputFile::InputFile(FileIdentity identity, Operation& operation,
                     std::optional<runtime::Counter> opened)
    : identity_(std::move(identity)), operation_(operation), opened_(opened) {
  if (!IsRemote(identity_.path)) return;
  // Two servers can have an object of the same name, size and time.
  identity_.scope ^= StorageFor(operation_).store_id();
  remote_ = std::make_unique<RemoteFile>(identity_, operation_);
  operation_.NoteRemote();
}

InputFile::~InputFile() { Close(); }

void InputFile::Close() {
  if (remote_) remote_->Forget();
  const int descriptor = descriptor_.exchange(-1);
  if (descriptor >= 0) close(descriptor);
}

Result<int> InputFile::Descriptor() {
  int known = descriptor_;
  if (known >= 0) return known;
  if (identity_.catalog_id < 0) AwaitClockStep(identity_);
  // O_NONBLOCK: should the path now be a pipe, opening it must not wait for a writer.
  const int opened =
      open((identity_.base + identity_.path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (opened < 0) {
    if (errno != ENOENT) return SystemError(identity_.path, "open it");
    return CheckSameVersion(identity_, std::nullopt);
  }
  const Status same = CheckIdentity(opened);
  if (same.ok() && descriptor_.compare_exchange_strong(known, opened)) {
    if (opened_) operation_.CountOnce(*opened_, identity_.path);
    return opened;
  }
  close(opened);
  ARROW_RETURN_NOT_OK(same);
  return known;
}

Status InputFile::CheckIdentity(int descriptor) const {
  struct stat now{};
  if (fstat(descriptor, &now) != 0) return SystemError(identity_.path, "examine it");
  const Status same = CheckSameVersion(
      identity_,
      FileIdentity{.size = now.st_size, .inode = now.st_ino, .change_time_ns = ChangeTime(now)});
  return same.ok() || now.st_nlink > 0 ? same : CheckSameVersion(identity_, std::nullopt);
}

Status InputFile::CheckUnchanged() const {
  if (remote_) return remote_->CheckUnchanged();
  const int descriptor = descriptor_;
  return descriptor < 0 ? Status::OK() : CheckIdentity(descriptor);
}

Status InputFile::CheckRange(ByteRange range) const {
  if (range.offset >= 0 && range.length >= 0 && range.length <= identity_.size - range.offset) {
    return Status::OK();
  }
  return Corrupt(identity_.path, ": its metadata points at ", range.length, " bytes from offset ",
                 range.offset, " but the file has ", identity_.size, "; it is corrupt");
}

Result<std::shared_ptr<arrow::Buffer>> InputFile::Read(ByteRange range) {
  ARROW_RETURN_NOT_OK(CheckRange(range));
  ARROW_ASSIGN_OR_RAISE(auto buffer, AllocatePadded(range.length));
  ARROW_RETURN_NOT_OK(ReadInto(range, buffer->mutable_data()));
  return buffer;
}

Status InputFile::ReadInto(ByteRange range, uint8_t* out) {
  if (!view_) return ReadStoredInto(range, out);
  ARROW_RETURN_NOT_OK(CheckRange(range));
  return view_->ReadInto(*this, range, out);
}

// pread, not mmap: a mapped file that shrinks kills the process.
Status InputFile::ReadStoredInto(ByteRange range, uint8_t* out) {
  ARROW_RETURN_NOT_OK(CheckRange(range));
  if (remote_) {
    if (opened_) operation_.CountOnce(*opened_, identity_.path);
    return remote_->ReadInto(range, out);
  }
  ARROW_ASSIGN_OR_RAISE(const int descriptor, Descriptor());
  for (int64_t done = 0; done < range.length;) {
    const ssize_t got = pread(descriptor, out + done, range.length - done, range.offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return SystemError(identity_.path, "read it");
    if (got == 0)
      return Corrupt(identity_.path, ": the file was truncated while it was being read");
    done += got;
  }
  operation_.Count(runtime::Counter::kReadCalls);
  operation_.Count(runtime::Counter::kBytesRead, range.length);
  return Status::OK();
}

}  // namespace skipstone::io
