#include <arrow/array/array_base.h>
#include <arrow/compute/expression.h>
#include <arrow/table.h>

#include <string>

#include "call.h"
#include "classes.h"
#include "convert.h"
#include "skipstone/literal.h"

namespace skipstone::python {

Filter ToFilter(const nb::tuple& parts) {
  Filter filter{.sql = std::string(View(nb::cast<nb::bytes>(parts[0])))};
  for (const auto [name, param] : nb::cast<nb::dict>(parts[1])) {
    filter.params.emplace(View(nb::cast<nb::bytes>(name)),
                          Param{ImportArray(param[0]), nb::cast<bool>(param[1])});
  }
  if (!parts[2].is_none()) {
    filter.expression =
        std::make_shared<arrow::compute::Expression>(ToExpression(nb::cast<nb::bytes>(parts[2])));
  }
  return filter;
}

void BindLiteral(nb::module_& module) {
  module.def("parse_literal", [](const nb::bytes& sql) {
    const auto value = Check(ParseLiteral(View(sql)));
    return ExportTable(
        arrow::Table::Make(arrow::schema({arrow::field("value", value->type())}), {value}));
  });
}

}  // namespace skipstone::python
