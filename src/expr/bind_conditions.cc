#include "expr/bind_conditions.h"

#include <arrow/array/array_base.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/constant_list.h"
#include "expr/tokens.h"
#include "types/cell_reader.h"
#include "types/json_text.h"
#include "types/literal.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

using types::ValueKind;

// One side of a comparison: a value, or each of the values of a list.
struct Compared {
  Compared(const Argument& from, bool spliced)
      : argument(from),
        type(spliced ? from.bound->type->field(0)->type() : from.bound->type),
        kind(type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO ? ValueKind::kDuration
                                                                : types::ValueTypeOf(*type).kind) {
    if (from.bound->is_constant()) values = spliced ? ItemsOf(*from.bound) : from.bound->value;
  }

  std::string Describe() const {
    if (argument.written->kind() != Expr::Kind::kColumn) {
      if (kind == ValueKind::kOther) return "a value of type " + PrintableLine(type->ToString());
      return std::string(types::NameOf(kind));
    }
    std::string name;
    for (const std::string& part : argument.written->path())
      name += (name.empty() ? "" : ".") + part;
    return Concat("column ", QuoteExcerpt(name, '"'), " of type ",
                  PrintableLine(argument.bound->type->ToString()));
  }

  const Argument& argument;
  TypePtr type;
  ValueKind kind;
  ArrayPtr values;  // If they are constant.
};

// A string takes the kind of what it is compared with, so it must spell a value of that kind.
Status CheckSpelling(const Compared& text, const Compared& other) {
  if (other.type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO || other.kind == ValueKind::kOther) {
    return {};
  }
  const types::CellReader cells(*text.values);
  for (int64_t row = 0; row < text.values->length; ++row) {
    if (cells.IsNull(row)) continue;
    const Status read = types::Literal::FromText(cells.Bytes(row), other.kind).status();
    if (!read.ok()) return ErrorAt(*text.argument.written, read.message());
  }
  return {};
}

Status CheckOperands(const Compared& a, const Compared& b) {
  if (a.kind == b.kind || a.kind == ValueKind::kNull || b.kind == ValueKind::kNull) return {};
  if (b.kind == ValueKind::kString && b.values) return CheckSpelling(b, a);
  if (a.kind == ValueKind::kString && a.values) return CheckSpelling(a, b);
  if (types::AreComparable(a.kind, b.kind)) return {};
  if (b.values && b.values->GetNullCount() == b.values->length) return {};
  std::string message = Concat("cannot compare ", a.Describe(), " with ", b.Describe());
  if (types::IsJsonType(*a.type)) {
    message += "; compare its text, which ->> '$' gives, or a cast of that";
  } else if (b.values && types::IsNumeric(b.kind) && a.kind != ValueKind::kOther) {
    message += Concat("; write ", types::NameOf(a.kind), " in single quotes");
  }
  return ErrorAt(*b.argument.written, message);
}

Result<BoundExprPtr> CompareArguments(std::string_view function, const Argument& a,
                                      const Argument& b) {
  ARROW_RETURN_NOT_OK(CheckOperands({a, false}, {b, false}));
  return PlacedAt(*b.written, MakeCall(function, {a.bound, b.bound}));
}

// A tree shares what it repeats, so without a limit a short text could stand for endless work.
Status ChargeRepeats(const Argument& subject, size_t times, int64_t& repeats_left) {
  if (times == 0 || !subject.bound->is_call()) return {};
  std::vector<const BoundExpr*> waiting = {subject.bound.get()};
  while (!waiting.empty()) {
    const BoundExpr* const node = waiting.back();
    waiting.pop_back();
    for (const BoundExprPtr& arg : node->args) waiting.push_back(arg.get());
    repeats_left -= static_cast<int64_t>(times);
    if (repeats_left < 0) return ErrorAt(*subject.written, "this value is tested too many times");
  }
  return {};
}

bool IsSpliced(const Argument& subject, const Argument& item) {
  return types::IsList(*item.bound->type) && !types::IsList(*subject.bound->type);
}

