#include "types/keys.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include "types/array_writer.h"
#include "types/value_type.h"

namespace skipstone::types {

Result<ArrayPtr> ArrayOfKeys(const TypePtr& type, std::span<const Int128> keys) {
  const arrow::Type::type id = StorageOf(*type).id();
  ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(type, std::ssize(keys)));
  for (int64_t row = 0; row < std::ssize(keys); ++row) {
    out.SetValue(row, arrow::is_floating(id) ? ValueView(FloatOfKey(keys[row])) : keys[row]);
  }
  return out.Finish();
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
