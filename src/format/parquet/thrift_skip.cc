#include "format/parquet/thrift_skip.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/varint.h"

namespace skipstone::parquet {
namespace {

// The walk keeps its position in a register. Each function returns the position after the value, or
// null on bad input, and tells `note` of the bytes whose bits, but for some, it did not look at.
using Position = const uint8_t*;

constexpr int kMaxDepth = 32;

template <typename Note>
Position SkipStruct(Position at, Position end, int depth, const Note& note);
template <typename Note>
Position SkipList(Position at, Position end, int depth, const Note& note);
template <typename Note>
Position SkipMap(Position at, Position end, int depth, const Note& note);

inline Position ReadSize(Position at, Position end, uint64_t& size) {
  uint32_t narrow = 0;
  at = ReadVarint(at, end, narrow);
  size = narrow;
  return at;
}

template <typename Note>
inline Position SkipBytes(Position at, Position end, uint64_t size, const Note& note) {
  if (at == nullptr || size > static_cast<uint64_t>(end - at)) return nullptr;
  note(at, size, 0);
  return at + size;
}

template <typename Note>
[[gnu::always_inline]] inline Position SkipField(ThriftType type, Position at, Position end,
                                                 int depth, const Note& note) {
  if (IsInteger(type)) {
    while (at != end) {
      note(at, 1, 0x80);
      if (*at++ < 0x80) return at;
    }
    return nullptr;
  }
  if (type == ThriftType::kBinary) {
    uint64_t size = 0;
    at = ReadSize(at, end, size);
    return SkipBytes(at, end, size, note);
  }
  if (type == ThriftType::kStruct) return SkipStruct(at, end, depth + 1, note);
  if (type == ThriftType::kList || type == ThriftType::kSet)
    return SkipList(at, end, depth + 1, note);
  switch (type) {
    case ThriftType::kTrue:
    case ThriftType::kFalse:
      return at;
    case ThriftType::kByte:
      return SkipBytes(at, end, 1, note);
    case ThriftType::kDouble:
      return SkipBytes(at, end, 8, note);
    case ThriftType::kUuid:
      return SkipBytes(at, end, 16, note);
    case ThriftType::kMap:
      return SkipMap(at, end, depth + 1, note);
    default:
      return nullptr;
  }
}

// Inside a container a boolean takes a byte.
inline ThriftType ItemType(int nibble) {
  const auto type = static_cast<ThriftType>(nibble);
  return type == ThriftType::kTrue || type == ThriftType::kFalse ? ThriftType::kByte : type;
}

template <typename Note>
Position SkipStruct(Position at, Position end, int depth, const Note& note) {
  if (depth > kMaxDepth) return nullptr;
  while (at != nullptr && at != end) {
    const uint8_t header = *at++;
    if (header == 0) return at;
    if (header < 16) at = SkipField(ThriftType::kI16, at, end, depth, note);  // The id follows.
    if (at != nullptr) at = SkipField(static_cast<ThriftType>(header & 15), at, end, depth, note);
  }
  return nullptr;
}

template <typename Note>
Position SkipList(Position at, Position end, int depth, const Note& note) {
  if (depth > kMaxDepth || at == end) return nullptr;
  const uint8_t header = *at++;
  uint64_t size = header >> 4;
  if (size == 15) at = ReadSize(at, end, size);
  const ThriftType type = ItemType(header & 15);
  for (; size > 0 && at != nullptr; --size) at = SkipField(type, at, end, depth, note);
  return at;
}

template <typename Note>
Position SkipMap(Position at, Position end, int depth, const Note& note) {
  uint64_t size = 0;
  at = depth > kMaxDepth ? nullptr : ReadSize(at, end, size);
  if (at == nullptr || size == 0) return at;
  if (at == end) return nullptr;
  const uint8_t types = *at++;
  for (uint64_t i = 0; i < 2 * size && at != nullptr; ++i) {
    at = SkipField(ItemType(i % 2 == 0 ? types >> 4 : types & 15), at, end, depth, note);
  }
  return at;
}

}  // namespace

std::string_view ThriftReader::Skip(ThriftType type) {
  const auto start = reinterpret_cast<Position>(position());
  const Position after =
      SkipField(type, start, start + left(), 0, [](Position, size_t, uint8_t) {});
  if (after == nullptr) Fail();
  return Bytes(after == nullptr ? 0 : after - start);
}

bool StructSkipper::Shape::Fits(const uint8_t* at) const {
  for (size_t i = 0; i < size; i += 16) {
    const Vector16 differences =
        (Load<Vector16>(at + i) ^ Load<Vector16>(&bytes[i])) & Load<Vector16>(&mask[i]);
    const auto words = std::bit_cast<std::array<uint64_t, 2>>(differences);
    if ((words[0] | words[1]) != 0) return false;
  }
  return true;
}

void StructSkipper::Skip(ThriftReader& in) {
  const auto start = reinterpret_cast<Position>(in.position());
  const bool has_room = in.left() >= kMaxShapeBytes;
  for (size_t tried = 0; has_room && credit_ >= 0 && tried < shapes_.size(); ++tried) {
    if (shapes_[last_fit_].Fits(start)) {
      in.Bytes(shapes_[last_fit_].size);
      credit_ = std::min(credit_ + 1, 64);
      return;
    }
    last_fit_ = (last_fit_ + 1) % shapes_.size();
  }

  const size_t size = in.Skip(ThriftType::kStruct).size();
  if (credit_ < 0) {
    if (++credit_ == 0) credit_ = 2 * kMaxShapes;
    return;
  }
  credit_ = credit_ == 0 ? -256 : credit_ - 1;
  if (!in.ok() || size > kMaxShapeBytes) return;

  if (shapes_.size() < kMaxShapes) shapes_.emplace_back();
  last_fit_ = next_replaced_++ % kMaxShapes;
  Shape& shape = shapes_[last_fit_];
  shape.size = size;
  std::copy_n(start, size, shape.bytes.begin());
  std::fill(std::fill_n(shape.mask.begin(), size, 0xFF), shape.mask.end(), 0);
  SkipStruct(start, start + size, 0, [&](Position at, size_t count, uint8_t bits) {
    std::fill_n(shape.mask.begin() + (at - start), count, bits);
  });
}

}  // namespace skipstone::parquet
