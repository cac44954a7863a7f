// Lets the DuckDB adapter take a pyarrow Expression apart, which pyarrow itself cannot.
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/expression.h>
#include <arrow/record_batch.h>

#include <string>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

using arrow::compute::Expression;

nb::object ExportValues(const std::shared_ptr<arrow::Array>& values) {
  const auto schema = arrow::schema({arrow::field("value", values->type())});
  return ExportBatch(*arrow::RecordBatch::Make(schema, values->length(), {values}));
}

// A literal's one value, or the values that an `is_in` looks for.
nb::object Values(const Expression& self) {
  if (const arrow::Datum* literal = self.literal(); literal != nullptr && literal->is_scalar()) {
    return ExportValues(Check(arrow::MakeArrayFromScalar(*literal->scalar(), 1)));
  }
  const Expression::Call* call = self.call();
  if (call == nullptr || !call->options ||
      std::string_view(call->options->type_name()) != arrow::compute::SetLookupOptions::kTypeName) {
    return nb::none();
  }
  const auto& set = static_cast<const arrow::compute::SetLookupOptions&>(*call->options).value_set;
  return set.is_array() ? ExportValues(set.make_array()) : nb::none();
}

nb::object FieldNames(const Expression& self) {
  const arrow::FieldRef* ref = self.field_ref();
  if (ref == nullptr || !ref->IsNameSequence()) return nb::none();
  const auto name = [](const arrow::FieldRef& part) { return Text(*part.name()); };
  return ListOf(ref->IsNested() ? *ref->nested_refs() : std::vector{*ref}, name);
}

nb::list Arguments(const Expression& self) {
  if (self.call() == nullptr) return {};
  return ListOf(self.call()->arguments, [](const Expression& argument) { return argument; });
}

}  // namespace

Expression ToExpression(const nb::bytes& serialized) {
  // A copy, since the expression's literals point into the buffer.
  return Check(
      arrow::compute::Deserialize(arrow::Buffer::FromString(std::string(View(serialized)))));
}

void BindExpression(nb::module_& module) {
  using Self = const Expression&;
  nb::class_<Expression>(module, "Expression")
      .def_static("deserialize", ToExpression)
      .def("serialize",
           [](Self self) {
             return Bytes(std::string_view(*Check(arrow::compute::Serialize(self))));
           })
      .def("function",
           [](Self self) { return Text(self.call() != nullptr ? self.call()->function_name : ""); })
      .def("arguments", Arguments)
      .def("field_names", FieldNames)
      .def("values", Values);
}

}  // namespace skipstone::python
