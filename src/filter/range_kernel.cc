#include "filter/range_kernel.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "base/vectorized.h"
#include "types/value_type.h"

namespace skipstone::filter {
namespace {

// Sets out[i] to update(values[i], out[i]). At -O2, GCC vectorises only loops of a known length.
template <typename T, typename Update>
[[gnu::always_inline]] inline void UpdateEach(const uint8_t* __restrict values,
                                              uint8_t* __restrict out, size_t size, Update update) {
  constexpr size_t kBlock = 64;
  const auto load = [values](size_t i) {
    T value;
    std::memcpy(&value, values + i * sizeof(T), sizeof(T));
    return value;
  };
  size_t i = 0;
  for (; i + kBlock <= size; i += kBlock) {
    for (size_t j = 0; j < kBlock; ++j) out[i + j] = update(load(i + j), out[i + j]);
  }
  for (; i < size; ++i) out[i] = update(load(i), out[i]);
}

constexpr uint8_t Choose(bool condition, uint8_t if_true, uint8_t if_false) {
  const auto mask = static_cast<uint8_t>(-static_cast<int>(condition));
  return (if_true & mask) | (if_false & ~mask);
}

// Wrapping subtraction tests both ends at once, for signed values too.
template <typename Unsigned>
[[gnu::always_inline]] inline void MarkIntegers(const uint8_t* values, types::Int128 first,
                                                types::Int128 last, uint8_t code,
                                                std::span<uint8_t> out) {
  const auto low = static_cast<Unsigned>(first);
  const auto width = static_cast<Unsigned>(last - first);
  UpdateEach<Unsigned>(values, out.data(), out.size(), [=](Unsigned value, uint8_t old) {
    return Choose(static_cast<Unsigned>(value - low) <= width, code, old);
  });
}

template <typename Floating>
[[gnu::always_inline]] inline void MarkFloats(const uint8_t* values, double first, double last,
                                              uint8_t code, std::span<uint8_t> out) {
  constexpr Floating kInfinity = std::numeric_limits<Floating>::infinity();
  auto low = static_cast<Floating>(first);
  auto high = static_cast<Floating>(last);
  if (low < first) low = std::nextafter(low, kInfinity);
  if (high > last) high = std::nextafter(high, -kInfinity);
  UpdateEach<Floating>(values, out.data(), out.size(), [=](Floating value, uint8_t old) {
    return Choose((static_cast<int>(value >= low) & static_cast<int>(value <= high)) != 0, code,
                  old);
  });
}

SKIPSTONE_VECTORIZED void MarkValues(const uint8_t* values, int width, bool floating,
                                     types::Int128 first, types::Int128 last, uint8_t code,
                                     std::span<uint8_t> out) {
  if (floating && width == 4) {
    MarkFloats<float>(values, types::FloatOfKey(first), types::FloatOfKey(last), code, out);
  } else if (floating) {
    MarkFloats<double>(values, types::FloatOfKey(first), types::FloatOfKey(last), code, out);
  } else if (width == 1) {
    MarkIntegers<uint8_t>(values, first, last, code, out);
  } else if (width == 2) {
    MarkIntegers<uint16_t>(values, first, last, code, out);
  } else if (width == 4) {
    MarkIntegers<uint32_t>(values, first, last, code, out);
  } else {
    MarkIntegers<uint64_t>(values, first, last, code, out);
  }
}

}  // namespace

bool CanMarkRange(arrow::Type::type layout) {
  return arrow::is_integer(layout) || layout == arrow::Type::BOOL || layout == arrow::Type::FLOAT ||
         layout == arrow::Type::DOUBLE;
}

void MarkRange(const arrow::ArrayData& array, arrow::Type::type layout, types::Int128 first,
               types::Int128 last, uint8_t code, std::span<uint8_t> out) {
  const uint8_t* values = array.buffers[1]->data();
  if (layout == arrow::Type::BOOL) {
    for (types::Int128 key = first; key <= last; ++key)
      MarkBits(values, array.offset, key != 0, code, out);
    return;
  }
  const int width = arrow::bit_width(layout) / 8;
  MarkValues(values + array.offset * width, width, arrow::is_floating(layout), first, last, code,
             out);
}

void MarkBits(const uint8_t* bits, int64_t offset, bool wanted, uint8_t code,
              std::span<uint8_t> out) {
  constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
  const int64_t rows = std::ssize(out);
  for (int64_t row = 0; row < rows;) {
    const int64_t bit = offset + row;
    if (bit % 8 != 0 || row + 8 > rows) {
      if (arrow::bit_util::GetBit(bits, bit) == wanted) out[row] = code;
      ++row;
      continue;
    }
    // Spreads eight bits over eight bytes, each 0 or 255.
    const uint64_t byte = static_cast<uint8_t>(wanted ? bits[bit / 8] : ~bits[bit / 8]);
    const uint64_t own_bit = (byte * kEachByte) & 0x8040'2010'0804'0201;
    const uint64_t mask = (((own_bit + 0x7F * kEachByte) >> 7) & kEachByte) * 0xFF;
    uint64_t word = 0;
    std::memcpy(&word, &out[row], 8);
    word = (word & ~mask) | (code * kEachByte & mask);
    std::memcpy(&out[row], &word, 8);
    row += 8;
  }
}

void MergeCodes(const uint8_t* other, bool raise, std::span<uint8_t> out) {
  if (raise) {
    UpdateEach<uint8_t>(other, out.data(), out.size(),
                        [](uint8_t a, uint8_t b) { return std::max(a, b); });
  } else {
    UpdateEach<uint8_t>(other, out.data(), out.size(),
                        [](uint8_t a, uint8_t b) { return std::min(a, b); });
  }
}

}  // namespace skipstone::filter
