#include "types/literal_cast.h"

#include <array>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "types/time_text.h"

namespace skipstone::types {
namespace {

using enum ValueKind;

constexpr int64_t kMicro = 1'000;

// Each name lists the type's spellings.
constexpr auto kSqlTypes = std::to_array<CastType>({
    {"BOOLEAN BOOL LOGICAL", kBoolean},
    {"TINYINT INT1", kExact, 8},
    {"SMALLINT INT2 INT16 SHORT", kExact, 16},
    {"INTEGER INT INT4 INT32 SIGNED", kExact, 32},
    {"BIGINT INT8 INT64 LONG", kExact, 64},
    {"HUGEINT INT128", kExact, 128},
    {"UTINYINT UINT8", kExact, 8, true},
    {"USMALLINT UINT16", kExact, 16, true},
    {"UINTEGER UINT32", kExact, 32, true},
    {"UBIGINT UINT64", kExact, 64, true},
    {"UHUGEINT UINT128", kExact, 128, true},
    {"DECIMAL NUMERIC DEC", kExact},
    {"FLOAT REAL FLOAT4", kFloat},
    {"DOUBLE FLOAT8", kDouble},
    {"VARCHAR TEXT STRING CHAR BPCHAR JSON", kString},
    {"BLOB BYTEA BINARY VARBINARY", kBlob},
    {"UUID", kUuid},
    {.name = "DATE", .kind = kDate, .tick_nanos = kNanosPerDay},
    {.name = "TIME", .kind = kTime, .tick_nanos = kMicro},
    {.name = "TIME_NS", .kind = kTime},
    {.name = "TIMESTAMP DATETIME TIMESTAMP_US", .kind = kTimestamp, .tick_nanos = kMicro},
    {.name = "TIMESTAMP_S", .kind = kTimestamp, .tick_nanos = kNanosPerSecond},
    {.name = "TIMESTAMP_MS", .kind = kTimestamp, .tick_nanos = 1'000'000},
    {.name = "TIMESTAMP_NS", .kind = kTimestamp},
    {.name = "TIMESTAMPTZ", .kind = kTimestampTz, .tick_nanos = kMicro},
    {.name = "INTERVAL", .kind = kDuration},
});

bool Fits(const ExactNumber& number, const CastType& type) {
  ExactNumber limit;  // The lowest value above the range.
  if (type.is_decimal()) {
    limit = ExactNumber::FromUnscaled(1, type.scale - type.precision);
  } else {
    limit =
        ExactNumber::FromFloating(std::ldexp(1.0, type.bits - (type.is_unsigned ? 0 : 1)), false);
  }
  if (number >= limit) return false;
  if (type.is_unsigned) return number >= ExactNumber();
  limit.Negate();
  return type.is_decimal() ? number > limit : number >= limit;
}

Result<Literal> CastNumber(Literal from, const CastType& type) {
  if (type.kind == kBoolean) return Literal::Boolean(!from.ToExact().is_zero());
  Literal to{.kind = type.kind};
  bool fits = true;
  if (IsFloating(type.kind)) {
    to.floating = from.ToFloating(type.kind == kFloat);
    if (type.kind == kFloat) to.floating = static_cast<float>(to.floating);
    fits = std::isfinite(to.floating) || !std::isfinite(from.floating);
  } else {
    // A float goes to the even integer where a decimal goes away from zero.
    if (!type.is_decimal()) from.floating = std::nearbyint(from.floating);
    to.exact = from.ToExact().Rounded(type.is_decimal() ? type.scale : 0);
    fits = Fits(to.exact, type);
  }
  if (!fits) return Error(ErrorKind::kFilter, "the value is out of range for ", type.name);
  return to;
}

Int128 ToTicks(Int128 nanos, const CastType& type) {
  if (nanos == kInfiniteInstant || nanos == -kInfiniteInstant) return nanos;
  const int64_t tick = type.tick_nanos;
  if (type.kind == kTimestamp && tick > kMicro) {
    return (nanos + (nanos < 0 ? -tick : tick) / 2) / tick * tick;
  }
  return FloorQuotient(nanos, tick) * tick;
}

}  // namespace

std::optional<CastType> FindSqlType(std::string_view name) {
  for (CastType type : kSqlTypes) {
    for (std::string_view rest = type.name; !rest.empty();) {
      type.name = rest.substr(0, rest.find(' '));
      if (SameIgnoringCase(name, type.name)) return type;
      rest.remove_prefix(std::min(rest.size(), type.name.size() + 1));
    }
  }
  return std::nullopt;
}

Result<Literal> CastLiteral(Literal literal, const CastType& type) {
  if (literal.kind == kNull) return literal;
  ARROW_RETURN_NOT_OK(AdoptKind(literal, type.kind));
  if (IsNumeric(literal.kind) && IsNumeric(type.kind)) return CastNumber(std::move(literal), type);
  if (literal.kind != type.kind && !(IsInstant(literal.kind) && IsInstant(type.kind))) {
    return Error(ErrorKind::kFilter, "cannot cast ", NameOf(literal.kind), " to ", type.name);
  }
  literal.kind = type.kind;
  literal.nanos = ToTicks(literal.nanos, type);
  return literal;
}

}  // namespace skipstone::types
