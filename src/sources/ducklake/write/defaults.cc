#include "sources/ducklake/write/defaults.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <vector>

#include "base/text.h"
#include "sources/ducklake/text/nested_text.h"
#include "sources/ducklake/text/text_value.h"
#include "sources/ducklake/write/default_expression.h"

namespace skipstone::ducklake {
namespace {

Result<ArrayPtr> EvaluateDefault(const table::Column& column, const ColumnRule& rule, int64_t rows,
                                 int64_t now) {
  if (!rule.default_is_expression) {
    ARROW_ASSIGN_OR_RAISE(const auto value, ParseDefault(*rule.default_text, column));
    return types::Repeat(value->data(), rows);
  }
  ARROW_ASSIGN_OR_RAISE(const auto expression, DefaultExpression::Parse(*rule.default_text, now));
  const TypePtr& type = column.field->type();
  std::vector<std::optional<std::string>> texts(expression.varies ? rows : 1);
  for (auto& text : texts) {
    ARROW_ASSIGN_OR_RAISE(const SqlScalar value, expression.evaluate());
    ARROW_ASSIGN_OR_RAISE(SqlScalar stored, value.CastTo(type));
    text = std::move(stored.text);
  }
  if (!expression.varies && !texts[0]) return types::MakeNulls(type, rows);
  if (!column.children.empty()) {
    if (expression.varies) return Status::Invalid("a nested value must be a constant");
    ARROW_ASSIGN_OR_RAISE(const auto value, ParseDefault(*texts[0], column));
    return types::Repeat(value->data(), rows);
  }
  ARROW_ASSIGN_OR_RAISE(const auto values, ParseValues(texts, type, BlobText::kEscaped));
  return expression.varies ? values->data() : types::Repeat(values->data(), rows);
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
