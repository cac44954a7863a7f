// Reading a column of inlined rows, of any type, from the text in which the catalog holds it.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "sources/ducklake/sql/rows.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

enum class Spelling : uint8_t {
  kDisplay,  // As display_text.h writes it, or in any other form that DuckDB casts.
  kSql,      // A struct may also be as in struct_literal.h.
};

// Reads `column` of `rows`, which was written as `stored`, and gives it the shape and type of
// `wanted`: fields match by id, and new ones take their defaults. Errors name a row by `id_column`.
Result<std::shared_ptr<arrow::Array>> ParseColumn(const sql::SqlRows& rows, int column,
                                                  Spelling spelling, const table::Column& stored,
                                                  const table::Column& wanted, int id_column = -1);

// An array of the one value that DuckDB casts `text` to.
Result<std::shared_ptr<arrow::Array>> ParseDefault(std::string_view text,
                                                   const table::Column& column);

// Where the first of `stops` is that stands outside all quotes and brackets. The size of `text` if
// there is none, and npos if a quote or bracket is left open.
size_t FindOutsideValues(std::string_view text, std::string_view stops);

// What `rows` rows that were written before `column` was added hold in it.
Result<std::shared_ptr<arrow::Array>> DefaultValues(const table::Column& column, int64_t rows);

}  // namespace skipstone::ducklake
