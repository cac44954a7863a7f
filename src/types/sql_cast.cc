// SQL's CAST and TRY_CAST, as DuckDB has them.

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "types/array_writer.h"
#include "types/calendar.h"
#include "types/cast.h"
#include "types/cast_policies.h"
#include "types/cast_text.h"
#include "types/json_text.h"
#include "types/list_reader.h"
#include "types/literal.h"
#include "types/numbers.h"
#include "types/time_text.h"
#include "types/type_names.h"
#include "types/value_text.h"
#include "types/widen.h"

namespace skipstone::types {
namespace {

bool IsIntervalType(const arrow::DataType& type) {
  return type.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO;
}

// Whether its values are integers, or decimals on which 128-bit integers can compute.
bool HasPlainScale(const ValueType& type) {
  return !type.is_wide_decimal() && type.scale >= 0 && type.scale <= kMostDigits;
}

class SqlCaster {
 public:
  SqlCaster(const ArrayPtr& values, const TypePtr& type, bool or_null)
      : values_(values),
        type_(type),
        or_null_(or_null),
        from_(ValueTypeOf(*values->type)),
        to_(ValueTypeOf(*type)),
        range_(FiniteKeysOf(*type)),
        cells_(*values) {}

  Result<ArrayPtr> Run() const {
    if (IsList(*type_)) return ToLists();
    if (type_->id() == arrow::Type::STRUCT) return ToStructs();
    if (from_.is_wide_decimal() || to_.is_wide_decimal()) return ThroughLiterals();
    if (from_.kind == ValueKind::kString) return FromText();
    if (to_.kind == ValueKind::kString) return ToText();
    if (to_.domain == Domain::kBytes) return CastPlainly();
    if (to_.domain == Domain::kFloat) {
      return to_.kind == ValueKind::kFloat ? ToFloats<float>() : ToFloats<double>();
    }
    if (from_.domain == Domain::kFloat) return FromFloats();
    return IsNumeric(from_.kind) ? BetweenExact() : BetweenTimes();
  }

 private:
  Status Refuse(int64_t row, NullMask& out) const {
    out.SetNull(row);
    if (or_null_) return Status::OK();
    if (!CanDisplay(*values_->type)) {
      return Error(ErrorKind::kFilter, "a value is out of range for ", SqlTypeName(*type_));
    }
    const std::string text = DisplayText(*values_, row).value_or("");
    if (from_.kind == ValueKind::kString) {
      return Error(ErrorKind::kFilter, "cannot cast ", QuoteExcerpt(text, '\''), " to ",
                   SqlTypeName(*type_));
    }
    return Error(ErrorKind::kFilter, "the value ", QuoteExcerpt(text, '\''),
                 " is out of range for ", SqlTypeName(*type_));
  }

  // `convert(row, out)` sets a row that is not null, or returns false.
  template <typename Convert>
  Result<ArrayPtr> EachRow(const Convert& convert) const {
    ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(type_, values_->length));
    out.AddNullsOf(*values_);
    for (int64_t row = 0; row < out.rows(); ++row) {
      if (!out.IsNull(row) && !convert(row, out)) ARROW_RETURN_NOT_OK(Refuse(row, out));
    }
    return out.Finish();
  }

  // `convert(row)` gives the bytes of a row that is not null, or nothing.
  template <typename Convert>
  Result<ArrayPtr> EachRowAsBytes(const Convert& convert) const {
    const TypePtr plain = to_.kind == ValueKind::kString ? arrow::utf8() : arrow::binary();
    ARROW_ASSIGN_OR_RAISE(BytesWriter out, BytesWriter::Make(plain, values_->length));
    for (int64_t row = 0; row < out.rows(); ++row) {
      if (cells_.IsNull(row)) {
        out.SetNull(row);
      } else if (const auto bytes = convert(row)) {
        out.Append(*bytes);
      } else {
        ARROW_RETURN_NOT_OK(Refuse(row, out));
      }
      ARROW_RETURN_NOT_OK(out.EndRow());
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr written, out.Finish());
    return Cast(written, type_, CastPolicy::kExact);
  }

  bool SetIfInRange(int64_t row, Int128 key, FixedWriter& out) const {
    out.SetKey(row, key);
    return range_.Holds(key);
  }

  Result<ArrayPtr> CastPlainly() const { return Cast(values_, type_, CastPolicy::kExact); }

  Result<ArrayPtr> ToText() const {
    return EachRowAsBytes([&](int64_t row) { return DisplayText(*values_, row); });
  }

