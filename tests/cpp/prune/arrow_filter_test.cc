// Arrow expressions keep Arrow's meaning, both when evaluated and when judged.
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/expression.h>

#include <cmath>

#include "check.h"
#include "prune/sample_zones.h"

namespace skipstone::prune {
namespace {

namespace cp = arrow::compute;
using cp::call;
using cp::Expression;
using cp::field_ref;
using cp::literal;

Filter FilterOf(const Expression& expression, const std::string& sql = "") {
  return {sql, {}, std::make_shared<Expression>(expression)};
}

Expression IsIn(const char* column, const filter::SharedArray& set,
                cp::SetLookupOptions::NullMatchingBehavior nulls = cp::SetLookupOptions::MATCH) {
  return call("is_in", {field_ref(column)}, cp::SetLookupOptions(set, nulls));
}

TEST(ArrowFilter, KeepsArrowsMeaning) {
  const auto point = arrow::struct_({arrow::field("x", arrow::int32())});
  const filter::BatchPtr batch =
      filter::BatchOf({{"d", filter::Json(arrow::float64(), "[1, 9, NaN, null]")},
                       {"p", filter::Json(point, "[[1], [2], null, [2]]")},
                       {"c", filter::Json(arrow::dictionary(arrow::int8(), arrow::utf8()),
                                          R"(["a", "b", "a", null])")}});
  const auto matches = [&](const Expression& expression, const std::string& sql = "") {
    return Must(filter::MatchRows(FilterOf(expression, sql), *batch));
  };
  const Expression above = cp::greater(field_ref("d"), literal(5));
  const Expression x = field_ref(arrow::FieldRef("p", "x"));
  EXPECT_EQ(matches(above), "0100");
  EXPECT_EQ(matches(cp::not_(above)), "1010");
  EXPECT_EQ(matches(cp::not_(above), "d > 5"), "0010");
  EXPECT_EQ(matches(cp::not_(IsIn("c", filter::Json(arrow::utf8(), R"(["a"])")))), "0101");
  EXPECT_EQ(matches(cp::equal(call("add", {x, x}), literal(4))), "0101");
  EXPECT_EQ(matches(cp::and_(above, cp::is_valid(field_ref(arrow::FieldPath{1, 0})))), "0100");
  EXPECT_EQ(matches(literal(false)), "0000");

  const auto fails = [&](const Expression& expression, const std::string& text) {
    return FailsWith(filter::MatchRows(FilterOf(expression), *batch), text);
  };
  EXPECT_TRUE(fails(cp::is_valid(field_ref("D")), R"(did you mean "d")"));
  EXPECT_TRUE(fails(field_ref("d"), "not a boolean"));
  EXPECT_TRUE(fails(call("unique", {above}), "in the filter expression"));
  EXPECT_TRUE(fails(Expression(), "empty"));
  EXPECT_TRUE(fails(cp::equal(call("divide", {x, literal(0)}), x), "divide by zero"));
  Expression deep = above;
  for (int i = 0; i < 1001; ++i) deep = cp::not_(deep);
  EXPECT_TRUE(fails(deep, "nests more than"));
}

TEST(ArrowFilter, VerdictsAgreeWithArrow) {
  std::vector<Expression> understood = {
      field_ref("b"),
      cp::is_null(field_ref("d"), true),
      cp::is_valid(field_ref("p")),
      call("is_nan", {field_ref("f")}),
      cp::less(field_ref("i"), literal(2.5)),
      cp::less(field_ref("day"), field_ref("ts")),
      cp::equal(field_ref("c"), literal("ab")),
      cp::equal(field_ref("d"), literal(std::nan(""))),
      call("starts_with", {field_ref("s")}, cp::MatchSubstringOptions("a")),
      IsIn("d", filter::Json(arrow::float64(), "[2, 7]")),
  };
  for (const char* name :
       {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}) {
    understood.push_back(call(name, {field_ref("f"), literal(0.1)}));
    understood.push_back(call(name, {literal(2), field_ref("d")}));
  }
  for (const auto nulls : {cp::SetLookupOptions::MATCH, cp::SetLookupOptions::SKIP,
                           cp::SetLookupOptions::EMIT_NULL, cp::SetLookupOptions::INCONCLUSIVE}) {
    understood.push_back(IsIn("i", filter::Json(arrow::int64(), "[1, 2, 300, null]"), nulls));
  }
  std::vector<Expression> all = understood;
  all.push_back(IsIn("d", filter::Json(arrow::float64(), "[0, NaN]")));
  all.push_back(IsIn("f", filter::Json(arrow::float64(), "[0.1]")));
  all.push_back(cp::less(field_ref("f"), field_ref("d")));
  all.push_back(
      cp::less(call("cast", {field_ref("u")}, cp::CastOptions::Unsafe(arrow::int8())), literal(0)));

  std::mt19937 random(3);
  const filter::BatchPtr batch = SampleRows(random, 100);
  const auto decided = [&](const Expression& expression) {
    SCOPED_TRACE(expression.ToString());
    const filter::BoundFilter filter = Must(filter::Bind(FilterOf(expression), *batch->schema()));
    return std::ranges::count_if(Must(CheckedVerdicts(filter, *batch, random)),
                                 [](Verdict verdict) { return verdict != Verdict::kSome; });
  };
  for (const Expression& expression : understood) {
    EXPECT_GT(decided(expression), 10) << expression.ToString();
  }
  for (const Expression& expression : all) {
    decided(expression);
    decided(cp::not_(expression));
    for (const char* name : {"and_kleene", "or_kleene", "and", "or", "xor"}) {
      const Expression joined = call(name, {expression, all[random() % all.size()]});
      decided(joined);
      decided(cp::not_(joined));
    }
  }
}

}  // namespace
}  // namespace skipstone::prune
