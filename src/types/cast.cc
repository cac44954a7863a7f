#include "types/cast.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include "types/promote.h"
#include "types/sql_cast.h"

namespace skipstone::types {

Result<ArrayPtr> Cast(const ArrayPtr& values, const TypePtr& to, CastPolicy policy) {
  if (values->type == to) return values;
  if (values->type->Equals(*to)) return WithType(values, to);
  if (values->type->id() == arrow::Type::NA) return MakeNulls(to, values->length);
  if (policy == CastPolicy::kPromote) {
    ARROW_ASSIGN_OR_RAISE(const auto promoted, Promote(arrow::MakeArray(values), to));
    return promoted->data();
  }
  if (policy == CastPolicy::kExact) {
    ARROW_ASSIGN_OR_RAISE(
        const ArrayPtr cast,
        CastExactly(WithType(values, WithoutExtension(values->type)), WithoutExtension(to)));
    return WithType(cast, to);
  }
  if (values->type->id() == arrow::Type::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr plain, CastExactly(values, values->dictionary->type));
    return Cast(plain, to, policy);
  }
  return CastAsSql(values, to, policy == CastPolicy::kSqlOrNull);
}

}  // namespace skipstone::types
