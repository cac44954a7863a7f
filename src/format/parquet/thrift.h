// A reader for Thrift's compact protocol that allocates nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace skipstone::parquet {

enum class ThriftType : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid,
};

inline bool IsInteger(ThriftType type) {
  return type >= ThriftType::kI16 && type <= ThriftType::kI64;
}

// Bad input, or a value of another type than the one asked for, makes ok() false for good. Every
// read after that gives zero or empty, so callers check once, at the end.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  const char* position() const { return next_; }
  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  int64_t Int(ThriftType type) {
    if (!IsInteger(type)) Fail();
    const uint64_t zigzag = Varint();
    return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  // A view of the input.
  std::string_view Binary(ThriftType type) {
    if (type != ThriftType::kBinary) Fail();
    const uint64_t size = Varint();
    const char* const start = next_;
    Advance(size);
    return {start, ok_ ? size : 0};
  }

  // A boolean inside a list. A boolean field has no bytes: its type is its value.
  bool ListedBool() { return Byte() == 1; }

  // Calls on_field(id, type) for each field. It reads the value, or returns false to skip it.
  template <typename OnField>
  void Struct(ThriftType type, const OnField& on_field) {
    if (type != ThriftType::kStruct) Fail();
    int16_t id = 0;
    while (const uint8_t header = Byte()) {
      id = static_cast<int16_t>(header >= 16 ? id + (header >> 4) : Int(ThriftType::kI16));
      const auto field_type = static_cast<ThriftType>(header & 15);
      if (!on_field(id, field_type)) Skip(field_type);
    }
  }

  // Calls on_item(type) for each item, which must read it. Returns their number.
  template <typename OnItem>
  int64_t List(ThriftType type, const OnItem& on_item) {
    if (type != ThriftType::kList && type != ThriftType::kSet) Fail();
    const uint8_t header = Byte();
    const uint64_t size = header >> 4 == 15 ? Varint() : header >> 4;
    if (size > Left()) Fail();  // Every item takes at least a byte.
    for (uint64_t i = 0; i < size && ok_; ++i) on_item(static_cast<ThriftType>(header & 15));
    return ok_ ? static_cast<int64_t>(size) : 0;
  }

  // The id of the member that a union holds.
  int UnionMember(ThriftType type) {
    int member = 0;
    Struct(type, [&](int id, ThriftType) {
      member = id;
      return false;
    });
    return member;
  }

  // Steps over a value, and returns its bytes. Defined in thrift_skip.cc.
  std::string_view Skip(ThriftType type);

 private:
  friend class StructSkipper;

  size_t Left() const { return end_ - next_; }

  void Advance(uint64_t bytes) {
    if (bytes > Left()) {
      Fail();
    } else {
      next_ += bytes;
    }
  }

  uint8_t Byte() {
    if (next_ != end_) return static_cast<uint8_t>(*next_++);
    ok_ = false;
    return 0;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

  const char* next_;
  const char* end_;
  bool ok_ = true;
};

}  // namespace skipstone::parquet
