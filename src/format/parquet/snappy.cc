#include "format/parquet/snappy.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "base/bytes.h"
#include "base/varint.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

// The input is a series of elements, each a tag byte and then either literal bytes or the distance
// back to bytes that are to be copied. All but long literals produce at most 64 bytes, so with the
// padding they are moved in whole blocks, with no bounds check of their own.
static_assert(io::kPadding >= 64);

enum Kind : uint8_t { kLiteral, kCopy1, kCopy2, kCopy4 };
constexpr size_t kLongestShortLiteral = 60;

// What each tag byte means.
struct Tags {
  std::array<uint32_t, 256> distance_mask;  // Of the bytes after the tag.
  std::array<uint32_t, 256> distance_high;  // From the tag itself.
  // A smaller distance takes the slow path. That is an overlapping copy, or, since their distance
  // reads as 0 here, a four-byte distance or an element that is too long for one block.
  std::array<uint32_t, 256> least_distance;
  std::array<size_t, 256> length;
};

template <uint32_t kBlock>
constexpr Tags kTags = [] {
  Tags tags{};
  for (uint32_t tag = 0; tag < 256; ++tag) {
    const uint32_t kind = tag & 3;
    const uint32_t length = kind == kCopy1 ? ((tag >> 2) & 7) + 4 : (tag >> 2) + 1;
    tags.length[tag] = length;
    if (kind == kCopy4 || length > kBlock || (kind == kLiteral && length > kLongestShortLiteral)) {
      tags.least_distance[tag] = 1;
    } else if (kind != kLiteral) {
      tags.distance_mask[tag] = kind == kCopy1 ? 0xFF : 0xFFFF;
      tags.distance_high[tag] = kind == kCopy1 ? tag >> 5 << 8 : 0;
      tags.least_distance[tag] = length;
    }
  }
  return tags;
}();

// `number == 0 ? a : b` without a branch. Which kind comes next is close to random, and
// compilers turn the plain expression into a jump.
template <typename T>
[[gnu::always_inline]] inline T IfZero(size_t number, T a, T b) {
#ifdef __x86_64__
  asm("test %2, %2; cmovz %1, %0" : "+r"(b) : "r"(a), "r"(number) : "cc");
  return b;
#else
  return number == 0 ? a : b;
#endif
}

// Repeats the last `distance` bytes. REQUIRES: 0 < distance and length <= 64
void CopyOverlapping(uint8_t* out, size_t distance, size_t length) {
  const uint8_t* const from = out - distance;
  if (distance >= 8) {
    for (size_t i = 0; i < length; i += 8) MoveBlock<8>(out + i, from + i);
    return;
  }
  uint64_t pattern = Load<uint64_t>(from) & ((uint64_t{1} << (8 * distance)) - 1);
  for (size_t filled = distance; filled < 8; filled *= 2) pattern |= pattern << (8 * filled);
  constexpr std::array<uint8_t, 8> kWholeRepeats = {0, 8, 8, 6, 8, 5, 6, 7};
  // Stopping at 56 keeps the last store within 64 bytes.
  size_t done = 0;
  for (; done < length && done <= 56; done += kWholeRepeats[distance]) {
    std::memcpy(out + done, &pattern, sizeof pattern);
  }
  for (; done < length; ++done) out[done] = from[done];
}

// The state of one call. Decoding an element REQUIRES: in < end and done < size.
struct Cursor {
  // Any element, without moving more than it needs to. False if it is corrupt.
  [[gnu::always_inline]] bool Step() {
    const Tags& tags = kTags<64>;
    const size_t tag = *in;
    const size_t kind = tag & 3;
    size_t length = tags.length[tag];
    size_t distance = (Load<uint32_t>(in + 1) & tags.distance_mask[tag]) | tags.distance_high[tag];

    if (distance >= tags.least_distance[tag] && distance <= done) [[likely]] {
      const auto* const from = IfZero<const uint8_t*>(kind, in + 1, out + (done - distance));
      in += 1 + IfZero(kind, (tag >> 2) + 1, kind);
      MoveBlock<16>(out + done, from);
      if (length > 16) {
        MoveBlock<16>(out + done + 16, from + 16);
        if (length > 32) MoveBlock<32>(out + done + 32, from + 32);
      }
    } else if (kind == kLiteral) {
      const size_t length_bytes = length - kLongestShortLiteral;
      length = (Load<uint32_t>(in + 1) & ((uint64_t{1} << (8 * length_bytes)) - 1)) + 1;
      in += 1 + length_bytes;
      if (in > end || length > static_cast<size_t>(end - in) || length > size - done) return false;
      std::memcpy(out + done, in, length);
      in += length;
    } else {
      if (kind == kCopy4) distance = Load<uint32_t>(in + 1);
      if (distance == 0 || distance > done) return false;
      CopyOverlapping(out + done, distance, length);
      in += kind == kCopy4 ? 5 : 1 + kind;
    }
    done += length;
    return true;
  }

  const uint8_t* in;
  const uint8_t* end;
  uint8_t* out;
  size_t done;
  size_t size;
};

#ifdef __x86_64__
// Where an element starts is known only once the one before is parsed, and waiting for that is most
// of the time of a plain loop. So vector code parses every byte of a window as if it were a tag,
// and the loop then finds the start of two elements with one load.
constexpr size_t kWindow = 1024;
// A pair that starts in a window lies within this many bytes of its start.
constexpr size_t kWindowReach = kWindow + 128;

