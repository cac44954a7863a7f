#include "expr/functions/order.h"

#include <algorithm>
#include <cmath>

#include "expr/bound_expr.h"
#include "expr/functions/signature.h"
#include "types/calendar.h"
#include "types/numbers.h"
#include "types/type_names.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

types::ValueKind ComparedKind(const arrow::DataType& type) {
  return IsInterval(type) ? types::ValueKind::kDuration : types::ValueTypeOf(type).kind;
}

bool CanCompare(const arrow::DataType& a, const arrow::DataType& b) {
  const bool are_structs = a.id() == arrow::Type::STRUCT && b.id() == a.id();
  if (are_structs || (types::IsList(a) && types::IsList(b))) {
    return std::ranges::equal(a.fields(), b.fields(), [&](const auto& x, const auto& y) {
      return CanCompare(*x->type(), *y->type()) && (!are_structs || x->name() == y->name());
    });
  }
  return types::AreComparable(ComparedKind(a), ComparedKind(b));
}

// REQUIRES: `number` is not NaN.
Order CompareExactly(Int128 integer, double number) {
  const double whole = std::floor(std::clamp(number, -0x1.8p126, 0x1.8p126));
  const Order order = OrderOf(integer, static_cast<Int128>(whole));
  return order == Order::kEqual && whole < number ? Order::kLess : order;
}

}  // namespace

Status CheckComparable(const arrow::DataType& a, const arrow::DataType& b) {
  if (CanCompare(a, b)) return Status::OK();
  return Error(ErrorKind::kFilter, "cannot compare ", types::SqlTypeName(a), " with ",
               types::SqlTypeName(b), "; cast one to the type of the other");
}

RowOrder::Side::Side(const arrow::ArrayData& values)
    : array(&values), cells(values), type(types::ValueTypeOf(*values.type)) {}

Int128 RowOrder::Side::Scaled(int64_t row) const {
  const Int128 key = cells.Key(row);
  if (types::IsInstant(type.kind) && (key == type.highest || key == -type.highest)) {
    return key > 0 ? types::kHugeKey : -types::kHugeKey;
  }
  return factor == 1 ? key : types::SaturatingProduct(key, factor);
}

int64_t RowOrder::Side::AsFloatKey(int64_t row, bool single_precision) const {
  const Int128 key = cells.Key(row);
  if (types::IsFloating(type.kind)) return static_cast<int64_t>(key);
  const Int128 unit = types::kPowersOfTen[type.scale];
  return types::FloatKey(single_precision ? types::DecimalToFloat<float>(key, unit)
                                          : types::DecimalToFloat<double>(key, unit));
}

RowOrder::RowOrder(const arrow::ArrayData& a, const arrow::ArrayData& b, NanRule nans)
    : a_(a), b_(b), nans_(nans) {
  const auto has_keys = [](const types::ValueType& type) {
    return type.domain != types::Domain::kNone && type.scale >= 0 &&
           type.scale <= types::kMostDigits;
  };
  if (!a.child_data.empty() && a.child_data.size() == b.child_data.size()) {
    method_ = a.type->id() == arrow::Type::STRUCT ? Method::kStructs : Method::kLists;
    for (size_t i = 0; i < a.child_data.size(); ++i) {
      parts_.emplace_back(*a.child_data[i], *b.child_data[i], nans);
    }
  } else if (!has_keys(a_.type) || !has_keys(b_.type)) {
    method_ = Method::kLiterals;
  } else if (a_.type.domain == types::Domain::kBytes) {
    method_ = Method::kBytes;
  } else if (a_.type.domain == types::Domain::kFloat || b_.type.domain == types::Domain::kFloat) {
    const bool plain = a_.type.domain == b_.type.domain && nans == NanRule::kHighest;
    method_ = plain ? Method::kKeys : Method::kFloats;
  } else {
    a_.factor = types::UnitRatio(a_.type, b_.type).value_or(1);
    b_.factor = types::UnitRatio(b_.type, a_.type).value_or(1);
    method_ = a_.factor == b_.factor ? Method::kKeys : Method::kScaled;
  }
}

