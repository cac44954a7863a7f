// The trees that SQL text gives.
#include <arrow/array/array_base.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <string>
#include <utility>
#include <vector>

#include "check.h"
#include "expr/sql/parser.h"

namespace skipstone::expr {
namespace {

// A call is (name arguments), and the null that gives a cast its type is that type.
std::string Spelled(const Expr& expr) {
  std::string text;
  switch (expr.kind()) {
    case Expr::Kind::kColumn:
      for (const std::string& name : expr.path()) text += (text.empty() ? "" : ".") + name;
      return text;
    case Expr::Kind::kLiteral:
      if (expr.value()->IsNull(0)) return expr.value()->type()->ToString();
      return Must(expr.value()->GetScalar(0))->ToString();
    case Expr::Kind::kParameter:
      return '$' + expr.name();
    default:
      for (const Expr& arg : expr.args()) text += ' ' + Spelled(arg);
      return '(' + expr.name() + text + ')';
  }
}

void ExpectTrees(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [sql, tree] : cases) EXPECT_EQ(Spelled(Must(ParseSql(sql))), tree) << sql;
}

TEST(SqlParser, OperatorsBindAsInDuckDb) {
  ExpectTrees({
      {"a + b * c - d", "(- (+ a (* b c)) d)"},
      {"a // b % c / d", "(/ (% (// a b) c) d)"},
      {"-a ^ 2 ** b", "(pow (pow (- a) 2) b)"},
      {"-1::INT", "(- (cast 1 int32))"},
      {"a - -1", "(- a -1)"},
      {"a || b + c", "(|| a (+ b c))"},
      {"a || b LIKE c || d ESCAPE e", "(like (|| a b) (|| c d) e)"},
      {"a = b NOT ILIKE c", "(equal a (not (ilike b c)))"},
      {"j -> 'a' ->> 0 = b", "(equal (->> (-> j a) 0) b)"},
      {"NOT a < b IS NULL", "(not (is_null (less a b)))"},
      {"a IS NOT DISTINCT FROM b < c", "(is_not_distinct_from a (less b c))"},
      {"a BETWEEN b + 1 AND c AND d", "(and (between a (+ b 1) c) d)"},
      {"a OR b AND c AND d OR e", "(or a (and b c d) e)"},
      {"a NOT NULL OR b IS NOT TRUE", "(or (is_not_null a) (not (is_true b)))"},
  });
}

TEST(SqlParser, FormsWithKeywordsAreCalls) {
  ExpectTrees({
      {"CASE WHEN a THEN 1 WHEN b THEN 2 ELSE 3 END", "(case a 1 b 2 3)"},
      {"CASE a WHEN 1 THEN b END", "(case_of a 1 b)"},
      {"TRY_CAST(a AS DECIMAL(9, 2))", "(try_cast a decimal128(9, 2))"},
      {"a::TIMESTAMP WITH TIME ZONE", "(cast a timestamp[us, tz=UTC])"},
      {"EXTRACT(year FROM ts)", "(date_part year ts)"},
      {"substring(s FROM 2 FOR 3)", "(substring s 2 3)"},
      {"substring(s FOR 3)", "(substring s 1 3)"},
      {"substring(s, 2, 3)", "(substring s 2 3)"},
      {"trim(LEADING 'x' FROM s)", "(ltrim s x)"},
      {"trim(BOTH FROM s)", "(trim s)"},
      {"trim(s, 'x')", "(trim s x)"},
      {"position('a' IN s)", "(instr s a)"},
      {"INTERVAL 7 DAYS > a", "(greater (cast 7 DAYS month_day_nano_interval) a)"},
      {"INTERVAL '2' AND a", "(and (cast 2 month_day_nano_interval) a)"},
      {"INTERVAL (n + 1) Hour", "(to_hours (+ n 1))"},
      {"INTERVAL $n DAY", "(to_days $n)"},
      {"COUNT(*)", "(count_star)"},
      {"count(DISTINCT a)", "(count (distinct a))"},
      {"interval - end", "(- interval end)"},
  });
}

TEST(SqlParser, ListsAndFields) {
  ExpectTrees({
      {"s.\"x y\".z", "s.x y.z"},
      {"l[i + 1].x", "(struct_extract (subscript l (+ i 1)) x)"},
      {"l[2:]", "(list_slice l 2 -1)"},
      {"s.name.lower()", "(lower s.name)"},
      {"ARRAY[a, 1][1]", "(subscript (list_value a 1) 1)"},
      {"'a' IN s.tags", "(contains s.tags a)"},
      {"a IN $v", "(list_contains $v a)"},
  });
}

TEST(SqlParser, NumbersHaveDuckDbsTypes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"2147483647", "int32"},
      {"2_147_483_648", "int64"},
      {"-9223372036854775808", "int64"},
      {"9223372036854775808", "decimal128(38, 0)"},
      {"07.40", "decimal128(4, 2)"},
      {"7e0", "double"},
      {"0." + std::string(38, '1'), "double"},
  };
  for (const auto& [sql, type] : cases) {
    EXPECT_EQ(Must(ParseSql(sql)).value()->type()->ToString(), type) << sql;
  }
}

TEST(SqlParser, ALongListIsOneLiteralForEachType) {
  std::string items;
  for (int i = 0; i < 1000; ++i) items += "7, 'a', 2.5, DATE '2026-01-31', ";
  const Expr in = Must(ParseSql("x IN (" + items + "y)"));
  ASSERT_EQ(in.args().size(), 6);
  EXPECT_EQ(in.args()[1].value()->data()->child_data[0]->length, 1000);
  EXPECT_TRUE(in.args()[4].is_call("cast"));
}

TEST(SqlParser, OrderBy) {
  std::string text;
  for (const OrderTerm& term : Must(ParseOrderBy("a + 1 DESC, f(b, c) NULLS FIRST, d ASC"))) {
    text += Spelled(term.value) + (term.descending ? "-" : "+") + (term.nulls_first ? "! " : " ");
  }
  EXPECT_EQ(text, "(+ a 1)- (f b c)+! d+ ");
  EXPECT_TRUE(FailsWith(ParseOrderBy("a UP"), "expected ASC, DESC, NULLS or a comma"));
  EXPECT_EQ(KindOf(ParseOrderBy("a,").status()), ErrorKind::kArgument);
}

TEST(Expr, ATreeOfAnyHeightCanBeDestroyed) {
  Expr tree = Expr::Null();
  for (int i = 0; i < 200'000; ++i) tree = Expr::Call("not", {std::move(tree)});
  EXPECT_EQ(tree.height(), 200'001);
}

TEST(Expr, EqualityIgnoresPositions) {
  EXPECT_TRUE(Must(ParseSql("f(a, 1)")).Equals(Must(ParseSql("  F( a,1 )"))));
  EXPECT_FALSE(Must(ParseSql("f(a, 1)")).Equals(Must(ParseSql("f(a, 1.0)"))));
}

}  // namespace
}  // namespace skipstone::expr
