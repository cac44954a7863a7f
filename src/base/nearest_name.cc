#include "base/nearest_name.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace skipstone {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  constexpr size_t kMaxBytes = 128;
  a = a.substr(0, kMaxBytes);
  b = b.substr(0, kMaxBytes);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (AsciiLower(letter) == AsciiLower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> NearestName(std::string_view name,
                                            std::span<const std::string_view> known) {
  const auto nearest = std::ranges::min_element(
      known, {}, [&](std::string_view each) { return EditDistance(name, each); });
  if (nearest == known.end()) return std::nullopt;
  const size_t most_edits = std::max<size_t>(1, std::max(name.size(), nearest->size()) / 2);
  return EditDistance(name, *nearest) <= most_edits ? std::optional(*nearest) : std::nullopt;
}

}  // namespace skipstone
