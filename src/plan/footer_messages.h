// What a plan's driver and its footer readers send to each other.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/prune_row_groups.h"
#include "plan/read_task.h"

namespace skipstone::plan {

struct ReaderInstructions {
  std::string plan_id;  // Every message carries it.
  std::shared_ptr<const Query> query;
  int64_t task_bytes = 0;

  Result<std::string> Encode() const;
  static Result<ReaderInstructions> Decode(std::string_view bytes);
};

struct FooterQuestion {
  int64_t turn = 0;  // The file's place in the plan's order.
  prune::Verdict verdict = prune::Verdict::kSome;
  std::shared_ptr<const table::DataFile> file;
};

struct FooterAnswer {
  int64_t turn = 0;
  // Under a limit the driver must cut the row groups before they are coalesced, so it gets
  // `groups`. Otherwise it gets `pieces`, which lack their file.
  std::vector<GroupPlan> groups;
  std::vector<Piece> pieces;
  // The field ids that the file lacks. Only the driver can ask the catalog whether it may.
  std::vector<int32_t> lacking;
};

Result<std::string> EncodeRequest(std::string_view plan_id,
                                  std::span<const FooterQuestion> questions);
Result<std::string> EncodeResult(std::string_view plan_id, std::span<const FooterAnswer> answers);

// These two refuse the bytes of another plan.
Result<std::vector<FooterQuestion>> DecodeRequest(std::string_view plan_id, std::string_view bytes,
                                                  format::ReadFormat read_format);
Result<std::vector<FooterAnswer>> DecodeResult(std::string_view plan_id, std::string_view bytes);

}  // namespace skipstone::plan
