#include <algorithm>
#include <utility>

#include "api/formats.h"
#include "plan/footer_messages.h"
#include "plan/packer.h"
#include "skipstone/plan_driver.h"

namespace skipstone {
namespace {

// Stands in for the catalog while one file is opened, and notes what it was asked.
class Questions final : public table::HeldColumns {
 public:
  Result<bool> Holds(const table::DataFile& /*file*/, int32_t field_id) const override {
    asked.push_back(field_id);
    return false;
  }
  std::vector<int64_t> Excused(const table::DataFile& /*file*/) const override { return {}; }

  mutable std::vector<int32_t> asked;
};

}  // namespace

class FooterReader::Impl {
 public:
  Impl(plan::ReaderInstructions instructions, std::shared_ptr<Context> context)
      : instructions_(std::move(instructions)), context_(std::move(context)) {}

  Status Start(std::string_view request) {
    questions_.clear();
    answers_.clear();
    given_ = 0;
    return plan::DecodeRequest(instructions_.plan_id, request, ReadAnyFormat).Value(&questions_);
  }

  Result<std::optional<std::string>> Next(int64_t files) {
    if (files < 1) {
      return Error(ErrorKind::kArgument, "a result cannot hold ", files, " files");
    }
    const int64_t count = std::min(files, std::ssize(questions_) - given_);
    if (count == 0) return std::nullopt;
    if (given_ + count > std::ssize(answers_)) ARROW_RETURN_NOT_OK(ReadAhead(count));
    const auto batch = std::span(answers_).subspan(given_, count);
    given_ += count;
    return plan::EncodeResult(instructions_.plan_id, batch);
  }

 private:
  // However small the results, enough footers are read at once to keep the I/O threads busy.
  static constexpr int64_t kLeastReadAhead = 256;

  Status ReadAhead(int64_t files) {
    const auto unread = std::span(questions_).subspan(answers_.size());
    std::vector<plan::FooterAnswer> more(
        std::min(std::max(files, kLeastReadAhead), std::ssize(unread)));
    Operation operation(context_);
    ARROW_RETURN_NOT_OK(operation.ParallelFor(
        runtime::Pool::kIo, std::ssize(more), 0,
        [&](int64_t i) { return Answer(unread[i], operation).Value(&more[i]); }));
    std::ranges::move(more, std::back_inserter(answers_));
    return Status::OK();
  }

  Result<plan::FooterAnswer> Answer(const plan::FooterQuestion& question,
                                    Operation& operation) const {
    const plan::Query& query = *instructions_.query;
    const auto questions = std::make_shared<Questions>();
    const auto data = std::make_shared<table::DataFile>(*question.file);
    if (data->held_columns) data->held_columns = questions;
    ARROW_ASSIGN_OR_RAISE(const auto file,
                          table::OpenedFile::Open(*query.table, data, query.columns, operation));
    plan::FilePlan plan{.file = question.file};
    ARROW_RETURN_NOT_OK(plan::PlanGroups(nullptr, query, *file, question.verdict, plan));
    plan::FooterAnswer answer{.turn = question.turn, .lacking = std::move(questions->asked)};
    if (query.options.limit) {
      answer.groups = std::move(plan.groups);
    } else {
      answer.pieces = plan::Coalesce(plan, instructions_.task_bytes);
    }
    return answer;
  }

  plan::ReaderInstructions instructions_;
  std::shared_ptr<Context> context_;
  std::vector<plan::FooterQuestion> questions_;
  std::vector<plan::FooterAnswer> answers_;  // To the first of them.
  int64_t given_ = 0;
};

Result<FooterReader> FooterReader::Make(std::string_view instructions,
                                        std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(auto decoded, plan::ReaderInstructions::Decode(instructions));
  return FooterReader(std::make_unique<Impl>(std::move(decoded), std::move(context)));
}

FooterReader::FooterReader(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
FooterReader::FooterReader(FooterReader&& other) noexcept = default;
FooterReader::~FooterReader() = default;

Status FooterReader::Start(std::string_view request) { return impl_->Start(request); }

Result<std::optional<std::string>> FooterReader::Next(int64_t files) {
  return CatchExceptions([&] { return impl_->Next(files); });
}

}  // namespace skipstone
