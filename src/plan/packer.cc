#include "plan/packer.h"

#include <algorithm>
#include <utility>

namespace skipstone::plan {
namespace {

constexpr size_t kOpenBins = 8;
// Pieces that read no stored column have no size, and would otherwise all land in one task.
constexpr size_t kMaxPieces = 4096;

}  // namespace

Result<int64_t> TaskTarget(std::optional<int64_t> task_bytes) {
  const int64_t target = task_bytes.value_or(int64_t{128} << 20);
  if (target >= 1) return target;
  return Error(ErrorKind::kArgument, "task_bytes is ", target, "; it must be positive");
}

std::vector<Piece> Coalesce(const FilePlan& file, int64_t target_bytes) {
  std::vector<Piece> pieces;
  for (int index = 0; index < std::ssize(file.groups); ++index) {
    const GroupPlan& group = file.groups[index];
    if (group.wanted == 0) continue;
    const bool matched = group.verdict == prune::Verdict::kAll;
    const bool joins = !pieces.empty() && pieces.back().matched == matched &&
                       pieces.back().first_group + pieces.back().num_groups == index &&
                       group.bytes <= target_bytes - pieces.back().bytes;
    if (!joins) pieces.push_back({.file = file.file, .first_group = index, .matched = matched});
    Piece& piece = pieces.back();
    piece.num_groups += file.opened;
    piece.rows += group.rows;
    piece.wanted += group.wanted;
    piece.bytes += group.bytes;
    piece.working_bytes = std::max(piece.working_bytes, group.working_bytes);
  }
  if (!pieces.empty()) pieces.back().ends_file = true;
  return pieces;
}

Packer::Packer(int64_t target_bytes, bool ordered)
    : target_bytes_(target_bytes), max_open_(ordered ? 1 : kOpenBins) {}

void Packer::Add(const FilePlan& file) {
  for (Piece& piece : Coalesce(file, target_bytes_)) Add(std::move(piece));
}

void Packer::Add(Piece piece) {
  auto bin = std::ranges::find_if(
      open_, [&](const ReadTask& task) { return piece.bytes <= target_bytes_ - task.bytes; });
  if (bin == open_.end()) {
    if (open_.size() == max_open_) Close(std::ranges::max_element(open_, {}, &ReadTask::bytes));
    bin = open_.emplace(open_.end());
  }
  bin->bytes += piece.bytes;
  bin->pieces.push_back(std::move(piece));
  if (bin->bytes >= target_bytes_ || bin->pieces.size() == kMaxPieces) Close(bin);
}

void Packer::Close(std::vector<ReadTask>::iterator bin) {
  closed_.push_back(std::move(*bin));
  open_.erase(bin);
}

void Packer::Flush() {
  while (!open_.empty()) Close(open_.begin());
}

std::vector<ReadTask> Packer::TakeClosed() { return std::exchange(closed_, {}); }

}  // namespace skipstone::plan
