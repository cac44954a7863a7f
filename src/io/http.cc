#include "io/http.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <random>
#include <span>
#include <utility>
#include <vector>

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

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
    kFollowRedirects = 52,
    kMostRedirects = 68,
    kAskFileTime = 69,
    kConnectTimeout = 78,
    kNoSignal = 99,
    kRedirectProtocols = 182,
    kWriteData = 10001,
    kUrl = 10002,
    kRange = 10007,
    kUserAgent = 10018,
    kHeaderData = 10029,
    kProgressData = 10057,
    kCertificates = 10065,
    kWriteFunction = 20011,
    kHeaderFunction = 20079,
    kProgressFunction = 20219,
  };
  static constexpr int kResponseCode = 0x200002;
  static constexpr int kFileTime = 0x20000E;
  static constexpr long kHttp = 1;
  static constexpr long kHttps = 2;
  // An unknown protocol, a bad URL, an unknown host, too many redirects, and certificates that are
  // not trusted or cannot be read.
  static constexpr std::array kLastingErrors = {1, 3, 6, 47, 60, 77};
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

// A URL may be typed with the spaces and letters of a file's name.
std::string WithEscapes(std::string_view url) {
  std::string escaped;
  for (size_t i = 0; i < url.size(); ++i) {
    const bool is_plain = (url[i] > ' ' && url[i] < 0x7F) || i < url.find('/', url.find("//") + 2);
    escaped += is_plain ? std::string(1, url[i]) : arrow::util::UriEscape(url.substr(i, 1));
  }
  return escaped;
}

// One request, as libcurl's callbacks see it.
struct RangeTransfer {
  std::span<uint8_t> unfilled;
  std::string range;  // FIRST-LAST.
  int64_t size = -1;  // Of the whole file, if the answer is that range.
  std::string tag;
  long status = 0;
  long modified = -1;
  Status interrupt;

  static size_t OnHeader(const char* text, size_t /*one*/, size_t length, RangeTransfer* self) {
    const std::string line = arrow::internal::AsciiToLower({text, length});
    const std::string wanted = "content-range: bytes " + self->range + "/";
    if (line.starts_with("http/")) {  // What came before was a redirect.
      self->size = -1;
      self->tag.clear();
    } else if (line.starts_with(wanted)) {
      std::from_chars(text + wanted.size(), text + length, self->size);
    } else if (line.starts_with("etag:")) {
      self->tag = std::string_view(text, length).substr(line.find(':') + 1);
    }
    return length;
  }

  // Ends the transfer at anything but the bytes that were asked for.
  static size_t OnBody(const char* bytes, size_t /*one*/, size_t length, RangeTransfer* self) {
    if (self->size < 0 || length > self->unfilled.size()) return 0;
    std::copy_n(bytes, length, self->unfilled.begin());
    self->unfilled = self->unfilled.subspan(length);
    return length;
  }

  static int OnProgress(RangeTransfer* self, int64_t, int64_t, int64_t, int64_t) {
    self->interrupt &= runtime::PollThisThread();
    return int{!self->interrupt.ok()};
  }

  Status Refusal() const {
    return Status::IOError("the answer has the HTTP status ", status, ", and not the bytes ", range,
                           status == 200 ? "; the server must support range requests" : "");
  }
};

class CurlClient final : public HttpClient {
 public:
  std::shared_ptr<arrow::io::RandomAccessFile> Open(std::string url, int64_t size) override;

  // A signed URL is good only for GET, so this asks for the first byte.
  Result<std::optional<FileIdentity>> Find(const std::string& url) override {
    uint8_t byte = 0;
    ARROW_ASSIGN_OR_RAISE(const RangeTransfer answer, Ask(url, 0, {&byte, 1}));
    if (answer.status == 404 || answer.status == 410) return std::nullopt;
    if (answer.status == 416) return FileIdentity{.path = url};
    if (answer.size < 0) return answer.Refusal();
    FileIdentity file = {.path = url, .size = answer.size};
    if (!answer.tag.empty()) {
      file.change_time_ns =
          static_cast<int64_t>(XXH3_64bits(answer.tag.data(), answer.tag.size()) >> 8);
      return file;
    }
    // Without a time that is surely past, nothing tells this version from the next.
    const bool is_dated = answer.modified >= 0 && answer.modified <= INT64_MAX / 1'000'000'000;
    if (is_dated) file.change_time_ns = answer.modified * 1'000'000'000;
    if (!is_dated || answer.modified + 2 >= std::time(nullptr)) {
      std::random_device random;
      file.scope = std::uniform_int_distribution<uint64_t>(1)(random);
    }
    return file;
  }

