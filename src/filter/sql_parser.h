// Reads the SQL of a filter into a tree.
#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <string_view>

#include "filter/column_names.h"
#include "filter/node.h"
#include "skipstone/filter.h"
#include "types/literal.h"

namespace skipstone::filter {

constexpr size_t kMaxSqlBytes = size_t{256} << 20;
// Of parentheses, NOT, casts and signs. Chains of AND or OR do not nest.
constexpr int kMaxSqlDepth = 200;

Result<Node> ParseSql(const Filter& filter, const arrow::Schema& schema, ColumnRegistry& columns);

// Reads text that is one literal and nothing else.
Result<types::Literal> ParseSqlLiteral(std::string_view sql);

}  // namespace skipstone::filter
