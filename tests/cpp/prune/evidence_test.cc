#include "prune/evidence.h"

#include <arrow/compute/cast.h>

#include <cmath>

#include "check.h"
#include "prune/sample_zones.h"

namespace skipstone::prune {
namespace {

using arrow::TimeUnit;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr uint8_t kBounded = Evidence::kHasMin | Evidence::kHasMax;

TEST(Evidence, Constants) {
  Evidence evidence(types::Domain::kFloat, 3);
  const filter::SharedArray values =
      filter::Json(arrow::float32(), "[0, 1.5, NaN, null]")->Slice(1);
  for (int64_t zone = 0; zone < 3; ++zone) evidence.SetConstant(zone, *values, zone);
  EXPECT_EQ(evidence.facts, Summarize(*values, 1)->facts);
  EXPECT_EQ(evidence.floats.min[0], 1.5);
  EXPECT_EQ(evidence.floats.max[0], 1.5);
  evidence.SetMax(0, std::nan(""));
  EXPECT_EQ(evidence.facts[0] & kBounded, Evidence::kHasMin);

  Evidence lists(types::Domain::kNone, 2);
  lists.SetConstant(0, *filter::Json(arrow::list(arrow::int8()), "[[1]]"), 0);
  lists.SetConstant(1, *filter::Json(arrow::null(), "[null]"), 0);
  EXPECT_EQ(lists.facts, (std::vector{Evidence::kNoNulls, Evidence::kAllNull}));
}

TEST(Evidence, DropsContradictions) {
  Evidence evidence(types::Domain::kBytes, 4);
  evidence.facts = {Evidence::kNoNulls, Evidence::kAllNull, Evidence::kAllNull | Evidence::kNoNulls,
                    Evidence::kAllNull};
  evidence.SetMin(0, "é");
  evidence.SetMax(0, "z");
  evidence.SetMin(1, "a");
  for (int64_t zone = 0; zone < 4; ++zone) evidence.DropIfContradictory(zone);
  EXPECT_EQ(evidence.facts, (std::vector<uint8_t>{0, 0, 0, Evidence::kAllNull}));
}

// Each row is a zone of its own, whose cast bounds must enclose what Arrow casts the row to.
TEST(CastEvidence, EnclosesTheCastValues) {
  enum Kept : uint8_t { kSameValues, kTightBounds, kLooseBounds };
  struct Case {
    TypePtr from;
    const char* json;
    TypePtr to;
    Kept kept;
  };
  const auto ms = arrow::timestamp(TimeUnit::MILLI);
  const char* decimals = R"(["-0.01", "123456789012345.67", null])";
  const std::vector<Case> cases = {
      {arrow::int8(), "[-128, 127, null]", arrow::int64(), kSameValues},
      {arrow::uint32(), "[4294967295]", arrow::int64(), kSameValues},
      {arrow::int32(), "[-7, 7, null]", arrow::decimal128(20, 2), kTightBounds},
      {arrow::int32(), "[-7, 2147483647]", arrow::float64(), kTightBounds},
      {arrow::int64(), "[16777217, -9007199254740993]", arrow::float32(), kLooseBounds},
      {arrow::int64(), "[9007199254740993]", arrow::float64(), kLooseBounds},
      {arrow::decimal64(18, 2), decimals, arrow::decimal128(30, 5), kTightBounds},
      {arrow::decimal128(18, 2), decimals, arrow::float64(), kLooseBounds},
      {arrow::decimal128(18, 2), decimals, arrow::float32(), kLooseBounds},
      {arrow::float32(), "[0.1, NaN, null]", arrow::float64(), kSameValues},
      {ms, "[-1, 1001]", arrow::timestamp(TimeUnit::NANO, "UTC"), kTightBounds},
      {ms, "[-1, 1999]", arrow::timestamp(TimeUnit::SECOND), kLooseBounds},
      {arrow::date32(), "[-1, 20000]", ms, kTightBounds},
      {arrow::time32(TimeUnit::SECOND), "[59]", arrow::time64(TimeUnit::MICRO), kTightBounds},
      {arrow::utf8(), R"(["a", null])", arrow::utf8_view(), kSameValues},
      {arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["a"])", arrow::large_utf8(),
       kSameValues},
      {arrow::null(), "[null]", arrow::float64(), kTightBounds},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.from->ToString() + " to " + test.to->ToString());
    const filter::SharedArray values = filter::Json(test.from, test.json);
    const filter::SharedArray cast =
        Must(arrow::compute::Cast(*values, test.to, arrow::compute::CastOptions::Unsafe()));
    Evidence before = *Summarize(*values, 1);
    before.may_contain = [](int64_t, const types::ValueView&) { return true; };
    const Evidence after = CastEvidence(before, *test.from, *test.to);
    const Evidence truth = *Summarize(*cast, 1);
    ASSERT_EQ(after.domain, truth.domain);
    EXPECT_EQ(after.facts, truth.facts);
    EXPECT_EQ(static_cast<bool>(after.may_contain), test.kept == kSameValues);
    const auto encloses = [&](const auto& bounds, const auto& exact) {
      for (size_t zone = 0; zone < exact.min.size(); ++zone) {
        if (bounds.min[zone] > exact.min[zone] || bounds.max[zone] < exact.max[zone]) return false;
      }
      return test.kept == kLooseBounds || bounds.min == bounds.max;
    };
    EXPECT_TRUE(encloses(after.integers, truth.integers) && encloses(after.floats, truth.floats) &&
                encloses(after.bytes, truth.bytes));
  }
}

TEST(CastEvidence, DropsBoundsThatItCannotCarry) {
  const auto facts = [](const TypePtr& from, const char* json, const TypePtr& to) {
    return CastEvidence(*Summarize(*filter::Json(from, json), 1), *from, *to).facts[0];
  };
  EXPECT_EQ(facts(arrow::date32(), "[200000]", arrow::timestamp(TimeUnit::NANO)) & kBounded, 0);
  EXPECT_EQ(facts(arrow::int32(), "[9]", arrow::utf8()), Evidence::kNoNulls);
  EXPECT_EQ(facts(arrow::int32(), "[null]", arrow::utf8()), Evidence::kAllNull);
  EXPECT_EQ(facts(arrow::float64(), "[0.1]", arrow::float32()), Evidence::kNoNulls);
  EXPECT_EQ(facts(arrow::float64(), "[NaN]", arrow::utf8()), Evidence::kNoNulls);
  EXPECT_EQ(facts(arrow::date32(), "[2147483647]", arrow::timestamp(TimeUnit::MILLI)) & kBounded,
            0);
}

}  // namespace
}  // namespace skipstone::prune
