#include "index/segment.h"

#include <arrow/array/data.h>

#include <fstream>
#include <iterator>

#include "../filter/match_rows.h"
#include "check.h"
#include "index/zones.h"

namespace skipstone::index {
namespace {

ReadPart PartsIn(const std::string& bytes) {
  return [&bytes](io::ByteRange range) -> Result<std::string> {
    std::string part = bytes.substr(range.offset, range.length + kChecksumBytes);
    ARROW_RETURN_NOT_OK(CheckPart(part));
    return part;
  };
}

Result<std::vector<FileRecord>> Decode(const std::string& bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto segment, Segment::Read(std::ssize(bytes), PartsIn(bytes)));
  return segment->ReadRecords(PartsIn(bytes));
}

// Segments that version 1 wrote, which every later release must read. docs/internals/formats.md
// says what they hold.
std::string Fixture(const std::string& name) {
  std::ifstream file(SKIPSTONE_SOURCE_DIR "/tests/data/segments_v1/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Segment, ReadsTheZoneMapOfVersion1) {
  const std::string bytes = Fixture("zonemap.seg");
  const auto segment = Must(Segment::Read(std::ssize(bytes), PartsIn(bytes)));
  const IndexDefinition expected = {"x_zonemap", IndexKind::kZoneMap, {{"x"}, "double"}, 2, 0};
  EXPECT_EQ(segment->definition(), expected);
  ASSERT_EQ(segment->entries().size(), 2);
  const Segment::Entry& entry = segment->entries()[0];
  EXPECT_EQ(entry.identity.path, "a.parquet");
  ASSERT_EQ(entry.rows, 5);

  prune::Evidence zones(types::Domain::kFloat, 3);
  ReadZones(segment->definition(), entry, zones, 0);
  constexpr uint8_t kBounds = prune::Evidence::kHasMin | prune::Evidence::kHasMax;
  EXPECT_EQ(zones.facts,
            (std::vector<uint8_t>{kBounds | prune::Evidence::kNoNulls | prune::Evidence::kNoNaNs,
                                  prune::Evidence::kNoOrdinary,
                                  kBounds | prune::Evidence::kNoNulls | prune::Evidence::kNoNaNs}));
  EXPECT_EQ(zones.floats.min[0], -1.5);
  EXPECT_EQ(zones.floats.max[0], 2);
  EXPECT_EQ(zones.floats.min[2], 7);

  const auto records = Must(Decode(bytes));
  EXPECT_EQ(EncodeSegment(expected, records), bytes);
}

TEST(Segment, ReadsTheBloomIndexOfVersion1) {
  const std::string bytes = Fixture("bloom.seg");
  const auto records = Must(Decode(bytes));
  ASSERT_EQ(records[0].filters.size(), 3);
  const auto holds = [&](int zone, double value) {
    return records[0].filters[zone].at(0).MayContain(BloomHash(value));
  };
  EXPECT_TRUE(holds(0, -1.5) && holds(0, 2) && holds(2, 7));
  EXPECT_FALSE(holds(0, 7) || holds(1, 2) || holds(2, 2));
  EXPECT_EQ(
      EncodeSegment(Must(Segment::ReadDefinition(std::ssize(bytes), PartsIn(bytes))), records),
      bytes);
}

TEST(Segment, NoticesEveryChangedOrMissingByte) {
  for (const std::string& bytes : {Fixture("zonemap.seg"), Fixture("bloom.seg")}) {
    ASSERT_FALSE(bytes.empty());
    for (size_t i = 0; i < bytes.size(); ++i) {
      std::string changed = bytes;
      changed[i] ^= 0x10;
      EXPECT_TRUE(IsDamage(Decode(changed).status())) << i;
      EXPECT_TRUE(IsDamage(Decode(bytes.substr(0, i)).status())) << i;
    }
    EXPECT_TRUE(IsDamage(Decode(bytes + '\0').status()));
  }
}

TEST(Segment, KeepsFiltersOfManySizesApart) {
  std::vector<FileRecord> records(700);
  for (size_t i = 0; i < records.size(); ++i) {
    records[i] = {.rows = 1, .filters = {BloomFilter(i % 7 == 0 ? 3 : 2)}};
    records[i].filters[0].back().words[0] = static_cast<uint32_t>(i);
  }
  const auto read =
      Must(Decode(EncodeSegment({"b", IndexKind::kBloom, {{"x"}, "int64"}, 1, 0.01}, records)));
  for (size_t i = 0; i < records.size(); ++i) {
    ASSERT_EQ(read[i].filters[0].size(), records[i].filters[0].size());
    EXPECT_EQ(read[i].filters[0].back().words[0], i);
  }
}

TEST(RecordBuilder, CutsZonesAcrossBatches) {
  const IndexDefinition definition = {.zone_rows = 3};
  RecordBuilder builder(definition, types::Domain::kBytes);
  builder.Add(*filter::Json(arrow::utf8(), R"(["m", "b"])")->data());
  builder.Add(*filter::Json(arrow::utf8(), R"(["unseen", "x", null, ""])")->Slice(1)->data());
  const FileRecord record = builder.Finish();
  prune::Evidence zones(types::Domain::kBytes, 2);
  ReadZones(definition, {.rows = record.rows, .zones = record.zones}, zones, 0);
  EXPECT_EQ(zones.bytes.min, (std::vector<std::string>{"b", ""}));
  EXPECT_EQ(zones.bytes.max, (std::vector<std::string>{"x", ""}));
  EXPECT_EQ(zones.facts[0] ^ zones.facts[1], prune::Evidence::kNoNulls);
}

}  // namespace
}  // namespace skipstone::index
