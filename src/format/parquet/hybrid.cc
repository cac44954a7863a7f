#include "format/parquet/hybrid.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "base/bytes.h"
#include "base/varint.h"
#include "format/parquet/stretches.h"

namespace skipstone::parquet {
namespace {

uint32_t Extract(const uint8_t* packed, int64_t index, int width) {
  const int64_t bit = index * width;
  return (Load<uint64_t>(packed + (bit >> 3)) >> (bit & 7)) & ((uint64_t{1} << width) - 1);
}

#ifdef __x86_64__
// Eight numbers take `width` bytes. Each half of a register loads the bytes of four of them, and a
// shuffle gives each number the four bytes that hold it, which is enough for up to 25 bits.
constexpr int kMaxVectorWidth = 25;

struct UnpackPlan {
  std::array<uint8_t, 32> shuffle;
  std::array<uint32_t, 8> shifts;
};

constexpr auto kUnpackPlans = [] {
  std::array<UnpackPlan, kMaxVectorWidth + 1> plans{};
  for (int width = 0; width <= kMaxVectorWidth; ++width) {
    for (int lane = 0; lane < 8; ++lane) {
      const int bit = (lane * width) - (lane < 4 ? 0 : 8 * (width / 2));
      plans[width].shifts[lane] = bit & 7;
      for (int byte = 0; byte < 4; ++byte) {
        plans[width].shuffle[(4 * lane) + byte] = static_cast<uint8_t>((bit >> 3) + byte);
      }
    }
  }
  return plans;
}();

[[gnu::target("avx2")]] void UnpackAvx2(const uint8_t* packed, int64_t count, int width,
                                        uint32_t* out) {
  __m256i shuffle;
  __m256i shifts;
  std::memcpy(&shuffle, kUnpackPlans[width].shuffle.data(), sizeof shuffle);
  std::memcpy(&shifts, kUnpackPlans[width].shifts.data(), sizeof shifts);
  const __m256i mask = _mm256_set1_epi32((1 << width) - 1);
  for (int64_t i = 0; i < count; i += 8, packed += width) {
    const __m256i bytes =
        _mm256_set_m128i(Load<__m128i>(packed + (width / 2)), Load<__m128i>(packed));
    const __m256i numbers = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts) & mask;
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + i), numbers);
  }
}
#endif

// Writes `count` numbers, and up to 7 more.
void Unpack(const uint8_t* packed, int64_t count, int width, uint32_t* out) {
#ifdef __x86_64__
  if (width <= kMaxVectorWidth && __builtin_cpu_supports("avx2")) {
    UnpackAvx2(packed, count, width, out);
    return;
  }
#endif
  for (int64_t i = 0; i < count; ++i) out[i] = Extract(packed, i, width);
}

// Eight packed numbers as a byte each, by halving three times. REQUIRES: the width is at most 8.
uint64_t SpreadNumbers(const uint8_t* packed, int width) {
  const auto low = [width](int numbers) { return (uint64_t{1} << (numbers * width)) - 1; };
  const uint64_t four = low(4);
  const uint64_t two = low(2) * 0x0000'0001'0000'0001;
  const uint64_t one = low(1) * 0x0001'0001'0001'0001;
  auto word = Load<uint64_t>(packed);
  word = (word & four) | (((word >> (4 * width)) & four) << 32);
  word = (word & two) | (((word >> (2 * width)) & two) << 16);
  return (word & one) | (((word >> width) & one) << 8);
}

}  // namespace

bool HybridReader::NextRun() {
  uint32_t header = 0;
  const uint8_t* const after = ReadVarint(next_, end_, header);
  if (after == nullptr) return false;
  next_ = after;
  auto count = static_cast<int64_t>(header >> 1);
  const int64_t left = end_ - next_;
  if ((header & 1) != 0) {
    // Some writers cut the last group of eight short.
    const int64_t bytes = std::min(count * bit_width_, left);
    count = bytes == count * bit_width_ ? count * 8 : bytes * 8 / bit_width_;
    packed_ = next_;
    next_ += bytes;
  } else {
    const int bytes = (bit_width_ + 7) / 8;
    if (bytes > left) return false;
    repeated_ = Extract(next_, 0, 8 * bytes);
    packed_ = nullptr;
    next_ += bytes;
  }
  run_begin_ = run_end_;
  run_end_ += count;
  return true;
}

uint32_t HybridReader::Packed(int64_t position) const {
  return Extract(packed_, position - run_begin_, bit_width_);
}

bool HybridReader::Read(const Rows& positions, uint32_t* out) {
  if (positions.dense()) return ReadAll(positions, out);
  // Unpacking a number among its neighbours costs a fraction of picking it out alone.
  constexpr int64_t kStretch = 4096;
  constexpr int64_t kWorthUnpacking = 6;
  if (positions.back() - positions[0] >= kWorthUnpacking * positions.count) {
    return Pick(positions, out);
  }
  return PickFromStretches<kStretch, /*kSlack=*/8>(
      positions, out, [this](const Rows& rows, uint32_t* to) { return ReadAll(rows, to); });
}

bool HybridReader::Pick(const Rows& positions, uint32_t* out) {
  // In locals, since a store through `out` could change a member for all that the compiler knows.
  const int width = bit_width_;
  const int64_t base = positions.base;
  const uint32_t* next = positions.offsets;
  const uint32_t* const end = next + positions.count;
  while (next != end) {
    while (base + *next >= run_end_) {
      if (!NextRun()) return false;
    }
    const int64_t stop = run_end_ - base;
    if (const uint8_t* const packed = packed_) {
      const int64_t shift = base - run_begin_;
      for (; next != end && *next < stop; ++next) *out++ = Extract(packed, shift + *next, width);
    } else {
      for (; next != end && *next < stop; ++next) *out++ = repeated_;
    }
  }
  return true;
}

bool HybridReader::ReadAll(const Rows& positions, uint32_t* out) {
  const int64_t end = positions.base + positions.count;
  for (int64_t position = positions.base; position < end;) {
    while (position >= run_end_) {
      if (!NextRun()) return false;
    }
    const int64_t stop = std::min(end, run_end_);
    if (packed_ == nullptr) {
      std::fill_n(out, stop - position, repeated_);
    } else {
      for (; position < stop && (position - run_begin_) % 8 != 0; ++position) {
        *out++ = Packed(position);
      }
      Unpack(packed_ + ((position - run_begin_) / 8 * bit_width_), stop - position, bit_width_,
             out);
    }
    out += stop - position;
    position = stop;
  }
  return true;
}

bool HybridReader::ReadBytes(int64_t count, uint8_t* out) {
  for (;;) {
    uint8_t* const run = out + run_begin_;
    const int64_t size = std::min(count, run_end_) - run_begin_;
    if (packed_ == nullptr) {
      std::memset(run, static_cast<int>(repeated_), size);
    } else {
      for (int64_t i = 0; i < size; i += 8) {
        const uint64_t bytes = SpreadNumbers(packed_ + (i / 8 * bit_width_), bit_width_);
        std::memcpy(run + i, &bytes, sizeof bytes);
      }
    }
    if (run_end_ >= count) return true;
    if (!NextRun()) return false;
  }
}

bool HybridReader::StartsWithRun(uint32_t value, int64_t count) {
  if (run_end_ == 0 && !NextRun()) return false;
  return packed_ == nullptr && repeated_ == value && run_end_ >= count;
}

}  // namespace skipstone::parquet
