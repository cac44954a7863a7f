// A reader for Thrift's compact protocol that allocates nothing.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/byte_cursor.h"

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

// Also fails on a value of another type than the one asked for.
class ThriftReader : public ByteCursor {
 public:
  using ByteCursor::ByteCursor;

  int64_t Int(ThriftType type) {
    if (!IsInteger(type)) Fail();
    return static_cast<int64_t>(FromZigzag(Varint()));
  }

  // A view of the input.
  std::string_view Binary(ThriftType type) {
    if (type != ThriftType::kBinary) Fail();
    return Bytes(Varint());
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
    if (size > left()) Fail();  // Every item takes at least a byte.
    for (uint64_t i = 0; i < size && ok(); ++i) on_item(static_cast<ThriftType>(header & 15));
    return ok() ? static_cast<int64_t>(size) : 0;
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
  uint8_t Byte() { return Fixed<uint8_t>(); }
};

}  // namespace skipstone::parquet
