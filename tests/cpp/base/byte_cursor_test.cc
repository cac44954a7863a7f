#include "base/byte_cursor.h"

#include <gtest/gtest.h>

#include <string>

namespace skipstone {
namespace {

TEST(ByteCursor, ReadsTheVarintsThatWereWritten) {
  for (const int64_t number : {int64_t{0}, int64_t{-1}, int64_t{64}, INT64_MIN, INT64_MAX}) {
    std::string bytes;
    AppendVarint(bytes, ToZigzag<uint64_t>(number));
    ByteCursor in(bytes);
    EXPECT_EQ(static_cast<int64_t>(FromZigzag(in.Varint())), number);
    EXPECT_TRUE(in.finished());
  }
}

TEST(ByteCursor, RefusesAVarintThatIsCutShortOrTooLarge) {
  for (const char* bytes : {"", "\x80", "\xff\xff\xff\xff\x10", "\x80\x80\x80\x80\x80\x01"}) {
    ByteCursor in(bytes);
    EXPECT_EQ(in.Varint<uint32_t>(), 0U);
    EXPECT_FALSE(in.ok());
  }
  EXPECT_EQ(ByteCursor("\xff\xff\xff\xff\x0f").Varint<uint32_t>(), UINT32_MAX);
}

TEST(ByteCursor, GivesNothingOnceItHasPassedTheEnd) {
  ByteCursor in("\x01\x02\x03");
  EXPECT_EQ(in.Fixed<uint16_t>(), 0x0201);
  EXPECT_EQ(in.Fixed<uint16_t>(), 0);
  EXPECT_EQ(in.Bytes(1), "");
  EXPECT_FALSE(in.ok());
  EXPECT_FALSE(in.finished());
}

}  // namespace
}  // namespace skipstone
