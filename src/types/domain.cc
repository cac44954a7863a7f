#include "types/domain.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>

#include "types/value_type.h"

namespace skipstone::types {

const arrow::DataType& StorageOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DICTIONARY) {
    return StorageOf(*static_cast<const arrow::DictionaryType&>(type).value_type());
  }
  if (type.id() == arrow::Type::EXTENSION) {
    return StorageOf(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  return type;  // NOLINT(bugprone-return-const-ref-from-parameter): types are held by pointer.
}

Domain DomainOf(const arrow::DataType& type) { return ValueTypeOf(type).domain; }

}  // namespace skipstone::types
