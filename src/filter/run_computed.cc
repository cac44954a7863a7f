#include "filter/run_node.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "expr/evaluator.h"

namespace skipstone::filter {
namespace {

// A selection stays one, as a dictionary, so that each of its entries is tested once.
Result<ArrayPtr> ArrayOfVector(const expr::Vector& vector) {
  if (!vector.is_selected()) return vector.Flatten();
  ArrayPtr encoded = vector.indices()->Copy();
  encoded->type = arrow::dictionary(arrow::int32(), vector.type());
  encoded->dictionary = vector.values();
  return encoded;
}

}  // namespace

Status RunExprTest(const ExprTest& test, std::span<const ArrayPtr> inputs,
                   std::span<const uint8_t> needed, const OutcomeCodes& codes,
                   std::span<uint8_t> out) {
  std::vector<uint32_t> rows;
  const bool is_sparse = std::ranges::find(needed, 0) != needed.end();
  if (is_sparse) {
    for (uint32_t row = 0; row < needed.size(); ++row) {
      if (needed[row] != 0) rows.push_back(row);
    }
    if (rows.empty()) return {};
  }

  std::vector<expr::Vector> columns(test.inputs.empty() ? 0 : test.inputs.back().slot + 1);
  for (size_t i = 0; i < inputs.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns[test.inputs[i].slot], expr::Vector::Of(inputs[i]));
  }
  expr::Batch batch{columns, is_sparse ? std::ssize(rows) : std::ssize(out)};
  if (is_sparse) {
    ARROW_ASSIGN_OR_RAISE(batch.selection, expr::MakeSelection(rows));
  }
  std::vector<ArrayPtr> operands;
  for (const expr::BoundExprPtr& operand : test.operands) {
    ARROW_ASSIGN_OR_RAISE(const expr::Vector values, expr::Evaluate(*operand, batch));
    ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), ArrayOfVector(values));
  }
  if (!is_sparse) return RunNode(*test.on_operands, operands, {}, codes, out);

  std::vector<uint8_t> results(rows.size());
  ARROW_RETURN_NOT_OK(RunNode(*test.on_operands, operands, {}, codes, results));
  for (size_t i = 0; i < rows.size(); ++i) out[rows[i]] = results[i];
  return {};
}

}  // namespace skipstone::filter
