#include "types/widen.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "types/domain.h"
#include "types/numbers.h"

namespace skipstone::types {
namespace {

using arrow::Type;

bool IsText(Type::type id) { return arrow::is_string(id) || id == Type::STRING_VIEW; }
bool IsBytes(Type::type id) { return arrow::is_binary(id) || id == Type::BINARY_VIEW; }

bool CanWidenInteger(const arrow::DataType& from, const arrow::DataType& to) {
  if (to.id() == Type::FLOAT || to.id() == Type::DOUBLE)
    return 2 * from.bit_width() <= to.bit_width();
  return arrow::is_integer(to.id()) && from.bit_width() < to.bit_width() &&
         (arrow::is_signed_integer(to.id()) || arrow::is_unsigned_integer(from.id()));
}

template <typename WithUnit>
bool HasFinerUnit(const arrow::DataType& from, const arrow::DataType& to) {
  return static_cast<const WithUnit&>(from).unit() <= static_cast<const WithUnit&>(to).unit();
}

bool IsInstant(const arrow::DataType& timestamp) {
  return !static_cast<const arrow::TimestampType&>(timestamp).timezone().empty();
}

Result<std::shared_ptr<arrow::Field>> JoinField(const std::shared_ptr<arrow::Field>& left,
                                                const std::shared_ptr<arrow::Field>& right);

TypePtr ValuesOf(const TypePtr& type) {
  if (type->id() != Type::DICTIONARY) return type;
  return static_cast<const arrow::DictionaryType&>(*type).value_type();
}

// pandas sizes a categorical's indices by the categories of each file.
TypePtr JoinDictionaries(const TypePtr& left, const TypePtr& right, const TypePtr& values) {
  if (!values || left->id() != right->id()) return values;
  const auto& a = static_cast<const arrow::DictionaryType&>(*left);
  const auto& b = static_cast<const arrow::DictionaryType&>(*right);
  return arrow::dictionary(arrow::int32(), values, a.ordered() && b.ordered());
}

// `type` with other fields. Those of a map are its key and its value.
TypePtr WithParts(const TypePtr& type, const arrow::FieldVector& parts) {
  if (type->id() == Type::STRUCT) return arrow::struct_(parts);
  if (type->id() != Type::MAP) return WithElement(*type, parts[0]);
  const auto entries = type->field(0)->WithType(arrow::struct_(parts));
  return std::make_shared<arrow::MapType>(entries,
                                          static_cast<const arrow::MapType&>(*type).keys_sorted());
}

// Empty unless it is a struct, a list or a map.
arrow::FieldVector PartsOfType(const arrow::DataType& type) {
  if (type.id() == Type::MAP) return type.field(0)->type()->fields();
  return type.id() == Type::STRUCT || IsList(type) ? type.fields() : arrow::FieldVector();
}

TypePtr FillNullType(const TypePtr& type, const TypePtr& other) {
  if (type->id() == Type::NA) return other;
  const bool alike = type->id() == other->id() || (IsList(*type) && IsList(*other));
  if (!alike || !HasNullType(*type)) return type;
  arrow::FieldVector parts = PartsOfType(*type);
  const arrow::FieldVector others = PartsOfType(*other);
  if (type->id() == Type::STRUCT) return WithParts(type, FillNullTypes(std::move(parts), others));
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = parts[i]->WithType(FillNullType(parts[i]->type(), others[i]->type()));
  }
  return WithParts(type, parts);
}

// Null if there is none.
Result<TypePtr> JoinType(const TypePtr& left, const TypePtr& right) {
  if (right->id() == Type::NA || left->Equals(*right)) return left;
  if (left->id() == Type::NA) return right;
  if (left->id() == Type::DICTIONARY || right->id() == Type::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(const TypePtr values, JoinType(ValuesOf(left), ValuesOf(right)));
    return JoinDictionaries(left, right, values);
  }
  if (left->id() == Type::STRUCT && right->id() == Type::STRUCT) {
    return JoinFields(left->fields(), right->fields()).Map([](const arrow::FieldVector& fields) {
      return arrow::struct_(fields);
    });
  }
  if (left->id() == Type::MAP && right->id() == Type::MAP) {
    const auto& a = static_cast<const arrow::MapType&>(*left);
    const auto& b = static_cast<const arrow::MapType&>(*right);
    ARROW_ASSIGN_OR_RAISE(auto key, JoinField(a.key_field(), b.key_field()));
    ARROW_ASSIGN_OR_RAISE(auto item, JoinField(a.item_field(), b.item_field()));
    return std::make_shared<arrow::MapType>(std::move(key), std::move(item));
  }
  if (IsList(*left) && IsList(*right)) {
    ARROW_ASSIGN_OR_RAISE(const auto element, JoinField(left->field(0), right->field(0)));
    const TypePtr kept = WithElement(*left, element);
    const bool keep =
        left->id() != Type::FIXED_SIZE_LIST || kept->Equals(WithElement(*right, element));
    return keep ? kept : arrow::list(element);
  }
  if (left->num_fields() > 0 || right->num_fields() > 0) return nullptr;

  std::vector<TypePtr> candidates = {left, right, arrow::int16(), arrow::int32(), arrow::int64()};
  if (const auto a = DigitsOf(*left), b = DigitsOf(*right); a && b) {
    const int scale = std::max(a->fraction, b->fraction);
    const int precision = std::max(a->whole, b->whole) + scale;
    if (precision <= 38) candidates.push_back(arrow::decimal128(precision, scale));
    if (precision <= 76) candidates.push_back(arrow::decimal256(precision, scale));
  }
  candidates.push_back(arrow::float64());
  for (const TypePtr& candidate : candidates) {
    if (CanWiden(*left, *candidate) && CanWiden(*right, *candidate)) return candidate;
  }
  if (CanTryCast(*left, *arrow::float64()) && CanTryCast(*right, *arrow::float64())) {
    return arrow::float64();
  }
  if (CanTryCast(*left, *right)) return right;
  return CanTryCast(*right, *left) ? left : nullptr;
}

Result<std::shared_ptr<arrow::Field>> JoinField(const std::shared_ptr<arrow::Field>& left,
                                                const std::shared_ptr<arrow::Field>& right) {
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, JoinType(left->type(), right->type()));
  if (!type) {
    return Error(ErrorKind::kSchema, "column \"", left->name(), "\" is ", *right->type(),
                 " here and ", *left->type(), " in earlier files, and no type holds both");
  }
  return left->WithType(type)->WithNullable(left->nullable() || right->nullable());
}

}  // namespace

