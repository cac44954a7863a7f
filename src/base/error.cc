#include "base/error.h"

#include <memory>
#include <new>
#include <utility>

namespace skipstone {
namespace {

constexpr std::string_view kDetailType = "skipstone::ErrorKind";

class KindDetail final : public arrow::StatusDetail {
 public:
  explicit KindDetail(ErrorKind kind) : kind_(kind) {}
  const char* type_id() const override { return kDetailType.begin(); }
  std::string ToString() const override { return "from Skipstone"; }
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

arrow::StatusCode CodeFor(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kFile:
      return arrow::StatusCode::IOError;
    case ErrorKind::kRowId:
      return arrow::StatusCode::KeyError;
    case ErrorKind::kCancelled:
      return arrow::StatusCode::Cancelled;
    default:
      return arrow::StatusCode::Invalid;
  }
}

}  // namespace

Status MakeError(ErrorKind kind, std::string message) {
  return {CodeFor(kind), std::move(message), std::make_shared<KindDetail>(kind)};
}

ErrorKind KindOf(const arrow::Status& status) {
  const auto& detail = status.detail();
  if (detail && detail->type_id() == kDetailType) {
    return static_cast<const KindDetail&>(*detail).kind();
  }
  return status.IsCancelled() ? ErrorKind::kCancelled : ErrorKind::kOther;
}

Status InFile(std::string_view path, const Status& status) {
  if (status.ok() || status.IsCancelled() || status.message().starts_with(path)) return status;
  std::string message = Concat(path, ": ", status.message());
  if (status.IsOutOfMemory()) return status.WithMessage(std::move(message));
  const ErrorKind kind = KindOf(status);
  return MakeError(kind == ErrorKind::kOther ? ErrorKind::kFile : kind, std::move(message));
}

Status FromCurrentException() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory("out of memory");
  } catch (const std::exception& error) {
    return Status::Invalid(error.what());
  }
}

}  // namespace skipstone
