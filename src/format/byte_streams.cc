#include "format/byte_streams.h"

#include "base/vectorized.h"

namespace skipstone::format {
namespace {

template <int kWidth>
[[gnu::always_inline]] inline void JoinAdjacent(const uint8_t* __restrict streams, int64_t stride,
                                                int64_t count, uint8_t* __restrict out) {
  for (int64_t i = 0; i < count; ++i) {
    for (int byte = 0; byte < kWidth; ++byte)
      out[(i * kWidth) + byte] = streams[(byte * stride) + i];
  }
}

SKIPSTONE_VECTORIZED void JoinWords(const uint8_t* streams, int64_t stride, int width,
                                    int64_t count, uint8_t* out) {
  if (width == 4) JoinAdjacent<4>(streams, stride, count, out);
  if (width == 8) JoinAdjacent<8>(streams, stride, count, out);
}

}  // namespace

void JoinByteStreams(const uint8_t* streams, int64_t count, int width, const Rows& positions,
                     uint8_t* out) {
  if (positions.dense() && (width == 4 || width == 8)) {
    JoinWords(streams + positions.base, count, width, positions.count, out);
    return;
  }
  for (int64_t i = 0; i < positions.count; ++i) {
    const uint8_t* const first = streams + positions[i];
    for (int byte = 0; byte < width; ++byte) *out++ = first[byte * count];
  }
}

}  // namespace skipstone::format