  Result<ArrayPtr> FromText() const {
    if (IsJsonType(*type_)) {
      JsonReader json;
      return EachRowAsBytes([&](int64_t row) {
        return json.Parse(cells_.Bytes(row)) ? std::optional(cells_.Bytes(row)) : std::nullopt;
      });
    }
    if (to_.kind == ValueKind::kString) return CastPlainly();
    if (IsIntervalType(*type_)) {
      return EachRow([&](int64_t row, FixedWriter& out) {
        const std::optional<Interval> interval = ParseCalendarInterval(cells_.Bytes(row));
        if (interval) out.values<Interval>()[row] = *interval;
        return interval.has_value();
      });
    }
    TextCaster caster(*type_);
    if (to_.kind == ValueKind::kBlob) {
      return EachRowAsBytes([&](int64_t row) {
        const std::optional<ValueView> value = caster.Cast(cells_.Bytes(row));
        return value ? std::optional(std::get<std::string_view>(*value)) : std::nullopt;
      });
    }
    std::optional<JsonReader> json;
    if (IsJsonType(*values_->type)) json.emplace();
    return EachRow([&](int64_t row, FixedWriter& out) {
      if (json && !json->Parse(cells_.Bytes(row))) return false;
      const std::optional<ValueView> value = caster.Cast(json ? json->Text() : cells_.Bytes(row));
      value ? out.SetValue(row, *value) : out.SetNull(row);
      return value || (json && json->is_null());
    });
  }

  // Unlike a key, it keeps the sign of a zero.
  double FloatAt(int64_t row) const {
    if (values_->type->id() == arrow::Type::DOUBLE) return values_->GetValues<double>(1)[row];
    if (values_->type->id() == arrow::Type::FLOAT) return values_->GetValues<float>(1)[row];
    return FloatOfKey(cells_.Key(row));
  }

  template <typename Float>
  Result<ArrayPtr> ToFloats() const {
    return EachRow([&](int64_t row, FixedWriter& out) {
      Float& result = out.values<Float>()[row];
      if (from_.domain == Domain::kFloat) {
        result = static_cast<Float>(FloatAt(row));
        return std::isfinite(result) || !std::isfinite(FloatAt(row));
      }
      const Int128 key = cells_.Key(row);
      const auto narrow = static_cast<int64_t>(key);
      result = from_.scale == 0 && narrow == key
                   ? static_cast<Float>(narrow)
                   : DecimalToFloat<Float>(key, kPowersOfTen[from_.scale]);
      return true;
    });
  }

  // A half goes to the even integer, but in a decimal away from zero.
  Result<ArrayPtr> FromFloats() const {
    const bool to_decimal = arrow::is_decimal(type_->id()) && !IsHugeInt(*type_);
    const auto unit = static_cast<double>(kPowersOfTen[to_.scale]);
    return EachRow([&](int64_t row, FixedWriter& out) {
      const double value = FloatAt(row);
      if (to_.kind == ValueKind::kBoolean) return SetIfInRange(row, value != 0 ? 1 : 0, out);
      const double whole = to_decimal ? std::round(value * unit) : std::nearbyint(value);
      return std::abs(whole) < 0x1p127 && (value >= 0 || range_.lowest < 0) &&
             SetIfInRange(row, static_cast<Int128>(whole), out);
    });
  }

  Result<ArrayPtr> BetweenExact() const {
    const Int128 ratio = kPowersOfTen[std::abs(to_.scale - from_.scale)];
    return EachRow([&](int64_t row, FixedWriter& out) {
      Int128 key = cells_.Key(row);
      if (to_.kind == ValueKind::kBoolean) {
        key = key != 0 ? 1 : 0;
      } else if (ratio > 1) {
        key = to_.scale > from_.scale ? SaturatingProduct(key, ratio) : RoundedQuotient(key, ratio);
      }
      return SetIfInRange(row, key, out);
    });
  }

  // Slow, but exact for any number of digits.
  Result<ArrayPtr> ThroughLiterals() const {
    return EachRow([&](int64_t row, FixedWriter& out) {
      Literal literal = Literal::FromCell(cells_, from_, row);
      if (!AdoptKind(literal, ValueKind::kExact).ok()) return false;
      if (to_.domain == Domain::kFloat) {
        const double number = literal.ToFloating(to_.kind == ValueKind::kFloat);
        out.SetValue(row, number);
        return std::isfinite(number);
      }
      const ExactNumber rounded = literal.ToExact().Rounded(to_.scale);
      if (!to_.is_wide_decimal()) return SetIfInRange(row, rounded.Place(to_.scale).ceiling, out);
      // The inverse of WideDecimalKey().
      std::string stored = rounded.PlaceWide(to_.scale).ceiling;
      stored[0] = static_cast<char>(stored[0] ^ 0x80);
      std::ranges::reverse(stored);
      out.SetValue(row, stored);
      return arrow::Decimal256(reinterpret_cast<const uint8_t*>(stored.data()))
          .FitsInPrecision(DigitsOf(*type_)->precision());
    });
  }

