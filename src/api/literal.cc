#include "skipstone/literal.h"

#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include "expr/bind.h"
#include "expr/sql/parser.h"
#include "expr/tokens.h"
#include "types/calendar.h"
#include "types/literal.h"
#include "types/time_text.h"

namespace skipstone {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

Status BeyondEveryColumn() {
  return Error(ErrorKind::kFilter, "no column can hold this value without rounding it");
}

Result<ScalarPtr> ExactScalar(const types::ExactNumber& number) {
  constexpr int kDigits = arrow::Decimal128Type::kMaxPrecision;
  for (int scale = 0; scale <= kDigits; ++scale) {
    const auto [unscaled, exact] = number.Place(scale);
    const arrow::Decimal128 stored(static_cast<int64_t>(unscaled >> 64),
                                   static_cast<uint64_t>(unscaled));
    if (!exact || !stored.FitsInPrecision(kDigits)) continue;
    if (scale == 0 && unscaled == static_cast<int64_t>(unscaled)) {
      return arrow::MakeScalar(static_cast<int64_t>(unscaled));
    }
    return arrow::MakeScalar(arrow::decimal128(kDigits, scale), stored);
  }
  return BeyondEveryColumn();
}

// In the coarsest unit that holds it, which reaches furthest.
Result<ScalarPtr> TimeScalar(const types::Literal& literal) {
  if (literal.nanos == types::kInfiniteInstant) return arrow::MakeScalar("infinity");
  if (literal.nanos == -types::kInfiniteInstant) return arrow::MakeScalar("-infinity");
  int64_t tick = types::kNanosPerSecond;
  auto unit = arrow::TimeUnit::values().begin();
  for (; literal.nanos % tick != 0; ++unit) tick /= 1000;
  const types::Int128 ticks = literal.nanos / tick;
  if (ticks != static_cast<int64_t>(ticks)) return BeyondEveryColumn();
  const auto type =
      literal.kind == types::ValueKind::kDuration
          ? arrow::duration(*unit)
          : arrow::timestamp(*unit, literal.kind == types::ValueKind::kTimestampTz ? "UTC" : "");
  return arrow::MakeScalar(type, static_cast<int64_t>(ticks));
}

Result<ScalarPtr> ScalarOfLiteral(const types::Literal& literal) {
  const auto bytes = arrow::Buffer::FromString(literal.bytes);
  switch (literal.kind) {
    case types::ValueKind::kBoolean:
      return arrow::MakeScalar(!literal.exact.is_zero());
    case types::ValueKind::kExact:
      return ExactScalar(literal.exact);
    case types::ValueKind::kFloat:
      return arrow::MakeScalar(static_cast<float>(literal.floating));
    case types::ValueKind::kDouble:
      return arrow::MakeScalar(literal.floating);
    case types::ValueKind::kTime:
      return arrow::MakeScalar(arrow::time64(arrow::TimeUnit::NANO),
                               static_cast<int64_t>(literal.nanos));
    case types::ValueKind::kDate:
    case types::ValueKind::kTimestamp:
    case types::ValueKind::kTimestampTz:
    case types::ValueKind::kDuration:
      return TimeScalar(literal);
    case types::ValueKind::kString:
      return arrow::MakeScalar(arrow::utf8(), bytes);
    case types::ValueKind::kBlob:
      return arrow::MakeScalar(arrow::binary(), bytes);
    case types::ValueKind::kUuid:
      return arrow::MakeScalar(arrow::fixed_size_binary(16), bytes);
    case types::ValueKind::kNull:
    case types::ValueKind::kOther:
      break;
  }
  return arrow::MakeNullScalar(arrow::null());
}

// Such as 2026-01-31 is no literal, although it could be worked out.
bool IsWrittenAsLiteral(const Expr& expr) {
  const bool is_sign = expr.args().size() == 1 && (expr.is_call("-") || expr.is_call("+"));
  if (is_sign || expr.is_call("cast")) return IsWrittenAsLiteral(expr.args()[0]);
  return expr.kind() == Expr::Kind::kLiteral;
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> ParseLiteral(std::string_view sql) {
  ARROW_ASSIGN_OR_RAISE(const Expr parsed, expr::ParseSql(sql, "value"));
  if (!IsWrittenAsLiteral(parsed)) return expr::ErrorAt(parsed, "expected a literal");
  const arrow::Schema no_columns(arrow::FieldVector{});
  const expr::Params no_params;
  ARROW_ASSIGN_OR_RAISE(const auto bound, expr::Binder(no_columns, no_params).Bind(parsed));
  if (!bound->is_constant()) return BeyondEveryColumn();
  const types::Literal literal = expr::LiteralOf(*bound);
  const bool has_months = bound->type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO &&
                          bound->value->GetValues<types::Interval>(1)->months != 0;
  if (has_months || literal.kind == types::ValueKind::kOther) return arrow::MakeArray(bound->value);
  ARROW_ASSIGN_OR_RAISE(const ScalarPtr scalar, ScalarOfLiteral(literal));
  return arrow::MakeArrayFromScalar(*scalar, 1);
}

}  // namespace skipstone
