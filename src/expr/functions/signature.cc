#include "expr/functions/signature.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "types/array_writer.h"
#include "types/cell_reader.h"
#include "types/numbers.h"
#include "types/type_names.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

TypePtr CommonInteger(const TypePtr& a, const TypePtr& b) {
  for (const TypePtr& type : {a, b, arrow::int16(), arrow::int32(), arrow::int64()}) {
    if (types::CanWiden(*a, *type) && types::CanWiden(*b, *type)) return type;
  }
  return types::HugeInt();
}

TypePtr CommonNumber(const TypePtr& a, const TypePtr& b) {
  if (a->id() == arrow::Type::DOUBLE || b->id() == arrow::Type::DOUBLE) return arrow::float64();
  if (arrow::is_floating(a->id()) || arrow::is_floating(b->id())) return arrow::float32();
  if (IsInteger(*a) && IsInteger(*b)) return CommonInteger(a, b);
  const types::Digits x = *types::DigitsOf(*a);
  const types::Digits y = *types::DigitsOf(*b);
  const int whole = std::max(x.whole, y.whole);
  int scale = std::max(x.fraction, y.fraction);
  // Of two decimals that do not fit in one, DuckDB keeps the digits before the point.
  if (!IsInteger(*a) && !IsInteger(*b)) scale = std::min(scale, types::kMostDigits - whole);
  return arrow::decimal128(std::min(whole + scale, types::kMostDigits), scale);
}

TypePtr CommonStruct(const arrow::DataType& a, const arrow::DataType& b) {
  if (a.num_fields() != b.num_fields()) return nullptr;
  arrow::FieldVector fields;
  for (const auto& field : a.fields()) {
    const auto other = static_cast<const arrow::StructType&>(b).GetFieldByName(field->name());
    TypePtr type = other ? CommonType(field->type(), other->type()) : nullptr;
    if (!type) return nullptr;
    fields.push_back(arrow::field(field->name(), std::move(type)));
  }
  return arrow::struct_(fields);
}

bool CastsByItself(const BoundExpr& arg, const arrow::DataType& to) {
  const arrow::DataType& from = *arg.type;
  if (IsUntypedNull(arg) || from.Equals(to) || (arg.adapts && IsText(arg))) return true;
  if (arrow::is_integer(to.id())) return IsInteger(from);
  if (arrow::is_floating(to.id())) return IsNumber(from);
  if (IsInterval(to)) return IsInterval(from);
  if (to.id() == arrow::Type::TIME64) return arrow::is_time(from.id());
  return types::IsInstant(types::ValueTypeOf(to).kind) && types::IsInstant(ValueKindOf(arg));
}

}  // namespace

bool IsInteger(const arrow::DataType& type) {
  return arrow::is_integer(type.id()) || types::IsHugeInt(type);
}

bool IsNumber(const arrow::DataType& type) {
  if (!arrow::is_decimal(type.id())) return arrow::is_numeric(type.id());
  const types::Digits digits = *types::DigitsOf(type);
  return type.id() != arrow::Type::DECIMAL256 && digits.whole >= 0 && digits.fraction >= 0;
}

std::optional<std::string_view> ConstantText(const BoundExpr& arg) {
  if (!arg.is_constant() || !IsText(arg) || arg.value->IsNull(0)) return std::nullopt;
  return types::CellReader(*arg.value).Bytes(0);
}

std::optional<types::Int128> ConstantInteger(const BoundExpr& arg) {
  if (!arg.is_constant() || !IsInteger(*arg.type) || arg.value->IsNull(0)) return std::nullopt;
  return types::CellReader(*arg.value).Key(0);
}

bool AdaptsTo(const BoundExpr& arg, const arrow::DataType& type) {
  const auto value = arg.adapts ? ConstantInteger(arg) : std::nullopt;
  return value && IsInteger(type) && types::FiniteKeysOf(type).Holds(*value);
}