  Result<ArrayPtr> BetweenTimes() const {
    return EachRow([&](int64_t row, FixedWriter& out) {
      if (IsIntervalType(*values_->type)) {
        const Int128 nanos = values_->GetValues<Interval>(1)[row].TotalNanos();
        return SetIfInRange(row, nanos / to_.tick_nanos, out);
      }
      const Int128 key = cells_.Key(row);
      Int128 nanos = key * from_.tick_nanos;
      if (IsIntervalType(*type_)) {
        const auto interval = Interval::Carrying(0, 0, nanos);
        out.values<Interval>()[row] = interval.value_or(Interval());
        return interval.has_value();
      }
      if (!IsInstant(from_.kind)) return SetIfInRange(row, nanos / to_.tick_nanos, out);
      if (key == from_.highest || key == -from_.highest) {
        out.SetKey(row, key > 0 ? to_.highest : -to_.highest);
        return IsInstant(to_.kind);
      }
      // DuckDB goes through microseconds, and cuts toward 1970 to get there.
      if (from_.tick_nanos == 1 && to_.tick_nanos > 1) nanos = nanos / 1000 * 1000;
      if (IsInstant(to_.kind)) return SetIfInRange(row, InstantToTicks(nanos, to_), out);
      nanos -= FloorQuotient(nanos, kNanosPerDay) * kNanosPerDay;
      return SetIfInRange(row, nanos / to_.tick_nanos, out);
    });
  }

  CastPolicy policy() const { return or_null_ ? CastPolicy::kSqlOrNull : CastPolicy::kSql; }

  // Only the elements that a row holds are cast, so no other can fail.
  Result<ArrayPtr> ToLists() const {
    const bool is_fixed = type_->id() == arrow::Type::FIXED_SIZE_LIST;
    const ListReader lists(*values_);
    ListWriter out(values_->length);
    for (int64_t row = 0; row < out.rows(); out.EndRow(), ++row) {
      const bool is_null = values_->IsNull(row);
      if (!is_null &&
          (!is_fixed ||
           lists[row].size() == static_cast<const arrow::FixedSizeListType&>(*type_).list_size())) {
        out.Pick(lists[row]);
      } else if (is_null || or_null_) {
        out.SetNull(row);
      } else {
        return Error(ErrorKind::kFilter, "cannot cast a list of ", lists[row].size(), " values to ",
                     SqlTypeName(*type_));
      }
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr picked, out.Finish(lists.elements()));
    ArrayPtr& elements = picked->child_data[0];
    ARROW_ASSIGN_OR_RAISE(elements, Cast(elements, type_->field(0)->type(), policy()));
    picked->type = arrow::list(type_->field(0));
    return Cast(picked, type_, CastPolicy::kExact);
  }

  Result<ArrayPtr> ToStructs() const {
    NullMask nulls(values_->length);
    nulls.AddNullsOf(*values_);
    ArrayPtr structs = nulls.Wrap(type_, {nullptr});
    for (const auto& field : type_->fields()) {
      const auto& given = static_cast<const arrow::StructType&>(*values_->type);
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr part,
                            StructField(values_, given.GetFieldIndex(field->name())));
      ARROW_ASSIGN_OR_RAISE(structs->child_data.emplace_back(),
                            Cast(part, field->type(), policy()));
    }
    return structs;
  }

  const ArrayPtr& values_;
  const TypePtr& type_;
  bool or_null_;
  ValueType from_;
  ValueType to_;
  KeyRange range_;
  CellReader cells_;
};

}  // namespace

bool CanCast(const arrow::DataType& from, const arrow::DataType& to) {
  using enum ValueKind;
  if (from.id() == arrow::Type::NA || from.Equals(to)) return true;
  if (IsList(to)) return IsList(from) && CanCast(*from.field(0)->type(), *to.field(0)->type());
  if (to.id() == arrow::Type::STRUCT && from.id() == to.id()) {
    return from.num_fields() == to.num_fields() &&
           std::ranges::all_of(to.fields(), [&](const auto& field) {
             const auto given =
                 static_cast<const arrow::StructType&>(from).GetFieldByName(field->name());
             return given && CanCast(*given->type(), *field->type());
           });
  }
  const ValueType a = ValueTypeOf(from);
  const ValueType b = ValueTypeOf(to);
  if (b.kind == kString) return IsJsonType(to) ? a.kind == kString : CanDisplay(from);
  if (a.is_wide_decimal() &&
      (b.kind == kExact || b.kind == kDouble || to.id() == arrow::Type::FLOAT))
    return true;
  if (b.is_wide_decimal()) return IsNumeric(a.kind) || a.kind == kString;
  if (!HasPlainScale(a) || !HasPlainScale(b) || to.id() == arrow::Type::HALF_FLOAT) return false;
  if (IsIntervalType(to)) return a.kind == kString || a.kind == kDuration;
  if (IsIntervalType(from)) return b.kind == kDuration;
  if (b.domain == Domain::kNone) return false;
  return a.kind == kString || AreComparable(a.kind, b.kind) ||
         (b.kind == kTime && IsInstant(a.kind) && a.kind != kDate);
}

Result<ArrayPtr> CastAsSql(const ArrayPtr& values, const TypePtr& to, bool or_null) {
  if (!CanCast(*values->type, *to)) {
    return Error(ErrorKind::kFilter, "cannot cast ", SqlTypeName(*values->type), " to ",
                 SqlTypeName(*to));
  }
  return SqlCaster(values, to, or_null).Run();
}

}  // namespace skipstone::types
