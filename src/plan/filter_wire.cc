#include "plan/filter_wire.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/expression.h>

#include <string>
#include <utility>
#include <vector>

#include "types/numbers.h"

namespace skipstone::plan {
namespace {

Status TooTallToTravel() {
  return Error(ErrorKind::kFilter, "the expression nests more than ", Expr::kMaxHeight, " deep");
}

void WriteArrowExpression(const arrow::compute::Expression& expression, io::WireWriter& out) {
  const auto bytes = arrow::compute::Serialize(expression);
  out.Fail(bytes.status());
  if (bytes.ok()) out.String(std::string_view(**bytes));
}

arrow::compute::Expression ReadArrowExpression(io::WireReader& in) {
  auto expression = arrow::compute::Deserialize(arrow::Buffer::FromString(in.String()));
  in.Fail(expression.status());
  return std::move(expression).ValueOr(arrow::compute::literal(true));
}

Expr ReadExprAtDepth(io::WireReader& in, int depth) {
  if (depth > Expr::kMaxHeight) in.Fail(TooTallToTravel());
  switch (in.Int()) {
    case static_cast<int64_t>(Expr::Kind::kColumn): {
      std::vector<std::string> path(in.Count());
      for (std::string& name : path) name = in.String();
      return Expr::Column(std::move(path));
    }
    case static_cast<int64_t>(Expr::Kind::kLiteral):
      if (auto value = in.Array()) {
        if (in.Int() != 0 && value->type()->Equals(*types::HugeInt())) {
          value = arrow::MakeArray(types::WithType(value->data(), types::HugeInt()));
        }
        return Expr::Literal(std::move(value));
      }
      break;
    case static_cast<int64_t>(Expr::Kind::kParameter):
      return Expr::Parameter(in.String());
    case static_cast<int64_t>(Expr::Kind::kCall): {
      std::string name = in.String();
      std::vector<Expr> args;
      for (int64_t left = in.Count(); left > 0 && in.Finish().ok(); --left) {
        args.push_back(ReadExprAtDepth(in, depth + 1));
      }
      return Expr::Call(std::move(name), std::move(args));
    }
    case static_cast<int64_t>(Expr::Kind::kOpaque):
      return Expr::Opaque(ReadArrowExpression(in));
    default:
      break;
  }
  in.Fail(Status::Invalid("a part of an expression is malformed"));
  return Expr::Null();
}

}  // namespace

void WriteExpr(const Expr& expr, io::WireWriter& out) {
  if (expr.height() > Expr::kMaxHeight) return out.Fail(TooTallToTravel());
  out.Int(static_cast<int64_t>(expr.kind()));
  switch (expr.kind()) {
    case Expr::Kind::kColumn:
      out.Int(std::ssize(expr.path()));
      for (const std::string& name : expr.path()) out.String(name);
      break;
    case Expr::Kind::kLiteral:
      out.Array(expr.value());
      out.Int(expr.value() && types::IsHugeInt(*expr.value()->type()));
      break;
    case Expr::Kind::kParameter:
      out.String(expr.name());
      break;
    case Expr::Kind::kCall:
      out.String(expr.name());
      out.Int(std::ssize(expr.args()));
      for (const Expr& arg : expr.args()) WriteExpr(arg, out);
      break;
    case Expr::Kind::kOpaque:
      WriteArrowExpression(*expr.opaque(), out);
      break;
  }
}

Expr ReadExpr(io::WireReader& in) { return ReadExprAtDepth(in, 1); }

void WriteFilter(const Filter& filter, io::WireWriter& out) {
  out.String(filter.sql);
  out.Int(std::ssize(filter.params));
  for (const auto& [name, param] : filter.params) {
    out.String(name);
    out.Array(param.values);
    out.Int(param.is_list);
  }
  out.Int(filter.expression != nullptr);
  if (filter.expression) WriteArrowExpression(*filter.expression, out);
  out.Int(filter.tree.has_value());
  if (filter.tree) WriteExpr(*filter.tree, out);
}

Filter ReadFilter(io::WireReader& in) {
  Filter filter{.sql = in.String()};
  for (int64_t left = in.Count(); left > 0; --left) {
    const std::string name = in.String();
    filter.params[name] = {in.Array(), in.Int() != 0};
  }
  if (in.Int() != 0) {
    filter.expression = std::make_shared<arrow::compute::Expression>(ReadArrowExpression(in));
  }
  if (in.Int() != 0) filter.tree = ReadExpr(in);
  return filter;
}

}  // namespace skipstone::plan
