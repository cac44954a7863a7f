#include <gtest/gtest.h>

#include <string>

#include "check.h"
#include "graph/cypher/cypher_parser.h"

namespace skipstone::graph {
namespace {

// In prefix form, with operators by their number in Operator.
std::string Shape(const Term& term) {
  std::string shape =
      term.kind == Term::Kind::kOperator ? std::to_string(static_cast<int>(term.op)) : term.text;
  for (const Term& operand : term.operands) {
    shape += (&operand == term.operands.data() ? "(" : " ") + Shape(operand);
  }
  return term.operands.empty() ? shape : shape + ")";
}

std::string ShapeOf(const std::string& expression) {
  return Shape(Must(ParseCypher("RETURN " + expression)).result.items[0].term);
}

TEST(CypherParser, OperatorsBindAsInCypher) {
  const std::pair<const char*, const char*> cases[] = {
      {"a OR b XOR c AND NOT d", "a OR (b XOR (c AND (NOT d)))"},
      {"NOT a = b", "NOT (a = b)"},
      {"a + b * -c - d", "(a + (b * (-c))) - d"},
      {"a < b <= c", "(a < b) AND (b <= c)"},
      {"a = b IS NULL", "a = (b IS NULL)"},
      {"a + b IN c", "(a + b) IN c"},
      {"a<-1", "a < (-1)"},
      {"a IS NOT NULL // why\n", "NOT /* so */ (a IS NULL)"},
  };
  for (const auto& [bare, parenthesized] : cases) {
    EXPECT_EQ(ShapeOf(bare), ShapeOf(parenthesized)) << bare;
  }
  EXPECT_NE(ShapeOf("a - b - c"), ShapeOf("a - (b - c)"));
}

TEST(CypherParser, ReadsEscapes) {
  EXPECT_EQ(ShapeOf(R"('a\'\n\u00e9\u20AC\U0001F600"')"), "a'\né€😀\"");
  EXPECT_EQ(ShapeOf("`a``b`"), "a`b");
}

TEST(CypherParser, ReadsLengthsAndDirections) {
  const auto hops = Must(ParseCypher("match (a)<-[*..3]-()-[:t*2]->()--()<-[*0..1]->() return a;"))
                        .matches[0]
                        .paths[0]
                        .relationships;
  const auto facts = [&](int i) {
    return std::tuple(hops[i].direction, hops[i].min_hops, hops[i].max_hops);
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
  for (const char* part : {"(", "NOT ", "- ", "[", "a + ", "a.", "max(", "a IN "}) {
    EXPECT_TRUE(FailsWith(repeated(part), "nested too deeply")) << part;
  }
  EXPECT_EQ(Must(repeated("a OR ")).result.items[0].term.operands.size(), 20'001U);
}

}  // namespace
}  // namespace skipstone::graph
