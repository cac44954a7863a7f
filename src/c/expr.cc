// Expressions, and the parameters that are made of them.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/scalar.h>

#include <utility>
#include <vector>

#include "base/text.h"
#include "c/handles.h"

namespace skipstone::c {
namespace {

Status PutExpr(Expr expr, skipstone_expr** out, std::shared_ptr<arrow::Array> items = {}) {
  *out = new skipstone_expr{std::move(expr), std::move(items)};
  return Status::OK();
}

Result<std::shared_ptr<arrow::Array>> ImportValues(ArrowSchema* type, ArrowArray* values) {
  auto array = arrow::ImportArray(values, type);
  const Status status = array.ok() ? (*array)->ValidateFull() : array.status();
  if (!status.ok()) return Error(ErrorKind::kArgument, "bad Arrow array: ", status.message());
  return array;
}

}  // namespace

Result<std::map<std::string, Param>> Params(const skipstone_param* params, size_t count) {
  std::map<std::string, Param> named;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view name = View(params[i].name);
    const auto refuse = [&](const char* why) {
      return Error(ErrorKind::kArgument, "the parameter ", QuoteExcerpt(name, '"'), why);
    };
    const skipstone_expr* const expr = params[i].value;
    if (expr == nullptr || expr->value.kind() != Expr::Kind::kLiteral) {
      return refuse(" must be a literal or a list");
    }
    const Param param = expr->items ? Param{expr->items, true} : Param{expr->value.value()};
    if (!named.emplace(name, param).second) return refuse(" is given more than once");
  }
  return named;
}

}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_expr_column(const skipstone_string* path, size_t n_path,
                                     skipstone_expr** out, skipstone_error** error) {
  return Call({path, out}, error, [&] {
    if (n_path == 0) return Error(ErrorKind::kArgument, "a column needs a name");
    return PutExpr(Expr::Column(Strings(path, n_path)), out);
  });
}

skipstone_code skipstone_expr_null(skipstone_expr** out, skipstone_error** error) {
  return Call({out}, error, [&] { return PutExpr(Expr::Null(), out); });
}

skipstone_code skipstone_expr_boolean(int value, skipstone_expr** out, skipstone_error** error) {
  return Call({out}, error, [&] { return PutExpr(Expr::Boolean(value != 0), out); });
}

skipstone_code skipstone_expr_integer(int64_t value, skipstone_expr** out,
                                      skipstone_error** error) {
  return Call({out}, error, [&] { return PutExpr(Expr::Integer(value), out); });
}

skipstone_code skipstone_expr_double(double value, skipstone_expr** out, skipstone_error** error) {
  return Call({out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(auto array, arrow::MakeArrayFromScalar(arrow::DoubleScalar(value), 1));
    return PutExpr(Expr::Literal(std::move(array)), out);
  });
}

skipstone_code skipstone_expr_text(skipstone_string value, skipstone_expr** out,
                                   skipstone_error** error) {
  return Call({out}, error, [&] {
    Expr text = Expr::Text(View(value));
    if (!text.value()->ValidateFull().ok()) {
      return Error(ErrorKind::kArgument, QuoteExcerpt(View(value), '"'), " is not UTF-8");
    }
    return PutExpr(std::move(text), out);
  });
}

skipstone_code skipstone_expr_literal(ArrowSchema* type, ArrowArray* value, skipstone_expr** out,
                                      skipstone_error** error) {
  const Given given_type(type);
  const Given given_value(value);
  return Call({type, value, out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(auto array, ImportValues(type, value));
    if (array->length() != 1) {
      return Error(ErrorKind::kArgument, "a literal is one value, not ", array->length());
    }
    return PutExpr(Expr::Literal(std::move(array)), out);
  });
}

skipstone_code skipstone_expr_list(ArrowSchema* type, ArrowArray* values, skipstone_expr** out,
                                   skipstone_error** error) {
  const Given given_type(type);
  const Given given_values(values);
  return Call({type, values, out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto array, ImportValues(type, values));
    return PutExpr(Expr::List(array), out, array);
  });
}

skipstone_code skipstone_expr_call(skipstone_string function, const skipstone_expr* const* args,
                                   size_t n_args, skipstone_expr** out, skipstone_error** error) {
  return Call({Items(args, n_args), out}, error, [&] {
    std::vector<Expr> operands;
    for (size_t i = 0; i < n_args; ++i) {
      if (args[i] == nullptr) return Error(ErrorKind::kArgument, "args[", i, "] is NULL");
      operands.push_back(args[i]->value);
    }
    return PutExpr(Expr::Call(std::string(View(function)), std::move(operands)), out);
  });
}

skipstone_code skipstone_expr_cast(const skipstone_expr* value, ArrowSchema* type,
                                   skipstone_expr** out, skipstone_error** error) {
  const Given given(type);
  return Call({value, type, out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto wanted, arrow::ImportType(type));
    return PutExpr(Expr::Cast(value->value, wanted), out);
  });
}

void skipstone_expr_free(skipstone_expr* expr) { delete expr; }