TypePtr CommonType(const TypePtr& a, const TypePtr& b) {
  using enum types::ValueKind;
  if (a->id() == arrow::Type::NA) return b;
  if (b->id() == arrow::Type::NA || a->Equals(*b)) return a;
  if (IsNumber(*a) && IsNumber(*b)) return CommonNumber(a, b);
  if (IsInterval(*a) && IsInterval(*b)) return arrow::month_day_nano_interval();
  if (types::IsList(*a) && types::IsList(*b)) {
    const TypePtr element = CommonType(a->field(0)->type(), b->field(0)->type());
    return element ? arrow::list(element) : nullptr;
  }
  if (a->id() == arrow::Type::STRUCT && b->id() == a->id()) return CommonStruct(*a, *b);
  const types::ValueType x = types::ValueTypeOf(*a);
  const types::ValueType y = types::ValueTypeOf(*b);
  if (x.kind == kBoolean && IsInteger(*b)) return b;
  if (y.kind == kBoolean && IsInteger(*a)) return a;
  if (x.kind == kTimestampTz && types::IsInstant(y.kind)) return TimestampFor(*a);
  if (y.kind == kTimestampTz && types::IsInstant(x.kind)) return TimestampFor(*b);
  if (x.kind == kDate && y.kind == kTimestamp) return b;
  if (x.kind == kTimestamp && y.kind == kDate) return a;
  if (x.kind != y.kind || x.domain == types::Domain::kNone) return nullptr;
  if (x.domain == types::Domain::kBytes) return x.kind == kString ? arrow::utf8() : arrow::binary();
  return x.tick_nanos <= y.tick_nanos ? a : b;
}

Result<TypePtr> CommonType(const BoundExprs& args) {
  TypePtr common = arrow::null();
  // DuckDB goes from left to right, so two integers that start the list meet only each other.
  if (args.size() > 1 && AdaptsTo(*args[0], *arrow::int64()) &&
      AdaptsTo(*args[1], *arrow::int64())) {
    common = args[0]->type;
  }
  // Literals come last, since they adapt to all the others: first integers, and then strings.
  for (const int turn : {0, 1, 2}) {
    const bool has_type = common->id() != arrow::Type::NA;
    for (const BoundExprPtr& arg : args) {
      if (turn != (!arg->adapts ? 0 : IsText(*arg) ? 2 : 1)) continue;
      if (has_type && (turn == 2 || AdaptsTo(*arg, *common))) continue;
      TypePtr wider = CommonType(common, arg->type);
      if (!wider) {
        return Error(ErrorKind::kFilter, "cannot mix ", types::SqlTypeName(*common), " and ",
                     types::SqlTypeName(*arg->type), "; cast one to the type of the other");
      }
      common = std::move(wider);
    }
  }
  return common;
}

const TypePtr& TimestampFor(const arrow::DataType& instant) {
  static const TypePtr zoned = types::FindTypeName("timestamptz");
  static const TypePtr plain = types::FindTypeName("timestamp");
  return types::ValueTypeOf(instant).kind == types::ValueKind::kTimestampTz ? zoned : plain;
}

Overload Taking(const BoundExprs& args, std::initializer_list<TypePtr> params, Overload overload) {
  for (size_t i = 0; i < args.size(); ++i) {
    const TypePtr& param = params.begin()[std::min(i, params.size() - 1)];
    const bool stays = !param || (param->id() == arrow::Type::STRING && IsText(*args[i]));
    if (!stays && !CastsByItself(*args[i], *param)) return {.strict = overload.strict};
    overload.casts.push_back(stays ? nullptr : param);
  }
  return overload;
}

Result<Overload> SameAs(Result<BoundExprPtr> expr) {
  ARROW_RETURN_NOT_OK(expr.status());
  return Overload{.same_as = *std::move(expr)};
}

Result<BoundExprPtr> ConstantOf(const TypePtr& type, const types::ValueView& value) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, types::MakeValue(type, value));
  return MakeConstant(std::move(array));
}

}  // namespace skipstone::expr