bool CanWiden(const arrow::DataType& wrapped_from, const arrow::DataType& wrapped_to) {
  const arrow::DataType& from = StorageOf(wrapped_from);
  const arrow::DataType& to = StorageOf(wrapped_to);
  if (from.id() == Type::NA || from.Equals(to)) return true;
  if (arrow::is_decimal(to.id())) {
    const auto have = DigitsOf(from);
    const auto room = DigitsOf(to);
    return have && room && have->whole <= room->whole && have->fraction <= room->fraction;
  }
  if (arrow::is_integer(from.id())) return CanWidenInteger(from, to);
  if (arrow::is_floating(from.id())) {
    return arrow::is_floating(to.id()) && from.bit_width() < to.bit_width();
  }
  if (IsText(from.id())) return IsText(to.id()) || IsBytes(to.id());
  if (IsBytes(from.id()) || from.id() == Type::FIXED_SIZE_BINARY) return IsBytes(to.id());
  if (arrow::is_time(from.id())) {
    return arrow::is_time(to.id()) && HasFinerUnit<arrow::TimeType>(from, to);
  }
  if (from.id() == Type::DATE32) return to.id() == Type::DATE64;
  if (from.id() != to.id()) return false;
  if (from.id() == Type::DURATION) return HasFinerUnit<arrow::DurationType>(from, to);
  return from.id() == Type::TIMESTAMP && IsInstant(from) == IsInstant(to) &&
         HasFinerUnit<arrow::TimestampType>(from, to);
}

bool CanTryCast(const arrow::DataType& wrapped_from, const arrow::DataType& wrapped_to) {
  const arrow::DataType& from = StorageOf(wrapped_from);
  const arrow::DataType& to = StorageOf(wrapped_to);
  const auto is_float = [](Type::type id) { return id == Type::FLOAT || id == Type::DOUBLE; };
  return CanWiden(from, to) || (arrow::is_integer(from.id()) && is_float(to.id())) ||
         (is_float(from.id()) && arrow::is_integer(to.id())) ||
         (from.id() == Type::DATE32 && to.id() == Type::TIMESTAMP && !IsInstant(to));
}

bool IsList(const arrow::DataType& type) {
  return arrow::is_list(type.id()) || arrow::is_list_view(type.id());
}

TypePtr WithElement(const arrow::DataType& list, const std::shared_ptr<arrow::Field>& element) {
  switch (list.id()) {
    case Type::LARGE_LIST:
      return arrow::large_list(element);
    case Type::LIST_VIEW:
      return arrow::list_view(element);
    case Type::LARGE_LIST_VIEW:
      return arrow::large_list_view(element);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(element,
                                    static_cast<const arrow::FixedSizeListType&>(list).list_size());
    default:
      return arrow::list(element);
  }
}

Result<arrow::FieldVector> JoinFields(const arrow::FieldVector& left,
                                      const arrow::FieldVector& right) {
  std::unordered_map<std::string_view, size_t> by_name;
  arrow::FieldVector joined;
  for (const auto& field : left) {
    by_name.emplace(field->name(), joined.size());
    joined.push_back(field->WithNullable(true));
  }
  for (const auto& field : right) {
    if (const auto found = by_name.find(field->name()); found != by_name.end()) {
      ARROW_ASSIGN_OR_RAISE(joined[found->second], JoinField(left[found->second], field));
    } else {
      joined.push_back(field->WithNullable(true));
    }
  }
  return joined;
}

bool HasNullType(const arrow::DataType& type) {
  return type.id() == Type::NA || std::ranges::any_of(PartsOfType(type), [](const auto& part) {
           return HasNullType(*part->type());
         });
}

arrow::FieldVector FillNullTypes(arrow::FieldVector fields, const arrow::FieldVector& others) {
  for (auto& field : fields) {
    if (!HasNullType(*field->type())) continue;
    const auto other = std::ranges::find_if(
        others, [&](const auto& each) { return each->name() == field->name(); });
    if (other != others.end())
      field = field->WithType(FillNullType(field->type(), (*other)->type()));
  }
  return fields;
}

arrow::FieldVector AllowNulls(arrow::FieldVector fields) {
  for (auto& field : fields) {
    if (!field->nullable()) field = field->WithNullable(true);
    const arrow::FieldVector parts = PartsOfType(*field->type());
    arrow::FieldVector relaxed = AllowNulls(parts);
    if (field->type()->id() == Type::MAP) relaxed[0] = parts[0];
    if (relaxed != parts) field = field->WithType(WithParts(field->type(), relaxed));
  }
  return fields;
}

}  // namespace skipstone::types