struct Strides {
  [[gnu::target("avx2")]] explicit Strides(const uint8_t* in) {
    using Bytes = uint8_t __attribute__((vector_size(32)));
    for (size_t i = 0; i < one.size(); i += 32) {
      Bytes tags;
      std::memcpy(&tags, in + i, 32);
      const Bytes kinds = tags & 3;
      const Bytes sizes = (kinds == 0 ? (tags >> 2) + 1 : kinds) + 1;
      std::memcpy(&one[i], &sizes, 32);
    }
    const __m256i lanes = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (size_t i = 0; i < two.size(); i += 32) {
      const __m256i first = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&one[i]));
      const __m256i later = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&one[i + 16]));
      const __m256i next = _mm256_add_epi8(first, lanes);
      const __m256i second =
          _mm256_blendv_epi8(_mm256_shuffle_epi8(first, next), _mm256_shuffle_epi8(later, next),
                             _mm256_cmpgt_epi8(next, _mm256_set1_epi8(15)));
      const __m256i too_far = _mm256_cmpgt_epi8(next, _mm256_set1_epi8(31));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(&two[i]),
                          _mm256_andnot_si256(too_far, _mm256_add_epi8(first, second)));
    }
  }

  // For the elements that TryBlock() accepts: the size of the one at each byte, and that of it and
  // the next together, or 0 if the next is too far to see.
  alignas(32) std::array<uint8_t, kWindow + 32> one;
  alignas(32) std::array<uint8_t, kWindow> two;
};

// Decodes the element at `tag` as one block, if it is of the usual sort. Leaves `cursor.in` alone.
template <size_t kBlock>
[[gnu::target("avx2"), gnu::always_inline]] inline bool TryBlock(Cursor& cursor,
                                                                 const uint8_t* tag) {
  const Tags& tags = kTags<kBlock>;
  const size_t index = *tag;
  const uint32_t distance =
      (Load<uint32_t>(tag + 1) & tags.distance_mask[index]) | tags.distance_high[index];
  if (distance < tags.least_distance[index] || distance > cursor.done) [[unlikely]] {
    return false;
  }
  uint8_t* const to = cursor.out + cursor.done;
  const auto* const from = IfZero<const uint8_t*>(distance, tag + 1, to - distance);
  if constexpr (kBlock == 16) {
    MoveBlock<16>(to, from);
  } else {
    for (size_t i = 0; i < kBlock; i += 32) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + i),
                          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i)));
    }
  }
  cursor.done += tags.length[index];
  return true;
}

// Decodes a window, or until `goal`. Returns how many elements were too long for a block, or -1 if
// one is corrupt. REQUIRES: kWindowReach bytes of input are left, and goal + kBlock <= size.
template <size_t kBlock>
[[gnu::target("avx2")]] int DecodeWindow(Cursor& shared, size_t goal) {
  Cursor cursor = shared;  // Stores to the output cannot touch a copy, so it stays in registers.
  const uint8_t* const window = cursor.in;
  const Strides strides(window);
  int too_long = 0;
  size_t at = 0;
  while (at < kWindow && cursor.done < goal) {
    if (TryBlock<kBlock>(cursor, window + at)) [[likely]] {
      const size_t second = at + strides.one[at];
      const size_t both = strides.two[at];
      if (both != 0 && TryBlock<kBlock>(cursor, window + second)) [[likely]] {
        at += both;
        continue;
      }
      at = second;
      if (both == 0) continue;
    }
    cursor.in = window + at;
    too_long += kTags<kBlock>.length[*cursor.in] > kBlock;
    if (!cursor.Step()) return -1;
    at = cursor.in - window;
  }
  shared.in = window + at;
  shared.done = cursor.done;
  return too_long;
}

// Decodes most of the way to `goal`. Sets `wide` once long elements prove common.
bool DecodeWindows(Cursor& cursor, size_t goal, bool& wide) {
  constexpr size_t kWorthAWindow = 512;
  constexpr int kCommon = 24;
  if (cursor.size < kWorthAWindow || !__builtin_cpu_supports("avx2")) return true;
  goal = std::min(goal, cursor.size - 64);
  while (cursor.end - cursor.in >= std::ptrdiff_t{kWindowReach} &&
         cursor.done + kWorthAWindow <= goal) {
    const int too_long = wide ? DecodeWindow<64>(cursor, goal) : DecodeWindow<16>(cursor, goal);
    if (too_long < 0) return false;
    wide = wide || too_long > kCommon;
  }
  return true;
}
#endif

}  // namespace

bool SnappyDecoder::Start(std::span<const uint8_t> input, int64_t size) {
  end_ = input.data() + input.size();
  size_ = size;
  decoded_ = 0;
  wide_ = false;
  uint32_t stated = 0;
  next_ = ReadVarint(input.data(), end_, stated);
  constexpr int64_t kBestRatio = 22;  // 64 bytes from 3.
  return next_ != nullptr && stated == size && size <= kBestRatio * (end_ - next_);
}

bool SnappyDecoder::DecodeUpTo(int64_t wanted, uint8_t* const out) {
  const auto goal = static_cast<size_t>(wanted);
  Cursor start{next_, end_, out, static_cast<size_t>(decoded_), static_cast<size_t>(size_)};
#ifdef __x86_64__
  if (!DecodeWindows(start, goal, wide_)) return false;
#endif
  Cursor cursor = start;
  while (cursor.done < goal && cursor.in < cursor.end) {
    if (!cursor.Step()) return false;
  }

  if (cursor.done < goal || cursor.done > cursor.size || cursor.in > cursor.end ||
      (cursor.done == cursor.size) != (cursor.in == cursor.end)) {
    return false;
  }
  next_ = cursor.in;
  decoded_ = static_cast<int64_t>(cursor.done);
  return true;
}

}  // namespace skipstone::parquet
