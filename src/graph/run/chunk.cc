#include "graph/run/chunk.h"

#include <numeric>

namespace skipstone::graph {

MatchChunk MatchChunk::Select(std::span<const uint32_t> rows) const {
  MatchChunk out{std::ssize(rows), std::vector<std::vector<ElementId>>(ids.size())};
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!ids[i].empty()) out.ids[i] = Pick(ids[i], rows);
  }
  for (const Values& input : inputs) out.inputs.push_back(input.Select(rows));
  return out;
}

template <typename Number>
std::vector<Number> PositionsOf(std::span<const uint8_t> flags) {
  std::vector<Number> positions(
      std::reduce(flags.begin(), flags.end(), size_t{0}, std::plus<size_t>()) + 1);
  Number* next = positions.data();
  for (Number i = 0; i < flags.size(); ++i) {
    *next = i;
    next += flags[i];
  }
  positions.pop_back();
  return positions;
}

template <typename Number>
std::vector<Number> Sequence(int64_t begin, int64_t end) {
  std::vector<Number> numbers(end - begin);
  std::iota(numbers.begin(), numbers.end(), static_cast<Number>(begin));
  return numbers;
}

template std::vector<uint32_t> PositionsOf(std::span<const uint8_t> flags);
template std::vector<ElementId> PositionsOf(std::span<const uint8_t> flags);
template std::vector<uint32_t> Sequence(int64_t begin, int64_t end);
template std::vector<ElementId> Sequence(int64_t begin, int64_t end);

std::vector<ElementId> Pick(std::span<const ElementId> ids, std::span<const uint32_t> rows) {
  std::vector<ElementId> picked(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) picked[i] = ids[rows[i]];
  return picked;
}

}  // namespace skipstone::graph
