#include "table/interval_index.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace skipstone::table {
namespace {

std::span<const int64_t> Within(std::span<const int64_t> ids, Interval interval) {
  const auto first = std::ranges::lower_bound(ids, interval.first);
  return {first, std::upper_bound(first, ids.end(), interval.last)};
}

}  // namespace

IntervalIndex::IntervalIndex(std::vector<Entry> entries)
    : entries_(std::move(entries)), reach_(entries_.size()) {
  const auto first = [](const Entry& entry) { return entry.interval.first; };
  if (!std::ranges::is_sorted(entries_, {}, first)) std::ranges::sort(entries_, {}, first);
  FillReach(0, entries_.size());
}

int64_t IntervalIndex::FillReach(size_t begin, size_t end) {
  if (begin == end) return std::numeric_limits<int64_t>::min();
  const size_t root = std::midpoint(begin, end - 1);
  reach_[root] =
      std::max({entries_[root].interval.last, FillReach(begin, root), FillReach(root + 1, end)});
  return reach_[root];
}

void IntervalIndex::Find(size_t begin, size_t end, std::span<const int64_t> ids,
                         const Visitor& visit) const {
  if (begin == end) return;
  const size_t root = std::midpoint(begin, end - 1);
  ids = Within(ids, {entries_[begin].interval.first, reach_[root]});
  if (ids.empty()) return;
  Find(begin, root, ids, visit);
  const auto held = Within(ids, entries_[root].interval);
  if (!held.empty()) visit(entries_[root], held);
  Find(root + 1, end, ids, visit);
}

void AddRuns(std::span<const int64_t> ids, int64_t first_position,
             std::vector<IntervalIndex::Entry>& runs) {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i > 0 && ids[i] > ids[i - 1] && ids[i] - 1 == ids[i - 1]) {
      runs.back().interval.last = ids[i];
    } else {
      runs.push_back({{ids[i], ids[i]}, first_position + static_cast<int64_t>(i)});
    }
  }
}

}  // namespace skipstone::table
