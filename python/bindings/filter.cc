#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/compute/expression.h>
#include <arrow/table.h>

#include <new>
#include <string>
#include <utility>
#include <vector>

#include "call.h"
#include "classes.h"
#include "convert.h"
#include "skipstone/literal.h"

namespace skipstone::python {

arrow::compute::Expression ToExpression(const nb::bytes& serialized) {
  // A copy, since the expression's literals point into the buffer.
  const auto bytes = arrow::Buffer::FromString(std::string(View(serialized)));
  auto expression = arrow::compute::Deserialize(bytes);
  if (!expression.ok()) {
    Raise(ErrorKind::kFilter,
          "Skipstone's Arrow cannot read this expression: " + expression.status().message());
  }
  return *std::move(expression);
}

Filter ToFilter(const nb::tuple& parts) {
  Filter filter{.sql = std::string(View(nb::cast<nb::bytes>(parts[0])))};
  for (const auto [name, param] : nb::cast<nb::dict>(parts[1])) {
    filter.params.emplace(View(nb::cast<nb::bytes>(name)),
                          Param{ImportArray(param[0]), nb::cast<bool>(param[1])});
  }
  if (nb::isinstance<Expr>(parts[2])) {
    filter.tree = nb::cast<Expr>(parts[2]);
  } else if (!parts[2].is_none()) {
    filter.expression =
        std::make_shared<arrow::compute::Expression>(ToExpression(nb::cast<nb::bytes>(parts[2])));
  }
  return filter;
}

void BindExpr(nb::module_& module) {
  nb::class_<Expr>(module, "Expr")
      .def_static("column", [](nb::handle path) { return Expr::Column(Strings(path)); })
      .def_static("literal", [](nb::handle one) { return Expr::Literal(ImportArray(one)); })
      .def_static("list", [](nb::handle values) { return Expr::List(ImportArray(values)); })
      .def_static("call",
                  [](const nb::bytes& function, nb::handle args) {
                    std::vector<Expr> operands;
                    for (const nb::handle arg : args) operands.push_back(nb::cast<Expr>(arg));
                    return Expr::Call(std::string(View(function)), std::move(operands));
                  })
      .def_static("opaque",
                  [](const nb::bytes& bytes) { return Expr::Opaque(ToExpression(bytes)); })
      .def("__getstate__", [](const Expr& self) { return Bytes(Check(self.Serialize())); })
      .def("__setstate__", [](Expr& self, const nb::bytes& state) {
        new (&self) Expr(Check(Expr::Deserialize(View(state))));
      });
  module.def("parse_literal", [](const nb::bytes& sql) {
    const auto value = Check(ParseLiteral(View(sql)));
    return ExportTable(
        arrow::Table::Make(arrow::schema({arrow::field("value", value->type())}), {value}));
  });
}

}  // namespace skipstone::python
