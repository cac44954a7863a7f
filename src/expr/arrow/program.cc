#include "expr/arrow/program.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/function.h>
#include <arrow/compute/initialize.h>
#include <arrow/compute/registry.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/text.h"
#include "skipstone/expr.h"

namespace skipstone::expr {
namespace {

using arrow::compute::Expression;

// Unlike SQL, Arrow minds the case of names.
Status DescendByRef(const arrow::Schema& schema, const arrow::FieldRef& ref, ColumnPath& path) {
  if (const std::string* name = ref.name()) {
    const size_t start = path.indices.empty() ? 0 : path.name.size() + 1;
    ARROW_RETURN_NOT_OK(DescendByName(schema, *name, path));
    if (path.name.substr(start) == *name) return {};
    return Status::Invalid("there is no column ", QuoteExcerpt(*name, '"'), "; did you mean ",
                           QuoteExcerpt(path.name, '"'), "?");
  }
  if (const arrow::FieldPath* indices = ref.field_path()) {
    for (const int index : *indices) ARROW_RETURN_NOT_OK(DescendByIndex(schema, index, path));
    return {};
  }
  for (const arrow::FieldRef& part : *ref.nested_refs()) {
    ARROW_RETURN_NOT_OK(DescendByRef(schema, part, path));
  }
  return {};
}

// Rewrites field references as positions in `inputs`, which grows as needed.
Result<Expression> NumberFields(const Expression& expression, const arrow::Schema& schema,
                                std::vector<ColumnPath>& inputs) {
  if (const arrow::FieldRef* ref = expression.field_ref()) {
    ColumnPath path;
    ARROW_RETURN_NOT_OK(DescendByRef(schema, *ref, path));
    if (path.indices.empty()) return Status::Invalid("a field reference is empty");
    const auto position =
        std::ranges::find(inputs, path.indices, &ColumnPath::indices) - inputs.begin();
    if (position == std::ssize(inputs)) inputs.push_back(std::move(path));
    return arrow::compute::field_ref(static_cast<int>(position));
  }
  const Expression::Call* call = expression.call();
  if (call == nullptr) return expression;
  const auto function = arrow::compute::GetFunctionRegistry()->GetFunction(call->function_name);
  if (function.ok() && !(*function)->is_pure()) {
    return Status::Invalid("the result of ", call->function_name, " does not follow from the row");
  }
  std::vector<Expression> arguments;
  for (const Expression& argument : call->arguments) {
    ARROW_ASSIGN_OR_RAISE(arguments.emplace_back(), NumberFields(argument, schema, inputs));
  }
  return arrow::compute::call(call->function_name, std::move(arguments), call->options);
}

TypePtr ValueTypeOfDictionary(const TypePtr& type) {
  if (type->id() != arrow::Type::DICTIONARY) return type;
  return static_cast<const arrow::DictionaryType&>(*type).value_type();
}

Result<ArrowProgram> MakeProgram(const Expression& expression, const arrow::Schema& schema) {
  static const Status initialized = arrow::compute::Initialize();
  ARROW_RETURN_NOT_OK(initialized);
  ArrowProgram program;
  ARROW_ASSIGN_OR_RAISE(const Expression flat, NumberFields(expression, schema, program.inputs));
  arrow::FieldVector fields;
  for (const ColumnPath& input : program.inputs) {
    fields.push_back(arrow::field(input.name, ValueTypeOfDictionary(input.type)));
  }
  ARROW_ASSIGN_OR_RAISE(program.bound, flat.Bind(arrow::Schema(std::move(fields))));
  if (program.bound.IsScalarExpression()) return program;
  return Status::Invalid("it uses a function that does not work row by row");
}

Result<ArrayPtr> RunProgram(const Expression& bound, std::span<const Vector> inputs, int64_t rows) {
  std::vector<arrow::Datum> values;
  for (const Vector& input : inputs) {
    ARROW_ASSIGN_OR_RAISE(values.emplace_back(), input.Flatten());
  }
  ARROW_ASSIGN_OR_RAISE(arrow::Datum result,
                        arrow::compute::ExecuteScalarExpression(
                            bound, arrow::compute::ExecBatch(std::move(values), rows)));
  if (result.is_scalar()) {
    ARROW_ASSIGN_OR_RAISE(result, arrow::MakeArrayFromScalar(*result.scalar(), rows));
  }
  ARROW_ASSIGN_OR_RAISE(const Vector vector, Vector::Of(result.array()));
  return vector.Flatten();
}

}  // namespace

Status InArrowExpression(const Status& status) {
  return Error(ErrorKind::kFilter, "in the filter expression: ", PrintableLine(status.message()));
}

Result<ArrowProgram> ArrowProgram::Make(const Expression& expression, const arrow::Schema& schema) {
  Result<ArrowProgram> program = MakeProgram(expression, schema);
  return program.ok() ? std::move(program) : InArrowExpression(program.status());
}

Result<BoundExprPtr> ArrowProgram::Call(BoundExprs args) const {
  // A last argument of its own keeps two programs on the same inputs from counting as the same.
  static std::atomic<int64_t> programs = 0;
  args.push_back(MakeConstant(Expr::Integer(++programs).value()->data()));
  const auto run = [bound = bound](std::span<const Vector> values, int64_t rows) {
    Result<ArrayPtr> result = RunProgram(bound, values.first(values.size() - 1), rows);
    return result.ok() ? result : InArrowExpression(result.status());
  };
  return MakeCall("arrow", std::move(args),
                  {.type = ValueTypeOfDictionary(bound.type()->GetSharedPtr()),
                   .kernel = run,
                   .strict = false,
                   .can_fail = true});
}

}  // namespace skipstone::expr
