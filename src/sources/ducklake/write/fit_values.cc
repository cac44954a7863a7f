#include "sources/ducklake/write/fit_values.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "sources/ducklake/sql/json_check.h"
#include "sources/ducklake/text/text_value.h"
#include "types/cell_reader.h"
#include "types/exact_number.h"
#include "types/promote.h"
#include "types/time_text.h"
#include "types/widen.h"

namespace skipstone::ducklake {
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
  const types::ValueType wanted = types::ValueTypeOf(type);
  const std::string instant = Concat(types::IsInstant(wanted.kind) ? "" : "1970-01-02 ", text);
  const std::optional<types::Int128> nanos = types::ParseInstant(instant, /*apply_offset=*/true);
  if (!nanos || *nanos == types::kInfiniteInstant || *nanos == -types::kInfiniteInstant)
    return Status::OK();
  // A filter drops such an offset, and applying it is as good a guess, so neither is made.
  if (wanted.kind != types::ValueKind::kTimestampTz &&
      nanos != types::ParseInstant(instant, false)) {
    return Misfit(QuoteExcerpt(text, '\''), " has an offset from UTC, and ", type,
                  " has no time zone; give the time without one");
  }
  if (*nanos % wanted.tick_nanos != 0 || HasDigitsPastNanos(text)) {
    return Misfit(QuoteExcerpt(text, '\''), " is finer than ", type);
  }
  return Status::OK();
}

Result<ArrayPtr> ParseStrings(const ArrayPtr& values, const TypePtr& type) {
  const types::CellReader cells(*values);
  const types::ValueKind kind = types::ValueTypeOf(*type).kind;
  std::vector<std::optional<std::string>> texts(values->length);
  for (int64_t row = 0; row < values->length; ++row) {
    if (cells.IsNull(row)) continue;
    const std::string_view text = texts[row].emplace(cells.Bytes(row));
    if (types::IsInstant(kind) || kind == types::ValueKind::kTime)
      ARROW_RETURN_NOT_OK(CheckTimeText(text, *type));
  }
  ARROW_ASSIGN_OR_RAISE(const auto parsed, ParseValues(texts, type, BlobText::kRaw));
  return parsed->data();
}

bool MayConvert(types::ValueKind from, types::ValueKind to, Given source) {
  const auto is_number = [](types::ValueKind kind) {
    return kind == types::ValueKind::kExact || types::IsFloating(kind);
  };
  if (from == to || (is_number(from) && is_number(to))) return true;
  if (from == types::ValueKind::kString) return to == types::ValueKind::kBlob;
  if (from == types::ValueKind::kBlob)
    return to == types::ValueKind::kString || to == types::ValueKind::kUuid;
  if (source == Given::kLiteral) return types::IsInstant(from) && types::IsInstant(to);
  return from == types::ValueKind::kDate && to == types::ValueKind::kTimestamp;
}

Status WouldChange(const arrow::Array& given, int64_t row, const arrow::DataType& type) {
  ARROW_ASSIGN_OR_RAISE(const auto text, arrow::compute::Cast(*given.Slice(row, 1), arrow::utf8()));
  return Misfit("the ", *given.type(), " value ", types::CellReader(*text->data()).Bytes(0),
                " would change as ", type, "; round or cast it first");
}

// Arrow's own checks pass some casts that round. The way back shows those.
Status CheckUnchanged(const std::shared_ptr<arrow::Array>& given,
                      const std::shared_ptr<arrow::Array>& stored) {
  ARROW_ASSIGN_OR_RAISE(const auto back, types::Promote(stored, given->type()));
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
    const auto [key, exact] =
        types::ExactNumber::FromFloating(*value, is_single).Place(decimal.scale());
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

Result<ArrayPtr> Convert(const ArrayPtr& values, const TypePtr& type, Given source) {
  const types::ValueKind from = types::ValueTypeOf(*values->type).kind;
  const types::ValueKind to = types::ValueTypeOf(*type).kind;
  if (from == types::ValueKind::kString && to != types::ValueKind::kString &&
      to != types::ValueKind::kBlob &&
      (source == Given::kLiteral || to == types::ValueKind::kUuid)) {
    return ParseStrings(values, type);
  }
  if (!MayConvert(from, to, source)) {
    return Misfit("it is ", *values->type, ", and the table has ", *type);
  }
  auto given = arrow::MakeArray(types::WithType(values, types::WithoutExtension(values->type)));
  if (types::IsFloating(from) && type->id() == arrow::Type::DECIMAL128) {
    return FloatsToDecimals(*given, type);
  }
  // Arrow's cast from 64-bit offsets pays for, and may overflow with, all that precedes a slice.
  if (arrow::is_large_binary_like(given->type_id()) && given->offset() > 0) {
    ARROW_ASSIGN_OR_RAISE(given, arrow::Concatenate({given}));
  }
  ARROW_ASSIGN_OR_RAISE(const auto stored, types::Promote(given, type));
  if (source == Given::kLiteral && from == types::ValueKind::kDouble &&
      to == types::ValueKind::kFloat) {
    ARROW_RETURN_NOT_OK(CheckRounding(static_cast<const arrow::DoubleArray&>(*given),
                                      static_cast<const arrow::FloatArray&>(*stored)));
  } else if (types::DomainOf(*type) != types::Domain::kBytes &&
             !types::CanWiden(*given->type(), *type)) {
    ARROW_RETURN_NOT_OK(CheckUnchanged(given, stored));
  }
  return stored->data();
}

}  // namespace

Result<ArrayPtr> FitLeaf(const ArrayPtr& values, const TypePtr& type, Given source) {
  ArrayPtr fitted = types::WithType(values, type);
  if (!values->type->Equals(*type)) {
    ARROW_ASSIGN_OR_RAISE(fitted, Convert(values, type, source));
  }
  ARROW_RETURN_NOT_OK(CheckJson(*fitted));
  return fitted;
}

Status CheckJson(const arrow::ArrayData& values) {
  if (values.type->id() != arrow::Type::EXTENSION ||
      static_cast<const arrow::ExtensionType&>(*values.type).extension_name() != "arrow.json") {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(sql::JsonCheck check, sql::JsonCheck::Make());
  const types::CellReader cells(values);
  for (int64_t row = 0; row < values.length; ++row) {
    if (cells.IsNull(row)) continue;
    ARROW_ASSIGN_OR_RAISE(const bool is_json, check.IsJson(cells.Bytes(row)));
    if (!is_json) return Misfit(QuoteExcerpt(cells.Bytes(row), '\''), " is not JSON");
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
