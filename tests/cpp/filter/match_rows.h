// Small tables for the filter tests, and a plain way to run a filter over one.
#pragma once

#include <arrow/array/array_nested.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "expr/bind.h"
#include "expr/evaluator.h"
#include "filter/bound_filter.h"

namespace skipstone::filter {

using SharedArray = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

inline SharedArray Json(const std::shared_ptr<arrow::DataType>& type, const std::string& json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

inline BatchPtr BatchOf(const std::vector<std::pair<std::string, SharedArray>>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [name, array] : columns) {
    fields.push_back(arrow::field(name, array->type()));
    arrays.push_back(array);
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
}

// With the nulls of the structs above it folded in.
inline SharedArray ColumnAt(const arrow::RecordBatch& batch, const ColumnPath& path) {
  SharedArray array = batch.column(path.indices[0]);
  for (size_t depth = 1; depth < path.indices.size(); ++depth) {
    const auto& parent = static_cast<const arrow::StructArray&>(*array);
    array = parent.GetFlattenedField(path.indices[depth]).ValueOrDie();
  }
  return array;
}

// One character per row: '1' if it matches, and '0' if not.
inline Result<std::string> MatchRows(const BoundFilter& filter, const arrow::RecordBatch& batch) {
  arrow::ArrayDataVector columns;
  for (const ColumnPath& path : filter.columns) columns.push_back(ColumnAt(batch, path)->data());
  std::string matches(batch.num_rows(), '1');
  if (!filter.conjuncts.empty() && filter.conjuncts.back().can_fail) {
    std::vector<uint8_t> kept(matches.size(), 1);
    ARROW_RETURN_NOT_OK(KeepMatches(filter, columns, kept));
    for (size_t row = 0; row < kept.size(); ++row)
      matches[row] = static_cast<char>('0' + kept[row]);
    return matches;
  }
  for (const Conjunct& conjunct : filter.conjuncts) {
    std::vector<uint8_t> out(matches.size(), 0xAA);
    ARROW_RETURN_NOT_OK(Evaluate(conjunct, columns, out));
    for (size_t row = 0; row < out.size(); ++row) {
      if (out[row] > 1) return Status::Invalid("row ", row, " is neither 0 nor 1");
      if (out[row] == 0) matches[row] = '0';
    }
  }
  return matches;
}

inline Result<std::string> MatchRows(const Filter& filter, const arrow::RecordBatch& batch) {
  ARROW_ASSIGN_OR_RAISE(const BoundFilter bound, Bind(filter, *batch.schema()));
  return MatchRows(bound, batch);
}

// The same from the evaluator alone, with nothing compiled.
inline Result<std::string> EvaluatedRows(const Filter& filter, const arrow::RecordBatch& batch) {
  ARROW_ASSIGN_OR_RAISE(const Expr tree, TreeOf(filter));
  expr::Binder binder(*batch.schema(), filter.params);
  ARROW_ASSIGN_OR_RAISE(const expr::BoundExprPtr condition, binder.BindCondition(tree));
  std::vector<expr::Vector> columns;
  for (const ColumnPath& path : binder.columns()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), expr::Vector::Of(ColumnAt(batch, path)->data()));
  }
  std::vector<uint32_t> rows;
  ARROW_RETURN_NOT_OK(expr::FindTrueRows(*condition, {columns, batch.num_rows()}, rows));
  std::string matches(batch.num_rows(), '0');
  for (const uint32_t row : rows) matches[row] = '1';
  return matches;
}

}  // namespace skipstone::filter
