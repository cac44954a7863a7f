#include <gtest/gtest.h>

#include <string>

#include "check.h"
#include "graph/cypher/parser.h"

namespace skipstone::graph {
namespace {

Expr Parsed(const std::string& expression) {
  return Must(ParseCypher("RETURN " + expression)).parts[0][0].items[0].value;
}

TEST(CypherParser, OperatorsBindAsInCypher) {
  const std::pair<const char*, const char*> cases[] = {
      {"a OR b XOR c AND NOT d", "a OR (b XOR (c AND (NOT d)))"},
      {"NOT a = b", "NOT (a = b)"},
      {"a + b * -c - d", "(a + (b * (-c))) - d"},
      {"a < b <= c", "(a < b) AND (b <= c)"},
      {"a = b IS NULL", "a = (b IS NULL)"},
      {"a + b IN c", "(a + b) IN c"},
      {"-a ^ b ^ c * d", "(((-a) ^ b) ^ c) * d"},
      {"[a IN b, c]", "[(a IN b), c]"},
      {"[x IN l WHERE x:A | b]", "[x IN l WHERE (x:A) | (b)]"},
      {"(a) - -1", "a - (-1)"},
      {"a<-1", "a < (-1)"},
      {"a IS NOT NULL // why\n", "(a) /* so */ IS NOT NULL"},
  };
  for (const auto& [bare, parenthesized] : cases) {
    EXPECT_TRUE(Parsed(bare).Equals(Parsed(parenthesized))) << bare;
  }
  EXPECT_FALSE(Parsed("a - b - c").Equals(Parsed("a - (b - c)")));
}

TEST(CypherParser, ReadsEscapes) {
  EXPECT_TRUE(Parsed(R"('a\'\n\u00e9\u20AC\U0001F600"')").Equals(Expr::Text("a'\né€😀\"")));
  EXPECT_EQ(Parsed("`a``b`").path()[0], "a`b");
}

TEST(CypherParser, ReadsLengthsAndDirections) {
  const auto hops = Must(ParseCypher("match (a)<-[*..3]-()-[:t*2]->()--()<-[*0..1]->() return a;"))
                        .parts[0][0]
                        .paths[0]
                        .relationships;
  const auto facts = [&](int i) {
    return std::tuple(hops[i].direction, hops[i].count.least, hops[i].count.most);
  };
  EXPECT_EQ(facts(0), std::tuple(Direction::kLeft, 1, 3));
  EXPECT_EQ(facts(1), std::tuple(Direction::kRight, 2, 2));
  EXPECT_EQ(facts(2), std::tuple(Direction::kEither, 1, 1));
  EXPECT_EQ(facts(3), std::tuple(Direction::kEither, 0, 1));
}

TEST(CypherParser, BoundsNestingButNotJunctions) {
  const auto repeated = [](const std::string& part) {
    std::string text = "RETURN ";
    for (int i = 0; i < 20'000; ++i) text += part;
    return ParseCypher(text + "a");
  };
  for (const char* part : {"(", "NOT ", "- ", "[", "a + ", "a.", "max(", "a IN ", "{a: ", "CASE ",
                           "EXISTS { RETURN ", "[x IN "}) {
    EXPECT_TRUE(FailsWith(repeated(part), "nested too deeply")) << part;
  }
  EXPECT_EQ(Must(repeated("a OR ")).parts[0][0].items[0].value.args().size(), 20'001U);
}

}  // namespace
}  // namespace skipstone::graph
