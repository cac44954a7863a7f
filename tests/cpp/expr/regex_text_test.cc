#include "expr/regex_text.h"

#include <gtest/gtest.h>

#include <utility>

namespace skipstone::expr {
namespace {

TEST(RegexText, FindsOnlyWhatEveryMatchHolds) {
  const std::pair<const char*, const char*> cases[] = {
      {"timeout", "timeout"},    {"^GET /api/\\d+$", "GET /api/"},
      {"colou?r", "colo"},       {"abc{0,2}d", "ab"},
      {"x{1234}", ""},           {"a\\.b\\.?c", "a.b"},
      {"(long|longer)ab", "ab"}, {"(?:longest)?ab", "ab"},
      {"[]xyz]a", "a"},          {"[^\\]xyz]a", "a"},
      {"[(]abc", "abc"},         {"ét\xC3\xA9*", "ét"},
      {"time|out", ""},          {"(?i)timeout", ""},
      {"\\x41BC", ""},           {"\\Qa*\\E", ""},
      {"[[:alpha:]xyz]", ""},    {"\\pLabc", ""},
  };
  for (const auto& [pattern, text] : cases)
    EXPECT_EQ(LongestRequiredText(pattern), text) << pattern;
}

}  // namespace
}  // namespace skipstone::expr
