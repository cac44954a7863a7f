// The hand-written inner loops, each against a plain or a library version.
#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <arrow/util/crc32.h>
#include <parquet/encoding.h>

#include <random>
#include <string>
#include <vector>

#include "base/checksum.h"
#include "check.h"
#include "format/parquet/delta.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/snappy.h"
#include "format/parquet/thrift_skip.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

using Bytes = std::vector<uint8_t>;

// With exactly the padding that is promised, so that ASan sees any access beyond it.
Bytes Padded(const Bytes& bytes) {
  Bytes padded(bytes.size() + io::kPadding);
  std::ranges::copy(bytes, padded.begin());
  return padded;
}

// Literals, and repeats at every small distance.
Bytes Compressible(std::mt19937& random, size_t size) {
  Bytes bytes;
  while (bytes.size() < size) {
    const size_t distance = 1 + (random() % (random() % 2 == 0 ? 20 : 5000));
    const bool repeats = random() % 3 != 0 && distance <= bytes.size();
    for (size_t left = random() % (random() % 8 == 0 ? 400 : 20); left > 0; --left) {
      bytes.push_back(repeats ? bytes[bytes.size() - distance] : random());
    }
  }
  return bytes;
}

Bytes Compress(const Bytes& plain) {
  const auto codec = Must(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  Bytes stored(codec->MaxCompressedLen(std::ssize(plain), plain.data()));
  stored.resize(
      Must(codec->Compress(std::ssize(plain), plain.data(), std::ssize(stored), stored.data())));
  return stored;
}

std::optional<Bytes> Decompress(const Bytes& stored, int64_t size, int64_t step) {
  const Bytes input = Padded(stored);
  constexpr uint8_t kUntouched = 0xA5;
  Bytes out(size + (2 * io::kPadding), kUntouched);
  SnappyDecoder decoder;
  if (!decoder.Start({input.data(), stored.size()}, size)) return std::nullopt;
  while (decoder.decoded() < size) {
    const bool valid = decoder.DecodeUpTo(std::min(size, decoder.decoded() + step), out.data());
    EXPECT_EQ(std::count(out.end() - io::kPadding, out.end(), kUntouched), io::kPadding);
    if (!valid) return std::nullopt;
  }
  out.resize(size);
  return out;
}

TEST(Snappy, DecodesWhatArrowEncodesInStepsOfAnySize) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const Bytes plain = Compressible(random, 1 + (random() % 20'000));
    for (const int64_t step : {1, 777, 1 << 20}) {
      ASSERT_EQ(Decompress(Compress(plain), std::ssize(plain), step), plain);
    }
  }
}

// As in a page of numbers or of paths: a repeat of `shared` bytes, then a few random ones.
Bytes Records(std::mt19937& random, size_t size, size_t shared) {
  Bytes bytes;
  while (bytes.size() < size) {
    for (size_t i = 0; i < shared; ++i) bytes.push_back(i);
    for (size_t left = 1 + (random() % 4); left > 0; --left) bytes.push_back(random());
  }
  return bytes;
}

TEST(Snappy, DecodesLongRunsOfElementsOfEachLength) {
  std::mt19937 random(6);
  for (size_t shared = 3; shared < 70; ++shared) {
    const Bytes plain = Records(random, 70'000 + (random() % 999), shared);
    for (const int64_t step : {600, 5000, 1 << 20}) {
      ASSERT_EQ(Decompress(Compress(plain), std::ssize(plain), step), plain) << shared;
    }
  }
}

TEST(Snappy, StaysInsideAnOutputThatIsStatedTooShort) {
  std::mt19937 random(7);
  for (const size_t shared : {5, 40, 64}) {
    Bytes stored = Compress(Records(random, 100'000, shared));
    for (int64_t size = 30'000; size < 30'150; ++size) {
      std::ranges::copy(
          Bytes({static_cast<uint8_t>(size | 0x80), static_cast<uint8_t>((size >> 7) | 0x80), 1}),
          stored.begin());
      ASSERT_EQ(Decompress(stored, size, size), std::nullopt);
    }
  }
}

TEST(Snappy, DecodesFourByteDistances) {
  const Bytes stored = {8, 2 << 2, 'a', 'b', 'c', (4 << 2) | 3, 2, 0, 0, 0};
  EXPECT_EQ(Decompress(stored, 8, 8), Bytes({'a', 'b', 'c', 'b', 'c', 'b', 'c', 'b'}));
}

TEST(Snappy, JudgesDamagedInputAsArrowDoes) {
  std::mt19937 random(2);
  const auto codec = Must(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    // Only long input is decoded by windows.
    const bool is_long = round % 3 == 0;
    const Bytes plain =
        is_long ? Records(random, 15'000, 5 + (round % 35)) : Compressible(random, 300);
    Bytes stored = Compress(plain);
    stored[2 + (random() % (stored.size() - 2))] = random();
    if (round % 4 == 0) stored.pop_back();
    Bytes expected(plain.size());
    const bool valid =
        codec->Decompress(std::ssize(stored), stored.data(), std::ssize(plain), expected.data())
            .ok();
    refused += !valid;
    ASSERT_EQ(Decompress(stored, std::ssize(plain), is_long ? 4000 : 50),
              valid ? std::optional(expected) : std::nullopt);
  }
  EXPECT_GT(refused, 500);
}

TEST(Crc32, EqualsArrowsAtEveryLength) {
  std::mt19937 random(5);
  for (Bytes bytes; bytes.size() < 600; bytes.push_back(random())) {
    ASSERT_EQ(Crc32(bytes), arrow::internal::crc32(0, bytes.data(), bytes.size()));
  }
}

// Appends random runs to `encoded`, and returns the numbers in them.
std::vector<uint32_t> EncodeRuns(std::mt19937& random, int width, Bytes& encoded) {
  std::vector<uint32_t> numbers;
  const auto draw = [&] { return static_cast<uint32_t>(random() & ((uint64_t{1} << width) - 1)); };
  while (numbers.size() < 2000) {
    const auto count = static_cast<uint8_t>(1 + (random() % 20));
    if (random() % 2 == 0) {
      encoded.push_back(count << 1);
      numbers.insert(numbers.end(), count, draw());
      for (int bit = 0; bit < width; bit += 8) encoded.push_back(numbers.back() >> bit);
      continue;
    }
    encoded.push_back((count << 1) | 1);
    for (int i = 0, written = 0; i < 8 * count; ++i) {
      numbers.push_back(draw());
      for (int bit = 0; bit < width; ++bit, ++written) {
        if (written % 8 == 0) encoded.push_back(0);
        encoded.back() |= (numbers.back() >> bit & 1) << (written % 8);
      }
    }
  }
  return numbers;
}

TEST(Hybrid, ReadsAnyPositionsAtEveryWidth) {
  std::mt19937 random(3);
  for (int width = 0; width <= 32; ++width) {
    SCOPED_TRACE(width);
    Bytes encoded;
    const std::vector<uint32_t> numbers = EncodeRuns(random, width, encoded);
    const Bytes input = Padded(encoded);
    HybridReader reader({input.data(), encoded.size()}, width);
    const std::vector<uint32_t> offsets = {0, 1, 5, 40, 41, 90};
    for (int64_t next = 0; next + 150 < std::ssize(numbers);) {
      const auto length = static_cast<int64_t>(1 + (random() % 100));
      const Rows wanted = random() % 2 == 0 ? Rows{next, length} : Rows{next, 6, offsets.data()};
      std::vector<uint32_t> got(wanted.count + 8);
      ASSERT_TRUE(reader.Read(wanted, got.data()));
      for (int64_t i = 0; i < wanted.count; ++i) ASSERT_EQ(got[i], numbers[wanted[i]]);
      next = wanted.back() + 1 + static_cast<int64_t>(random() % 30);
    }
    std::vector<uint32_t> beyond(9);
    EXPECT_FALSE(reader.Read({std::ssize(numbers), 1}, beyond.data()));

    if (width > 8) continue;
    Bytes levels(numbers.size() + 8);
    ASSERT_TRUE(HybridReader({input.data(), encoded.size()}, width)
                    .ReadBytes(std::ssize(numbers), levels.data()));
    EXPECT_TRUE(std::equal(numbers.begin(), numbers.end(), levels.begin()));
  }
}

template <typename Physical>
void CheckDeltasOfEveryWidth() {
  using Stored = typename Physical::c_type;
  using Value = std::make_unsigned_t<Stored>;
  std::mt19937_64 random(5);
  for (int bits = 0; bits <= 8 * int{sizeof(Value)}; ++bits) {
    SCOPED_TRACE(bits);
    std::vector<Value> values(1 + (random() % 700));
    Value value = random();
    for (Value& each : values) each = value += (bits == 0 ? 0 : random() >> (64 - bits)) - 3;
    const int64_t count = std::ssize(values);
    const auto encoder =
        ::parquet::MakeTypedEncoder<Physical>(::parquet::Encoding::DELTA_BINARY_PACKED);
    encoder->Put(reinterpret_cast<const Stored*>(values.data()), static_cast<int>(count));
    const auto encoded = encoder->FlushValues();

    // A run from the start, then scattered values, then a run to the end.
    const auto reads_right = [&](int64_t size) {
      const Bytes input = Padded({encoded->data(), encoded->data() + size});
      std::vector<uint32_t> offsets;
      for (uint32_t i = 0; i < count / 3; i += 1 + (random() % 90)) offsets.push_back(i);
      DeltaReader reader;
      if (!reader.Start(std::span(input).first(size), count)) return false;
      for (const Rows rows :
           {Rows{0, count / 4}, Rows{count / 3, std::ssize(offsets), offsets.data()},
            Rows{count * 3 / 4, count - (count * 3 / 4)}}) {
        std::vector<Value> out(rows.count);
        if (rows.count > 0 && !reader.Read(rows, out.data())) return false;
        for (int64_t i = 0; i < rows.count; ++i) EXPECT_EQ(out[i], values[rows[i]]);
      }
      return true;
    };
    EXPECT_TRUE(reads_right(encoded->size()));
    // Cut short, it is refused, or has lost only padding.
    for (int64_t size = 0; size < encoded->size(); size += 1 + (size / 3)) reads_right(size);
    EXPECT_FALSE(reads_right(3));
    const Bytes input = Padded({encoded->data(), encoded->data() + encoded->size()});
    EXPECT_FALSE(DeltaReader().Start(input, count + 1));
  }
}

TEST(Deltas, ReadWhatLibparquetWrites) {
  CheckDeltasOfEveryWidth<::parquet::Int32Type>();
  CheckDeltasOfEveryWidth<::parquet::Int64Type>();
}

TEST(Hybrid, ReadsSelectionsOfEveryDensity) {
  std::mt19937 random(8);
  for (const int width : {0, 1, 6, 12, 25, 26, 32}) {
    Bytes encoded;
    std::vector<uint32_t> numbers;
    while (numbers.size() < 12'000) {
      std::ranges::copy(EncodeRuns(random, width, encoded), std::back_inserter(numbers));
    }
    const Bytes input = Padded(encoded);
    for (const unsigned odds : {1U, 2U, 5U, 7U, 300U}) {
      std::vector<uint32_t> offsets;
      for (uint32_t i = 3; i < numbers.size(); ++i) {
        if (random() % odds == 0) offsets.push_back(i);
      }
      // The base is negative, as it is for the rows of a batch that began in an earlier page.
      const Rows wanted{-3, std::ssize(offsets), offsets.data()};
      std::vector<uint32_t> got(wanted.count + 8);
      ASSERT_TRUE(HybridReader({input.data(), encoded.size()}, width).Read(wanted, got.data()));
      for (int64_t i = 0; i < wanted.count; ++i) ASSERT_EQ(got[i], numbers[wanted[i]]);
      EXPECT_FALSE(
          HybridReader({input.data(), encoded.size() / 2}, width).Read(wanted, got.data()));
    }
  }
}

TEST(StructSkipper, EndsWhereAPlainWalkDoes) {
  std::mt19937 random(4);
  for (const unsigned variety : {2U, 3U, 40U}) {
    // Each struct is an integer, a string and a nested integer. Only their lengths set the shape.
    std::string bytes;
    const auto integer = [&] {
      bytes.push_back('\x16');
      for (unsigned more = random() % 2; more > 0; --more)
        bytes.push_back(static_cast<char>(random() | 0x80));
      bytes.push_back(static_cast<char>(random() & 0x7F));
    };
    for (int i = 0; i < 3000; ++i) {
      integer();
      const auto size = static_cast<char>(random() % variety);
      bytes.append({'\x18', size});
      for (char left = size; left > 0; --left) bytes.push_back(static_cast<char>(random()));
      bytes.push_back('\x1c');
      integer();
      bytes.append(2, '\0');
    }
    ThriftReader plain(bytes);
    ThriftReader fast(bytes);
    StructSkipper skipper;
    for (int i = 0; i < 3000; ++i) {
      plain.Skip(ThriftType::kStruct);
      skipper.Skip(fast);
      ASSERT_TRUE(plain.ok() && fast.ok());
      ASSERT_EQ(fast.position() - bytes.data(), plain.position() - bytes.data());
    }
  }
}

}  // namespace
}  // namespace skipstone::parquet
