// Writing Thrift's compact protocol, as far as editing a footer needs it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/varint.h"
#include "format/parquet/thrift.h"

namespace skipstone::parquet {

// Appends one struct.
class StructWriter {
 public:
  explicit StructWriter(std::string& out) : out_(out) {}
  ~StructWriter() { out_ += '\0'; }
  StructWriter(const StructWriter&) = delete;
  StructWriter& operator=(const StructWriter&) = delete;

  // The field's value must be appended to the result.
  std::string& Field(int id, ThriftType type) {
    const int step = id - std::exchange(last_, id);
    const bool near = step > 0 && step < 16;
    out_ += static_cast<char>((near ? step << 4 : 0) | static_cast<int>(type));
    if (!near) Zigzag(id);
    return out_;
  }
  void Int(int id, ThriftType type, int64_t value) {
    Field(id, type);
    Zigzag(value);
  }
  void Structs(int id, int64_t count, std::string_view encoded) {
    List(id, ThriftType::kStruct, count, encoded);
  }
  void List(int id, ThriftType items, int64_t count, std::string_view encoded) {
    Field(id, ThriftType::kList) +=
        static_cast<char>((std::min<int64_t>(count, 15) << 4) | static_cast<int>(items));
    if (count >= 15) AppendVarint<uint64_t>(out_, count);
    out_ += encoded;
  }

 private:
  void Zigzag(int64_t value) { AppendVarint(out_, ToZigzag<uint64_t>(value)); }

  std::string& out_;
  int last_ = 0;
};

// Copies a struct, but for the fields that edit(id, type, writer) reads, and returns true for.
template <typename Edit>
void CopyStruct(ThriftReader& in, std::string& out, const Edit& edit) {
  StructWriter writer(out);
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType type) {
    if (!edit(id, type, writer)) writer.Field(id, type) += in.Skip(type);
    return true;
  });
}

// Copies a struct. copy_item(out) copies each struct of its list `wanted`.
template <typename CopyItem>
void CopyEditingList(ThriftReader& in, int wanted, std::string& out, const CopyItem& copy_item) {
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    if (id != wanted) return false;
    std::string items;
    const int64_t count = in.List(type, [&](ThriftType) { copy_item(items); });
    writer.Structs(id, count, items);
    return true;
  });
}

// Calls on_item() for each item of the struct's list `wanted`.
template <typename OnItem>
void ForEachIn(ThriftReader& in, int wanted, const OnItem& on_item) {
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType type) {
    if (id == wanted) in.List(type, [&](ThriftType) { on_item(); });
    return id == wanted;
  });
}

}  // namespace skipstone::parquet
