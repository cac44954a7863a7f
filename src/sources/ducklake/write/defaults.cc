#include "sources/ducklake/write/defaults.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "base/text.h"
#include "expr/evaluator.h"
#include "expr/functions/signature.h"
#include "sources/ducklake/text/nested_text.h"
#include "sources/ducklake/write/default_expression.h"
#include "types/json_text.h"

namespace skipstone::ducklake {
namespace {

Result<ArrayPtr> EvaluateDefault(const table::Column& column, const ColumnRule& rule, int64_t rows,
                                 int64_t now) {
  if (!rule.default_is_expression) {
    ARROW_ASSIGN_OR_RAISE(const auto value, ParseDefault(*rule.default_text, column));
    return types::Repeat(value->data(), rows);
  }
  ARROW_ASSIGN_OR_RAISE(expr::BoundExprPtr bound, BindDefault(*rule.default_text, now));
  const TypePtr& type = column.field->type();
  // Nested values and JSON are made from text, as those of a plain default are.
  if (!column.children.empty() || types::IsJsonType(*type)) {
    ARROW_ASSIGN_OR_RAISE(bound, expr::MakeCast(bound, arrow::utf8()));
  }
  if (column.children.empty()) {
    ARROW_ASSIGN_OR_RAISE(bound, expr::MakeCast(bound, type));
    ARROW_ASSIGN_OR_RAISE(const expr::Vector values, expr::Evaluate(*bound, {.rows = rows}));
    return values.Flatten();
  }
  if (!bound->is_constant()) return Status::Invalid("a nested value must be a constant");
  const auto text = expr::ConstantText(*bound);
  if (!text) return types::MakeNulls(type, rows);
  ARROW_ASSIGN_OR_RAISE(const auto value, ParseDefault(*text, column));
  return types::Repeat(value->data(), rows);
}

}  // namespace

Result<ArrayPtr> ColumnDefaults(const table::Column& column, const ColumnRule& rule, int64_t rows,
                                int64_t now) {
  if (!rule.default_text) return types::MakeNulls(column.field->type(), rows);
  auto values = EvaluateDefault(column, rule, rows, now);
  if (values.ok() || values.status().IsOutOfMemory()) return values;
  return Error(ErrorKind::kSchema, "the data lacks the column \"", rule.name, "\", whose default ",
               QuoteExcerpt(*rule.default_text, '`'),
               " only DuckDB can work out: ", values.status().message());
}

}  // namespace skipstone::ducklake
