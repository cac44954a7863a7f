#include "types/cast.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include "types/cast_policies.h"

namespace skipstone::types {
namespace {

// Arrow's safe cast, which knows neither our extension types nor how to encode another type.
Result<ArrayPtr> CastSafely(const ArrayPtr& wrapped, const TypePtr& to) {
  ArrayPtr values = WithType(wrapped, WithoutExtension(wrapped->type));
  if (to->id() == arrow::Type::DICTIONARY && values->type->id() != arrow::Type::DICTIONARY) {
    const auto& value_type = static_cast<const arrow::DictionaryType&>(*to).value_type();
    ARROW_ASSIGN_OR_RAISE(values, CastExactly(values, value_type));
  }
  ARROW_ASSIGN_OR_RAISE(values, CastExactly(values, WithoutExtension(to)));
  return WithType(values, to);
}

}  // namespace

Result<ArrayPtr> Cast(const ArrayPtr& values, const TypePtr& to, CastPolicy policy) {
  if (values->type == to) return values;
  if (values->type->Equals(*to)) return WithType(values, to);
  if (values->type->id() == arrow::Type::NA) return MakeNulls(to, values->length);
  if (policy == CastPolicy::kExact) return CastSafely(values, to);
  if (values->type->id() == arrow::Type::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr plain, CastExactly(values, values->dictionary->type));
    return Cast(plain, to, policy);
  }
  if (policy == CastPolicy::kPromote) {
    ARROW_ASSIGN_OR_RAISE(const auto promoted, Promote(arrow::MakeArray(values), to));
    return promoted->data();
  }
  if (policy == CastPolicy::kStore || policy == CastPolicy::kAssign) {
    return CastToStore(values, to, policy == CastPolicy::kAssign);
  }
  return CastAsSql(values, to, policy == CastPolicy::kSqlOrNull);
}

Result<std::shared_ptr<arrow::Array>> Cast(const arrow::Array& values, const TypePtr& to,
                                           CastPolicy policy) {
  return Cast(values.data(), to, policy).Map(arrow::MakeArray);
}

}  // namespace skipstone::types
