#include "types/keys.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/float16.h>

#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "types/value_type.h"

namespace skipstone::types {
namespace {

// In its low bytes.
Int128 StoredBitsOfKey(arrow::Type::type id, Int128 key) {
  switch (id) {
    case arrow::Type::DOUBLE:
      return std::bit_cast<int64_t>(FloatOfKey(key));
    case arrow::Type::FLOAT:
      return std::bit_cast<int32_t>(static_cast<float>(FloatOfKey(key)));
    case arrow::Type::HALF_FLOAT:
      return arrow::util::Float16::FromDouble(FloatOfKey(key)).bits();
    default:
      return key;
  }
}

}  // namespace

Result<ArrayPtr> ArrayOfKeys(const TypePtr& type, std::span<const Int128> keys) {
  const arrow::DataType& storage = StorageOf(*type);
  const bool is_boolean = storage.id() == arrow::Type::BOOL;
  const size_t width = is_boolean ? 1 : storage.byte_width();
  std::vector<uint8_t> bytes(keys.size() * width);
  for (size_t i = 0; i < keys.size(); ++i) {
    const Int128 bits = StoredBitsOfKey(storage.id(), keys[i]);
    if (is_boolean) {
      arrow::bit_util::SetBitTo(bytes.data(), static_cast<int64_t>(i), bits != 0);
    } else {
      std::memcpy(&bytes[i * width], &bits, width);
    }
  }
  return arrow::ArrayData::Make(type, std::ssize(keys),
                                {nullptr, arrow::Buffer::FromVector(std::move(bytes))}, 0);
}

Result<ArrayPtr> ArrayOfBytes(const TypePtr& type, std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(
      const auto scalar,
      arrow::MakeScalar(WithoutExtension(type), arrow::Buffer::FromString(std::string(bytes))));
  ARROW_ASSIGN_OR_RAISE(const auto array, arrow::MakeArrayFromScalar(*scalar, 1));
  return WithType(array->data(), type);
}

std::string PastPrefix(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (!prefix.empty()) prefix.back() = static_cast<char>(prefix.back() + 1);
  return prefix;
}

}  // namespace skipstone::types
