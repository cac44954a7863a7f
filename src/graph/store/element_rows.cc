#include "graph/store/element_rows.h"

#include <algorithm>
#include <ranges>

namespace skipstone::graph {

// The section lists every id, or only the first of a range.
Status ElementRows::Adopt(const index::Section& section, uint64_t count) {
  const uint64_t listed = section.size<int64_t>();
  if (listed > 0) saved_first_ = section.At<int64_t>(0);
  if ((listed != count && listed != 1) || saved_first_ < 0 ||
      count > static_cast<uint64_t>(INT64_MAX - saved_first_)) {
    return Corrupt("its row ids are damaged");
  }
  saved_count_ = static_cast<int64_t>(count);
  if (listed > 1) saved_list_ = &section;
  return Status::OK();
}

void ElementRows::Write(index::SectionWriter& out) const {
  const int64_t count = saved_count_ + added_.size();
  const bool is_range = count > 0 && At(count - 1) - At(0) == count - 1;
  for (int64_t element = 0; element < (is_range ? 1 : count); ++element) {
    const int64_t id = At(element);
    out.Add<int64_t>({&id, 1});
  }
  out.EndSection();
}

int64_t ElementRows::BytesFor(const scan::RowIdSet& ids) {
  return ids.is_range() ? 0 : ids.memory_bytes() + (ids.size() * int64_t{sizeof(int64_t)});
}

bool ElementRows::Add(const scan::RowIdSet& ids) {
  if (saved_count_ > 0 && ids.size() > 0 && ids.first() <= At(saved_count_ - 1)) return false;
  added_ = ids;
  if (!ids.is_range()) added_list_ = ids.Members();
  return true;
}

int64_t ElementRows::At(int64_t element) const {
  if (element < saved_count_) {
    return saved_list_ != nullptr ? saved_list_->At<int64_t>(element) : saved_first_ + element;
  }
  element -= saved_count_;
  return added_list_.empty() ? added_.first() + element : added_list_[element];
}

std::vector<int64_t> ElementRows::Of(std::span<const uint64_t> elements) const {
  std::vector<int64_t> ids(elements.size());
  const auto fill = [&](const auto& id_of) {
    std::ranges::transform(elements, ids.begin(), id_of);
  };
  if (saved_count_ == 0 && !added_list_.empty()) {
    fill([all = added_list_.data()](int64_t element) { return all[element]; });
  } else if (saved_count_ == 0 || (saved_list_ == nullptr && added_.size() == 0)) {
    fill([first = At(0)](int64_t element) { return first + element; });
  } else {
    fill([this](int64_t element) { return At(element); });
  }
  return ids;
}

int64_t ElementRows::SavedRank(int64_t row_id) const {
  if (saved_count_ == 0 || row_id < saved_first_) return scan::RowIdSet::kAbsent;
  // Ids are at least one apart, so this is the element unless there are gaps before it.
  int64_t high = std::min(row_id - saved_first_, saved_count_ - 1);
  for (int64_t low = At(high) > row_id ? 0 : high; low < high;) {
    const int64_t middle = low + ((high - low) / 2);
    if (At(middle) < row_id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return At(high) == row_id ? high : scan::RowIdSet::kAbsent;
}

}  // namespace skipstone::graph
