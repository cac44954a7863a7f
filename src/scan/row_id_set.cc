#include "scan/row_id_set.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace skipstone::scan {
namespace {

// A bitmap costs a quarter of a byte for each id in its span, member or not.
constexpr uint64_t kMostSpanPerMember = 512;

uint64_t Distance(int64_t from, int64_t to) {
  return static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
}

// Whether each id is one more than the id before it.
bool IsRun(std::span<const int64_t> ids) {
  uint64_t differences = 0;
  for (size_t i = 0; i < ids.size(); ++i) differences |= Distance(ids[0], ids[i]) ^ i;
  return differences == 0 && (ids.empty() || ids.front() <= ids.back());
}

}  // namespace

RowIdSet::RowIdSet(std::span<const std::span<const int64_t>> pieces) {
  std::vector<std::pair<int64_t, int64_t>> bounds;
  bool all_runs = true;
  uint64_t count = 0;
  for (const std::span<const int64_t> ids : pieces) {
    if (ids.empty()) continue;
    count += ids.size();
    if (all_runs && IsRun(ids)) {
      bounds.emplace_back(ids.front(), ids.back());
    } else {
      all_runs = false;
      const auto [low, high] = std::ranges::minmax(ids);
      bounds.emplace_back(low, high);
    }
  }
  if (count == 0) return;
  std::ranges::sort(bounds);
  first_ = bounds[0].first;
  int64_t last = bounds[0].second;
  for (const auto& [low, high] : std::span(bounds).subspan(1)) {
    all_runs = all_runs && low > last && Distance(last, low) == 1;
    last = std::max(last, high);
  }
  last_offset_ = Distance(first_, last);

  if (all_runs) {
    size_ = static_cast<int64_t>(count);
  } else if (last_offset_ / kMostSpanPerMember < count) {
    words_.resize((last_offset_ / 64) + 1);
    for (const std::span<const int64_t> ids : pieces) {
      for (const int64_t id : ids) {
        const uint64_t offset = Distance(first_, id);
        words_[offset / 64].bits |= uint64_t{1} << (offset % 64);
      }
    }
    for (Word& word : words_) word.before = std::exchange(size_, size_ + std::popcount(word.bits));
  } else {
    for (const auto ids : pieces) sorted_.insert(sorted_.end(), ids.begin(), ids.end());
    std::ranges::sort(sorted_);
    sorted_.erase(std::ranges::unique(sorted_).begin(), sorted_.end());
    size_ = std::ssize(sorted_);
  }
}

int64_t RowIdSet::memory_bytes() const {
  return static_cast<int64_t>((words_.size() * sizeof(Word)) + (sorted_.size() * sizeof(int64_t)));
}

int64_t RowIdSet::Search(int64_t id) const {
  const auto found = std::ranges::lower_bound(sorted_, id);
  return *found == id ? found - sorted_.begin() : kAbsent;
}

void RowIdSet::Test(std::span<const int64_t> ids, std::span<uint8_t> out) const {
  if (words_.empty()) {
    for (size_t i = 0; i < ids.size(); ++i) out[i] = Rank(ids[i]) != kAbsent;
    return;
  }
  const Word* const words = words_.data();
  const int64_t first = first_;
  const uint64_t last_offset = last_offset_;
  for (size_t i = 0; i < ids.size(); ++i) {
    const uint64_t offset = Distance(first, ids[i]);
    out[i] = offset <= last_offset ? (words[offset / 64].bits >> (offset % 64)) & 1 : 0;
  }
}

std::vector<int64_t> RowIdSet::Members() const {
  if (!sorted_.empty()) return sorted_;
  std::vector<int64_t> members(size_);
  if (is_range()) std::iota(members.begin(), members.end(), first_);
  auto next = members.begin();
  for (int64_t i = 0; i < std::ssize(words_); ++i) {
    for (uint64_t bits = words_[i].bits; bits != 0; bits &= bits - 1) {
      *next++ = first_ + (i * 64) + std::countr_zero(bits);
    }
  }
  return members;
}

}  // namespace skipstone::scan
