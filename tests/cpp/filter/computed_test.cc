// Tests on computed values: their preimages, and the guards that keep them from failing.
#include <arrow/array/util.h>

#include <limits>
#include <string>
#include <vector>

#include "check.h"
#include "filter/compile.h"
#include "filter/match_rows.h"
#include "filter/node.h"
#include "types/keys.h"

namespace skipstone::filter {
namespace {

bool HasPreimage(const BoundFilter& filter) {
  const auto& shape = filter.conjuncts.at(0).node->shape;
  const auto* computed = std::get_if<ExprTest>(&shape);
  return computed != nullptr ? !computed->preimage.empty()
                             : std::holds_alternative<ValueTest>(shape);
}

// Each value alone, so that those which fail do not hide the others.
void ExpectPreimages(const SharedArray& values, const std::vector<std::string>& tests) {
  const BatchPtr batch = BatchOf({{"x", values}});
  for (const std::string& test : tests) {
    for (const std::string& sql : {test, "NOT (" + test + ")"}) {
      const BoundFilter filter = Must(Bind({sql}, *batch->schema()));
      EXPECT_TRUE(HasPreimage(filter)) << sql;
      for (int64_t row = 0; row < values->length(); ++row) {
        const BatchPtr one = batch->Slice(row, 1);
        EXPECT_EQ(MatchRows(filter, *one).ValueOr("fails"),
                  EvaluatedRows({sql}, *one).ValueOr("fails"))
            << sql << " on " << one->ToString();
      }
    }
  }
}

SharedArray OfKeys(const TypePtr& type, const std::vector<types::Int128>& keys) {
  return arrow::MakeArray(Must(types::ArrayOfKeys(type, keys)));
}

TEST(Preimage, Integers) {
  ExpectPreimages(
      Json(arrow::int8(),
           "[-128, -127, -65, -64, -7, -3, -1, 0, 1, 2, 3, 6, 63, 64, 126, 127, null]"),
      {"x + 1 < 3", "x + 1 = 128", "3 - x >= 2", "-x IN (1, -2, 127)", "x * 2 BETWEEN -6 AND 5",
       "x * -2 = 128", "x // 3 = 0", "x // -3 IN (1, -2, NULL)", "x / 2 > 1", "x::UTINYINT < 3",
       "TRY_CAST(x AS UTINYINT) IS NULL", "(x - 1) * 2 + 3 <> 5", "x + 0.5 > 2"});
  ExpectPreimages(
      Json(arrow::uint64(), "[0, 1, 5, 9223372036854775808, 18446744073709551615, null]"),
      {"x - 1 < 4", "x::BIGINT > 1", "x::DOUBLE >= 9223372036854775808"});
}

TEST(Preimage, FloatsAndDecimals) {
  const char* const floats =
      "[-Inf, -3e38, -2.5, -0.0, 0, 0.1, 0.5, 1.5, 2.5, 3e38, Inf, NaN, null]";
  for (const TypePtr& type : {arrow::float32(), arrow::float64()}) {
    ExpectPreimages(Json(type, floats),
                    {"x + 1 > 1.1", "-x > 0", "1 - x <= 0.5", "x * 2 = 'inf'", "x::INT = 2",
                     "floor(x) IN (0, -3)", "sqrt(x) < 1", "x::DOUBLE = 0.1"});
  }
  ExpectPreimages(
      Json(arrow::decimal128(5, 2), R"(["-999.99", "-0.50", "0.49", "0.50", "999.99"])"),
      {"round(x) = 1", "x * 1.5 >= 0.75", "x::TINYINT < 0", "ceil(x) = 0"});
}

TEST(Preimage, Times) {
  constexpr types::Int128 kMost = std::numeric_limits<int64_t>::max();
  constexpr types::Int128 kDay = 86'400'000'000;
  ExpectPreimages(OfKeys(arrow::timestamp(arrow::TimeUnit::MICRO),
                         {-kMost, -kDay - 1, -kDay, -1, 0, kDay - 1, kDay, 30 * kDay - 1, 30 * kDay,
                          31 * kDay, 365 * kDay - 1, 365 * kDay, kMost - 1, kMost}),
                  {"x::DATE = '1969-12-31'", "x::DATE > '1970-01-01'", "year(x) = 1970",
                   "year(x) IS NULL", "year(x::DATE) + 1 IN (1970, 1972)",
                   "date_trunc('month', x) = '1970-01-01'", "x + INTERVAL 1 DAY > '1970-01-02'",
                   "epoch(x) < 0", "TIMESTAMP '1970-01-31' - x < INTERVAL 1 MONTH",
                   "x - TIMESTAMP '1970-01-01' IN (INTERVAL 24 HOUR, NULL)"});
  constexpr types::Int128 kLastDay = std::numeric_limits<int32_t>::max();
  ExpectPreimages(OfKeys(arrow::date32(), {-kLastDay, -1, 0, 30, 31, 365, kLastDay - 1, kLastDay}),
                  {"x + 1 = '1970-01-01'", "x::TIMESTAMP > '1970-01-01 12:00'", "year(x) >= 1970",
                   "x - DATE '1970-01-01' BETWEEN 0 AND 30"});
}

TEST(Preimage, TheStartOfAText) {
  ExpectPreimages(
      Json(arrow::utf8(),
           R"(["", "a", "aé", "aé\u0000", "aéz", "aê", "ab", "abc", "b", "éé", null])"),
      {"left(x, 2) = 'aé'", "left(x, 2) = 'a'", "substr(x, 1, 2) IN ('abc', 'éé', '', NULL)",
       "left(x, 2) > 'ab'", "left(x, 2) <= 'aéa'", "left(x, 1) BETWEEN 'aa' AND 'é'"});
}

// Adding a month to the last days of January keeps the time of day, so it does not keep order.
TEST(Preimage, IsNotClaimedWhereOrderIsLost) {
  const BatchPtr batch = BatchOf({{"x", Json(arrow::timestamp(arrow::TimeUnit::MICRO),
                                             R"(["1970-01-30 23:00", "1970-01-31 01:00"])")}});
  EXPECT_EQ(Must(MatchRows(Filter{"x + INTERVAL 1 MONTH > '1970-02-28 12:00'"}, *batch)), "10");
  EXPECT_EQ(Must(MatchRows(Filter{"hour(x) = 1"}, *batch)), "01");
}

TEST(Preimage, IsNotClaimedWhereAnOverflowGivesAResultAgain) {
  const BatchPtr batch = BatchOf({{"x", Json(arrow::float64(), "[1, 1e100, 1e308]")}});
  EXPECT_EQ(Must(MatchRows(Filter{"TRY_CAST(x * 10 AS FLOAT) > 0.5"}, *batch)), "101");
  EXPECT_EQ(Must(MatchRows(Filter{"TRY_CAST(x * 10 AS FLOAT) IS NULL"}, *batch)), "010");
}

TEST(Computed, AFunctionOfADictionarySeesEachEntryOnce) {
  int64_t seen = 0;
  const auto kernel = [&](std::span<const expr::Vector> args, int64_t rows) {
    seen += rows;
    return args[0].Flatten();
  };
  const ColumnPath path = {{0}, "x", arrow::dictionary(arrow::int32(), arrow::boolean())};
  const auto condition = Must(expr::MakeCall("same", {expr::MakeColumn(0, path.type)},
                                             {.type = arrow::boolean(), .kernel = kernel}));
  const auto node = std::make_shared<Node>(Must(Compile(condition, {&path, 1})));
  Complete(*node);
  const ArrayPtr column = Json(arrow::int32(), "[0, 1, 1, null, 0, 1, 1, 1]")->data();
  column->type = path.type;
  column->dictionary = Json(arrow::boolean(), "[false, true]")->data();
  std::vector<uint8_t> out(column->length);
  Must(Evaluate({node, {0}}, {&column, 1}, out));
  EXPECT_EQ(out, (std::vector<uint8_t>{0, 1, 1, 0, 0, 1, 1, 1}));
  EXPECT_EQ(seen, 2);
}

TEST(Guards, KeepRowsFromWhatWouldFail) {
  const BatchPtr batch = BatchOf({{"s", Json(arrow::utf8(), R"(["7", "x", null, "1"])")},
                                  {"ok", Json(arrow::boolean(), "[true, false, null, true]")},
                                  {"n", Json(arrow::int8(), "[1, 127, null, 5]")}});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ok AND s::INT > 1", "1000"},
      {"s::INT > 1 AND ok", "1000"},
      {"s <> 'x' AND s::INT > 1", "1000"},
      {"NOT ok OR s::INT > 1", "1100"},
      {"NOT (ok AND s::INT > 1)", "0101"},
      {"n = 5 OR (ok AND (s::INT > 1 OR n + 1 = 0))", "1001"},
      {"(ok AND s::INT > 1) OR (n = 5 AND s::INT > 1)", "1000"},
      {"n < 127 AND n + 1 > 2", "0001"},
      {"n::INT + 1 < 100 AND s::INT > 1", "1000"},
      {"CASE WHEN ok THEN s::INT ELSE 9 END > 1", "1110"},
  };
  for (const auto& [sql, matches] : cases) {
    EXPECT_EQ(MatchRows(Filter{sql}, *batch).ValueOr("fails"), matches) << sql;
  }
  EXPECT_TRUE(FailsWith(MatchRows(Filter{"s::INT > 1"}, *batch), "'x'"));
  EXPECT_EQ(KindOf(MatchRows(Filter{"n + 1 > 2"}, *batch).status()), ErrorKind::kFilter);
}

}  // namespace
}  // namespace skipstone::filter
