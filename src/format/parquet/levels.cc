#include "format/parquet/levels.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

#include "io/file.h"

namespace skipstone::parquet {
namespace {

// One past the last entry of each list that has `depth` lists around it. Leaves one repetition
// level for each. The first entry starts a row, and so a list at every depth.
std::vector<int64_t> CutIntoLists(Levels& levels, int depth) {
  std::vector<uint8_t>& repetitions = levels.repetitions;
  if (repetitions.empty()) return std::exchange(levels.row_ends, {});
  std::vector<int64_t> ends(std::ranges::count_if(repetitions, [=](int l) { return l <= depth; }));
  size_t lists = 1;
  for (size_t entry = 1; entry < repetitions.size(); ++entry) {
    const uint8_t level = repetitions[entry];
    ends[lists - 1] = static_cast<int64_t>(entry);
    repetitions[lists] = level;
    lists += level <= depth;
  }
  ends.back() = levels.count;
  repetitions.resize(depth == 0 ? 0 : lists);
  return ends;
}

}  // namespace

bool AreInSameLists(const Levels& left, const Levels& right, const NodeDetails& node) {
  if (left.repetitions != right.repetitions || left.row_ends != right.row_ends) return false;
  if (node.element_level == 0) return true;
  // An empty list has one entry, as a list of one element does.
  const auto element = static_cast<uint8_t>(node.element_level);
  const size_t entries = std::min(left.definitions.size(), right.definitions.size());
  uint8_t differ = 0;
  for (size_t i = 0; i < entries; ++i) {
    differ |= (left.definitions[i] < element) != (right.definitions[i] < element);
  }
  return differ == 0;
}

Slots SlotsOf(const Levels& levels, const NodeDetails& node) {
  Slots slots{levels.count, std::vector<uint8_t>(levels.definitions.size())};
  if (slots.present.empty()) return slots;
  const auto present = static_cast<uint8_t>(node.present_level);
  const auto element = static_cast<uint8_t>(node.element_level);
  uint8_t* const out = slots.present.data();
  if (element == 0) {
    std::ranges::transform(levels.definitions, out, [=](uint8_t l) { return l >= present; });
  } else {
    int64_t count = 0;
    for (const uint8_t level : levels.definitions) {
      out[count] = level >= present;
      count += level >= element;
    }
    slots.present.resize(slots.count = count);
  }
  if (std::ranges::find(slots.present, 0) == slots.present.end()) slots.present.clear();
  return slots;
}

Result<std::shared_ptr<arrow::Buffer>> CloseLists(Levels& levels, int depth,
                                                  const NodeDetails& list,
                                                  const NodeDetails& element) {
  if (levels.count > INT32_MAX) return Corrupt("one batch of its lists exceeds 2^31 elements");
  const std::vector<int64_t> ends = CutIntoLists(levels, depth);
  levels.count = std::ssize(ends);
  if (depth == 1) levels.row_ends = CutIntoLists(levels, 0);
  ARROW_ASSIGN_OR_RAISE(auto buffer,
                        io::AllocatePadded((levels.count + 1) * int64_t{sizeof(int32_t)}));
  auto* offsets = buffer->mutable_data_as<int32_t>();
  *offsets++ = 0;
  if (levels.definitions.empty()) {
    std::ranges::copy(ends, offsets);
    return buffer;
  }

  uint8_t* const definitions = levels.definitions.data();
  const int list_level = list.element_level;
  const int element_level = element.element_level;
  int64_t elements = 0;
  for (int64_t index = 0, entry = 0; index < std::ssize(ends); ++index) {
    const uint8_t first = definitions[entry];
    // DuckDB gives a null array of fixed size an entry for each element that it would have.
    const bool empty = first < element_level;
    elements += empty ? 0 : ends[index] - entry;
    for (++entry; entry < ends[index]; ++entry) {
      if (empty != (definitions[entry] < element_level))
        return Corrupt("a list is both empty and not");
    }
    definitions[index] = first;
    if (first >= list_level) *offsets++ = static_cast<int32_t>(elements);
  }
  levels.definitions.resize(levels.count);
  return buffer;
}

}  // namespace skipstone::parquet
