#include "plan/fetch_query.h"

#include <utility>
#include <vector>

namespace skipstone::plan {

std::shared_ptr<const Query> FetchQuery(const Query& query) {
  std::vector<filter::ColumnPath> output;
  output.reserve(query.output.size());
  for (const int column : query.output) output.push_back(query.columns[column]);
  auto fetch = std::make_shared<Query>(*Query::Unfiltered(query, std::move(output)));
  fetch->schema = query.schema;
  fetch->projection = query.projection;
  return fetch;
}

}  // namespace skipstone::plan
