#include "runtime/key_sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace skipstone::runtime {
namespace {

// They share long prefixes and often tie. The final zero keeps each from being a prefix of another.
std::vector<std::string> RandomKeys(int count, int letters, std::mt19937& random) {
  std::vector<std::string> keys(count);
  for (std::string& key : keys) {
    key.assign(random() % 3 * 7, 'x');
    for (auto left = random() % 6; left > 0; --left)
      key += static_cast<char>(255 - random() % letters);
    key += '\0';
  }
  return keys;
}

TEST(SortByKeys, AgreesWithAStableSort) {
  std::mt19937 random(1);
  Operation operation(nullptr);
  for (const int count : {0, 1, 2, 64, 65, 1000, 30'000}) {
    for (const int letters : {1, 2, 255}) {
      const std::vector<std::string> keys = RandomKeys(count, letters, random);
      std::vector<int64_t> expected(count);
      std::iota(expected.begin(), expected.end(), 0);
      std::ranges::sort(expected, {}, [&](int64_t row) { return std::pair(keys[row], row); });
      const auto words = [&](int64_t row, int64_t depth) { return WordOf(keys[row], depth); };
      EXPECT_EQ(SortByKeys(count, words, operation).ValueOrDie(), expected) << count << " keys";
    }
  }
}

TEST(SortByKeys, StopsSoonAfterItIsCancelled) {
  constexpr int64_t kRows = 1'000'000;
  Operation operation(nullptr);
  int64_t asked = 0;
  const auto words = [&](int64_t row, int64_t depth) {
    if (++asked == 1000) operation.Cancel();
    return depth == 0 ? std::optional<uint64_t>(kRows - row) : std::nullopt;
  };
  EXPECT_TRUE(SortByKeys(kRows, words, operation).status().IsCancelled());
  EXPECT_LT(asked, kRows / 10);
}

}  // namespace
}  // namespace skipstone::runtime
