#include "runtime/key_sort.h"

#include <array>
#include <bit>
#include <compare>
#include <memory>
#include <span>
#include <utility>

namespace skipstone::runtime {
namespace {

// A radix sort from the front of the keys. Each step handles one range of rows that tie so far.
class KeySort {
 public:
  KeySort(int64_t rows, const KeyWords& words, Operation& operation)
      : rows_(rows),
        words_(words),
        operation_(operation),
        items_(std::make_unique_for_overwrite<Item[]>(rows)),
        scratch_(std::make_unique_for_overwrite<Item[]>(rows)) {}

  Result<std::vector<int64_t>> Run() {
    const std::span all(items_.get(), rows_);
    int64_t next = 0;
    ARROW_RETURN_NOT_OK(ForEach(all, [&](Item& item) { item.row = next++; }));
    Push({all, 0, false});
    while (!pending_.empty()) {
      const Tie tie = pending_.back();
      pending_.pop_back();
      ARROW_RETURN_NOT_OK(Split(tie));
    }
    scratch_.reset();
    std::vector<int64_t> order;
    order.reserve(rows_);
    ARROW_RETURN_NOT_OK(ForEach(all, [&](const Item& item) { order.push_back(item.row); }));
    return order;
  }

 private:
  static constexpr size_t kPollItems = 64 << 10;
  static constexpr size_t kFewItems = 64;

  struct Item {
    uint64_t word;
    int64_t row;
    auto operator<=>(const Item&) const = default;
  };
  struct Tie {
    std::span<Item> items;  // By row.
    int64_t depth;
    bool loaded;  // Each item holds its word at `depth`.
  };

  void Push(Tie tie) {
    if (tie.items.size() > 1) pending_.push_back(tie);
  }

  template <typename Body>
  Status ForEach(std::span<Item> items, const Body& body) {
    while (!items.empty()) {
      const size_t count = std::min(items.size(), kPollItems);
      for (Item& item : items.first(count)) body(item);
      items = items.subspan(count);
      unpolled_ += count;
      if (unpolled_ < kPollItems) continue;
      unpolled_ = 0;
      ARROW_RETURN_NOT_OK(operation_.Poll());
    }
    return Status::OK();
  }

  Status Split(const Tie& tie) {
    const std::span<Item> items = tie.items;
    // If one of the keys has ended, they are all equal.
    if (!tie.loaded && !words_(items[0].row, tie.depth)) return Status::OK();
    uint64_t differing = 0;
    ARROW_RETURN_NOT_OK(ForEach(items, [&](Item& item) {
      if (!tie.loaded) item.word = words_(item.row, tie.depth).value_or(0);
      differing |= item.word ^ items[0].word;
    }));
    if (differing != 0 && items.size() > kFewItems) return Distribute(tie, differing);
    if (differing != 0) std::ranges::sort(items);
    for (size_t first = 0, end = 0; first < items.size(); first = end) {
      if (differing == 0) end = items.size();
      while (end < items.size() && items[end].word == items[first].word) ++end;
      Push({items.subspan(first, end - first), tie.depth + 1, false});
    }
    return Status::OK();
  }

  // By the eight highest bits from the first in which some words differ.
  Status Distribute(const Tie& tie, uint64_t differing) {
    const int shift = std::max(0, static_cast<int>(std::bit_width(differing)) - 8);
    const auto digit = [shift](const Item& item) { return (item.word >> shift) & 0xFF; };
    std::array<size_t, 256> next{};
    ARROW_RETURN_NOT_OK(ForEach(tie.items, [&](const Item& item) { ++next[digit(item)]; }));
    for (size_t first = 0; size_t& count : next) {
      Push({tie.items.subspan(first, count), tie.depth, true});
      first += std::exchange(count, first);
    }
    ARROW_RETURN_NOT_OK(
        ForEach(tie.items, [&](const Item& item) { scratch_[next[digit(item)]++] = item; }));
    const Item* sorted = scratch_.get();
    return ForEach(tie.items, [&](Item& item) { item = *sorted++; });
  }

  int64_t rows_;
  const KeyWords& words_;
  Operation& operation_;
  std::unique_ptr<Item[]> items_;
  std::unique_ptr<Item[]> scratch_;
  std::vector<Tie> pending_;
  size_t unpolled_ = 0;
};

}  // namespace

Result<std::vector<int64_t>> SortByKeys(int64_t rows, const KeyWords& words, Operation& operation) {
  return KeySort(rows, words, operation).Run();
}

}  // namespace skipstone::runtime
