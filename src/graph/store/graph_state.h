// A graph's tables, each loaded when it is first needed.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/store/graph_table.h"

namespace skipstone::graph {

// Thread-safe once its tables are added, also across fork().
class GraphState {
 public:
  explicit GraphState(GraphOptions options);

  // With `distinct` columns, the nodes are their values, under the name `key`.
  Status AddNodes(const std::string& label, RowSource source, const std::string& key,
                  std::span<const std::string> distinct = {});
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
  // lives as long as this does. REQUIRES: the call, and all use of the result, is within Soundly().
  Result<std::vector<const LoadedTable*>> Load(std::span<const int> wanted,
                                               Operation& operation) const;
  // Returns run(). If a saved index proves damaged meanwhile, that result is void, and it runs
  // again without the index.
  template <typename Run>
  auto Soundly(const Run& run) const {
    for (size_t retired = RetireUnsound();;) {
      auto result = run();
      const size_t before = std::exchange(retired, RetireUnsound());
      if (retired == before || KindOf(result.status()) == ErrorKind::kCancelled) return result;
    }
  }
  // Of every table that is in files. It holds one table of relationships at a time.
  Status SaveIndex(Operation& operation) const;

 private:
  struct Slot {
    std::shared_ptr<const LoadedTable> loaded;
    int loading_in = 0;   // The process in which a thread loads it, or 0.
    std::string damaged;  // The path of its saved index, once that is not to be used.
  };

  Status Add(GraphTable table, std::span<const std::string> keys);
  // Returns how many have been retired in all.
  size_t RetireUnsound() const;
  const LoadedTable* Loaded(int table) const;
  Result<const LoadedTable*> LoadOnce(int table, std::array<const LoadedTable*, 2> ends,
                                      Operation& operation) const;

  GraphOptions options_;  // Its context outlives the reservations in slots_.
  bool wide_ids_ = false;
  std::vector<GraphTable> tables_;
  mutable std::vector<Slot> slots_;
  // No longer sound, but other threads may be using them.
  mutable std::vector<std::shared_ptr<const LoadedTable>> retired_;
};

// The column of `schema` with exactly this name. The error suggests the nearest one.
Result<int> FindProperty(const arrow::Schema& schema, const std::string& name);

}  // namespace skipstone::graph