Order RowOrder::WithNulls(int64_t i, int64_t j) const {
  const bool a_is_null = a_.cells.IsNull(i);
  const bool b_is_null = b_.cells.IsNull(j);
  return a_is_null || b_is_null ? OrderOf(a_is_null, b_is_null) : (*this)(i, j);
}

Order RowOrder::Convert(int64_t i, int64_t j) const {
  if (method_ == Method::kScaled) return OrderOf(a_.Scaled(i), b_.Scaled(j));
  if (method_ == Method::kFloats) return CompareFloats(i, j);
  if (method_ == Method::kLists) return CompareLists(i, j);
  if (method_ == Method::kLiterals) {
    const types::Literal x = LiteralAt(*a_.array, i);
    const types::Literal y = LiteralAt(*b_.array, j);
    if (nans_ == NanRule::kUnordered && (std::isnan(x.floating) || std::isnan(y.floating))) {
      return Order::kUnordered;
    }
    const auto order = types::CompareLiterals(x, y);
    const bool are_spelled_apart =
        nans_ == NanRule::kUnordered &&
        a_.array->type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO &&
        b_.array->type->id() == a_.array->type->id() &&
        a_.array->GetValues<types::Interval>(1)[i] != b_.array->GetValues<types::Interval>(1)[j];
    if (std::is_eq(order) && are_spelled_apart) return Order::kUnordered;
    return OrderOf(std::is_gt(order), std::is_lt(order));
  }
  for (const RowOrder& part : parts_) {
    const Order order = part.WithNulls(a_.array->offset + i, b_.array->offset + j);
    if (order != Order::kEqual) return order;
  }
  return Order::kEqual;
}

Order RowOrder::CompareFloats(int64_t i, int64_t j) const {
  const bool single =
      a_.type.kind != types::ValueKind::kDouble && b_.type.kind != types::ValueKind::kDouble;
  const int64_t x = a_.AsFloatKey(i, single);
  const int64_t y = b_.AsFloatKey(j, single);
  if (nans_ == NanRule::kHighest) return OrderOf(x, y);
  if (x == types::kNaNKey || y == types::kNaNKey) return Order::kUnordered;
  const auto is_integer = [](const Side& side) {
    return !types::IsFloating(side.type.kind) && side.type.scale == 0;
  };
  if (x == y && is_integer(a_)) return CompareExactly(a_.cells.Key(i), types::FloatOfKey(y));
  if (x == y && is_integer(b_)) {
    return OrderOf(Order::kEqual, CompareExactly(b_.cells.Key(j), types::FloatOfKey(x)));
  }
  return OrderOf(x, y);
}

Order RowOrder::CompareLists(int64_t i, int64_t j) const {
  const auto x = types::ListReader(*a_.array)[i];
  const auto y = types::ListReader(*b_.array)[j];
  for (int64_t k = 0; k < std::min(x.size(), y.size()); ++k) {
    const Order order = parts_[0].WithNulls(x.begin + k, y.begin + k);
    if (order != Order::kEqual) return order;
  }
  return OrderOf(x.size(), y.size());
}

bool CanPlace(const arrow::DataType& type, const arrow::DataType& other, NanRule nans) {
  const types::ValueKind kind = types::ValueTypeOf(type).kind;
  const types::ValueType wanted = types::ValueTypeOf(other);
  if (wanted.kind == types::ValueKind::kOther || wanted.kind == types::ValueKind::kNull)
    return false;
  if (kind == types::ValueKind::kString) return true;
  if (nans == NanRule::kUnordered && types::IsFloating(kind) != types::IsFloating(wanted.kind)) {
    return false;
  }
  return CheckComparable(type, other).ok();
}

Result<types::Literal> LiteralFor(const arrow::ArrayData& values, int64_t row,
                                  const types::ValueType& other) {
  types::Literal literal = LiteralAt(values, row);
  ARROW_RETURN_NOT_OK(types::AdoptKind(literal, other.kind));
  return literal;
}

}  // namespace skipstone::expr
