#include "base/needle.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

namespace skipstone {
namespace {

TEST(Needle, FindsWhatAPlainSearchFinds) {
  // '@' and '`', and the last two bytes, differ as the cases of a letter do.
  constexpr std::string_view kAlphabet = "aAb@`\xc3\xe3";
  std::mt19937 random(0);
  const auto draw = [&](size_t size, size_t letters) {
    std::string text(size, ' ');
    for (char& c : text) c = kAlphabet[random() % letters];
    return text;
  };
  for (int round = 0; round < 5000; ++round) {
    const size_t letters = 2 + (random() % 6);
    const bool ignores_case = random() % 2 == 0;
    const std::string text = draw(1 + (random() % (letters == 2 ? Needle::kLongest : 4)), letters);
    const std::string drawn = draw(random() % 200, letters);
    const std::vector<uint8_t> bytes(drawn.begin(), drawn.end());  // Without room after the end.
    const auto fold = [&](uint8_t c) { return ignores_case && c == 'A' ? 'a' : int{c}; };
    const auto expected = std::ranges::search(bytes, text, {}, fold, fold).begin() - bytes.begin();
    const uint8_t* const found =
        Needle(text, ignores_case).Find(bytes.data(), bytes.data() + bytes.size());
    ASSERT_EQ(found - bytes.data(), expected) << text << " in " << drawn;
  }
}

}  // namespace
}  // namespace skipstone
