#include "ops/sorter.h"

#include <algorithm>
#include <numeric>

#include "samples.h"

namespace skipstone::ops {
namespace {

std::vector<expr::Vector> Sorted(const Ordering& ordering, const std::vector<expr::Vector>& rows) {
  Operation operation(nullptr);
  return Must(
      Through([&] { return std::make_unique<Sorter>(ordering, operation); }, rows, operation));
}

// The rows in the order of their ranks, of which the highest is null.
std::vector<int64_t> ByRank(const std::vector<uint32_t>& ranks, int64_t null, SortKey key) {
  std::vector<int64_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t row) -> int64_t {
    if (ranks[row] == null) return key.nulls_first ? -100 : 100;
    return key.descending ? -int64_t{ranks[row]} : ranks[row];
  });
  return order;
}

TEST(SortRows, IsStableForEveryTypeAndDirection) {
  std::mt19937 random(1);
  Operation operation(nullptr);
  for (const ArrayPtr& ladder : Ladders()) {
    for (int way = 0; way < 8; ++way) {
      const SortKey key{0, (way & 1) != 0, (way & 2) != 0};
      const auto ranks = RandomRanks(ladder, (way & 4) != 0 ? 300 : 40, random);
      EXPECT_EQ(Must(SortRows({{Picked(ladder, ranks)}}, std::ssize(ranks), {{key}}, operation)),
                ByRank(ranks, ladder->length - 1, key))
          << *ladder->type << " " << way;
    }
  }
}

TEST(Sorter, GivesAnyWindowOfTheOrderWithValuesUnchanged) {
  std::mt19937 random(2);
  std::vector<uint32_t> numbers(700);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto ids = expr::Vector::Flat(Must(expr::MakeSelection(numbers)));
  for (const ArrayPtr& ladder : Ladders()) {
    for (const int limit : {0, 1, 30, 1000}) {
      const SortKey key{0, random() % 2 == 0, random() % 2 == 0};
      const auto ranks = RandomRanks(ladder, 700, random);
      const int offset = static_cast<int>(random() % 3);
      const auto got = Sorted({{ladder->type, ids.type()}, {key, {1}}, {}, offset, limit},
                              {Picked(ladder, ranks), ids});
      const auto order = ByRank(ranks, ladder->length - 1, key);
      const auto rows = Must(expr::MakeSelection(std::vector<uint32_t>(
          order.begin() + offset, order.begin() + std::min(700, offset + limit))));
      EXPECT_TRUE(arrow::MakeArray(got[1].values())->Equals(arrow::MakeArray(rows)))
          << *ladder->type << " " << limit;
      EXPECT_EQ(Text(got[0]), Text(Must(Picked(ladder, ranks).Select(rows))));
    }
  }
}

TEST(Sorter, DistinctRowsUnderALimit) {
  std::vector<uint32_t> values(3000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = (3000 - i) % 400;
  const auto column = expr::Vector::Flat(Must(expr::MakeSelection(values)));
  EXPECT_EQ(Text(Sorted({{column.type()}, {{0}}, {0}, 1, 3}, {column})[0]),
            Text(Flat(arrow::int32(), "[1, 2, 3]")));
  EXPECT_EQ(Sorted({{column.type()}, {}, {0}}, {column})[0].size(), 400);
}

TEST(Sorter, TheCutoffRulesOutLaterRows) {
  Operation operation(nullptr);
  const Ordering ordering{.types = {arrow::int64()}, .keys = {{0, true}}, .limit = 2};
  Sorter sorter(ordering, operation);
  Must(sorter.Consume({{Flat(arrow::int64(), "[5]")}}, 1));
  EXPECT_EQ(Must(sorter.Cutoff()), nullptr);
  Must(sorter.Consume({{Flat(arrow::int64(), "[9, null, 7]")}}, 3));
  EXPECT_EQ(Must(sorter.Cutoff())->GetValues<int64_t>(1)[0], 7);
  EXPECT_EQ(sorter.Contenders(Flat(arrow::int64(), "[6, 7, null, 8]")),
            (std::vector<uint32_t>{1, 3}));
}

TEST(Sorter, OnlyTheWantedRowsCountAgainstTheBudget) {
  Operation operation(Must(Context::Make({.memory_bytes = 1 << 20})));
  const auto column = expr::Vector::Constant(Json(arrow::int64(), "[1]"), 200'000);
  Ordering ordering{.types = {arrow::int64()}, .keys = {{0}}};
  EXPECT_TRUE(FailsWith(Sorter(ordering, operation).Consume({{column}}, column.size()),
                        "too small for the rows of this query"));
  ordering.limit = 10;
  Must(Sorter(ordering, operation).Consume({{column}}, column.size()));
  EXPECT_LE(operation.runtime().budget.peak(), 1 << 20);
  EXPECT_EQ(operation.runtime().budget.used(), 0);
}

}  // namespace
}  // namespace skipstone::ops
