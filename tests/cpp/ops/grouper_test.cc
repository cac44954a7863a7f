#include "ops/grouper.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "ops/key_table.h"
#include "ops/sorter.h"
#include "samples.h"

namespace skipstone::ops {
namespace {

using enum AggregateKind;

// In the order of the first key.
Result<std::vector<expr::Vector>> Grouped(const std::vector<expr::Vector>& columns, int keys,
                                          std::vector<Aggregate> aggregates) {
  Grouping grouping{{}, keys, std::move(aggregates)};
  for (const expr::Vector& column : columns) grouping.types.push_back(column.type());
  Operation operation(nullptr);
  ARROW_ASSIGN_OR_RAISE(
      auto groups, Through([&] { return MakeGrouper(grouping, operation); }, columns, operation));
  if (keys == 0) return groups;
  const auto order = Must(SortRows(groups, groups[0].size(), {{SortKey{}}}, operation));
  const auto rows = Must(expr::MakeSelection(std::vector<uint32_t>(order.begin(), order.end())));
  for (expr::Vector& column : groups) column = Must(column.Select(rows));
  return groups;
}

std::string Counts(const std::vector<int64_t>& counts) {
  return Text(expr::Vector::Flat(
      Must(ToArray({.words = counts.data()}, std::ssize(counts), arrow::int64()))));
}

// The parameter is the size at which its numbers become wide: at once, on the way, or never.
class KeyTables : public testing::TestWithParam<int64_t> {};
INSTANTIATE_TEST_SUITE_P(, KeyTables, testing::Values(0, 600, KeyTable::kMostTagged));

TEST_P(KeyTables, NumberTuplesInTheOrderFirstSeen) {
  std::mt19937 random(1);
  const std::vector<ArrayPtr> ladders = Ladders();
  KeyTable table(GetParam());
  std::map<std::vector<uint32_t>, uint64_t> model;
  for (int round = 0; round < 6; ++round) {
    std::vector<expr::Vector> keys;
    std::vector<std::vector<uint32_t>> tuples(700);
    for (const int ladder : {5, 8, 10, 12, 17}) {
      const auto ranks = RandomRanks(ladders[ladder], 700, random);
      keys.push_back(Picked(ladders[ladder], ranks));
      for (int row = 0; row < 700; ++row) tuples[row].push_back(ranks[row]);
    }
    std::vector<uint64_t> before(700);
    std::vector<uint64_t> after(700);
    std::ranges::transform(tuples, before.begin(), [&](const auto& tuple) {
      return model.contains(tuple) ? model[tuple] : KeyTable::kAbsent;
    });
    std::ranges::transform(tuples, after.begin(), [&](const auto& tuple) {
      return model.try_emplace(tuple, model.size()).first->second;
    });
    ASSERT_EQ(table.Find(keys), before);
    ASSERT_EQ(table.Insert(keys), after);
  }
}

TEST(KeyTable, ValuesThatDifferCanBeOneKey) {
  const auto numbers = [](const TypePtr& type, const std::string& values) {
    return KeyTable().Insert({{Flat(type, values)}});
  };
  const std::vector<uint64_t> pairs = {0, 0, 1, 1};
  EXPECT_EQ(numbers(arrow::float64(), "[0.0, -0.0, NaN, -NaN]"), pairs);
  EXPECT_EQ(numbers(arrow::list(arrow::float32()), "[[0.0], [-0.0], [NaN], [-NaN]]"), pairs);
  EXPECT_EQ(numbers(arrow::month_day_nano_interval(), "[[1, 0, 0], [0, 30, 0], null, null]"),
            pairs);
}

TEST(Grouper, EveryTypeIsAKeyAndAnArgument) {
  std::mt19937 random(3);
  for (const ArrayPtr& ladder : Ladders()) {
    const uint32_t null = ladder->length - 1;
    const auto keys = RandomRanks(ladder, 800, random);
    auto values = RandomRanks(ladder, 800, random);
    std::vector<int64_t> rows(null + 1);
    std::vector<int64_t> counts(null + 1);
    std::vector<std::set<uint32_t>> seen(null + 1);
    for (size_t i = 0; i < keys.size(); ++i) {
      if (values[i] < keys[i]) values[i] = null;
      ++rows[keys[i]];
      counts[keys[i]] += values[i] != null;
      if (values[i] != null) seen[keys[i]].insert(values[i]);
    }
    std::vector<int64_t> distinct;
    std::vector<uint32_t> least;
    std::vector<uint32_t> most;
    for (const auto& ranks : seen) {
      distinct.push_back(std::ssize(ranks));
      least.push_back(ranks.empty() ? null : *ranks.begin());
      most.push_back(ranks.empty() ? null : *ranks.rbegin());
    }
    const auto got =
        Must(Grouped({Picked(ladder, keys), Picked(ladder, values)}, 1,
                     {{}, {kCount, 1}, {kCount, 1, true}, {kMinimum, 1}, {kMaximum, 1}}));
    SCOPED_TRACE(ladder->type->ToString());
    EXPECT_EQ(Text(got[0]), Text(expr::Vector::Flat(ladder)));
    EXPECT_EQ(Text(got[1]), Counts(rows));
    EXPECT_EQ(Text(got[2]), Counts(counts));
    EXPECT_EQ(Text(got[3]), Counts(distinct));
    EXPECT_EQ(Text(got[4]), Text(Picked(ladder, least)));
    EXPECT_EQ(Text(got[5]), Text(Picked(ladder, most)));
  }
}

TEST(Grouper, ResultsWithoutKeys) {
  using namespace arrow;  // NOLINT
  struct Case {
    Aggregate aggregate;
    TypePtr type;
    const char* values;
    TypePtr result_type;
    const char* result;
  };
  const TypePtr huge = decimal128(38, 0);
  for (const Case& c : std::vector<Case>{
           {{kSum, 0}, int64(), "[9223372036854775807, 1]", huge, R"(["9223372036854775808"])"},
           {{kSum, 0}, uint64(), "[18446744073709551615, 1]", huge, R"(["18446744073709551616"])"},
           {{kSum, 0}, boolean(), "[true, true, null]", huge, R"(["2"])"},
           {{kSum, 0, true}, int8(), "[-1, -1, -2]", huge, R"(["-3"])"},
           {{kSum, 0}, int8(), "[null]", huge, "[null]"},
           {{kSum, 0}, decimal128(30, 1), R"(["-1.5", "0.2"])", decimal128(38, 1), R"(["-1.3"])"},
           {{kTotal, 0}, int8(), "[]", int64(), "[0]"},
           {{kTotal, 0}, float32(), "[1.5, 2]", float64(), "[3.5]"},
           {{kAverage, 0}, decimal128(5, 1), R"(["1.5", null, "2.0"])", float64(), "[1.75]"},
           {{kAverage, 0}, int32(), "[]", float64(), "[null]"},
           {{kCount, 0, true}, utf8(), "[]", int64(), "[0]"},
           {{kMaximum, 0}, int64(), "[-5, -3, -9]", int64(), "[-3]"},
           {{kCollect, 0}, utf8(), "[]", list(utf8()), "[[]]"},
           {{kCollect, 0, true}, int8(), "[3, null, 1, 3]", list(int8()), "[[3, 1]]"},
       }) {
    EXPECT_EQ(Text(Must(Grouped({Flat(c.type, c.values)}, 0, {c.aggregate}))[0]),
              Text(Flat(c.result_type, c.result)));
  }
}

TEST(Grouper, OneRowOfALargerDictionary) {
  const ArrayPtr entries = Json(arrow::utf8(), R"(["a", "b", "c", "d", "e", "f", "g", "h"])");
  const auto got = Must(Grouped({Picked(entries, {7})}, 1, {{kMaximum, 0}}));
  EXPECT_EQ(Text(got[1]), Text(Picked(entries, {7})));
}

TEST(Grouper, CollectsInOrderForEachGroup) {
  const auto got = Must(Grouped({Flat(arrow::int8(), "[2, 1, 2, 3, 2]"),
                                 Flat(arrow::uint64(), "[7, 4294967295, 5, null, 7]")},
                                1, {{kCollect, 1}, {kCollect, 1, true, true}}));
  const TypePtr lists = arrow::list(arrow::uint64());
  EXPECT_EQ(Text(got[1]), Text(Flat(lists, "[[4294967295], [7, 5, 7], []]")));
  EXPECT_EQ(Text(got[2]), Text(Flat(lists, "[[4294967295], [7, 5], []]")));
}

TEST(Grouper, ASumThatDoesNotFitIsAnError) {
  const auto big = Json(arrow::decimal128(38, 0), "[\"6" + std::string(37, '0') + "\"]");
  for (const int rows : {2, 6}) {
    EXPECT_TRUE(
        FailsWith(Grouped({expr::Vector::Constant(big, rows)}, 0, {{kSum, 0}}), "overflow"));
  }
  EXPECT_TRUE(FailsWith(
      Grouped({Flat(arrow::int64(), "[9223372036854775807, 1]")}, 0, {{kTotal, 0}}), "overflow"));
}

TEST(Grouper, StopsBeforeItOutgrowsTheBudget) {
  std::vector<uint32_t> numbers(100'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto column = expr::Vector::Flat(Must(expr::MakeSelection(numbers)));
  for (const Grouping& grouping :
       {Grouping{{column.type()}, 1}, Grouping{{column.type()}, 0, {{kCount, 0, true}}},
        Grouping{{column.type()}, 0, {{kCollect, 0}}}}) {
    Operation operation(Must(Context::Make({.memory_bytes = 1 << 20})));
    EXPECT_TRUE(FailsWith(MakeGrouper(grouping, operation)->Consume({{column}}, column.size()),
                          "too small for the groups of this query"));
    EXPECT_LE(operation.runtime().budget.peak(), 1 << 20);
    EXPECT_EQ(operation.runtime().budget.used(), 0);
  }
}

}  // namespace
}  // namespace skipstone::ops
