#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <random>
#include <set>

#include "check.h"
#include "sources/ducklake/catalog/bucket.h"
#include "sources/ducklake/catalog/row_id_record.h"
#include "table/interval_index.h"

namespace skipstone::ducklake {
namespace {

TEST(IntervalIndex, FindsWhatASearchOfEveryPairFinds) {
  std::mt19937 random(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  for (int round = 0; round < 300; ++round) {
    std::vector<IntervalIndex::Entry> entries;
    for (int64_t tag = below(40); tag > 0; --tag) {
      const int64_t first = below(200) - 20;
      entries.push_back({{first, first + below(below(5) == 0 ? 150 : 6)}, tag});
    }
    std::vector<int64_t> ids;
    for (int64_t id = -30; id < 260; id += 1 + below(1 + round % 50)) ids.push_back(id);

    std::multiset<std::pair<int64_t, int64_t>> expected;
    for (const auto& entry : entries) {
      for (const int64_t id : ids) {
        if (entry.interval.Holds(id)) expected.emplace(entry.tag, id);
      }
    }
    std::multiset<std::pair<int64_t, int64_t>> found;
    IntervalIndex(entries).Find(ids, [&](const auto& entry, std::span<const int64_t> held) {
      for (const int64_t id : held) found.emplace(entry.tag, id);
    });
    ASSERT_EQ(found, expected) << "round " << round;
  }
}

TEST(CoverIds, IsExactForFewRuns) {
  using Limits = std::numeric_limits<int64_t>;
  EXPECT_TRUE(CoverIds({}).empty());
  EXPECT_EQ(CoverIds({7, 1, 2, 2, 0}), (std::vector<Interval>{{0, 2}, {7, 7}}));
  EXPECT_EQ(CoverIds({Limits::max(), Limits::min()}).size(), 2);
}

TEST(CoverIds, IsBoundedAndKeepsTheWidestGaps) {
  std::vector<int64_t> ids(3000);
  for (int64_t i = 0; i < 3000; ++i) ids[i] = 2 * i + i / 1000 * 1'000'000;
  const std::vector<Interval> ranges = CoverIds(ids);
  EXPECT_EQ(ranges.size(), kMostRowIdRanges);
  const auto covering = [&](int64_t id) {
    return std::ranges::count_if(ranges, [&](const Interval& range) { return range.Holds(id); });
  };
  for (const int64_t id : ids) ASSERT_EQ(covering(id), 1) << id;
  EXPECT_EQ(covering(500'000), 0);
  EXPECT_EQ(covering(1'500'000), 0);
}

// The two hashes are the test vectors of Iceberg's specification.
TEST(Bucket, MatchesPublishedHashes) {
  constexpr int32_t kMost = std::numeric_limits<int32_t>::max();
  EXPECT_EQ(BucketOf(types::Int128{34}, *arrow::int32(), kMost), 2017239379);
  EXPECT_EQ(BucketOf(std::string_view("iceberg"), *arrow::utf8(), kMost), 1210000089);
  EXPECT_EQ(BucketOf(-0.0, *arrow::float64(), kMost), BucketOf(0.0, *arrow::float64(), kMost));
  EXPECT_EQ(BucketCount("bucket(16)"), 16);
  for (const char* other : {"bucket(0)", "bucket(", "bucket(4)x", "identity"}) {
    EXPECT_EQ(BucketCount(other), std::nullopt) << other;
  }
}

}  // namespace
}  // namespace skipstone::ducklake
