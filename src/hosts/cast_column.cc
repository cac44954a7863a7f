#include "hosts/cast_column.h"

#include <arrow/array/data.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/type.h>

#include <cstdint>
#include <numeric>
#include <utility>

#include "types/array_writer.h"

namespace skipstone::hosts {
namespace {

// Null for any other type.
const arrow::DictionaryType* AsDictionaryType(const arrow::DataType& type) {
  return type.id() == arrow::Type::DICTIONARY ? static_cast<const arrow::DictionaryType*>(&type)
                                              : nullptr;
}

// Each row is an entry of its own, which hashes and copies nothing.
Result<ArrayPtr> WithOwnCodes(ArrayPtr values, const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(types::FixedWriter out,
                        types::FixedWriter::Make(arrow::int32(), values->length));
  std::iota(out.values<int32_t>(), out.values<int32_t>() + values->length, 0);
  out.AddNullsOf(*values);
  ArrayPtr codes = out.Finish();
  codes->type = type;
  codes->dictionary = std::move(values);
  return codes;
}

}  // namespace

Result<ArrayPtr> CastColumn(ArrayPtr column, const TypePtr& type) {
  const arrow::DictionaryType* const from = AsDictionaryType(*column->type);
  const arrow::DictionaryType* const to = AsDictionaryType(*type);
  const bool takes_own_codes = to != nullptr && to->index_type()->id() == arrow::Type::INT32;
  // A host converts the whole dictionary with each batch, so one that is larger gives way.
  if (from != nullptr &&
      (to == nullptr || (takes_own_codes && column->dictionary->length > column->length))) {
    const ArrayPtr codes = types::WithType(column, from->index_type());
    codes->dictionary = nullptr;
    ARROW_ASSIGN_OR_RAISE(column, types::TakeValues(column->dictionary, codes));
  }
  if (column->type->Equals(type)) return column;
  if (takes_own_codes && AsDictionaryType(*column->type) == nullptr) {
    ARROW_ASSIGN_OR_RAISE(column, CastColumn(column, to->value_type()));
    return WithOwnCodes(std::move(column), type);
  }
  auto options = arrow::compute::CastOptions::Safe(type);
  options.allow_time_truncate = true;
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum cast, arrow::compute::Cast(column, options));
  return cast.array();
}

}  // namespace skipstone::hosts
