#include "base/checksum.h"

#include <arrow/util/crc32.h>

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/bytes.h"

namespace skipstone {
namespace {

#ifdef __x86_64__
// A checksum is a remainder of polynomials, so 16 bytes may be dropped if they are multiplied by
// the right power of x, modulo the CRC's polynomial, and added to a later block. `powers` holds
// that factor for each half of `block`.
[[gnu::target("pclmul")]] __m128i Fold(__m128i block, __m128i powers, __m128i later) {
  return _mm_clmulepi64_si128(block, powers, 0x00) ^ _mm_clmulepi64_si128(block, powers, 0x11) ^
         later;
}

#define SKIPSTONE_WIDE_FOLDS [[gnu::target("avx512f,vpclmulqdq")]]

// Four blocks at once.
SKIPSTONE_WIDE_FOLDS __m512i FoldFour(__m512i blocks, __m512i powers, __m512i later) {
  return _mm512_clmulepi64_epi128(blocks, powers, 0x00) ^
         _mm512_clmulepi64_epi128(blocks, powers, 0x11) ^ later;
}

// Folds `first` and what follows it from `at` on into `first`, and returns where it has stopped.
// REQUIRES: at least 192 bytes follow.
SKIPSTONE_WIDE_FOLDS const uint8_t* FoldWidely(std::array<uint8_t, 64>& first, const uint8_t* at,
                                               const uint8_t* end) {
  const __m512i over_256_bytes =
      _mm512_set4_epi64(0x1322D1430, 0x11542778A, 0x1322D1430, 0x11542778A);
  const __m512i over_64_bytes =
      _mm512_set4_epi64(0x1C6E41596, 0x154442BD4, 0x1C6E41596, 0x154442BD4);
  __m512i a = _mm512_loadu_si512(first.data());
  __m512i b = _mm512_loadu_si512(at);
  __m512i c = _mm512_loadu_si512(at + 64);
  __m512i d = _mm512_loadu_si512(at + 128);
  for (at += 192; end - at >= 256; at += 256) {
    a = FoldFour(a, over_256_bytes, _mm512_loadu_si512(at));
    b = FoldFour(b, over_256_bytes, _mm512_loadu_si512(at + 64));
    c = FoldFour(c, over_256_bytes, _mm512_loadu_si512(at + 128));
    d = FoldFour(d, over_256_bytes, _mm512_loadu_si512(at + 192));
  }
  a = FoldFour(FoldFour(FoldFour(a, over_64_bytes, b), over_64_bytes, c), over_64_bytes, d);
  _mm512_storeu_si512(first.data(), a);
  return at;
}

#undef SKIPSTONE_WIDE_FOLDS

// REQUIRES: there are at least 64 bytes.
[[gnu::target("pclmul")]] uint32_t ChecksumByFolding(const uint8_t* at, const uint8_t* end) {
  const __m128i over_64_bytes = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
  const __m128i over_16_bytes = _mm_set_epi64x(0x0CCAA009E, 0x1751997D0);
  auto first = Load<std::array<uint8_t, 64>>(at);
  const __m128i start =
      Load<__m128i>(at) ^ _mm_cvtsi32_si128(-1);  // A CRC-32 starts from all ones.
  std::memcpy(first.data(), &start, sizeof start);
  at += first.size();
  if (end - at >= 448 && __builtin_cpu_supports("vpclmulqdq") &&
      __builtin_cpu_supports("avx512f")) {
    at = FoldWidely(first, at, end);
  }
  auto a = Load<__m128i>(first.data());
  auto b = Load<__m128i>(first.data() + 16);
  auto c = Load<__m128i>(first.data() + 32);
  auto d = Load<__m128i>(first.data() + 48);
  for (; end - at >= 64; at += 64) {
    a = Fold(a, over_64_bytes, Load<__m128i>(at));
    b = Fold(b, over_64_bytes, Load<__m128i>(at + 16));
    c = Fold(c, over_64_bytes, Load<__m128i>(at + 32));
    d = Fold(d, over_64_bytes, Load<__m128i>(at + 48));
  }
  const __m128i left = Fold(Fold(Fold(a, over_16_bytes, b), over_16_bytes, c), over_16_bytes, d);
  // Arrow finishes. It inverts the value that it starts from, and the ones are already in.
  return arrow::internal::crc32(arrow::internal::crc32(~0U, &left, sizeof left), at, end - at);
}
#endif

}  // namespace

uint32_t Crc32(std::span<const uint8_t> bytes) {
#ifdef __x86_64__
  if (bytes.size() >= 64 && __builtin_cpu_supports("pclmul")) {
    return ChecksumByFolding(bytes.data(), bytes.data() + bytes.size());
  }
#endif
  return arrow::internal::crc32(0, bytes.data(), bytes.size());
}

}  // namespace skipstone
