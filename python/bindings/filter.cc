#include <arrow/compute/expression.h>

#include <string>

#include "classes.h"
#include "convert.h"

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

}  // namespace skipstone::python
