#include "graph/store/graph_table.h"

#include <arrow/table.h>

#include <algorithm>

#include "base/text.h"

namespace skipstone::graph {

const std::shared_ptr<arrow::Schema>& RowSource::schema() const {
  if (distinct) return distinct;
  return rows ? rows->schema() : query->schema;
}

bool RowSource::IsPlainColumn(int column) const {
  return !distinct && (!query || query->columns[query->output[column]].indices.size() == 1);
}

bool LoadedTable::is_sound() const {
  const auto is_lost = [](const LoadedTable* end) { return end != nullptr && !end->is_sound(); };
  return !(saved && saved->is_damaged()) && std::ranges::none_of(ends, is_lost);
}

std::string GraphTable::Describe() const {
  return (is_nodes() ? "nodes " : "relationships ") + QuoteExcerpt(name, '"');
}

CypherType GraphTable::TypeOf(int column) const {
  return CypherType::Of(source.schema()->field(column)->type());
}

}  // namespace skipstone::graph
