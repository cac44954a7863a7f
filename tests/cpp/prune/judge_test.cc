#include "prune/judge.h"

#include <set>

#include "check.h"
#include "filter/match_rows.h"

namespace skipstone::prune {
namespace {

using enum Verdict;
using Bound = std::optional<types::ValueView>;
using EvidencePtr = std::shared_ptr<Evidence>;

constexpr uint8_t kNoNulls = Evidence::kNoNulls;
constexpr uint8_t kClean = Evidence::kNoNulls | Evidence::kNoNaNs;
constexpr std::nullopt_t kUnknown = std::nullopt;

filter::BoundFilter BindSql(const std::string& sql) {
  return Must(filter::Bind(
      {sql}, arrow::Schema({arrow::field("x", arrow::int32()), arrow::field("y", arrow::int64()),
                            arrow::field("d", arrow::float64()), arrow::field("s", arrow::utf8()),
                            arrow::field("flag", arrow::boolean())})));
}

// Integer zones without nulls.
EvidencePtr Ranges(const std::vector<std::pair<int, int>>& bounds) {
  auto evidence = std::make_shared<Evidence>(types::Domain::kInteger, bounds.size());
  for (int64_t zone = 0; zone < evidence->size(); ++zone) {
    evidence->facts[zone] = kNoNulls;
    evidence->SetMin(zone, types::Int128{bounds[zone].first});
    evidence->SetMax(zone, types::Int128{bounds[zone].second});
  }
  return evidence;
}

Verdict JudgeOne(const std::string& sql, const FilterEvidence& evidence) {
  return Judge(BindSql(sql).conjuncts, evidence, 1)[0];
}

TEST(Judge, OneColumn) {
  struct Case {
    const char* sql;
    Bound min;
    Bound max;
    uint8_t facts;
    Verdict verdict;
    const char* why;
  };
  const auto n = [](int value) { return types::Int128{value}; };
  // clang-format off
  const std::vector<Case> cases = {
      {"x > 5",              n(1),     n(5),     kNoNulls, kNone, "the bound itself does not pass"},
      {"x >= 5",             n(1),     n(5),     kNoNulls, kSome, "the bound passes"},
      {"x > 5",              n(6),     n(9),     kNoNulls, kAll,  "the smallest value passes"},
      {"x > 5",              n(6),     n(9),     0,        kSome, "a null row does not pass"},
      {"NOT (x <= 5)",       n(6),     n(9),     0,        kSome, "none of p is not all of NOT p"},
      {"x > 5 OR x IS NULL", n(6),     n(9),     0,        kAll,  "nulls pass too"},
      {"x > 5",              n(6),     kUnknown, kNoNulls, kAll,  "a lone min is enough"},
      {"x > 5",              kUnknown, n(5),     0,        kNone, "a lone max is enough"},
      {"x > 5",              n(1),     kUnknown, kNoNulls, kSome, "nothing limits the values"},
      {"x > 5",              n(9),     n(1),     kNoNulls, kSome, "crossed bounds prove nothing"},
      {"x = 5.5",            kUnknown, kUnknown, 0,        kNone, "no integer equals it"},
      {"x < 1e10",           kUnknown, kUnknown, kNoNulls, kAll,  "every int32 is below it"},
      {"x IN (1, 9)",        n(2),     n(8),     0,        kNone, "the zone lies between the keys"},
      {"x IN (1, 2, 3)",     n(1),     n(3),     kNoNulls, kAll,  "the keys cover the zone"},
      {"x NOT IN (1, NULL)", n(2),     n(8),     kNoNulls, kNone, "a miss is null"},
      {"x <> 5",             n(5),     n(5),     0,        kNone, "only 5 and null"},
      {"x IS NULL",          n(1),     n(9),     kNoNulls, kNone, "no nulls"},
      {"x IS NULL",          kUnknown, kUnknown, Evidence::kNoOrdinary, kAll, "integers are never NaN"},
      {"x <> 5",             kUnknown, kUnknown, Evidence::kAllNull, kNone, "null is not unequal"},
      {"flag OR NOT flag",   kUnknown, kUnknown, kNoNulls, kAll,  "both values pass"},
      {"d > 5",              1.0,      2.0,      kNoNulls, kSome, "NaN is above 5"},
      {"d > 5",              1.0,      2.0,      kClean,   kNone, "no NaN"},
      {"d > 0",              1.0,      2.0,      kNoNulls, kAll,  "NaN passes too"},
      {"d < 5",              1.0,      2.0,      kNoNulls, kSome, "NaN does not pass"},
      {"d < 0",              1.0,      2.0,      0,        kNone, "neither does NaN pass"},
      {"d = 0",              -0.0,     -0.0,     kClean,   kAll,  "the zeros are equal"},
      {"d = 'nan'",          kUnknown, kUnknown, kNoNulls | Evidence::kNoOrdinary, kAll, "only NaN"},
      {"d IS NULL",          kUnknown, kUnknown, Evidence::kNoOrdinary, kSome, "null or NaN"},
      {"s > 'z'",            "a",      "é",      kNoNulls, kSome, "bytes are unsigned"},
      {"s <> ''",            kUnknown, "",       0,        kNone, "an empty bound is a bound"},
      {"s LIKE 'ab%'",       "ab",     "abz",    kNoNulls, kAll,  "both bounds have the prefix"},
      {"s LIKE 'ab%'",       "ab",     "ac",     kNoNulls, kSome, "the max lacks it"},
      {"s LIKE 'ab%z'",      "ab",     "abz",    kNoNulls, kSome, "more than a prefix"},
      {"s LIKE 'ab_'",       "ac",     "b",      0,        kNone, "outside the prefix"},
      {"s NOT LIKE 'ab_'",   "ac",     "b",      kNoNulls, kAll,  "outside the prefix"},
      {"s LIKE '\xFF%'",     "\xFF\xFF", kUnknown, kNoNulls, kAll, "this prefix has no successor"},
      {"s LIKE '%b%'",       "abc",    "abc",    kNoNulls, kAll,  "a constant decides any pattern"},
      {"s LIKE '%x%'",       "abc",    "abc",    0,        kNone, "a constant decides any pattern"},
  };
  // clang-format on
  for (const Case& test : cases) {
    const filter::BoundFilter filter = BindSql(test.sql);
    auto evidence = std::make_shared<Evidence>(types::DomainOf(*filter.columns[0].type), 1);
    evidence->facts[0] = test.facts;
    if (test.min) evidence->SetMin(0, *test.min);
    if (test.max) evidence->SetMax(0, *test.max);
    EXPECT_EQ(Judge(filter.conjuncts, {{evidence}}, 1)[0], test.verdict)
        << test.sql << ": " << test.why;
  }
}

TEST(Judge, TwoColumns) {
  const FilterEvidence known = {{Ranges({{1, 5}})}, {Ranges({{5, 9}})}};
  EXPECT_EQ(JudgeOne("x <= y", known), kAll);
  EXPECT_EQ(JudgeOne("x < y", known), kSome);
  EXPECT_EQ(JudgeOne("x > y", known), kNone);
  EXPECT_EQ(JudgeOne("x = 9 OR y = 1", known), kNone);
  EXPECT_EQ(JudgeOne("x = y", {{Ranges({{5, 5}})}, {Ranges({{5, 5}})}}), kAll);
  const FilterEvidence only_x = {{Ranges({{1, 5}})}, {}};
  EXPECT_EQ(JudgeOne("x < 9 OR y = 1", only_x), kAll);
  EXPECT_EQ(JudgeOne("x < 9 AND y = 1", only_x), kSome);
  EXPECT_EQ(JudgeOne("NOT (x = 9 AND y = 1)", only_x), kAll);
  EXPECT_EQ(JudgeOne("", {}), kAll);
  EXPECT_EQ(JudgeOne("NULL", {}), kNone);
}

TEST(Judge, SourcesAndParts) {
  EXPECT_EQ(JudgeOne("x = 5", {{Ranges({{1, 5}}), Ranges({{5, 9}})}}), kAll);
  auto wrong_domain = std::make_shared<Evidence>(types::Domain::kBytes, 1);
  wrong_domain->facts[0] = Evidence::kAllNull;
  EXPECT_EQ(JudgeOne("x = 5", {{wrong_domain, nullptr, Ranges({{1, 1}, {1, 1}})}}), kSome);

  const EvidencePtr parts = Ranges({{0, 3}, {7, 9}, {5, 5}, {0, 1}, {4, 6}});
  parts->first_part = {0, 2, 3, 5};
  EXPECT_EQ(Judge(BindSql("x IN (4, 5)").conjuncts, {{parts}}, 3),
            (std::vector{kNone, kAll, kSome}));
}

TEST(Judge, ProbesOnlyWhereItCouldHelp) {
  std::set<int> asked;
  const auto judge = [&](const std::string& sql) {
    asked.clear();
    auto bloom = std::make_shared<Evidence>(types::Domain::kInteger, 1);
    bloom->may_contain = [&](int64_t, const types::ValueView& value) {
      asked.insert(static_cast<int>(std::get<types::Int128>(value)));
      return std::get<types::Int128>(value) == 50;
    };
    return JudgeOne(sql, {{Ranges({{10, 100'000}}), bloom}, {Ranges({{1, 5}})}});
  };
  EXPECT_EQ(judge("x IN (5, 20, 21, 200000)"), kNone);
  EXPECT_EQ(asked, (std::set{20, 21}));
  EXPECT_EQ(judge("x IN (20, 50)"), kSome);
  EXPECT_EQ(judge("x <> 20"), kAll);
  std::string many = "x IN (11";
  for (int i = 0; i < kMaxProbesPerZone; ++i) many += "," + std::to_string(100 + 2 * i);
  for (const std::string& sql : std::vector<std::string>{
           "x = 5", "x BETWEEN 20 AND 22", "x = 20 OR x > 99999", "x = 20 OR y = 2",
           "x = 20 AND y = 9", "x <> 20 AND y = 2", many + ")"}) {
    judge(sql);
    EXPECT_TRUE(asked.empty()) << sql.substr(0, 40);
  }
}

TEST(SelectRows, CutsAtEveryColumnsPages) {
  const std::vector<ZonedEvidence> pages = {{0, {0, 10, 20}, Ranges({{0, 4}, {5, 9}, {0, 9}})},
                                            {1, {0, 15, 25}, Ranges({{1, 1}, {0, 1}, {0, 0}})}};
  const filter::BoundFilter filter = BindSql("x >= 5 AND y = 1");
  EXPECT_EQ(SelectRows(filter, pages, 30).ranges(),
            (std::vector<RowRange>{{10, 15, true}, {15, 25, false}}));
  EXPECT_EQ(SelectRows(filter, pages, 12).ranges(), (std::vector<RowRange>{{10, 12, true}}));
  EXPECT_EQ(SelectRows(filter, {}, 30).ranges(), (std::vector<RowRange>{{0, 30, false}}));
  EXPECT_TRUE(SelectRows(filter, pages, 0).empty());
}

TEST(RowSelection, AppendsAndIntersects) {
  RowSelection a({0, 5});
  a.Append({5, 10});
  a.Append({12, 12});
  a.Append({20, 30, true});
  EXPECT_EQ(a.ranges(), (std::vector<RowRange>{{0, 10}, {20, 30, true}}));
  EXPECT_EQ(a.num_rows(), 20);
  EXPECT_EQ(a.num_matched_rows(), 10);
  RowSelection b({2, 4, true});
  b.Append({4, 22});
  b.Append({22, 25, true});
  EXPECT_EQ(Intersect(a, b).ranges(),
            (std::vector<RowRange>{{2, 4, true}, {4, 10}, {20, 25, true}}));
  EXPECT_TRUE(Intersect(a, {}).empty());
}

}  // namespace
}  // namespace skipstone::prune
