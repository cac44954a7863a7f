// Gives values a column's type without changing any.

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "base/text.h"
#include "types/cast_policies.h"
#include "types/cell_reader.h"
#include "types/exact_number.h"
#include "types/time_text.h"
#include "types/widen.h"

namespace skipstone::types {
namespace {

// The parsers stop at nanoseconds.
bool HasDigitsPastNanos(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return false;
  const std::string_view rest = text.substr(point + 1);
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  return digits.find_first_not_of('0', 9) != std::string_view::npos;
}

// Text that is no time at all passes, and is refused when it is parsed.
Status CheckTimeText(std::string_view text, const arrow::DataType& type) {
  const ValueType wanted = ValueTypeOf(type);
  const std::string instant = Concat(IsInstant(wanted.kind) ? "" : "1970-01-02 ", text);
  const std::optional<Int128> nanos = ParseInstant(instant, /*apply_offset=*/true);
  if (!nanos || *nanos == kInfiniteInstant || *nanos == -kInfiniteInstant) return Status::OK();
  // A filter drops such an offset, and applying it is as good a guess, so neither is made.
  if (wanted.kind != ValueKind::kTimestampTz && nanos != ParseInstant(instant, false)) {
    return Error(ErrorKind::kSchema, QuoteExcerpt(text, '\''), " has an offset from UTC, and ",
                 type, " has no time zone; give the time without one");
  }
  if (*nanos % wanted.tick_nanos != 0 || HasDigitsPastNanos(text)) {
    return Error(ErrorKind::kSchema, QuoteExcerpt(text, '\''), " is finer than ", type);
  }
  return Status::OK();
}

// Whether SQL's cast of `text`, if it succeeds, loses nothing that matters.
bool SpellsExactly(std::string_view text, const ValueType& type) {
  if (type.kind == ValueKind::kTime)
    return ParseInstant(Concat("1970-01-02 ", text), false).has_value();
  const std::optional<ExactNumber> number = ExactNumber::Parse(TrimSpaces(text));
  if (type.kind == ValueKind::kExact) return number && number->Place(type.scale).exact;
  if (!IsFloating(type.kind) || !number || number->is_zero()) return true;
  const double rounded = number->ToFloating(type.kind == ValueKind::kFloat);
  return rounded != 0 && std::isfinite(rounded);
}

Result<ArrayPtr> ParseStrings(const ArrayPtr& values, const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr parsed, CastAsSql(values, type, /*or_null=*/true));
  const CellReader cells(*values);
  const ValueType wanted = ValueTypeOf(*type);
  for (int64_t row = 0; row < values->length; ++row) {
    if (cells.IsNull(row)) continue;
    const std::string_view text = cells.Bytes(row);
    if (IsInstant(wanted.kind) || wanted.kind == ValueKind::kTime) {
      ARROW_RETURN_NOT_OK(CheckTimeText(text, *type));
    }
    if (parsed->IsNull(row) || !SpellsExactly(text, wanted)) {
      return Error(ErrorKind::kSchema, QuoteExcerpt(text, '\''), " is not a value of the type ",
                   *type);
    }
  }
  return parsed;
}

bool MayConvert(ValueKind from, ValueKind to, bool is_literal) {
  const auto is_number = [](ValueKind kind) {
    return kind == ValueKind::kExact || IsFloating(kind);
  };
  if (from == to || (is_number(from) && is_number(to))) return true;
  if (from == ValueKind::kString) return to == ValueKind::kBlob;
  if (from == ValueKind::kBlob) return to == ValueKind::kString || to == ValueKind::kUuid;
  if (is_literal) return IsInstant(from) && IsInstant(to);
  return from == ValueKind::kDate && to == ValueKind::kTimestamp;
}

Status WouldChange(const arrow::Array& given, int64_t row, const arrow::DataType& type) {
  ARROW_ASSIGN_OR_RAISE(const auto text, arrow::compute::Cast(*given.Slice(row, 1), arrow::utf8()));
  return Error(ErrorKind::kSchema, "the ", *given.type(), " value ",
               CellReader(*text->data()).Bytes(0), " would change as ", type,
               "; round or cast it first");
}

// Arrow's own checks pass some casts that round. The way back shows those.
Status CheckUnchanged(const std::shared_ptr<arrow::Array>& given,
                      const std::shared_ptr<arrow::Array>& stored) {
  ARROW_ASSIGN_OR_RAISE(const auto back, Promote(stored, given->type()));
  const auto options = arrow::EqualOptions().nans_equal(true);
  if (back->Equals(*given, options)) return Status::OK();
  int64_t row = 0;
  while (back->RangeEquals(row, row + 1, row, *given, options)) ++row;
  return WouldChange(*given, row, *stored->type());
}

// As in a filter, a float means its shortest decimal: 19.99, and not 19.989999999999998437.
Result<ArrayPtr> FloatsToDecimals(const arrow::Array& given, const TypePtr& type) {
  const auto& decimal = static_cast<const arrow::Decimal128Type&>(*type);
  const bool is_single = given.type_id() != arrow::Type::DOUBLE;
  ARROW_ASSIGN_OR_RAISE(const auto doubles, arrow::compute::Cast(given, arrow::float64()));
  arrow::Decimal128Builder out(type);
  ARROW_RETURN_NOT_OK(out.Reserve(given.length()));
  for (const std::optional<double> value : static_cast<const arrow::DoubleArray&>(*doubles)) {
    if (!value) {
      out.UnsafeAppendNull();
      continue;
    }
    const auto [key, exact] = ExactNumber::FromFloating(*value, is_single).Place(decimal.scale());
    const arrow::Decimal128 stored(static_cast<int64_t>(key >> 64), static_cast<uint64_t>(key));
    if (!exact || !stored.FitsInPrecision(decimal.precision())) {
      return WouldChange(given, out.length(), decimal);
    }
    out.UnsafeAppend(stored);
  }
  ARROW_ASSIGN_OR_RAISE(const auto stored, out.Finish());
  return stored->data();
}

// A measure may go to the nearest float, but not to zero or infinity. A count must stay exact.
Status CheckRounding(const arrow::DoubleArray& given, const arrow::FloatArray& stored) {
  for (int64_t row = 0; row < given.length(); ++row) {
    const double before = given.Value(row);
    const double after = stored.Value(row);
    if (given.IsNull(row) || before == after || std::isnan(before)) continue;
    const bool is_count = before == std::trunc(before) && std::abs(before) <= 0x1p53;
    if (is_count || after == 0 || std::isinf(after)) return WouldChange(given, row, *stored.type());
  }
  return Status::OK();
}

}  // namespace

