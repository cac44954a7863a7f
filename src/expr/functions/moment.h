// Dates, timestamps and times of day in the one form that calendar functions compute on.
#pragma once

#include <cstdint>

#include "expr/functions/kernel.h"
#include "expr/functions/signature.h"
#include "types/calendar.h"
#include "types/type_names.h"

namespace skipstone::expr {

struct Moment {
  static Moment OfMicros(int64_t micros) {
    const int64_t rest = micros % types::kMicrosPerDay;
    return {micros / types::kMicrosPerDay - (rest < 0 ? 1 : 0),
            rest + (rest < 0 ? types::kMicrosPerDay : 0)};
  }

  types::CivilDate date() const { return types::CivilDateOf(days); }
  types::IsoWeekDate week_date() const { return types::IsoWeekDateOf(days); }
  Int128 total_micros() const { return Int128{days} * types::kMicrosPerDay + micros; }

  int64_t days = 0;    // Since 1970.
  int64_t micros = 0;  // Since midnight.
};

// What `arg` is cast to for Moments: a date, or a timestamp or time of day in microseconds.
inline TypePtr MomentTypeFor(const BoundExpr& arg, bool or_time = false) {
  const types::ValueKind kind = ValueKindOf(arg);
  if (kind == types::ValueKind::kTime && or_time) return types::FindTypeName("time");
  return kind == types::ValueKind::kDate ? arrow::date32() : TimestampFor(*arg.type);
}

class Moments {
 public:
  explicit Moments(const Vector& arg) : cells_(arg), type_(arg.type()->id()) {}

  // 1 for infinity, -1 for its negation, and otherwise 0.
  int Infinity(int64_t row) const {
    const Int128 most =
        type_ == arrow::Type::DATE32 ? types::kInfiniteDate : types::kInfiniteTimestamp;
    return (cells_.Key(row) == most) - (cells_.Key(row) == -most);
  }
  Moment operator[](int64_t row) const {
    const auto ticks = static_cast<int64_t>(cells_.Key(row));
    if (type_ == arrow::Type::TIMESTAMP) return Moment::OfMicros(ticks);
    return type_ == arrow::Type::DATE32 ? Moment{.days = ticks} : Moment{.micros = ticks};
  }

 private:
  Cells cells_;
  arrow::Type::type type_;
};

// Calls `write(moment, row, out)` for each finite value of the first argument. Others give null.
template <typename Write>
Result<ArrayPtr> MapMoments(const TypePtr& type, Args args, int64_t rows, const Write& write) {
  const Moments moments(args[0]);
  return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
    moments.Infinity(row) != 0 ? out.SetNull(row) : write(moments[row], row, out);
  });
}

}  // namespace skipstone::expr
