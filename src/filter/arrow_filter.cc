#include "filter/arrow_filter.h"

#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/expression.h>
#include <arrow/compute/initialize.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "filter/arrow_translation.h"
#include "filter/range_kernel.h"

namespace skipstone::filter {

using arrow::compute::Expression;

// An expression bound to a flat list of inputs, none of them a dictionary.
class ArrowProgram {
 public:
  Expression expression;
  arrow::DataTypeVector input_types;
};

namespace {

Status Refused(const Status& status) {
  return Error(ErrorKind::kFilter, "in the filter expression: ", PrintableLine(status.message()));
}

Status CheckDepth(const Expression& expression, int depth) {
  if (depth > kMaxExpressionDepth) {
    return Status::Invalid("it nests more than ", kMaxExpressionDepth,
                           " deep; test a list of values with isin");
  }
  if (const Expression::Call* call = expression.call()) {
    for (const Expression& argument : call->arguments) {
      ARROW_RETURN_NOT_OK(CheckDepth(argument, depth + 1));
    }
  } else if (expression.literal() == nullptr && expression.field_ref() == nullptr) {
    return Status::Invalid("it is empty");
  }
  return {};
}

void SplitAnds(const Expression& expression, std::vector<Expression>& parts) {
  const Expression::Call* call = expression.call();
  if (call != nullptr && call->function_name == "and_kleene" && call->arguments.size() == 2) {
    for (const Expression& argument : call->arguments) SplitAnds(argument, parts);
  } else {
    parts.push_back(expression);
  }
}

// Unlike SQL, Arrow minds the case of names.
Status Descend(const arrow::Schema& schema, const arrow::FieldRef& ref, ColumnPath& path) {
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
    ARROW_RETURN_NOT_OK(Descend(schema, part, path));
  }
  return {};
}

// Rewrites field references as positions in `inputs`, which grows as needed.
struct InputCollector {
  Result<Expression> Rewrite(const Expression& expression) {
    if (const arrow::FieldRef* ref = expression.field_ref()) return Input(*ref);
    const Expression::Call* call = expression.call();
    if (call == nullptr) return expression;
    std::vector<Expression> arguments;
    for (const Expression& argument : call->arguments) {
      ARROW_ASSIGN_OR_RAISE(arguments.emplace_back(), Rewrite(argument));
    }
    return arrow::compute::call(call->function_name, std::move(arguments), call->options);
  }

  Result<Expression> Input(const arrow::FieldRef& ref) {
    ColumnPath path;
    ARROW_RETURN_NOT_OK(Descend(schema, ref, path));
    if (path.indices.empty()) return Status::Invalid("a field reference is empty");
    const ColumnOperand operand = columns.Use(path);
    const auto position =
        std::ranges::find(inputs, operand.path, &ColumnOperand::path) - inputs.begin();
    if (position == std::ssize(inputs)) inputs.push_back(operand);
    return arrow::compute::field_ref(static_cast<int>(position));
  }

  const arrow::Schema& schema;
  ColumnRegistry& columns;
  std::vector<ColumnOperand> inputs;
};

Result<Node> BindPart(const Expression& part, const arrow::Schema& schema,
                      ColumnRegistry& columns) {
  InputCollector collector{schema, columns};
  ARROW_ASSIGN_OR_RAISE(Expression flat, collector.Rewrite(part));
  auto program = std::make_shared<ArrowProgram>();
  ArrowTest test;
  arrow::FieldVector fields;
  for (const ColumnOperand& input : collector.inputs) {
    std::shared_ptr<arrow::DataType> type = input.path->type;
    if (type->id() == arrow::Type::DICTIONARY) {
      type = static_cast<const arrow::DictionaryType&>(*type).value_type();
    }
    fields.push_back(arrow::field(input.path->name, type));
    program->input_types.push_back(std::move(type));
    test.columns.push_back(input.column.index);
  }
  ARROW_ASSIGN_OR_RAISE(program->expression, flat.Bind(arrow::Schema(std::move(fields))));
  const arrow::DataType& result = *program->expression.type();
  if (result.id() == arrow::Type::NA) return Node{Outcome::kNull};
  if (result.id() != arrow::Type::BOOL) {
    return Status::Invalid("it gives ", result.ToString(), ", not a boolean");
  }
  if (!program->expression.IsScalarExpression()) {
    return Status::Invalid("it uses a function that does not work row by row");
  }
  test.translation.push_back(TranslateArrowExpression(program->expression, collector.inputs));
  test.program = std::move(program);
  return Node{std::move(test)};
}

Result<Node> BindParts(const Expression& expression, const arrow::Schema& schema,
                       ColumnRegistry& columns) {
  static const Status initialized = arrow::compute::Initialize();
  ARROW_RETURN_NOT_OK(initialized);
  ARROW_RETURN_NOT_OK(CheckDepth(expression, 0));
  std::vector<Expression> parts;
  SplitAnds(expression, parts);
  std::vector<Node> nodes;
  for (const Expression& part : parts) {
    ARROW_ASSIGN_OR_RAISE(nodes.emplace_back(), BindPart(part, schema, columns));
  }
  return AllOf(std::move(nodes));
}

Result<arrow::Datum> Execute(const ArrowTest& test,
                             std::span<const std::shared_ptr<arrow::ArrayData>> columns,
                             int64_t rows) {
  std::vector<arrow::Datum> inputs;
  for (size_t i = 0; i < test.columns.size(); ++i) {
    arrow::Datum& input = inputs.emplace_back(columns[test.columns[i]]);
    const auto& type = test.program->input_types[i];
    if (!input.type()->Equals(*type)) {
      ARROW_ASSIGN_OR_RAISE(input, arrow::compute::Cast(input, type));
    }
  }
  return arrow::compute::ExecuteScalarExpression(
      test.program->expression, arrow::compute::ExecBatch(std::move(inputs), rows));
}

}  // namespace

Result<Node> BindArrowExpression(const Expression& expression, const arrow::Schema& schema,
                                 ColumnRegistry& columns) {
  Result<Node> node = BindParts(expression, schema, columns);
  if (!node.ok()) return Refused(node.status());
  return node;
}

Status RunArrowTest(const ArrowTest& test,
                    std::span<const std::shared_ptr<arrow::ArrayData>> columns,
                    const OutcomeCodes& codes, std::span<uint8_t> out) {
  const Result<arrow::Datum> result = Execute(test, columns, std::ssize(out));
  if (!result.ok()) return Refused(result.status());
  if (result->is_scalar()) {
    const auto& scalar = result->scalar_as<arrow::BooleanScalar>();
    std::ranges::fill(out, codes[scalar.is_valid ? OutcomeOf(scalar.value) : Outcome::kNull]);
    return {};
  }
  const arrow::ArrayData& bits = *result->array();
  std::ranges::fill(out, codes[Outcome::kFalse]);
  MarkBits(bits.buffers[1]->data(), bits.offset, true, codes[Outcome::kTrue], out);
  if (bits.MayHaveNulls()) {
    MarkBits(bits.buffers[0]->data(), bits.offset, false, codes[Outcome::kNull], out);
  }
  return {};
}

}  // namespace skipstone::filter