Result<ArrayPtr> CastToStore(const ArrayPtr& values, const TypePtr& type, bool is_literal) {
  const ValueKind from = ValueTypeOf(*values->type).kind;
  const ValueKind to = ValueTypeOf(*type).kind;
  if (from == ValueKind::kString && to != ValueKind::kString && to != ValueKind::kBlob &&
      (is_literal || to == ValueKind::kUuid)) {
    return ParseStrings(values, type);
  }
  if (!MayConvert(from, to, is_literal)) {
    return Error(ErrorKind::kSchema, "it is ", *values->type, ", and the table has ", *type);
  }
  auto given = arrow::MakeArray(WithType(values, WithoutExtension(values->type)));
  if (IsFloating(from) && type->id() == arrow::Type::DECIMAL128) {
    return FloatsToDecimals(*given, type);
  }
  // Arrow's cast from 64-bit offsets pays for, and may overflow with, all that precedes a slice.
  if (arrow::is_large_binary_like(given->type_id()) && given->offset() > 0) {
    ARROW_ASSIGN_OR_RAISE(given, arrow::Concatenate({given}));
  }
  ARROW_ASSIGN_OR_RAISE(const auto stored, Promote(given, type));
  if (is_literal && from == ValueKind::kDouble && to == ValueKind::kFloat) {
    ARROW_RETURN_NOT_OK(CheckRounding(static_cast<const arrow::DoubleArray&>(*given),
                                      static_cast<const arrow::FloatArray&>(*stored)));
  } else if (DomainOf(*type) != Domain::kBytes && !CanWiden(*given->type(), *type)) {
    ARROW_RETURN_NOT_OK(CheckUnchanged(given, stored));
  }
  return stored->data();
}

}  // namespace skipstone::types
