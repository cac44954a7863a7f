#include "base/checksum.h"

#include <arrow/util/crc32.h>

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

// REQUIRES: there are at least 64 bytes.
[[gnu::target("pclmul")]] uint32_t ChecksumByFolding(const uint8_t* at, const uint8_t* end) {
  const __m128i over_64_bytes = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
  const __m128i over_16_bytes = _mm_set_epi64x(0x0CCAA009E, 0x1751997D0);
  __m128i a = Load<__m128i>(at) ^ _mm_cvtsi32_si128(-1);  // A CRC-32 starts from all ones.
  auto b = Load<__m128i>(at + 16);
  auto c = Load<__m128i>(at + 32);
  auto d = Load<__m128i>(at + 48);
  for (at += 64; end - at >= 64; at += 64) {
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

uint32_t PageChecksum(std::span<const uint8_t> bytes) {
#ifdef __x86_64__
  if (bytes.size() >= 64 && __builtin_cpu_supports("pclmul")) {
    return ChecksumByFolding(bytes.data(), bytes.data() + bytes.size());
  }
#endif
  return arrow::internal::crc32(0, bytes.data(), bytes.size());
}

}  // namespace skipstone
