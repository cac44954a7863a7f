#include "io/s3.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/util/config.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <initializer_list>
#include <string_view>
#include <tuple>

#include "base/parse_number.h"
#include "runtime/backoff.h"
#include "runtime/runtime.h"

namespace skipstone::io {
namespace {

struct Setting {
  std::string_view name;
  // What pyarrow, Polars and fsspec call it. Case and a leading "aws_" are ignored.
  std::array<std::string_view, 2> other_names;
  std::array<const char*, 2> variables;
  bool secret = false;
};

// The SDK reads the variables of the credentials itself, as one link of its chain.
constexpr std::array kSettings = {
    Setting{"access_key_id", {"access_key", "key"}, {"AWS_ACCESS_KEY_ID"}, true},
    Setting{"secret_access_key", {"secret_key", "secret"}, {"AWS_SECRET_ACCESS_KEY"}, true},
    Setting{"session_token", {"token"}, {"AWS_SESSION_TOKEN"}, true},
    Setting{"anonymous", {"anon", "skip_signature"}},
    Setting{"role_arn"},
    Setting{"region", {"region_name", "default_region"}, {"AWS_REGION", "AWS_DEFAULT_REGION"}},
    Setting{"endpoint_url",
            {"endpoint", "endpoint_override"},
            {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}},
    Setting{"virtual_addressing", {"force_virtual_addressing", "virtual_hosted_style_request"}},
    Setting{"ca_bundle", {"tls_ca_file_path"}, {"AWS_CA_BUNDLE"}},
    Setting{"retries", {"max_retries"}},
    Setting{"connect_timeout"},
    Setting{"request_timeout"},
};

// Null if `key` names none.
const Setting* SettingFor(std::string key) {
  for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (key.starts_with("aws_")) key.erase(0, 4);
  if (key.empty()) return nullptr;
  const auto* const found = std::ranges::find_if(kSettings, [&](const Setting& setting) {
    return setting.name == key || std::ranges::count(setting.other_names, key) > 0;
  });
  return found == kSettings.end() ? nullptr : &*found;
}

std::string FromVariables(const Setting& setting) {
  for (const char* variable : setting.variables) {
    const char* const value = variable == nullptr ? nullptr : secure_getenv(variable);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

#ifdef ARROW_S3

namespace fs = arrow::fs;

// The value of each setting by its name. Empty: not given.
class Settings {
 public:
  static Result<Settings> From(const StorageOptions& options) {
    Settings settings;
    for (const Setting& setting : kSettings) {
      settings.values_[setting.name] = setting.secret ? "" : FromVariables(setting);
    }
    for (const auto& [key, value] : options) {
      const Setting* const setting = SettingFor(key);
      if (setting == nullptr) return Unknown(key);
      settings.values_[setting->name] = value;
    }
    return settings;
  }

  const std::string& Text(std::string_view name) const { return values_.at(name); }

  Result<bool> Flag(std::string_view name) const {
    const std::string& text = Text(name);
    if (text == "true" || text == "True" || text == "1") return true;
    if (text.empty() || text == "false" || text == "False" || text == "0") return false;
    return Error(ErrorKind::kArgument, "the storage option ", name, " must be true or false");
  }

  Result<double> Number(std::string_view name, double usual, double most) const {
    const std::string& text = Text(name);
    if (text.empty()) return usual;
    const double value = ParseNumber<double>(text).value_or(-1);
    if (value >= 0 && value <= most) return value;
    return Error(ErrorKind::kArgument, "the storage option ", name, " must be a number from 0 to ",
                 most);
  }

 private:
  static Status Unknown(const std::string& key) {
    std::string names;
    for (const Setting& setting : kSettings)
      names += Concat(names.empty() ? "" : ", ", setting.name);
    return Error(ErrorKind::kArgument, "there is no storage option \"", key, "\"; S3 has ", names);
  }

  std::map<std::string_view, std::string> values_;
};

// The SDK gives up on an error code that it does not know, and sees none in the answer to a HEAD or
// a read. Each store has its own for throttling, and Arrow does not show the status. So every
// unknown error is taken to be passing, unless its code starts as S3's codes for a wrong request
// do.
bool MayPass(const fs::S3RetryStrategy::AWSErrorDetail& error) {
  constexpr int kUnknownToTheSdk = 100;
  constexpr auto kLasting = std::to_array<std::string_view>(
      {"Access", "Account", "AllAccess", "Authorization", "Entity", "Expired", "Illegal", "Invalid",
       "KeyTooLong", "KMS.AccessDenied", "Malformed", "MethodNotAllowed", "Missing", "NoSuch",
       "NotImplemented", "PermanentRedirect", "Precondition", "Unauthorized"});
  if (error.should_retry) return true;
  if (error.error_type != kUnknownToTheSdk) return false;
  return std::ranges::none_of(
      kLasting, [&](std::string_view start) { return error.exception_name.starts_with(start); });
}

// Retries what may pass, such as throttling or a cut connection.
class Backoff final : public fs::S3RetryStrategy {
 public:
  explicit Backoff(int64_t retries) : retries_(retries) {}

  // Waits here, since the SDK's own wait cannot be interrupted.
  bool ShouldRetry(const AWSErrorDetail& error, int64_t retried) override {
    return MayPass(error) && retried < retries_ && !runtime::IsShutDown() &&
           runtime::WaitBeforeRetry(retried).ok();
  }

  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/,
                                        int64_t /*retried*/) override {
    return 0;
  }

 private:
  int64_t retries_;
};

Status SetCredentials(const Settings& settings, fs::S3Options& s3) {
  const std::string& key = settings.Text("access_key_id");
  const std::string& secret = settings.Text("secret_access_key");
  const std::string& role = settings.Text("role_arn");
  ARROW_ASSIGN_OR_RAISE(const bool anonymous, settings.Flag("anonymous"));
  if (key.empty() != secret.empty()) {
    return Error(ErrorKind::kArgument, "give both access_key_id and secret_access_key, or neither");
  }
  if (int{anonymous} + int{!key.empty()} + int{!role.empty()} > 1) {
    return Error(ErrorKind::kArgument, "give only one of anonymous, role_arn and an access key");
  }
  if (anonymous) {
    s3.ConfigureAnonymousCredentials();
  } else if (!key.empty()) {
    s3.ConfigureAccessKey(key, secret, settings.Text("session_token"));
  } else if (!role.empty()) {
    s3.ConfigureAssumeRoleCredentials(role);
  } else {
    s3.ConfigureDefaultCredentials();
  }
  return Status::OK();
}

Status SetAddress(const Settings& settings, const std::string& bucket, fs::S3Options& s3) {
  std::string_view endpoint = settings.Text("endpoint_url");
  if (endpoint.find('@') != endpoint.npos) {
    return Error(ErrorKind::kArgument, "endpoint_url must not hold credentials");
  }
  if (const size_t scheme = endpoint.find("://"); scheme != endpoint.npos) {
    s3.scheme = endpoint.substr(0, scheme);
    endpoint.remove_prefix(scheme + 3);
  }
  if (s3.scheme != "http" && s3.scheme != "https") {
    return Error(ErrorKind::kArgument, "endpoint_url must start with http:// or https://");
  }
  s3.endpoint_override = endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
  ARROW_ASSIGN_OR_RAISE(s3.force_virtual_addressing, settings.Flag("virtual_addressing"));
  s3.tls_ca_file_path = settings.Text("ca_bundle");
  s3.region = settings.Text("region");
  if (!s3.region.empty()) return Status::OK();
  // Only AWS is asked where a bucket is. Other stores take this region for their default.
  if (endpoint.empty()) return fs::ResolveS3BucketRegion(bucket).Value(&s3.region);
  s3.region = "us-east-1";
  return Status::OK();
}

std::atomic<bool> in_use = false;

// The curl inside pyarrow's libraries looks for certificates only where the system that built it
// keeps them. Any other Arrow was built for this system, and its settings belong to the program.
Status FindCertificates() {
#if __has_include(<arrow/python/pyarrow.h>)
  const auto first_found = [](const char* variable, std::initializer_list<const char*> usual) {
    if (const char* const chosen = secure_getenv(variable)) {
      if (access(chosen, R_OK) == 0) return chosen;
    }
    const auto* const found =
        std::ranges::find_if(usual, [](const char* path) { return access(path, R_OK) == 0; });
    return found == usual.end() ? "" : *found;
  };
  return fs::Initialize({.tls_ca_file_path = first_found(
                             "SSL_CERT_FILE", {"/etc/ssl/certs/ca-certificates.crt",
                                               "/etc/pki/tls/certs/ca-bundle.crt",
                                               "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                               "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}),
                         .tls_ca_dir_path = first_found("SSL_CERT_DIR", {"/etc/ssl/certs"})});
#else
  return Status::OK();
#endif
}

Status StartS3() {
  // Arrow leaves it to its callers to keep these calls apart.
  static const Status started = [] {
    in_use = true;
    // The SDK starts a thread, and joins it when it stops, even in a forked child. There that waits
    // for ever if a new thread has taken over the stack. None takes one that is smaller than usual.
    pthread_attr_t attributes;
    size_t usual = 0;
    pthread_getattr_default_np(&attributes);
    pthread_attr_getstacksize(&attributes, &usual);
    const auto set_stack_size = [&](size_t bytes) {
      pthread_attr_setstacksize(&attributes, bytes);
      pthread_setattr_default_np(&attributes);
    };
    set_stack_size(usual / 4 * 3);
    Status status = FindCertificates();
    if (status.ok()) status = fs::EnsureS3Initialized();
    set_stack_size(usual);
    pthread_attr_destroy(&attributes);
    // Registered after the SDK's own destructors, so that it runs before them.
    std::ignore = std::atexit(Shutdown);
    return status;
  }();
  return started;
}

#endif

}  // namespace

#ifdef ARROW_S3

Result<std::shared_ptr<fs::FileSystem>> ConnectToS3(const std::string& bucket,
                                                    const StorageOptions& options,
                                                    const arrow::io::IOContext& io) {
  constexpr double kLongestWait = 3600;
  ARROW_ASSIGN_OR_RAISE(const Settings settings, Settings::From(options));
  ARROW_RETURN_NOT_OK(StartS3());
  fs::S3Options s3;
  ARROW_ASSIGN_OR_RAISE(const double retries, settings.Number("retries", 6, 100));
  s3.retry_strategy = std::make_shared<Backoff>(static_cast<int64_t>(retries));
  ARROW_ASSIGN_OR_RAISE(s3.connect_timeout, settings.Number("connect_timeout", 5, kLongestWait));
  ARROW_ASSIGN_OR_RAISE(s3.request_timeout, settings.Number("request_timeout", 30, kLongestWait));
  s3.allow_delayed_open = true;  // A small file then takes one request to write, and not three.
  s3.background_writes = false;  // They would hold all of a file in memory on a slow link.
  ARROW_RETURN_NOT_OK(SetCredentials(settings, s3));
  ARROW_RETURN_NOT_OK(SetAddress(settings, bucket, s3));
  auto store = fs::S3FileSystem::Make(s3, io);
  // The first client makes more of Arrow's statics, which stopping the SDK needs alive.
  static std::atomic<bool> has_connected = false;
  if (!has_connected) std::ignore = std::atexit(Shutdown);
  if (store.ok()) has_connected = true;
  return store;
}

void StopS3() {
  if (in_use.exchange(false)) std::ignore = fs::EnsureS3Finalized();
}

#else

Result<std::shared_ptr<arrow::fs::FileSystem>> ConnectToS3(const std::string& /*bucket*/,
                                                           const StorageOptions& /*options*/,
                                                           const arrow::io::IOContext& /*io*/) {
  return Error(ErrorKind::kArgument, "s3:// needs an Arrow that was built with S3");
}

void StopS3() {}

#endif

std::string ChoiceOfServer(const StorageOptions& options) {
  const Setting* const endpoint = SettingFor("endpoint_url");
  std::string chosen = FromVariables(*endpoint);
  std::string others;
  for (const auto& [key, value] : options) {
    const Setting* const setting = SettingFor(key);
    if (setting == endpoint) chosen = value;
    if (setting == nullptr) others += Concat('\0', key, '\0', value);
  }
  return chosen + others;
}

std::string WithoutSecrets(std::string text, const StorageOptions& options) {
  const auto blank = [&](const std::string& secret) {
    // Anything shorter is no real credential, and would match ordinary words.
    constexpr size_t kShortest = 6;
    if (secret.size() < kShortest) return;
    for (size_t at = text.find(secret); at != text.npos; at = text.find(secret, at + 1)) {
      text.replace(at, secret.size(), "***");
    }
  };
  for (const Setting& setting : kSettings) {
    if (setting.secret) blank(FromVariables(setting));
  }
  for (const auto& [key, value] : options) {
    const Setting* const setting = SettingFor(key);
    if (setting == nullptr || setting->secret) blank(value);
  }
  return text;
}

}  // namespace skipstone::io
