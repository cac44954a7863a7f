#include "plan/footer_messages.h"

#include "io/wire.h"

namespace skipstone::plan {
namespace {

constexpr std::string_view kInstructions = "footer reader's instructions";
constexpr std::string_view kRequest = "footer request";
constexpr std::string_view kResult = "footer result";

Result<io::WireReader> OpenMessage(std::string_view what, std::string_view plan_id,
                                   std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(what, bytes));
  if (in.String() == plan_id) return in;
  return Error(ErrorKind::kArgument, "this ", what, " belongs to another plan");
}

}  // namespace

Result<std::string> ReaderInstructions::Encode() const {
  io::WireWriter out(kInstructions);
  out.String(plan_id);
  out.Int(task_bytes);
  query->Write(out);
  return out.Finish();
}

Result<ReaderInstructions> ReaderInstructions::Decode(std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(kInstructions, bytes));
  ReaderInstructions instructions{.plan_id = in.String(), .task_bytes = in.Int()};
  ARROW_ASSIGN_OR_RAISE(instructions.query, Query::Read(in));
  return instructions;
}

Result<std::string> EncodeRequest(std::string_view plan_id,
                                  std::span<const FooterQuestion> questions) {
  io::WireWriter out(kRequest);
  out.String(plan_id);
  out.Int(std::ssize(questions));
  for (const FooterQuestion& question : questions) {
    out.Int(question.turn);
    out.Int(static_cast<int64_t>(question.verdict));
    question.file->Write(out);
  }
  return out.Finish();
}

Result<std::vector<FooterQuestion>> DecodeRequest(std::string_view plan_id, std::string_view bytes,
                                                  format::ReadFormat read_format) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, OpenMessage(kRequest, plan_id, bytes));
  std::vector<FooterQuestion> questions(in.Count());
  for (FooterQuestion& question : questions) {
    question = {in.Int(), static_cast<prune::Verdict>(in.Int()),
                std::make_shared<table::DataFile>(table::DataFile::Read(in, read_format))};
  }
  ARROW_RETURN_NOT_OK(in.Finish());
  return questions;
}

Result<std::string> EncodeResult(std::string_view plan_id, std::span<const FooterAnswer> answers) {
  io::WireWriter out(kResult);
  out.String(plan_id);
  out.Int(std::ssize(answers));
  for (const FooterAnswer& answer : answers) {
    out.Int(answer.turn);
    out.Int(std::ssize(answer.groups));
    for (const GroupPlan& group : answer.groups) {
      out.Int(static_cast<int64_t>(group.verdict));
      for (const int64_t number : {group.rows, group.wanted, group.bytes, group.working_bytes}) {
        out.Int(number);
      }
    }
    out.Int(std::ssize(answer.pieces));
    for (const Piece& piece : answer.pieces) piece.Write(out);
    out.Int(std::ssize(answer.lacking));
    for (const int32_t field_id : answer.lacking) out.Int(field_id);
  }
  return out.Finish();
}

Result<std::vector<FooterAnswer>> DecodeResult(std::string_view plan_id, std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, OpenMessage(kResult, plan_id, bytes));
  std::vector<FooterAnswer> answers(in.Count());
  for (FooterAnswer& answer : answers) {
    answer.turn = in.Int();
    answer.groups.resize(in.Count());
    for (GroupPlan& group : answer.groups) {
      group.verdict = static_cast<prune::Verdict>(in.Int());
      for (int64_t* number : {&group.rows, &group.wanted, &group.bytes, &group.working_bytes}) {
        *number = in.Int();
      }
    }
    answer.pieces.resize(in.Count());
    for (Piece& piece : answer.pieces) piece = Piece::Read(in);
    answer.lacking.resize(in.Count());
    for (int32_t& field_id : answer.lacking) field_id = static_cast<int32_t>(in.Int());
  }
  ARROW_RETURN_NOT_OK(in.Finish());
  return answers;
}

}  // namespace skipstone::plan
