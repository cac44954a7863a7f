#include "expr/bind.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/string.h>

#include <chrono>
#include <utility>

#include "base/text.h"
#include "expr/arrow/program.h"
#include "expr/arrow/translate.h"
#include "expr/bind_conditions.h"
#include "expr/clock.h"
#include "expr/functions/json.h"
#include "expr/sql/lexer.h"
#include "types/array_of.h"
#include "types/cell_reader.h"

namespace skipstone::expr {
namespace {

// No text can spell this as the name of a parameter.
const char* const kNowParameter = "now()";

std::shared_ptr<arrow::Array> ReadClock() {
  static const TypePtr type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const std::vector<int64_t> micros = {now.time_since_epoch().count()};
  return arrow::MakeArray(ArrayOf(type, micros));
}

bool IsClockFunction(std::string_view name) {
  return name == "today" || name == "current_date" || name == "now" ||
         name == "current_timestamp" || name == "get_current_timestamp";
}

bool MayReadClock(const Expr& tree) {
  if (tree.kind() == Expr::Kind::kColumn) {
    return IsClockFunction(arrow::internal::AsciiToLower(tree.path()[0]));
  }
  return tree.kind() == Expr::Kind::kCall &&
         (IsClockFunction(tree.name()) || std::ranges::any_of(tree.args(), MayReadClock));
}

bool IsTextType(const arrow::DataType& type) {
  return arrow::is_string(type.id()) || type.id() == arrow::Type::STRING_VIEW;
}

// An integer that a program gives with its type keeps that type, unlike one that a user `typed`.
Result<BoundExprPtr> BindConstant(const Expr& place, const std::shared_ptr<arrow::Array>& array,
                                  bool typed) {
  if (!array || array->length() != 1)
    return ErrorAt(place, "a literal must hold exactly one value");
  ARROW_ASSIGN_OR_RAISE(const Vector vector, Vector::Of(array->data()));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr value, vector.Flatten());
  const arrow::Type::type id = value->type->id();
  const bool adapts =
      IsTextType(*value->type) || (typed && (id == arrow::Type::INT32 || id == arrow::Type::INT64));
  return MakeConstant(std::move(value), adapts);
}

// Points at one of the names of `s.x.y`.
Status ErrorAtName(const Expr& column, size_t part, std::string message) {
  if (!column.source()) return ErrorAt(column, message);
  const std::string& text = column.source()->text;
  Token name = ReadSqlToken(text, std::min(column.position(), text.size()));
  if (part == 0 && name.kind == Token::Kind::kQuotedName) {
    message += " (a string takes single quotes)";
  }
  for (size_t skipped = 0; skipped < 2 * part; ++skipped) name = ReadSqlToken(text, name.end());
  return ErrorAt(*column.source(), name.position, message);
}

}  // namespace

void FixNow(Params& params) {
  if (Param& now = params[kNowParameter]; !now.values) now.values = ReadClock();
}

void ForgetUnusedNow(const Expr& tree, Params& params) {
  if (!MayReadClock(tree)) params.erase(kNowParameter);
}

Binder::Binder(const arrow::Schema& schema, const Params& params, Resolver resolver,
               IsVariant is_variant)
    : schema_(schema),
      params_(params),
      resolver_(std::move(resolver)),
      is_variant_(std::move(is_variant)) {}

Result<BoundExprPtr> Binder::Bind(const Expr& expr) {
  if (expr.height() <= Expr::kMaxHeight) return BindNode(expr);
  return ErrorAt(expr, Concat("the expression nests more than ", Expr::kMaxHeight, " deep"));
}

Result<BoundExprPtr> Binder::BindCondition(const Expr& expr) {
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr bound, Bind(expr));
  return AsCondition({&expr, std::move(bound)});
}

BoundExprPtr Binder::Use(const ColumnPath& path) {
  BoundExprPtr& column = uses_[path.id()];
  if (!column) {
    column = MakeColumn(static_cast<int>(columns_.size()), path.type);
    columns_.push_back(path);
  }
  return column;
}

Result<BoundExprPtr> Binder::BindNode(const Expr& expr) {
  if (resolver_) {
    ARROW_ASSIGN_OR_RAISE(BoundExprPtr resolved, resolver_(expr));
    if (resolved) return resolved;
  }
  switch (expr.kind()) {
    case Expr::Kind::kColumn:
      return BindColumn(expr);
    case Expr::Kind::kLiteral:
      return BindConstant(expr, expr.value(), expr.source() != nullptr);
    case Expr::Kind::kParameter:
      return BindParameter(expr);
    case Expr::Kind::kOpaque:
      return BindOpaque(expr);
    case Expr::Kind::kCall:
      break;
  }
  return BindCall(expr);
}

Result<BoundExprPtr> Binder::BindColumn(const Expr& column) {
  const std::vector<std::string>& names = column.path();
  if (names.empty()) return ErrorAt(column, "a column needs a name");
  ColumnPath path;
  for (size_t part = 0; part < names.size(); ++part) {
    const Status found = DescendByName(schema_, names[part], path);
    if (found.ok()) continue;
    // As in DuckDB, a column of one of these names hides the clock.
    const bool as_date = SameIgnoringCase(names[0], "current_date");
    if (names.size() == 1 && (as_date || SameIgnoringCase(names[0], "current_timestamp"))) {
      return BindClock(column, as_date);
    }
    return ErrorAtName(column, part, found.message());
  }
  return Use(path);
}