  Status Read(const std::string& url, int64_t size, int64_t offset, std::span<uint8_t> out) {
    ARROW_ASSIGN_OR_RAISE(const RangeTransfer answer, Ask(url, offset, out));
    if (answer.size < 0) return answer.Refusal();
    if (answer.size == size) return Status::OK();
    return Status::IOError("the answer is of a file of ", answer.size, " bytes, and not ", size);
  }

 private:
  // Fills `out`, unless the answer has no `size`. Tries again after what may pass.
  Result<RangeTransfer> Ask(const std::string& url, int64_t offset, std::span<uint8_t> out) {
    constexpr int kRetries = 6;
    const Libcurl& curl = Curl();
    const std::string escaped = WithEscapes(url);
    for (int retried = 0;; ++retried) {
      ARROW_ASSIGN_OR_RAISE(Handle handle, TakeHandle());
      RangeTransfer transfer = {out, Concat(offset, "-", offset + std::ssize(out) - 1)};
      curl.set(handle.get(), Libcurl::kUrl, escaped.c_str());
      curl.set(handle.get(), Libcurl::kRange, transfer.range.c_str());
      curl.set(handle.get(), Libcurl::kRedirectProtocols,
               Libcurl::kHttps | (url.starts_with("http:") ? Libcurl::kHttp : 0));
      for (const int data : {Libcurl::kWriteData, Libcurl::kHeaderData, Libcurl::kProgressData}) {
        curl.set(handle.get(), data, &transfer);
      }
      const int code = curl.perform(handle.get());
      curl.get(handle.get(), Libcurl::kResponseCode, &transfer.status);
      curl.get(handle.get(), Libcurl::kFileTime, &transfer.modified);
      if (code == 0) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(std::move(handle));
      }
      ARROW_RETURN_NOT_OK(transfer.interrupt);
      if (code == 0 && transfer.unfilled.empty()) return transfer;
      const long status = transfer.status;
      const bool was_cut = status == 0 || transfer.size >= 0 || (code != 0 && status / 100 == 3);
      const bool may_pass = was_cut ? std::ranges::count(Libcurl::kLastingErrors, code) == 0
                                    : status == 408 || status == 429 || status >= 500;
      if (!may_pass || retried == kRetries) {
        if (!was_cut) return transfer;
        return Status::IOError(code == 0 ? "the answer ended early" : curl.explain(code));
      }
      ARROW_RETURN_NOT_OK(runtime::WaitBeforeRetry(retried));
    }
  }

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
    curl.set(handle.get(), Libcurl::kFollowRedirects, 1L);
    curl.set(handle.get(), Libcurl::kMostRedirects, 10L);
    curl.set(handle.get(), Libcurl::kAskFileTime, 1L);
    curl.set(handle.get(), Libcurl::kUserAgent, "skipstone/" SKIPSTONE_VERSION);
    if (const char* const file = secure_getenv("SSL_CERT_FILE"); file != nullptr && *file != 0) {
      curl.set(handle.get(), Libcurl::kCertificates, file);
    }
    curl.set(handle.get(), Libcurl::kHeaderFunction, &RangeTransfer::OnHeader);
    curl.set(handle.get(), Libcurl::kWriteFunction, &RangeTransfer::OnBody);
    curl.set(handle.get(), Libcurl::kProgressFunction, &RangeTransfer::OnProgress);
    return handle;
  }

  std::mutex mutex_;
  std::vector<Handle> idle_;
};

class CurlObject final : public arrow::io::RandomAccessFile {
 public:
  CurlObject(std::shared_ptr<CurlClient> client, std::string url, int64_t size)
      : client_(std::move(client)), url_(std::move(url)), size_(size) {}

  using RandomAccessFile::ReadAt;
  Result<int64_t> ReadAt(int64_t offset, int64_t length, void* out) override {
    if (length == 0) return 0;
    const std::span<uint8_t> bytes(static_cast<uint8_t*>(out), length);
    ARROW_RETURN_NOT_OK(client_->Read(url_, size_, offset, bytes));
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

  std::shared_ptr<CurlClient> client_;
  std::string url_;
  int64_t size_;
};

std::shared_ptr<arrow::io::RandomAccessFile> CurlClient::Open(std::string url, int64_t size) {
  return std::make_shared<CurlObject>(std::static_pointer_cast<CurlClient>(shared_from_this()),
                                      std::move(url), size);
}

}  // namespace

bool IsHttp(std::string_view path) {
  return path.starts_with("http://") || path.starts_with("https://");
}

Result<std::shared_ptr<HttpClient>> HttpClient::Make() {
  if (Curl().ready) return std::make_shared<CurlClient>();
  return Status::IOError(
      "a URL needs the library libcurl.so.4; install libcurl4 (Debian) or libcurl (Fedora)");
}

}  // namespace skipstone::io
