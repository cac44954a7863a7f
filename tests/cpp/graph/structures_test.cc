// Each structure against the standard container that says the same thing.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "check.h"
#include "graph/store/adjacency.h"
#include "scan/compact_numbers.h"
#include "scan/row_id_set.h"

namespace skipstone::graph {
namespace {

TEST(RowIdSet, RanksAsASortedSetDoes) {
  constexpr int64_t kFragment = 1LL << 32;
  std::vector<int64_t> run(200);
  std::iota(run.begin(), run.end(), kFragment + 5);
  const std::vector<std::vector<int64_t>> cases[] = {
      {},
      {{5, 6, 7}, {}, {2, 3, 4}},
      {{2, 3, 4}, {4, 5}},
      {{2, 3}, {5, 6}},
      {{1, 3, 2, 4}},
      {{0, 63, 64, 200, 64}},
      {{7, 1LL << 50, -9, 7}},
      {{INT64_MAX, INT64_MIN}},
      {{-2, -1, 0, 1}, {9}},
      {run, {3, 4}, {(4 * kFragment) + 70, 8, 4 * kFragment}},
  };
  for (const auto& pieces : cases) {
    std::set<int64_t> model;
    for (const auto& piece : pieces) model.insert(piece.begin(), piece.end());
    const scan::RowIdSet set(std::vector<std::span<const int64_t>>(pieces.begin(), pieces.end()));
    EXPECT_EQ(set.Members(), std::vector(model.begin(), model.end()));
    std::vector<int64_t> probes = {INT64_MIN, INT64_MAX, 1LL << 50};
    for (int64_t id = -10; id < 300; ++id) {
      for (int64_t fragment = 0; fragment < 6; ++fragment) {
        probes.push_back((fragment * kFragment) + id);
      }
    }
    std::vector<uint8_t> found(probes.size());
    set.Test(probes, found);
    for (size_t i = 0; i < probes.size(); ++i) {
      const auto member = model.find(probes[i]);
      EXPECT_EQ(found[i] != 0, member != model.end());
      EXPECT_EQ(set.Rank(probes[i]), found[i] != 0 ? std::distance(model.begin(), member) : -1);
    }
  }
}

template <typename Id>
class Adjacencies : public testing::Test {};
using IdTypes = testing::Types<uint32_t, uint64_t>;
TYPED_TEST_SUITE(Adjacencies, IdTypes);

TYPED_TEST(Adjacencies, BuiltByManyThreadsTheyHoldEachEdgeOnce) {
  using Lists = NeighbourLists<TypeParam>;
  constexpr int64_t kNodes = 50'000;
  // The targets differ only in their highest bits.
  constexpr TypeParam kStep = (Lists::kNone / 64) + 1;
  std::mt19937 random(2);
  std::vector<TypeParam> from(600'000);
  std::vector<TypeParam> to(from.size());
  for (size_t i = 0; i < from.size(); ++i) {
    from[i] = i % 101 == 0 ? Lists::kNone : random() % kNodes;
    to[i] = i % 103 == 0 ? Lists::kNone : random() % 40 * kStep;
  }
  Operation operation(Must(Context::Make({.threads = 4})));
  const Lists lists = Must(Lists::Build(kNodes, from, to, operation));
  int64_t whole = 0;
  for (ElementId edge = 0; edge < from.size(); ++edge) {
    if (from[edge] == Lists::kNone || to[edge] == Lists::kNone) continue;
    ++whole;
    ASSERT_EQ(
        std::ranges::count(lists.Between(from[edge], to[edge]), edge, &Lists::Neighbour::edge), 1);
  }
  EXPECT_EQ(lists.num_edges(), whole);
  EXPECT_TRUE(lists.Between(7, 40 * kStep).empty());
  const std::vector<ElementId> nodes = {FirstOf(3) + from[1], FirstOf(4) + from[1], kNoElement};
  EXPECT_EQ(Adjacency(lists).TotalDegree(nodes, 3), std::ssize(lists.Of(from[1])));
}

TEST(CompactNumbers, WidenOnlyWhereTheyMust) {
  for (const uint64_t largest : {uint64_t{UINT32_MAX}, uint64_t{UINT32_MAX} + 1, UINT64_MAX}) {
    scan::CompactNumbers numbers(2, largest);
    numbers.Set(1, largest);
    EXPECT_EQ(std::pair(numbers[0], numbers[1]), std::pair(uint64_t{0}, largest));
    EXPECT_EQ(numbers.memory_bytes(), largest == UINT32_MAX ? 8 : 16);
  }
}

}  // namespace
}  // namespace skipstone::graph
