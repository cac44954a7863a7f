#include "skipstone/graph.h"

#include <arrow/table.h>

#include <numeric>
#include <utility>

#include "base/text.h"
#include "graph/run/run_query.h"
#include "graph/store/graph_state.h"
#include "skipstone/table.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone {
namespace {

Status CheckScan(const graph::RowSource& source, const std::string& name) {
  const bool is_feed = source.query->table->kind() == table::TableKind::kChanges;
  if (!is_feed && !source.query->options.limit) return Status::OK();
  return Error(ErrorKind::kArgument, "the source of ", QuoteExcerpt(name, '"'), " is ",
               is_feed ? "a feed of changes" : "a scan with a limit",
               ", whose rows cannot be found again by id; read it into an Arrow table first");
}

// A query that joined two moments of one lake could find what never existed at once.
Status CheckOneSnapshot(std::span<const graph::GraphTable> tables) {
  std::map<std::pair<std::string, std::string>, std::pair<const graph::GraphTable*, int64_t>>
      by_lake;
  for (const graph::GraphTable& table : tables) {
    const auto* const lake = dynamic_cast<const ducklake::LakeState*>(table.source.state.get());
    if (lake == nullptr) continue;
    const ducklake::Catalog& catalog = lake->rows().catalog;
    const int64_t snapshot = lake->files().list.snapshot();
    const auto [first, seen] =
        by_lake.try_emplace({catalog.address(), catalog.metadata_schema()}, &table, snapshot)
            .first->second;
    if (seen != snapshot) {
      return Error(ErrorKind::kArgument, first->Describe(), " are at snapshot ", seen, " and ",
                   table.Describe(), " at snapshot ", snapshot,
                   " of one lake; refresh the tables, or open them at one snapshot");
    }
  }
  return Status::OK();
}

}  // namespace

Graph::Graph(std::shared_ptr<const graph::GraphState> state) : state_(std::move(state)) {}

Result<Graph> Graph::Make(const std::vector<Nodes>& nodes,
                          const std::vector<Relationships>& relationships,
                          const GraphOptions& options) {
  // Another thread may move a handle between two declarations that name it.
  std::map<std::shared_ptr<Table>, std::shared_ptr<Table>> pinned;
  const auto pin = [&](GraphSource given, const std::string& name) -> Result<graph::RowSource> {
    if (const auto* table = std::get_if<std::shared_ptr<Table>>(&given); table && *table) {
      const auto& held = pinned.try_emplace(*table, (*table)->Pinned()).first->second;
      ARROW_ASSIGN_OR_RAISE(given, held->Scan());
    }
    if (const auto* scan = std::get_if<Scan>(&given)) {
      graph::RowSource source{scan->table_, scan->query_};
      ARROW_RETURN_NOT_OK(CheckScan(source, name));
      return source;
    }
    const auto* rows = std::get_if<std::shared_ptr<arrow::Table>>(&given);
    if (rows != nullptr && *rows) return graph::RowSource{.rows = *rows};
    return Error(ErrorKind::kArgument, "the source of ", QuoteExcerpt(name, '"'), " is null");
  };
  const auto state = std::make_shared<graph::GraphState>(options);
  for (const Nodes& each : nodes) {
    ARROW_ASSIGN_OR_RAISE(graph::RowSource source, pin(each.source, each.label));
    ARROW_RETURN_NOT_OK(state->AddNodes(each, std::move(source)));
  }
  for (const Relationships& each : relationships) {
    ARROW_ASSIGN_OR_RAISE(graph::RowSource source, pin(each.source, each.type));
    ARROW_RETURN_NOT_OK(state->AddRelationships(each, std::move(source)));
  }
  ARROW_RETURN_NOT_OK(CheckOneSnapshot(state->tables()));
  return Graph(state);
}

Result<std::shared_ptr<arrow::Table>> Graph::Query(std::string_view cypher,
                                                   const CypherOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(GraphProfile profile, graph::RunCypher(*state_, cypher, options, false));
  return std::move(profile.result);
}

Result<GraphProfile> Graph::Profile(std::string_view cypher, const CypherOptions& options) const {
  return graph::RunCypher(*state_, cypher, options, true);
}

Result<std::vector<GraphStep>> Graph::Explain(std::string_view cypher,
                                              const CypherOptions& options) const {
  return graph::ExplainCypher(*state_, cypher, options);
}

Result<std::vector<GraphTableInfo>> Graph::Info() const {
  const std::vector<graph::GraphTable>& tables = state_->tables();
  std::vector<int> all(tables.size());
  std::iota(all.begin(), all.end(), 0);
  Operation operation(state_->context());
  ARROW_ASSIGN_OR_RAISE(const auto loaded, state_->Load(all, operation));
  const auto label = [&](int table) { return table < 0 ? "" : tables[table].name; };
  std::vector<GraphTableInfo> info;
  info.reserve(all.size());
  for (const int i : all) {
    info.push_back({tables[i].name, label(tables[i].ends[0]), label(tables[i].ends[1]),
                    loaded[i]->size, loaded[i]->null_ends, loaded[i]->dangling_ends,
                    loaded[i]->allowance.bytes()});
  }
  return info;
}

}  // namespace skipstone
