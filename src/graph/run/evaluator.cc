#include "graph/run/evaluator.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "graph/run/operators.h"

namespace skipstone::graph {
namespace {

using Kind = CypherExpression::Kind;

// A relationship's ends are not among the properties of its struct.
std::vector<int> StructColumns(const GraphTable& table) {
  std::vector<int> columns;
  for (int i = 0; i < table.source.schema()->num_fields(); ++i) {
    if (table.is_nodes() || std::ranges::count(table.keys, i) == 0) columns.push_back(i);
  }
  return columns;
}

TypePtr StructType(const GraphTable& table) {
  arrow::FieldVector fields;
  for (const int i : StructColumns(table)) {
    fields.push_back(arrow::field(table.source.schema()->field(i)->name(), table.TypeOf(i).arrow));
  }
  return arrow::struct_(fields);
}

Values Broadcast(const Values& one, int64_t size) {
  Values values;
  values.is_text = one.is_text;
  values.nulls.assign(size, one.nulls[0]);
  one.is_text ? values.texts.assign(size, one.texts[0]) : values.words.assign(size, one.words[0]);
  return values;
}

}  // namespace

void AddFetchedColumns(const CypherExpression& expression, int variable, const GraphTable& table,
                       bool as_output, std::vector<int>& columns) {
  const auto add = [&](int column) {
    if (!table.IsNodeKey(column) && std::ranges::count(columns, column) == 0) {
      columns.push_back(column);
    }
  };
  if (as_output && expression.kind == Kind::kElement && expression.variable == variable) {
    std::ranges::for_each(StructColumns(table), add);
  }
  expression.Walk([&](const CypherExpression& part) {
    if (part.kind == Kind::kProperty && part.variable == variable) add(part.column);
  });
}

TypePtr OutputType(const CypherExpression& expression, std::span<const GraphTable> tables) {
  const CypherType& type = expression.type;
  return type.is_element() ? StructType(tables[type.table]) : type.arrow;
}

Result<Values> ChunkEvaluator::Evaluate(const CypherExpression& expression) {
  switch (expression.kind) {
    case Kind::kConstant:
      return Broadcast(expression.constant->values, chunk_.size);
    case Kind::kElement:
      return Values::OfIds(chunk_.ids[expression.variable]);
    case Kind::kProperty:
      return Property(expression);
    case Kind::kInput:
      return chunk_.inputs[expression.column];
    case Kind::kCoalesce:
      return Coalesce(expression);
    case Kind::kConvert: {
      ARROW_ASSIGN_OR_RAISE(Values values, Evaluate(expression.operands[0]));
      return ConvertValues(std::move(values), expression.operands[0].type, expression.type);
    }
    default:
      return Apply(expression);
  }
}

Result<const scan::StoredRows*> ChunkEvaluator::Fetched(int variable) {
  fetched_.resize(readers_.size());
  scan::StoredRows& rows = fetched_[variable];
  if (!rows.store) {
    ARROW_ASSIGN_OR_RAISE(rows, readers_[variable]->Fetch(chunk_.ids[variable], operation_));
  }
  return &rows;
}

Result<Values> ChunkEvaluator::Property(const CypherExpression& property) {
  const ElementReader& reader = *readers_[property.variable];
  if (chunk_.size == 0) return Values(0, property.type.is_text());
  if (reader.table().IsNodeKey(property.column)) {
    return reader.loaded().keys.column(0).Select(chunk_.ids[property.variable]);
  }
  ARROW_ASSIGN_OR_RAISE(const scan::StoredRows* const rows, Fetched(property.variable));
  return ReadValues(*rows->store, reader.PlaceOf(property.column), rows->slots, property.type);
}

Result<Values> ChunkEvaluator::Apply(const CypherExpression& expression) {
  const Operator op = expression.op;
  const CypherExpression& first = expression.operands[0];
  ARROW_ASSIGN_OR_RAISE(Values left, Evaluate(first));
  if (op == Operator::kIn) return FindInList(expression, left);
  if (op == Operator::kIsNull) {
    Values out(left.size(), false);
    std::ranges::copy(left.nulls, out.words.begin());
    return out;
  }
  if (op == Operator::kNot) {
    for (int64_t& word : left.words) word ^= 1;
  }
  for (const CypherExpression& operand : std::span(expression.operands).subspan(1)) {
    ARROW_ASSIGN_OR_RAISE(const Values right, Evaluate(operand));
    if (IsComparison(op)) return CompareValues(op, {left, first.type}, {right, operand.type});
    if (IsStringTest(op)) return TestStrings(op, {left, first.type}, {right, operand.type});
    if (op >= Operator::kAdd) return Calculate(op, left, right, expression.type, arena_);
    Combine(op, left, right);
  }
  return left;
}

Result<Values> ChunkEvaluator::FindInList(const CypherExpression& expression,
                                          const Values& sought) {
  const ConstantList& list = *expression.list;
  Values out(sought.size(), false);
  const std::vector<uint64_t> numbers = list.members.Find({{&sought}});
  for (int64_t i = 0; i < out.size() && !list.is_empty; ++i) {
    out.words[i] = numbers[i] != kNoElement;
    out.nulls[i] = sought.nulls[i] != 0 || (list.has_null && numbers[i] == kNoElement);
  }
  const TypedValues left{sought, expression.operands[0].type};
  for (const CypherExpression& member : std::span(expression.operands).subspan(1)) {
    ARROW_ASSIGN_OR_RAISE(const Values right, Evaluate(member));
    Combine(Operator::kOr, out, CompareValues(Operator::kEqual, left, {right, member.type}));
  }
  return out;
}

Result<Values> ChunkEvaluator::Coalesce(const CypherExpression& expression) {
  ARROW_ASSIGN_OR_RAISE(Values out, Evaluate(expression.operands[0]));
  for (const CypherExpression& operand : std::span(expression.operands).subspan(1)) {
    if (std::ranges::count(out.nulls, 0) == out.size()) break;
    ARROW_ASSIGN_OR_RAISE(const Values next, Evaluate(operand));
    for (int64_t i = 0; i < out.size(); ++i) {
      if (out.nulls[i] == 0) continue;
      out.nulls[i] = next.nulls[i];
      if (out.is_text) {
        out.texts[i] = next.texts[i];
      } else {
        out.words[i] = next.words[i];
      }
    }
  }
  return out;
}

Result<ArrayPtr> ChunkEvaluator::PropertyArray(int variable, int column) {
  const ElementReader& reader = *readers_[variable];
  const CypherType type = reader.table().TypeOf(column);
  if (reader.table().IsNodeKey(column)) {
    return ToArray(reader.loaded().keys.column(0).Select(chunk_.ids[variable]), type);
  }
  ARROW_ASSIGN_OR_RAISE(const scan::StoredRows* const rows, Fetched(variable));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, rows->store->Take(reader.PlaceOf(column), rows->slots));
  return array->type->id() == arrow::Type::DICTIONARY ? types::CastExactly(array, type.arrow)
                                                      : array;
}

