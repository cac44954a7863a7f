// Vectors that DuckDB wrote are read in tests/python/lake.
#include "table/deletion_vector.h"

#include "check.h"
#include "deletion_vectors.h"

namespace skipstone::table {
namespace {

constexpr int64_t kHigh = int64_t{1} << 32;
using U16 = uint16_t;

// An array of 3 and 9 under the key 1, then under the high key 1 a run from 5 to 7.
std::string TwoBitmaps() {
  return LittleEndian(uint64_t{2}) + LittleEndian(0, 12346, 1, U16{1}, U16{1}, 16, U16{3}, U16{9}) +
         LittleEndian(1, 12347, uint8_t{1}, U16{0}, U16{2}, U16{1}, U16{5}, U16{2});
}

TEST(DeletionVector, ReadsArraysAndRuns) {
  EXPECT_EQ(Must(DecodeDeletionVector(FrameDeletionVector(TwoBitmaps()), kHigh + 8)),
            (std::vector<int64_t>{65539, 65545, kHigh + 5, kHigh + 6, kHigh + 7}));
}

TEST(DeletionVector, RefusesAPositionPastTheFile) {
  EXPECT_TRUE(FailsWith(DecodeDeletionVector(FrameDeletionVector(TwoBitmaps()), kHigh + 7),
                        "deletes position 4294967303"));
}

TEST(DeletionVector, RefusesEveryTruncationAndEveryFlippedByte) {
  const std::string body = TwoBitmaps();
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_FALSE(DecodeDeletionVector(FrameDeletionVector(body.substr(0, size)), 2 * kHigh).ok())
        << size;
  }
  for (size_t i = 0; i < FrameDeletionVector(body).size(); ++i) {
    std::string damaged = FrameDeletionVector(body);
    damaged[i] ^= 1;
    EXPECT_FALSE(DecodeDeletionVector(damaged, 2 * kHigh).ok()) << i;
  }
}

TEST(DeletionVector, NamesAPuffinContainer) {
  EXPECT_TRUE(FailsWith(DecodeDeletionVector("PFA1....", 1), "Puffin"));
}

}  // namespace
}  // namespace skipstone::table
