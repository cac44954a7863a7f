// Avro container files, as far as manifests need them: fields are picked by id, and the rest is
// stepped over.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "types/domain.h"

namespace skipstone::iceberg {

struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kLong,  // Also int and enum.
    kFloat,
    kDouble,
    kBytes,  // Also string.
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };
  struct Part {
    const AvroType* type = nullptr;
    int32_t id = -1;  // Of a record's field.
  };

  Kind kind = Kind::kNull;
  bool is_decimal = false;
  int64_t size = 0;         // Of a fixed.
  int64_t weight = 1;       // How many types it has, counting each use of a named one.
  std::vector<Part> parts;  // A record's fields, a union's branches, or the one type of the items.
  // Iceberg stores a map with integer keys as an array of records of a key and a value. For such
  // an array this is the kind of the values, if that is kLong or kBytes.
  Kind keyed_values = Kind::kNull;
};

// Decodes values of known types. Malformed bytes make ok() false for good.
class AvroCursor {
 public:
  explicit AvroCursor(std::string_view bytes) : in_(bytes) {}

  bool ok() const { return in_.ok(); }
  bool finished() const { return in_.finished(); }
  size_t left() const { return in_.left(); }

  int64_t Long() { return static_cast<int64_t>(FromZigzag(in_.Varint())); }
  std::string_view Bytes() { return in_.Bytes(Long()); }
  std::string_view Fixed(size_t size) { return in_.Bytes(size); }

  // Each of these takes one value of `type`, and gives nothing for one of another kind.

  // Returns its bytes.
  std::string_view Skip(const AvroType& type);
  // A boolean is 0 or 1, and a decimal is unscaled.
  std::optional<types::ValueView> Scalar(const AvroType& type);
  int64_t Int(const AvroType& type, int64_t otherwise = -1);
  std::optional<std::string_view> Text(const AvroType& type);
  // The value under `key` in a map with integer keys. It may leave the rest of the map untaken.
  std::optional<types::ValueView> LookUp(const AvroType& type, int64_t key);
  // Calls visit(id, type) for each field of a record, which must take the field's value.
  template <typename Visit>
  void Fields(const AvroType& type, const Visit& visit) {
    const AvroType& record = Branch(type);
    if (record.kind != AvroType::Kind::kRecord) return SkipValue(record);
    for (const AvroType::Part& field : record.parts) visit(field.id, *field.type);
  }
  // The same, with visit(type), for the items of an array.
  template <typename Visit>
  void Items(const AvroType& type, const Visit& visit) {
    const AvroType& array = Branch(type);
    if (array.kind != AvroType::Kind::kArray) return SkipValue(array);
    Blocks([&] { visit(*array.parts[0].type); });
  }
  // Calls visit() for each item of the array or map that is next.
  template <typename Visit>
  void Blocks(const Visit& visit) {
    while (int64_t count = BlockCount()) {
      for (; count > 0 && in_.ok(); --count) {
        const size_t before = in_.left();
        visit();
        // Items of no bytes would let a few bytes stand for any number of them.
        if (in_.left() == before) in_.Fail();
      }
    }
  }

 private:
  const AvroType& Branch(const AvroType& type) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): types live in their schema.
    return type.kind == AvroType::Kind::kUnion ? ChosenBranch(type) : type;
  }
  const AvroType& ChosenBranch(const AvroType& type);
  int64_t BlockCount();
  void SkipValue(const AvroType& type);
  void SkipKeyedValues(bool are_bytes);

  ByteCursor in_;
};

// Big-endian two's complement. Nothing if there are no bytes, or too many.
std::optional<types::Int128> DecodeUnscaled(std::string_view bytes);

class AvroFile {
 public:
  using Ids = std::map<std::string_view, int32_t>;
  // A field without a `field-id` gets the one that `usual_ids` has for its name.
  // REQUIRES: `bytes` outlive the result.
  static Result<AvroFile> Open(std::string_view bytes, const Ids& usual_ids);

  // Of the records. It keeps all the types under it alive.
  const std::shared_ptr<const AvroType>& type() const { return type_; }
  // Empty if the header has no such key.
  std::string_view Property(std::string_view key) const;
  // Calls `visit` for each record, which must take it. What it has taken is valid until it returns.
  // Refuses a block of more than `most_bytes`.
  Status ForEachRecord(int64_t most_bytes, const std::function<Status(AvroCursor&)>& visit) const;

 private:
  std::map<std::string_view, std::string_view> properties_;
  std::shared_ptr<const AvroType> type_;
  std::string_view marker_;
  std::string_view blocks_;
};

}  // namespace skipstone::iceberg