Result<ArrayPtr> ChunkEvaluator::Output(const CypherExpression& expression) {
  if (expression.kind == Kind::kProperty) {
    return PropertyArray(expression.variable, expression.column);
  }
  if (expression.kind != Kind::kElement) {
    ARROW_ASSIGN_OR_RAISE(const Values values, Evaluate(expression));
    return ToArray(values, expression.type);
  }
  const GraphTable& table = readers_[expression.variable]->table();
  ArrayPtr structs = arrow::ArrayData::Make(StructType(table), chunk_.size, {nullptr}, 0);
  for (const int column : StructColumns(table)) {
    ARROW_ASSIGN_OR_RAISE(structs->child_data.emplace_back(),
                          PropertyArray(expression.variable, column));
  }
  return structs;
}

void ChunkEvaluator::Keep(std::span<const uint8_t> flags) {
  const std::vector<uint32_t> kept = PositionsOf(flags);
  if (std::ssize(kept) == chunk_.size) return;
  chunk_ = chunk_.Select(kept);
  for (scan::StoredRows& rows : fetched_) {
    if (rows.store) rows.slots = Pick(rows.slots, kept);
  }
}

Status ChunkEvaluator::KeepWhere(const CypherExpression& condition) {
  ARROW_ASSIGN_OR_RAISE(Values truth, Evaluate(condition));
  std::ranges::transform(truth.nulls, truth.words, truth.nulls.begin(),
                         [](uint8_t null, int64_t word) { return (null ^ 1) & word; });
  Keep(truth.nulls);
  return Status::OK();
}

}  // namespace skipstone::graph
