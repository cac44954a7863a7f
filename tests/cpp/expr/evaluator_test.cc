#include "expr/evaluator.h"

#include <arrow/array/array_base.h>
#include <arrow/json/from_string.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "check.h"
#include "types/value_text.h"

namespace skipstone::expr {
namespace {

ArrayPtr Values(const TypePtr& type, const std::string& json) {
  return Must(arrow::json::ArrayFromJSONString(type, json))->data();
}
Vector Flat(const TypePtr& type, const std::string& json) {
  return Vector::Flat(Values(type, json));
}
BoundExprPtr Int(int64_t value) {
  return MakeConstant(Values(arrow::int64(), Concat("[", value, "]")), /*adapts=*/true);
}
BoundExprPtr Call(std::string_view name, BoundExprs args) {
  return Must(MakeCall(name, std::move(args)));
}

// The values with spaces between them, or the error.
std::string Shown(const BoundExprPtr& expr, const std::vector<Vector>& columns,
                  DictionaryMemo* memo = nullptr) {
  const auto result =
      Evaluate(*expr, {.columns = columns, .rows = columns[0].size(), .memo = memo});
  if (!result.ok()) return result.status().message();
  const ArrayPtr values = Must(result->Flatten());
  EXPECT_TRUE(values->type->Equals(*expr->type));
  std::string text;
  for (int64_t row = 0; row < values->length; ++row) {
    text += (row == 0 ? "" : " ") + types::DisplayText(*values, row).value_or("-");
  }
  return text;
}

const BoundExprPtr kX = MakeColumn(0, arrow::int64());

// Gives its argument back, and counts the values.
BoundExprPtr Counting(int64_t& count) {
  const auto kernel = [&count](std::span<const Vector> args, int64_t rows) {
    count += rows;
    return args[0].values();
  };
  return Must(MakeCall("counting", {kX}, {.type = arrow::int64(), .kernel = kernel}));
}

TEST(Evaluator, ComputesABranchOnlyForTheRowsThatReachIt) {
  const std::vector columns = {Flat(arrow::int64(), "[1, 9223372036854775807, null, 3]")};
  const auto next = Call("+", {kX, Int(1)});
  const auto small = Call("less", {kX, Int(5)});
  const auto even = Call("equal", {next, Int(2)});
  EXPECT_EQ(Shown(next, columns),
            "overflow: 9223372036854775807 + 1 does not fit in 64 bits (BIGINT)");
  EXPECT_EQ(Shown(Call("case", {small, next, Int(0)}), columns), "2 0 0 4");
  EXPECT_EQ(Shown(Call("case", {small, next}), columns), "2 - - 4");
  EXPECT_EQ(Shown(Call("and", {small, even}), columns), "true false - false");
  EXPECT_EQ(Shown(Call("or", {Call("not", {small}), even}), columns), "true true - false");
  EXPECT_EQ(Shown(Call("coalesce", {kX, next, Int(7)}), columns), "1 9223372036854775807 7 3");
}

TEST(Evaluator, AConstantThatFailsDoesSoOnlyIfARowReachesIt) {
  const auto never = Call("*", {Int(INT64_MAX), Int(2)});
  EXPECT_TRUE(Call("*", {Int(3), Int(2)})->is_constant());
  EXPECT_EQ(Shown(Call("coalesce", {kX, never}), {Flat(arrow::int64(), "[1]")}), "1");
  EXPECT_TRUE(Shown(Call("coalesce", {kX, never}), {Flat(arrow::int64(), "[null]")})
                  .starts_with("overflow"));
}

TEST(Evaluator, ComputesEachEntryOfADictionaryOnce) {
  const ArrayPtr entries = Values(arrow::int64(), "[10, 20]");
  const std::vector columns = {
      Vector::Selected(entries, Values(arrow::int32(), "[1, 1, null, 0]"))};
  int64_t count = 0;
  const auto expr = Call("+", {Counting(count), Int(1)});
  DictionaryMemo memo;
  for (int batch = 0; batch < 3; ++batch) EXPECT_EQ(Shown(expr, columns, &memo), "21 21 - 11");
  EXPECT_EQ(count, 2);
}

TEST(Evaluator, LeavesALargeDictionaryAloneForFewRows) {
  const ArrayPtr entries = Values(arrow::int64(), "[10, 20, 30, 40]");
  int64_t count = 0;
  EXPECT_EQ(Shown(Counting(count), {Vector::Selected(entries, Values(arrow::int32(), "[2]"))}),
            "30");
  EXPECT_EQ(count, 1);
}

TEST(Evaluator, AnEntryThatNoRowUsesCannotFail) {
  const ArrayPtr entries = Values(arrow::int64(), "[1, 9223372036854775807]");
  const auto next = Call("+", {kX, Int(1)});
  DictionaryMemo memo;
  const auto with = [&](const std::string& indices) {
    return Shown(next, {Vector::Selected(entries, Values(arrow::int32(), indices))}, &memo);
  };
  EXPECT_EQ(with("[0, 0, 0]"), "2 2 2");
  EXPECT_TRUE(with("[0, 1, 0]").starts_with("overflow"));
}

TEST(Evaluator, IeeeLeavesNanUnorderedAndRoundsNoInteger) {
  const std::vector columns = {Flat(arrow::int64(), "[1, 9007199254740993, 2]"),
                               Flat(arrow::float64(), "[NaN, 9007199254740992, 2]")};
  const auto y = MakeColumn(1, arrow::float64());
  EXPECT_EQ(Shown(Call("less_equal", {kX, y}), columns), "true true true");
  EXPECT_EQ(Shown(Call("ieee_less_equal", {kX, y}), columns), "false false true");
  EXPECT_EQ(Shown(Call("ieee_less", {y, kX}), columns), "false true false");
  EXPECT_EQ(Shown(Call("ieee_not_equal", {y, y}), columns), "true false false");
  EXPECT_EQ(Shown(Call("ieee_greater", {y, Int(2)}), columns), "false true false");
}

TEST(Evaluator, CypherDividesIntegersTowardZero) {
  const std::vector columns = {Flat(arrow::int64(), "[7, -7, null]")};
  EXPECT_EQ(Shown(Call("cypher_divide", {kX, Int(2)}), columns), "3 -3 -");
  EXPECT_EQ(Shown(Call("/", {kX, Int(2)}), columns), "3.5 -3.5 -");
  EXPECT_EQ(Shown(Call("//", {kX, Int(0)}), columns), "- - -");
  EXPECT_EQ(Shown(Call("cypher_modulo", {kX, Int(0)}), columns), "an integer was divided by zero");
}

TEST(Evaluator, BoundsTheDepthOfATree) {
  Result<BoundExprPtr> expr = kX;
  for (int i = 0; i < 2'000 && expr.ok(); ++i) expr = MakeCall("+", {*expr, kX});
  EXPECT_EQ(expr.status().message(), "the expression nests more than 1000 deep");
}

}  // namespace
}  // namespace skipstone::expr
