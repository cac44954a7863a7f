#include "graph/run/evaluator.h"

#include <algorithm>
#include <random>
#include <utility>

#include "graph/run/inner_rows.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

Result<expr::Vector> ChunkEvaluator::Evaluate(const Value& value) {
  return expr::Evaluate(*value.expr, AsBatch());
}

Result<expr::Vector> ChunkEvaluator::Read(int variable) {
  ARROW_RETURN_NOT_OK(Derive(variable));
  if (!chunk_.HasValues(variable)) chunk_.SetValues(variable, VectorOfIds(chunk_.ids[variable]));
  return chunk_.values[variable];
}

Status ChunkEvaluator::Assign(const Assignment& assignment) {
  ARROW_ASSIGN_OR_RAISE(expr::Vector values, Evaluate(assignment.value));
  chunk_.Set(assignment.variable, std::move(values), assignment.value.type.is_element());
  return Status::OK();
}

// What can fail is computed only for the rows that an AND, OR, CASE or coalesce() lets through.
Result<expr::Vector> ChunkEvaluator::ReadColumn(int variable, const ArrayPtr& selection) {
  if (!selection || chunk_.Has(variable) || !plan_.variable(variable).can_fail) {
    ARROW_ASSIGN_OR_RAISE(expr::Vector all, Read(variable));
    return selection ? all.Select(selection) : all;
  }
  const std::span rows(selection->GetValues<uint32_t>(1), selection->length);
  auto& [positions, values] = partial_[variable];
  if (positions.empty() ||
      std::ranges::any_of(rows, [&known = positions](uint32_t row) { return known[row] < 0; })) {
    ARROW_RETURN_NOT_OK(plan_.operation().Poll());
    ARROW_ASSIGN_OR_RAISE(Chunk some, chunk_.Select(rows));
    ARROW_ASSIGN_OR_RAISE(values, ChunkEvaluator(some, plan_).Read(variable));
    positions.assign(chunk_.size, -1);
    for (int32_t i = 0; i < std::ssize(rows); ++i) positions[rows[i]] = i;
    return values;
  }
  std::vector<int32_t> picked(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) picked[i] = positions[rows[i]];
  return PickOrNull(values, std::move(picked));
}

Status ChunkEvaluator::Derive(int number) {
  if (chunk_.Has(number)) return Status::OK();
  const Variable& variable = plan_.variable(number);
  ARROW_ASSIGN_OR_RAISE(expr::Vector values, Compute(number, variable));
  chunk_.Set(number, std::move(values), variable.type.is_element());
  return Status::OK();
}

Result<expr::Vector> ChunkEvaluator::Compute(int number, const Variable& variable) {
  switch (variable.kind) {
    case Variable::Kind::kProperty:
    case Variable::Kind::kEndNode:
      return Property(variable);
    case Variable::Kind::kComputed:
      return Evaluate(variable.operands[0]);
    case Variable::Kind::kRandom: {
      std::mt19937_64 random(std::random_device{}());
      std::vector<double> numbers(chunk_.size);
      for (double& each : numbers) each = static_cast<double>(random() >> 11) * 0x1p-53;
      return expr::Vector::Flat(ArrayOf(arrow::float64(), std::move(numbers)));
    }
    case Variable::Kind::kComprehension: {
      ARROW_ASSIGN_OR_RAISE(const expr::Vector lists, Evaluate(variable.operands[0]));
      return RunComprehension(plan_, variable, chunk_, ListColumn(lists));
    }
    case Variable::Kind::kReduce: {
      ARROW_ASSIGN_OR_RAISE(const expr::Vector lists, Evaluate(variable.operands[0]));
      ARROW_ASSIGN_OR_RAISE(const expr::Vector firsts, Evaluate(variable.operands[1]));
      return RunReduce(plan_, variable, chunk_, ListColumn(lists), firsts);
    }
    case Variable::Kind::kSubquery:
      return RunSubquery(plan_, number, chunk_);
    case Variable::Kind::kStored:
      break;
  }
  return Error(ErrorKind::kOther, "the plan has lost variable ", number, " of the query");
}

Result<expr::Vector> ChunkEvaluator::Property(const Variable& property) {
  const int owner = property.operands[0].variable();
  ARROW_RETURN_NOT_OK(Derive(owner));
  const VariableReader& reader = *plan_.elements[owner].reader;
  const auto [parts, is_new] = fetched_.try_emplace(owner);
  if (is_new) parts->second = reader.Split(chunk_.ids[owner]);
  return reader.Read(property, parts->second, chunk_.size);
}

Status ChunkEvaluator::Keep(std::span<const uint32_t> rows) {
  if (std::ssize(rows) == chunk_.size) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(chunk_, chunk_.Select(rows));
  partial_.clear();
  std::erase_if(fetched_, [](const auto& entry) {
    const std::vector<VariableReader::Part>& parts = entry.second;
    return parts.size() != 1 || !parts[0].rows.empty() || !parts[0].stored.store;
  });
  for (auto& [owner, parts] : fetched_) {
    parts[0].numbers = Pick(parts[0].numbers, rows);
    parts[0].stored.slots = Pick(parts[0].stored.slots, rows);
  }
  return Status::OK();
}

Status ChunkEvaluator::KeepWhere(const Value& condition) {
  if (chunk_.size == 0) return Status::OK();
  std::vector<uint32_t> rows;
  ARROW_RETURN_NOT_OK(expr::FindTrueRows(*condition.expr, AsBatch(), rows));
  return Keep(rows);
}

}  // namespace skipstone::graph