Result<BoundExprPtr> Binder::BindParameter(const Expr& parameter) const {
  const auto found = params_.find(parameter.name());
  if (found == params_.end() || !found->second.values) {
    return ErrorAt(parameter, Concat("the parameter ", QuoteExcerpt('$' + parameter.name(), '"'),
                                     " has no value; give it one in params"));
  }
  const Param& param = found->second;
  return BindConstant(parameter, param.is_list ? Expr::List(param.values).value() : param.values,
                      true);
}

Result<BoundExprPtr> Binder::BindClock(const Expr& place, bool as_date) {
  if (!now_) {
    const auto fixed = params_.find(kNowParameter);
    ARROW_ASSIGN_OR_RAISE(
        now_,
        BindConstant(place, fixed == params_.end() ? ReadClock() : fixed->second.values, false));
  }
  return as_date ? MakeCast(now_, arrow::date32()) : now_;
}

// What the translation leaves opaque is for Arrow to evaluate.
Result<BoundExprPtr> Binder::BindOpaque(const Expr& opaque) {
  if (in_arrow_) {
    ARROW_ASSIGN_OR_RAISE(const ArrowProgram program,
                          ArrowProgram::Make(*opaque.opaque(), schema_));
    BoundExprs inputs;
    for (const ColumnPath& path : program.inputs) inputs.push_back(Use(path));
    return program.Call(std::move(inputs));
  }
  ARROW_ASSIGN_OR_RAISE(const Expr translation, TranslateArrow(*opaque.opaque(), schema_));
  in_arrow_ = true;
  Result<BoundExprPtr> bound = BindNode(translation);
  in_arrow_ = false;
  return bound;
}

std::optional<ColumnPath> Binder::FindField(const Expr& expr) const {
  ColumnPath path;
  if (expr.kind() == Expr::Kind::kColumn && !expr.path().empty()) {
    for (const std::string& name : expr.path()) {
      if (!DescendByName(schema_, name, path).ok()) return std::nullopt;
    }
    return path;
  }
  if ((!expr.is_call("subscript") && !expr.is_call("struct_extract")) || expr.args().size() != 2) {
    return std::nullopt;
  }
  const auto& key = expr.args()[1].value();
  if (!key || key->length() != 1 || !IsTextType(*key->type()) || key->IsNull(0))
    return std::nullopt;
  std::optional<ColumnPath> field = FindField(expr.args()[0]);
  if (!field || !DescendByName(schema_, types::CellReader(*key->data()).Bytes(0), *field).ok()) {
    return std::nullopt;
  }
  return field;
}

std::optional<ColumnPath> Binder::FindInVariant(const Expr& expr, std::string_view arrow) const {
  if (expr.kind() != Expr::Kind::kCall || expr.args().size() != 2 ||
      !IsJsonOperator(expr.name(), arrow)) {
    return std::nullopt;
  }
  const auto& steps = expr.args()[1].value();
  if (!steps || steps->length() != 1 || !IsTextType(*steps->type()) || steps->IsNull(0)) {
    return std::nullopt;
  }
  const auto keys = KeysOfJsonPath(types::CellReader(*steps->data()).Bytes(0));
  std::optional<ColumnPath> path = FindField(expr.args()[0]);
  if (path && !is_variant_(*path)) return std::nullopt;
  if (!path) path = FindInVariant(expr.args()[0], "->");
  if (!path || keys.empty()) return std::nullopt;
  for (const std::string& key : keys) {
    path->name += '.' + key;
    path->keys.push_back(key);
  }
  path->type = arrow::utf8();
  return path;
}

Result<BoundExprPtr> Binder::BindCall(const Expr& call) {
  const std::string& name = call.name();
  if (call.args().empty()) {
    const bool as_date = name == "today" || name == "current_date";
    if (IsClockFunction(name)) {
      return BindClock(call, as_date);
    }
  }
  if (name == "count_star" || name == "distinct") {
    return ErrorAt(call, Concat(name == "distinct" ? "DISTINCT" : "count(*)",
                                " belongs in an aggregate, not in an expression on one row"));
  }
  if (name == "count" || name == "sum" || name == "avg" || name == "min" || name == "max") {
    return ErrorAt(call,
                   Concat(name, "() belongs in aggregate(), not in an expression on one row"));
  }
  if (const auto field = resolver_ ? std::nullopt : FindField(call)) return Use(*field);
  if (const auto part = is_variant_ ? FindInVariant(call, "->>") : std::nullopt) return Use(*part);

  std::vector<Argument> args;
  args.reserve(call.args().size());
  for (const Expr& arg : call.args()) {
    ARROW_ASSIGN_OR_RAISE(BoundExprPtr bound, BindNode(arg));
    args.push_back({&arg, std::move(bound)});
  }
  if ((name == "cast" || name == "try_cast") && args.size() == 2) {
    return PlacedAt(call, MakeCast(args[0].bound, args[1].bound->type, name == "try_cast"));
  }
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr test, BindTest(call, args, repeats_left_));
  if (test) return test;
  BoundExprs bound;
  bound.reserve(args.size());
  for (Argument& arg : args) bound.push_back(std::move(arg.bound));
  return PlacedAt(call, MakeCall(name, std::move(bound)));
}

}  // namespace skipstone::expr
