#include "skipstone/graph.h"

#include <arrow/table.h>

#include <numeric>
#include <utility>

#include "api/handles.h"
#include "api/wide_ids.h"
#include "base/text.h"
#include "graph/run/run_query.h"
#include "graph/store/graph_state.h"
#include "sources/ducklake/write/index_expiry.h"

namespace skipstone {
namespace {

Status CheckScan(const graph::RowSource& source, const std::string& name) {
  const std::string_view what = source.state->locator() == nullptr ? "a feed of changes"
                                : source.query->options.limit      ? "a scan with a limit"
                                : source.query->projection         ? "a scan that computes columns"
                                                                   : "";
  if (what.empty()) return Status::OK();
  return Error(ErrorKind::kArgument, "the source of ", QuoteExcerpt(name, '"'), " is ", what,
               ", whose rows cannot be found again by id; read it into an Arrow table first");
}

// A query that joined two moments of one lake could find what never existed at once.
Status CheckOneSnapshot(std::span<const graph::GraphTable> tables) {
  std::map<std::string, std::pair<const graph::GraphTable*, int64_t>> by_history;
  for (const graph::GraphTable& table : tables) {
    const std::string history = table.source.state ? table.source.state->shared_history() : "";
    if (history.empty()) continue;
    const int64_t snapshot = *table.source.state->version();
    const auto [first, seen] = by_history.try_emplace(history, &table, snapshot).first->second;
    if (seen != snapshot) {
      return Error(ErrorKind::kArgument, first->Describe(), " are at snapshot ", seen, " and ",
                   table.Describe(), " at snapshot ", snapshot,
                   " of one lake; refresh the tables, or open them at one snapshot");
    }
  }
  return Status::OK();
}

}  // namespace

struct Graph::Impl {
  std::shared_ptr<graph::GraphState> state;
};

void WidenIds(const Graph& graph) { Access::Of(graph).state->WidenIds(); }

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
      graph::RowSource source{Access::Of(*scan).table, Access::Of(*scan).query};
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
    ARROW_RETURN_NOT_OK(state->AddNodes(each.label, std::move(source), each.key, each.distinct));
  }
  for (const Relationships& each : relationships) {
    ARROW_ASSIGN_OR_RAISE(graph::RowSource source, pin(each.source, each.type));
    ARROW_RETURN_NOT_OK(state->AddRelationships(each.type, std::move(source), {each.from, each.to},
                                                {each.src, each.dst}));
  }
  ARROW_RETURN_NOT_OK(CheckOneSnapshot(state->tables()));
  return Access::Make<Graph>(state);
}

Result<std::shared_ptr<arrow::Table>> Graph::Query(std::string_view cypher,
                                                   const CypherOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(GraphProfile profile, impl_->state->Soundly([&] {
    return graph::RunCypher(*impl_->state, cypher, options, false);
  }));
  return std::move(profile.result);
}

Result<GraphProfile> Graph::Profile(std::string_view cypher, const CypherOptions& options) const {
  return impl_->state->Soundly(
      [&] { return graph::RunCypher(*impl_->state, cypher, options, true); });
}

Result<std::vector<GraphStep>> Graph::Explain(std::string_view cypher,
                                              const CypherOptions& options) const {
  return impl_->state->Soundly(
      [&] { return graph::ExplainCypher(*impl_->state, cypher, options); });
}

Result<std::vector<GraphTableInfo>> Graph::Info() const {
  const std::vector<graph::GraphTable>& tables = impl_->state->tables();
  std::vector<int> all(tables.size());
  std::iota(all.begin(), all.end(), 0);
  Operation operation(impl_->state->context());
  ARROW_ASSIGN_OR_RAISE(const auto loaded,
                        impl_->state->Soundly([&] { return impl_->state->Load(all, operation); }));
  const auto label = [&](int table) { return table < 0 ? "" : tables[table].name; };
  std::vector<GraphTableInfo> info;
  info.reserve(all.size());
  for (const int i : all) {
    info.push_back({tables[i].name, label(tables[i].ends[0]), label(tables[i].ends[1]),
                    loaded[i]->size, loaded[i]->null_ends, loaded[i]->dangling_ends,
                    loaded[i]->allowance.bytes(), loaded[i]->saved_rows});
  }
  return info;
}

Status Graph::SaveIndex() const {
  Operation operation(impl_->state->context());
  Status saved = CatchExceptions([&] { return impl_->state->SaveIndex(operation); });
  Operation afterwards(impl_->state->context());
  for (const graph::GraphTable& table : impl_->state->tables()) {
    if (table.source.state) ducklake::RecheckAdjacency(*table.source.state, afterwards);
  }
  return saved;
}

}  // namespace skipstone
