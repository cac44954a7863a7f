#include "format/parquet/delta.h"

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "base/bytes.h"
#include "base/varint.h"
#include "format/parquet/stretches.h"

namespace skipstone::parquet {
namespace {

// The most bits that one load of 8 bytes holds, wherever in a byte they start.
constexpr int kOneLoadBits = 57;

}  // namespace

bool DeltaReader::Varint(uint64_t& value) {
  const uint8_t* const after = ReadVarint(next_, end_, value);
  next_ = after == nullptr ? end_ : after;
  return after != nullptr;
}

bool DeltaReader::Start(std::span<const uint8_t> input, int64_t count) {
  *this = {};
  next_ = input.data();
  end_ = next_ + input.size();
  uint64_t block_values = 0;
  uint64_t miniblocks = 0;

  if (!Varint(block_values) || !Varint(miniblocks) || !Varint(total_) || !Varint(value_) ||
      block_values == 0 || block_values > UINT32_MAX || miniblocks == 0 ||
      miniblocks > block_values || block_values % (32 * miniblocks) != 0) {
    return false;
  }
  value_ = FromZigzag(value_);
  miniblocks_per_block_ = static_cast<int64_t>(miniblocks);
  deltas_used_ = miniblock_values_ = static_cast<int64_t>(block_values / miniblocks);
  return total_ >= static_cast<uint64_t>(count);
}

bool DeltaReader::NextMiniblock() {
  if (widths_.empty()) {
    if (!Varint(least_delta_) || end_ - next_ < miniblocks_per_block_) return false;
    least_delta_ = FromZigzag(least_delta_);
    widths_ = {next_, next_ + miniblocks_per_block_};
    next_ += miniblocks_per_block_;
  }
  width_ = widths_.front();
  widths_ = widths_.subspan(1);
  packed_ = next_;
  // Some writers do not pad the last miniblock.
  next_ += std::min(miniblock_values_ / 8 * width_, end_ - next_);
  deltas_used_ = 0;
  return width_ <= 64;
}

template <typename Out>
bool DeltaReader::Advance(int64_t position, Out out) {
  constexpr bool kWrites = !std::is_null_pointer_v<Out>;
  while (position_ < position) {
    if (deltas_used_ == miniblock_values_ && !NextMiniblock()) return false;
    const int64_t count = std::min(position - position_, miniblock_values_ - deltas_used_);
    const int width = width_;
    const int64_t first_bit = deltas_used_ * width;
    if (first_bit + (count * width) > 8 * (next_ - packed_)) return false;

    const uint8_t* const packed = packed_;
    const uint64_t least = least_delta_;
    uint64_t value = value_;
    const auto add_each = [&](const auto& delta_at) {
      for (int64_t i = 0; i < count; ++i) {
        value += least + delta_at(first_bit + (i * width));
        if constexpr (kWrites) *out++ = static_cast<std::remove_pointer_t<Out>>(value);
      }
    };
    const auto from = [packed](int64_t bit) {
      return Load<uint64_t>(packed + (bit >> 3)) >> (bit & 7);
    };
    if (width == 0 && !kWrites) {
      value += least * static_cast<uint64_t>(count);
    } else if (width == 0) {
      add_each([](int64_t) { return uint64_t{0}; });
    } else if (const uint64_t mask = ~uint64_t{0} >> (64 - width); width <= kOneLoadBits) {
      add_each([&](int64_t bit) { return from(bit) & mask; });
    } else {
      add_each(
          [&](int64_t bit) { return ((from(bit) & UINT32_MAX) | (from(bit + 32) << 32)) & mask; });
    }
    value_ = value;
    position_ += count;
    deltas_used_ += count;
  }
  return true;
}

template <typename T>
bool DeltaReader::ReadAs(const Rows& positions, T* out) {
  const auto read_all = [this](const Rows& rows, T* to) {
    if (!Advance(rows[0], nullptr)) return false;
    *to = static_cast<T>(value_);
    return Advance(rows.back(), to + 1);
  };
  if (positions.dense()) return read_all(positions, out);
  // Stopping at a value costs as much as writing many.
  constexpr int64_t kWorthWriting = 8;
  if (positions.back() - positions[0] >= kWorthWriting * positions.count) {
    for (int64_t i = 0; i < positions.count; ++i) {
      if (!Advance(positions[i], nullptr)) return false;
      out[i] = static_cast<T>(value_);
    }
    return true;
  }
  constexpr int64_t kStretch = 1024;
  return PickFromStretches<kStretch>(positions, out, read_all);
}

bool DeltaReader::Read(const Rows& positions, uint32_t* out) { return ReadAs(positions, out); }
bool DeltaReader::Read(const Rows& positions, uint64_t* out) { return ReadAs(positions, out); }

}  // namespace skipstone::parquet
