// Summaries only save work.
#include "check.h"
#include "sample_zones.h"

namespace skipstone::prune {
namespace {

TEST(Summary, ChangesNoVerdict) {
  constexpr int64_t kZones = 1000;
  const auto schema = arrow::schema({arrow::field("d", arrow::float64())});
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    const auto plain = std::make_shared<Evidence>(types::Domain::kFloat, kZones);
    for (int64_t zone = 0; zone < kZones; ++zone) {
      plain->facts[zone] = Evidence::kNoNulls | Evidence::kNoNaNs;
      plain->SetMin(zone, static_cast<double>(zone));
      plain->SetMax(zone, static_cast<double>(zone) + 0.5);
      // Now and then a zone knows less, or holds only nulls, or only nulls and NaNs.
      if (random() % 100 == 0) plain->facts[zone] &= random();
      if (random() % 200 == 0) plain->facts[zone] = Evidence::kAllNull;
      if (random() % 200 == 0) plain->facts[zone] = Evidence::kNoOrdinary;
    }
    const auto summed = std::make_shared<Evidence>(*plain);
    summed->Summarize();
    for (const char* sql : {"d < 300", "d >= 640", "d = 64", "d IS NULL", "d <> 999.25"}) {
      const filter::BoundFilter filter = Must(filter::Bind({sql}, *schema));
      EXPECT_EQ(Judge(filter.conjuncts, {{summed}}, kZones),
                Judge(filter.conjuncts, {{plain}}, kZones))
          << sql;
    }
  }
}

TEST(Summary, DecidesItsZonesUnseen) {
  const auto evidence = std::make_shared<Evidence>(types::Domain::kInteger, 128);
  for (int64_t zone = 0; zone < 128; ++zone) evidence->SetMin(zone, types::Int128{zone});
  evidence->Summarize();
  evidence->facts.assign(128, 0);
  const filter::BoundFilter filter =
      Must(filter::Bind({"i < 9"}, *arrow::schema({{"i", arrow::int64()}})));
  EXPECT_EQ(std::ranges::count(Judge(filter.conjuncts, {{evidence}}, 128), Verdict::kNone), 64);
}

}  // namespace
}  // namespace skipstone::prune
