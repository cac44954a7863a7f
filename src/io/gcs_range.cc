#include "io/gcs_range.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "runtime/backoff.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

// The part of libcurl's stable interface that is used here. Its numbers are of the type long.
struct Libcurl {
  enum Option : int {
    kLowSpeedLimit = 19,
    kLowSpeedTime = 20,
    kNoProgress = 43,
    kConnectTimeout = 78,
    kNoSignal = 99,
    kWriteData = 10001,
    kUrl = 10002,
    kRange = 10007,
    kHeaderData = 10029,
    kProgressData = 10057,
    kWriteFunction = 20011,
    kHeaderFunction = 20079,
    kProgressFunction = 20219,
  };
  static constexpr int kResponseCode = 0x200002;
  static constexpr int kUntrustedPeer = 60;
  static constexpr long kInitAll = 3;

  template <typename Function>
  Function* Find(const char* name) const {
    return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
  }

  void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  void* (*make)() = Find<void*()>("curl_easy_init");
  void (*destroy)(void*) = Find<void(void*)>("curl_easy_cleanup");
  int (*set)(void*, int, ...) = Find<int(void*, int, ...)>("curl_easy_setopt");
  int (*get)(void*, int, ...) = Find<int(void*, int, ...)>("curl_easy_getinfo");
  int (*perform)(void*) = Find<int(void*)>("curl_easy_perform");
  const char* (*explain)(int) = Find<const char*(int)>("curl_easy_strerror");
  bool ready = library != nullptr && Find<int(long)>("curl_global_init")(kInitAll) == 0;
};

const Libcurl& Curl() {
  static const Libcurl curl;
  return curl;
}

// One request, as libcurl's callbacks see it.
struct RangeTransfer {
  std::span<uint8_t> unfilled;
  std::string wanted_header;  // In lower case.
  bool is_wanted_range = false;
  Status interrupt;

  static size_t OnHeader(const char* text, size_t /*one*/, size_t size, RangeTransfer* self) {
    const std::string line = arrow::internal::AsciiToLower({text, size});
    self->is_wanted_range |= line == self->wanted_header;
    return size;
  }

  // Ends the transfer at anything but the bytes that were asked for.
  static size_t OnBody(const char* bytes, size_t /*one*/, size_t size, RangeTransfer* self) {
    if (!self->is_wanted_range || size > self->unfilled.size()) return 0;
    std::copy_n(bytes, size, self->unfilled.begin());
    self->unfilled = self->unfilled.subspan(size);
    return size;
  }

  static int OnProgress(RangeTransfer* self, int64_t, int64_t, int64_t, int64_t) {
    self->interrupt &= runtime::PollThisThread();
    return int{!self->interrupt.ok()};
  }
};

class CurlBucket final : public PublicGcsBucket {
 public:
  // `objects` is the URL that an object's name follows.
  explicit CurlBucket(std::string objects) : objects_(std::move(objects)) {}

  std::shared_ptr<arrow::io::RandomAccessFile> Open(std::string_view key, int64_t size) override;