// The items of BETWEEN and IN share one type, so a DOUBLE among them stops the others from being
// rounded to a FLOAT subject's.
Status ShareDouble(const Argument& subject, std::span<Argument> items) {
  const auto side = [&](const Argument& item) { return Compared(item, IsSpliced(subject, item)); };
  if (Compared(subject, false).kind != ValueKind::kFloat ||
      std::ranges::none_of(items,
                           [&](auto& item) { return side(item).kind == ValueKind::kDouble; })) {
    return {};
  }
  for (Argument& item : items) {
    const ValueKind kind = side(item).kind;
    if (!item.bound->is_constant() || (kind != ValueKind::kExact && kind != ValueKind::kString)) {
      continue;
    }
    const TypePtr type =
        IsSpliced(subject, item) ? arrow::list(arrow::float64()) : arrow::float64();
    ARROW_ASSIGN_OR_RAISE(item.bound, PlacedAt(*item.written, MakeCast(item.bound, type)));
  }
  return {};
}

Result<BoundExprPtr> BindBetween(std::span<Argument> args, int64_t& repeats_left) {
  ARROW_RETURN_NOT_OK(ChargeRepeats(args[0], 1, repeats_left));
  ARROW_RETURN_NOT_OK(ShareDouble(args[0], args.subspan(1)));
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr above, CompareArguments("greater_equal", args[0], args[1]));
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr below, CompareArguments("less_equal", args[0], args[2]));
  return MakeCall("and", {std::move(above), std::move(below)});
}

Result<BoundExprPtr> ListWithoutNulls(const ArrayPtr& values) {
  const types::CellReader cells(*values);
  std::vector<uint32_t> rows;
  for (int64_t row = 0; row < values->length; ++row) {
    if (!cells.IsNull(row)) rows.push_back(static_cast<uint32_t>(row));
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr selection, MakeSelection(rows));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr kept, types::TakeValues(values, selection));
  return MakeConstant(Expr::List(arrow::MakeArray(kept)).value()->data());
}

// How a list treats its nulls and NaNs.
enum class Membership : uint8_t { kSql, kIeee, kIgnoringNulls };

Result<BoundExprPtr> BindItem(Membership rule, const Argument& subject, Argument item) {
  if (!IsSpliced(subject, item)) {
    if (rule != Membership::kIgnoringNulls) {
      return CompareArguments(rule == Membership::kIeee ? "ieee_equal" : "equal", subject, item);
    }
    ARROW_ASSIGN_OR_RAISE(item.bound, MakeCall("list_value", {item.bound}));
  }
  const Compared items(item, true);
  ARROW_RETURN_NOT_OK(CheckOperands({subject, false}, items));
  if (rule == Membership::kIgnoringNulls) {
    if (!items.values || items.kind == ValueKind::kOther) {
      return PlacedAt(*item.written, MakeCall("list_contains", {item.bound, subject.bound}));
    }
    if (items.values->ComputeLogicalNullCount() > 0) {
      ARROW_ASSIGN_OR_RAISE(item.bound, ListWithoutNulls(items.values));
    }
  }
  const char* const function = rule == Membership::kIeee ? "ieee_in" : "in";
  return PlacedAt(*item.written, MakeCall(function, {subject.bound, item.bound}));
}

Result<BoundExprPtr> BindIn(Membership rule, const Argument& subject, std::span<Argument> items,
                            int64_t& repeats_left) {
  if (items.empty()) {
    const Expr nothing = Expr::List(std::make_shared<arrow::NullArray>(0));
    return MakeCall("in", {subject.bound, MakeConstant(nothing.value()->data())});
  }
  ARROW_RETURN_NOT_OK(ChargeRepeats(subject, items.size() - 1, repeats_left));
  ARROW_RETURN_NOT_OK(ShareDouble(subject, items));
  BoundExprs tests;
  for (const Argument& item : items) {
    ARROW_ASSIGN_OR_RAISE(tests.emplace_back(), BindItem(rule, subject, item));
  }
  return tests.size() == 1 ? tests[0] : MakeCall("or", std::move(tests));
}

