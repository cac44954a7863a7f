#include "hosts/host_types.h"

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "hosts/cast_column.h"
#include "types/narrow_type.h"

namespace skipstone::hosts {
namespace {

using arrow::TimeUnit;
using arrow::Type;

Result<TypePtr> HostType(const TypePtr& type, Host host);

Status NoTypeFor(const arrow::DataType& type) { return Status::TypeError(type.ToString()); }

TypePtr DuckDbType(const TypePtr& type, Host host) {
  // One view anywhere in the schema would keep DuckDB from handing over any filter.
  if (type->id() == Type::STRING_VIEW) return arrow::large_utf8();
  if (type->id() == Type::BINARY_VIEW) return arrow::large_binary();
  if (type->id() == Type::HALF_FLOAT) return arrow::float32();
  if (type->id() != Type::TIMESTAMP) return type;
  // DuckDB would round a filter's instant to the column's unit, and 1.5 has none in nanoseconds.
  const auto& time = static_cast<const arrow::TimestampType&>(*type);
  const bool stays =
      time.timezone().empty() || (time.unit() == TimeUnit::NANO && host == Host::kDuckDb2);
  return stays ? type : arrow::timestamp(TimeUnit::MICRO, time.timezone());
}

// DuckDB computes on short decimals in 64 bits, and converts each entry of a dictionary only once.
// A stream cannot change its types, so text is a dictionary even where a file has none.
TypePtr NarrowForDuckDb(const TypePtr& ours, const TypePtr& type, Host host) {
  // DuckDB 2 hands over a filter on a decimal only if it has 128 bits, and skipping is worth more.
  if (host == Host::kDuckDb2 && arrow::is_decimal(type->id())) return type;
  const TypePtr narrow = types::NarrowType(ours->id() == Type::STRING_VIEW ? ours : type);
  return arrow::is_string(narrow->id()) ? arrow::dictionary(arrow::int32(), narrow) : narrow;
}

// Spark has no unsigned integers, and one form of everything else.
Result<TypePtr> SparkType(const TypePtr& type) {
  switch (type->id()) {
    case Type::EXTENSION:
      return HostType(static_cast<const arrow::ExtensionType&>(*type).storage_type(), Host::kSpark);
    case Type::DICTIONARY:
      return HostType(static_cast<const arrow::DictionaryType&>(*type).value_type(), Host::kSpark);
    case Type::UINT8:
      return arrow::int16();
    case Type::UINT16:
      return arrow::int32();
    case Type::UINT32:
      return arrow::int64();
    case Type::UINT64:
      return arrow::decimal128(20, 0);
    case Type::HALF_FLOAT:
      return arrow::float32();
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return arrow::binary();
    case Type::DATE64:
      return arrow::date32();
    case Type::TIME32:
    case Type::TIME64:
      return arrow::time64(TimeUnit::NANO);
    case Type::DURATION:
      return arrow::duration(TimeUnit::MICRO);
    case Type::TIMESTAMP: {
      const bool is_local = static_cast<const arrow::TimestampType&>(*type).timezone().empty();
      return arrow::timestamp(TimeUnit::MICRO, is_local ? "" : "UTC");
    }
    default:
      return type;
  }
}

Result<arrow::FieldVector> HostFields(const arrow::DataType& parent, Host host) {
  arrow::FieldVector fields = parent.fields();
  for (auto& field : fields) {
    ARROW_ASSIGN_OR_RAISE(const TypePtr type, HostType(field->type(), host));
    field = field->WithType(type);
  }
  return fields;
}

Result<TypePtr> NestedHostType(const TypePtr& type, Host host) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector fields, HostFields(*type, host));
  if (type->id() == Type::STRUCT) return arrow::struct_(fields);
  if (type->id() == Type::MAP) {
    const arrow::DataType& entry = *fields[0]->type();
    return std::make_shared<arrow::MapType>(entry.field(0), entry.field(1));
  }
  if (host == Host::kSpark) return arrow::list(fields[0]);
  if (type->id() == Type::FIXED_SIZE_LIST) {
    const int32_t size = static_cast<const arrow::FixedSizeListType&>(*type).list_size();
    return arrow::fixed_size_list(fields[0], size);
  }
  return fields[0]->Equals(type->field(0)) ? type : arrow::large_list(fields[0]);
}

Result<TypePtr> HostType(const TypePtr& type, Host host) {
  const Type::type id = type->id();
  if (id == Type::STRUCT || arrow::is_list_like(id) || arrow::is_list_view(id)) {
    return NestedHostType(type, host);
  }
  if (arrow::is_decimal(id)) {
    // No host has more than 38 digits, and each knows that width best.
    const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
    if (decimal.precision() > arrow::Decimal128Type::kMaxPrecision) return NoTypeFor(*type);
    return arrow::decimal128(decimal.precision(), decimal.scale());
  }
  if (host == Host::kDuckDb1 || host == Host::kDuckDb2) return DuckDbType(type, host);
  if (arrow::is_interval(id)) return NoTypeFor(*type);
  return host == Host::kSpark ? SparkType(type) : type;
}

}  // namespace

Result<std::shared_ptr<arrow::Field>> HostField(const std::shared_ptr<arrow::Field>& field,
                                                Host host) {
  const Result<TypePtr> type = HostType(field->type(), host);
  const bool is_duckdb = host == Host::kDuckDb1 || host == Host::kDuckDb2;
  if (type.ok())
    return field->WithType(is_duckdb ? NarrowForDuckDb(field->type(), *type, host) : *type);
  constexpr std::array<std::string_view, 4> kNames = {"DuckDB", "DuckDB", "Polars", "Spark"};
  return Error(ErrorKind::kSchema, kNames[static_cast<size_t>(host)], " has no type for the ",
               type.status().message(), " in column ", QuoteExcerpt(field->name(), '"'),
               "; leave it out of `columns`");
}

arrow::FieldVector ComparableFields(const arrow::FieldVector& fields) {
  arrow::FieldVector kept;
  for (const auto& field : fields) {
    const arrow::DataType& type = *field->type();
    if (type.id() == Type::STRUCT) {
      kept.push_back(field->WithType(arrow::struct_(ComparableFields(type.fields()))));
    } else if (type.id() != Type::EXTENSION && type.id() != Type::DATE64) {
      kept.push_back(field);
    }
  }
  return kept;
}

Result<ArrayPtr> CastToField(const ArrayPtr& column, const arrow::Field& field) {
  auto cast = CastColumn(column, field.type());
  if (cast.ok()) return cast;
  return Error(ErrorKind::kSchema, "column ", QuoteExcerpt(field.name(), '"'),
               " cannot be given as ", PrintableLine(field.type()->ToString()), ": ",
               cast.status().message());
}

}  // namespace skipstone::hosts
