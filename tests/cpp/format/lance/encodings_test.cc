// What files from pylance do not reach: every packed width, old headers, and malformed messages.
#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "check.h"
#include "format/lance/bit_packing.h"
#include "format/lance/block.h"

namespace skipstone::lance {
namespace {

using namespace std::string_literals;

// Pads `text`, which must outlive the result.
Bytes Padded(std::string& text) {
  text.append(io::kPadding, '\0');
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size() - io::kPadding};
}

// Bit by bit, as the FastLanes paper describes it.
std::vector<uint8_t> Pack(const std::vector<uint64_t>& values, int bits, int packed_bits) {
  constexpr int kOrder[] = {0, 4, 2, 6, 1, 5, 3, 7};
  const int lanes = 1024 / bits;
  std::vector<uint8_t> packed(PackedGroupBytes(packed_bits));
  for (int lane = 0; lane < lanes; ++lane) {
    for (int at = 0; at < bits * packed_bits; ++at) {
      const int row = at / packed_bits;
      const uint64_t value = values[(kOrder[row / 8] * 16) + (row % 8 * 128) + lane];
      const int bit = (((at / bits * lanes) + lane) * bits) + (at % bits);
      packed[bit / 8] |= ((value >> (at % packed_bits)) & 1) << (bit % 8);
    }
  }
  return packed;
}

TEST(BitPacking, UnpacksEveryWidthWholeAndInPart) {
  std::mt19937_64 chance(1);
  const std::vector<uint32_t> few = {0, 17, 127, 128, 700, 1023};
  for (const int bits : {8, 16, 32, 64}) {
    for (int packed_bits = 0; packed_bits <= bits; ++packed_bits) {
      std::vector<uint64_t> values(kPackedGroup);
      for (uint64_t& value : values) value = packed_bits == 0 ? 0 : chance() >> (64 - packed_bits);
      const std::vector<uint8_t> packed = Pack(values, bits, packed_bits);
      for (const Rows& picks :
           {Rows{0, 1024}, Rows{3, 900}, Rows{0, std::ssize(few), few.data()}}) {
        std::vector<uint8_t> out(picks.count * bits / 8);
        Unpack(packed.data(), bits, packed_bits, picks, out.data());
        for (int64_t i = 0; i < picks.count; ++i) {
          ASSERT_EQ(LoadUnsigned(&out[i * bits / 8], bits / 8), values[picks[i]])
              << packed_bits << " of " << bits << " bits, at " << picks[i];
        }
      }
    }
  }
}

TEST(BitPacking, FindsTheValuesOfARangeAtEveryWidth) {
  std::mt19937_64 chance(2);
  for (const int bits : {8, 16, 32, 64}) {
    const uint64_t mask = ~uint64_t{0} >> (64 - bits);
    for (int packed_bits = 1; packed_bits <= bits; ++packed_bits) {
      std::vector<uint64_t> values(kPackedGroup);
      for (uint64_t& value : values) value = chance() >> (64 - packed_bits);
      const std::vector<uint8_t> packed = Pack(values, bits, packed_bits);
      for (const WordRange range : {WordRange{values[7], 0}, {~uint64_t{2}, 5}, {1, mask / 3}}) {
        std::vector<uint32_t> expected;
        for (uint32_t i = 0; i < kPackedGroup; ++i) {
          if (((values[i] - range.first) & mask) <= range.span) expected.push_back(i);
        }
        std::vector<uint32_t> found(expected.size());
        ASSERT_EQ(FindPacked(packed.data(), bits, packed_bits, range, found), std::ssize(found));
        ASSERT_EQ(found, expected) << packed_bits << " of " << bits << " bits";
        if (found.empty()) continue;
        EXPECT_FALSE(
            FindPacked(packed.data(), bits, packed_bits, range, std::span(found).subspan(1)));
      }
    }
  }
}

TEST(Block, RefusesMoreValuesThanItsSizeMakesLikely) {
  constexpr int64_t kClaimed = (1 << 28) - 1024;
  const Encoding no_bits{.kind = Encoding::Kind::kPacked, .bits = 16, .packed_bits = 0};
  const Encoding runs{.kind = Encoding::Kind::kRuns, .bits = 16, .packed_bits = 32};
  std::string nothing;
  std::string one_run = "\2\0\0\0\0\0\0\0\1\0\0\xFC\xFF\x0F"s;
  Block block;
  for (const auto& [encoding, bytes] :
       {std::pair(&no_bits, Padded(nothing)), std::pair(&runs, Padded(one_run))}) {
    EXPECT_TRUE(FailsWith(block.OpenWhole(*encoding, bytes, kClaimed, 10), "claims 268434432"));
    Must(block.OpenWhole(*encoding, bytes, kClaimed, kClaimed));
  }
}

TEST(Block, ReadsBothHeadersOfStrings) {
  const std::string body =
      "\0\0\0\0\2\0\0\0\3\0\0\0"
      "abc"s;
  for (std::string stored : {"\x20\0\0\0\x14\0\0\0"s + body, "\x20\2\0\0\0\x15\0\0\0"s + body}) {
    const Encoding encoding{.kind = Encoding::Kind::kVariable, .bits = 32};
    Block block;
    Must(block.OpenWhole(encoding, Padded(stored), 2));
    format::ValueBuffer strings(format::ValueBuffer::kVariableWidth, 0);
    Must(block.AppendItems({0, 2}, strings));
    EXPECT_EQ(std::string(strings.data(), strings.data() + strings.bytes()), "abc");
    EXPECT_EQ(strings.offsets()[1], 2);
  }
}

TEST(Decompress, TakesAZstandardFrameWithoutASize) {
  const std::string plain(100'000, 'x');
  std::string frame(1000, '\0');
  frame.resize(
      Must(Must(arrow::util::Codec::Create(arrow::Compression::ZSTD))
               ->Compress(std::ssize(plain), reinterpret_cast<const uint8_t*>(plain.data()),
                          std::ssize(frame), reinterpret_cast<uint8_t*>(frame.data()))));
  const Bytes stored = Padded(frame);
  Scratch scratch;
  const Bytes bytes = Must(Decompress(Codec::kZstd, stored, scratch));
  EXPECT_EQ(std::string(bytes.begin(), bytes.end()), plain);
  EXPECT_TRUE(FailsWith(Decompress(Codec::kZstd, stored.first(stored.size() - 1), scratch),
                        "not valid Zstandard"));
}

TEST(Decompress, RefusesASizeThatTheBytesCannotHold) {
  std::string stored = "\0\0\0\x10\x10x"s;
  Scratch scratch;
  EXPECT_TRUE(FailsWith(Decompress(Codec::kLz4, Padded(stored), scratch), "claims to expand"));
  EXPECT_EQ(scratch.buffer(), nullptr);
}

TEST(Encoding, RefusesByName) {
  const auto parse = [](const std::string& bytes) {
    return Message::Parse("it", bytes, Encoding::Parse);
  };
  EXPECT_TRUE(FailsWith(parse("\x3A\0"s), "\"dictionary\", which is not supported"));
  EXPECT_TRUE(FailsWith(parse("\x62\0"s), "\"packed struct\", which is not supported"));
  EXPECT_TRUE(FailsWith(parse("\x9A\6\0"s), "encoding number 99"));
  EXPECT_TRUE(FailsWith(parse("\x52\4\x0A\2\x08\7"s), "compression number 7"));
}

TEST(Message, ReadsPackedAndPlainNumbersAndSkipsOtherFields) {
  const std::string bytes = "\x08\1\x15....\x19........\x0A\3\2\xAC\2"s;
  const auto numbers = Message::Parse("it", bytes, [](const Message& message) {
    return Result<std::vector<int64_t>>(message.Numbers(1));
  });
  EXPECT_EQ(Must(numbers), (std::vector<int64_t>{1, 2, 300}));
}

TEST(Message, FailsOnMalformedBytesThatItPasses) {
  for (const std::string& bytes : {"\x0A\5ab"s, "\x08\x80"s, "\x0B"s, "\0\0"s, "\x12\2\x0A\7"s}) {
    const Status status = Message::Parse("the thing", bytes, [](const Message& message) {
      return message.Child(2).Has(3) ? Status::Invalid("found") : Status::OK();
    });
    EXPECT_TRUE(FailsWith(status, "the thing is corrupt"));
  }
}

}  // namespace
}  // namespace skipstone::lance