// With a `subject`, each WHEN is a value for it to equal.
Result<BoundExprPtr> BindCase(const Expr& call, const Argument* subject,
                              std::span<const Argument> args) {
  BoundExprs bound;
  for (const Argument& arg : args) bound.push_back(arg.bound);
  for (size_t when = 0; when + 1 < args.size(); when += 2) {
    ARROW_ASSIGN_OR_RAISE(bound[when], subject != nullptr
                                           ? CompareArguments("equal", *subject, args[when])
                                           : AsCondition(args[when]));
  }
  return PlacedAt(call, MakeCall("case", std::move(bound)));
}

bool IsComparisonName(std::string_view name) {
  if (name.starts_with("ieee_")) name.remove_prefix(5);
  return name == "equal" || name == "not_equal" || name == "less" || name == "less_equal" ||
         name == "greater" || name == "greater_equal" || name == "is_distinct_from" ||
         name == "is_not_distinct_from";
}

}  // namespace

Result<BoundExprPtr> PlacedAt(const Expr& expr, Result<BoundExprPtr> result) {
  if (result.ok() || KindOf(result.status()) == ErrorKind::kCancelled) return result;
  return ErrorAt(expr, result.status().message());
}

Result<BoundExprPtr> AsCondition(const Argument& argument) {
  if (argument.bound->type->id() == arrow::Type::BOOL) return argument.bound;
  const Compared value(argument, false);
  if (value.kind == ValueKind::kNull || (value.kind == ValueKind::kString && value.values)) {
    return PlacedAt(*argument.written, MakeCast(argument.bound, arrow::boolean()));
  }
  if (types::IsNumeric(value.kind)) {
    return MakeCall("not_equal", {argument.bound, MakeConstant(Expr::Integer(0).value()->data())});
  }
  return ErrorAt(*argument.written, Concat("expected a condition, found ", value.Describe(),
                                           "; compare it with something"));
}

Result<BoundExprPtr> BindTest(const Expr& call, std::span<Argument> args, int64_t& repeats_left) {
  const std::string& name = call.name();
  if (args.empty()) return nullptr;
  if (args.size() == 2 && IsComparisonName(name)) return CompareArguments(name, args[0], args[1]);
  if (name == "and" || name == "or" || name == "not" || name == "is_true" || name == "is_false") {
    BoundExprs conditions;
    for (const Argument& arg : args) {
      ARROW_ASSIGN_OR_RAISE(conditions.emplace_back(), AsCondition(arg));
    }
    if (args.size() == 1 && (name == "and" || name == "or")) return conditions[0];
    return PlacedAt(call, MakeCall(name, std::move(conditions)));
  }
  if (name == "between" && args.size() == 3) return BindBetween(args, repeats_left);
  if (name == "in" || name == "ieee_in" || name == "in_list") {
    const Membership rule = name == "in"        ? Membership::kSql
                            : name == "ieee_in" ? Membership::kIeee
                                                : Membership::kIgnoringNulls;
    return BindIn(rule, args[0], args.subspan(1), repeats_left);
  }
  if ((name == "contains" || name == "list_contains") && args.size() == 2) {
    if (args[0].bound->is_constant() && IsSpliced(args[1], args[0])) {
      return BindIn(Membership::kIgnoringNulls, args[1], args.first(1), repeats_left);
    }
    if (name == "list_contains" && args[0].written->kind() == Expr::Kind::kParameter &&
        !types::IsList(*args[0].bound->type)) {
      return ErrorAt(*args[0].written,
                     Concat("the parameter ", QuoteExcerpt('$' + args[0].written->name(), '"'),
                            " is one value, but IN needs a list"));
    }
  }
  if (name == "case") return BindCase(call, nullptr, args);
  if (name != "case_of") return nullptr;
  ARROW_RETURN_NOT_OK(ChargeRepeats(args[0], args.size() / 2, repeats_left));
  return BindCase(call, &args[0], args.subspan(1));
}

}  // namespace skipstone::expr
