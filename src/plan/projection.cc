#include "plan/projection.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <span>
#include <utility>

#include "table/column_source.h"

namespace skipstone::plan {

void Projection::Add(const table::TableSchema& table, const expr::ColumnPath& column) {
  values.push_back(expr::MakeColumn(static_cast<int>(inputs.size()), column.type));
  inputs.push_back(column);
  fields.push_back(FieldOf(table, column));
}

bool Projection::Passes(int input) const {
  return std::ranges::any_of(values, [&](const expr::BoundExprPtr& value) {
    return value->is_column() && value->column == input;
  });
}

Result<arrow::ArrayDataVector> Projection::Apply(const arrow::ArrayDataVector& read, int64_t rows,
                                                 expr::DictionaryMemo& memo) const {
  std::vector<expr::Vector> columns(read.size());
  for (size_t i = 0; i < read.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns[i], expr::Vector::Of(read[i]));
  }
  const expr::Batch batch = {.columns = columns, .rows = rows, .memo = &memo};
  arrow::ArrayDataVector arrays(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]->is_column()) {
      arrays[i] = read[values[i]->column];
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const expr::Vector computed, expr::Evaluate(*values[i], batch));
    ARROW_ASSIGN_OR_RAISE(arrays[i], computed.Flatten());
  }
  return arrays;
}

expr::IsVariant VariantsOf(const table::TableSchema& table) {
  return [&table](const expr::ColumnPath& column) { return table.IsVariant(column.indices); };
}

void ProjectionBuilder::Add(const expr::ColumnPath& column) {
  projection_.values.push_back(binder_.Use(column));
  projection_.fields.push_back(FieldOf(table_, column));
}

Status ProjectionBuilder::Add(const std::string& name, const Expr& value) {
  ARROW_ASSIGN_OR_RAISE(expr::BoundExprPtr bound, binder_.Bind(value));
  projection_.fields.push_back(
      bound->is_column() ? FieldOf(table_, binder_.columns()[bound->column])->WithName(name)
                         : arrow::field(name, bound->type));
  projection_.values.push_back(std::move(bound));
  return Status::OK();
}

Projection ProjectionBuilder::Finish() && {
  if (binder_.columns().empty() && !projection_.fields.empty()) {
    binder_.Use(table::PositionColumn());
  }
  projection_.inputs = binder_.columns();
  return std::move(projection_);
}

std::shared_ptr<arrow::Field> FieldOf(const table::TableSchema& table,
                                      const expr::ColumnPath& column) {
  if (column.indices[0] == table::kPositionIndex || !column.keys.empty()) {
    return arrow::field(column.name, column.type);
  }
  std::shared_ptr<arrow::Field> field = table.name_schema().field(column.indices[0]);
  if (column.indices.size() == 1) return field;
  for (const int index : std::span(column.indices).subspan(1)) field = field->type()->field(index);
  // A geometry is known by its field's metadata.
  const bool is_named = field->HasMetadata() && field->metadata()->Contains("ARROW:extension:name");
  return arrow::field(column.name, column.type, is_named ? field->metadata() : nullptr);
}

}  // namespace skipstone::plan
