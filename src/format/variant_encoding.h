// The bytes of a variant: a `metadata` with the names of its objects' fields, and a `value`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::format {

// The encoding's numbers: the two low bits of a value's first byte, and those of the primitives.
enum class VariantKind : uint8_t { kPrimitive, kShortString, kObject, kArray };
enum class VariantPrimitive : uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kInstantMicros,
  kTimestampMicros,
  kFloat,
  kBinary,
  kString,
  kTimeMicros,
  kInstantNanos,
  kTimestampNanos,
  kUuid,
};

Status MalformedVariant();

// REQUIRES: `value` is not empty.
inline VariantKind KindOfVariant(std::string_view value) {
  return static_cast<VariantKind>(value[0] & 3);
}

// The `index`-th of the numbers of `width` bytes from `start`. Too large for any size if it is cut.
size_t UnsignedAt(std::string_view bytes, size_t start, size_t width, size_t index = 0);

// Sets `names`, by their ids. Gives the size of the metadata, which other bytes may follow.
Result<size_t> ReadVariantNames(std::string_view metadata, std::vector<std::string_view>& names);

// An object or an array.
class VariantContainer {
 public:
  // Checks that each member has a name among so many, and starts inside the container.
  static Result<VariantContainer> Parse(std::string_view value, size_t num_names);

  size_t size() const { return size_; }
  // Of the name of an object's field.
  size_t id(size_t index) const { return UnsignedAt(bytes_, ids_, id_width_, index); }
  size_t offset(size_t index) const { return UnsignedAt(bytes_, offsets_, offset_width_, index); }
  // The members' values, in any order.
  std::string_view data() const { return data_; }
  // It runs on to the end of the container.
  std::string_view member(size_t index) const { return data_.substr(offset(index)); }

 private:
  std::string_view bytes_;
  std::string_view data_;
  size_t size_ = 0;
  size_t ids_ = 0;
  size_t id_width_ = 0;
  size_t offsets_ = 0;
  size_t offset_width_ = 0;
};

}  // namespace skipstone::format
