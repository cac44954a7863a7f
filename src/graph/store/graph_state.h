// A graph's tables, each loaded when it is first needed.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/store/graph_table.h"

namespace skipstone::graph {

// Thread-safe once its tables are added, also across fork().
class GraphState {
 public:
  explicit GraphState(GraphOptions options);

  Status AddNodes(const std::string& label, RowSource source, const std::string& key);
  // REQUIRES: all the nodes have been added.
  Status AddRelationships(const std::string& type, RowSource source,
                          const std::array<std::string, 2>& labels,
                          const std::array<std::string, 2>& keys);
  // Gives every table ids of 64 bits, as if it were huge. REQUIRES: none has been loaded.
  void WidenIds() { wide_ids_ = true; }

  const std::shared_ptr<Context>& context() const { return options_.context; }
  const std::vector<GraphTable>& tables() const { return tables_; }
  // The tables of nodes, or of relationships, with this name. An empty name fits all.
  std::vector<int> Named(std::string_view name, bool nodes) const;
  // For messages.
  std::string ListNames(std::span<const int> tables) const;

  // Loads those that are not loaded yet, side by side. The result is parallel to tables(), and
  // lives as long as this does.
  Result<std::vector<const LoadedTable*>> Load(std::span<const int> wanted,
                                               Operation& operation) const;

 private:
  Status Add(GraphTable table, std::span<const std::string> keys);
  const LoadedTable* Loaded(int table) const;
  Result<const LoadedTable*> LoadOnce(int table, std::array<const LoadedTable*, 2> ends,
                                      Operation& operation) const;

  GraphOptions options_;  // Its context outlives the reservations in loaded_.
  bool wide_ids_ = false;
  std::vector<GraphTable> tables_;
  mutable std::vector<std::shared_ptr<const LoadedTable>> loaded_;
  mutable std::vector<int> loading_in_;  // The process in which a thread loads each table, or 0.
};

// The column of `schema` with exactly this name. The error suggests the nearest one.
Result<int> FindProperty(const arrow::Schema& schema, const std::string& name);

}  // namespace skipstone::graph