  Status Read(const std::string& url, int64_t size, int64_t offset, std::span<uint8_t> out) {
    constexpr int kRetries = 6;
    const std::string range = Concat(offset, "-", offset + std::ssize(out) - 1);
    for (int retried = 0;; ++retried) {
      ARROW_ASSIGN_OR_RAISE(Handle handle, TakeHandle());
      RangeTransfer transfer = {out, Concat("content-range: bytes ", range, "/", size, "\r\n")};
      const Libcurl& curl = Curl();
      curl.set(handle.get(), Libcurl::kUrl, url.c_str());
      curl.set(handle.get(), Libcurl::kRange, range.c_str());
      for (const int data : {Libcurl::kWriteData, Libcurl::kHeaderData, Libcurl::kProgressData}) {
        curl.set(handle.get(), data, &transfer);
      }
      const int code = curl.perform(handle.get());
      long status = 0;
      curl.get(handle.get(), Libcurl::kResponseCode, &status);
      if (code == 0) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(std::move(handle));
      }
      ARROW_RETURN_NOT_OK(transfer.interrupt);
      if (code == 0 && transfer.unfilled.empty()) return Status::OK();
      const bool was_cut = status == 0 || transfer.is_wanted_range;
      const bool may_pass = was_cut ? code != Libcurl::kUntrustedPeer
                                    : status == 408 || status == 429 || status >= 500;
      if (!may_pass || retried == kRetries) {
        if (was_cut)
          return Status::IOError(code == 0 ? "the answer ended early" : curl.explain(code));
        return Status::IOError("the answer has the HTTP status ", status, ", and not the bytes ",
                               range, " of ", size);
      }
      ARROW_RETURN_NOT_OK(runtime::WaitBeforeRetry(retried));
    }
  }

 private:
  // Keeps its connection open for the next request.
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Result<Handle> TakeHandle() {
    {
      const std::scoped_lock lock(mutex_);
      if (!idle_.empty()) {
        Handle handle = std::move(idle_.back());
        idle_.pop_back();
        return handle;
      }
    }
    const Libcurl& curl = Curl();
    Handle handle(curl.make(), curl.destroy);
    if (!handle) return Status::OutOfMemory("libcurl cannot start a transfer");
    curl.set(handle.get(), Libcurl::kNoSignal, 1L);
    curl.set(handle.get(), Libcurl::kConnectTimeout, 5L);
    curl.set(handle.get(), Libcurl::kLowSpeedLimit, 1L);
    curl.set(handle.get(), Libcurl::kLowSpeedTime, 30L);
    curl.set(handle.get(), Libcurl::kNoProgress, 0L);
    curl.set(handle.get(), Libcurl::kHeaderFunction, &RangeTransfer::OnHeader);
    curl.set(handle.get(), Libcurl::kWriteFunction, &RangeTransfer::OnBody);
    curl.set(handle.get(), Libcurl::kProgressFunction, &RangeTransfer::OnProgress);
    return handle;
  }

  std::string objects_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

class CurlObject final : public arrow::io::RandomAccessFile {
 public:
  CurlObject(std::shared_ptr<CurlBucket> bucket, std::string url, int64_t size)
      : bucket_(std::move(bucket)), url_(std::move(url)), size_(size) {}

  using RandomAccessFile::ReadAt;
  Result<int64_t> ReadAt(int64_t offset, int64_t length, void* out) override {
    if (length == 0) return 0;
    const std::span<uint8_t> bytes(static_cast<uint8_t*>(out), length);
    ARROW_RETURN_NOT_OK(bucket_->Read(url_, size_, offset, bytes));
    return length;
  }

  Result<int64_t> GetSize() override { return size_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return NoPosition(); }
  Status Seek(int64_t /*offset*/) override { return NoPosition(); }
  Result<int64_t> Read(int64_t /*length*/, void* /*out*/) override { return NoPosition(); }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t /*length*/) override { return NoPosition(); }

 private:
  static Status NoPosition() { return Status::NotImplemented("an object is read by ranges"); }

  std::shared_ptr<CurlBucket> bucket_;
  std::string url_;
  int64_t size_;
};

std::shared_ptr<arrow::io::RandomAccessFile> CurlBucket::Open(std::string_view key, int64_t size) {
  return std::make_shared<CurlObject>(std::static_pointer_cast<CurlBucket>(shared_from_this()),
                                      objects_ + arrow::util::UriEscape(key) + "?alt=media", size);
}

}  // namespace

std::shared_ptr<PublicGcsBucket> PublicGcsBucket::For(std::string_view root,
                                                      const StorageOptions& options) {
  if (!root.starts_with("gs://anonymous@") && !root.starts_with("gcs://anonymous@")) return nullptr;
  if (!Curl().ready) return nullptr;
  std::string scheme = "https";
  std::string host = "storage.googleapis.com";
  for (const auto& [key, value] : options) {
    if (key == "scheme" && value == "http") scheme = value;
    if (key == "endpoint_override" && !value.empty()) host = value;
  }
  std::string endpoint = Concat(scheme, "://", host);
  // Google's client, which lists the bucket, puts this above its options.
  const char* const emulator = secure_getenv("CLOUD_STORAGE_EMULATOR_ENDPOINT");
  if (emulator != nullptr) endpoint = emulator;
  const std::string bucket = arrow::util::UriEscape(root.substr(root.find('@') + 1));
  return std::make_shared<CurlBucket>(Concat(endpoint, "/storage/v1/b/", bucket, "/o/"));
}

}  // namespace skipstone::io
