// Tables seen as a property graph, and read-only openCypher on it. See docs/graphs.md.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/filter.h"
#include "skipstone/gather.h"
#include "skipstone/scan.h"

namespace skipstone::graph {
class GraphState;
}

namespace skipstone {

class Table;

// A table is pinned as it is when the graph is made. A scan may have a filter and columns.
using GraphSource = std::variant<std::shared_ptr<Table>, Scan, std::shared_ptr<arrow::Table>>;

struct Nodes {
  std::string label;
  GraphSource source;
  std::string key = "id";  // A column of integers or strings, all different.
};

// Several may have one type, if they join different labels.
struct Relationships {
  std::string type;
  GraphSource source;
  std::string from;  // The labels of the two ends.
  std::string to;
  std::string src = "src";  // The columns that hold those nodes' keys.
  std::string dst = "dst";
};

enum class GraphMode : uint8_t {
  kLazy,    // Only keys and adjacency are held. Each query reads its properties from the files.
  kMemory,  // A table's properties are loaded with it.
};

struct GraphOptions {
  GraphMode mode = GraphMode::kLazy;
  std::shared_ptr<Context> context;
  // Store every table's ids in 64 bits, and not only those of a table that needs it. For tests.
  bool wide_ids = false;
};

struct CypherOptions {
  std::map<std::string, Param> params;
  Lookup lookup = Lookup::kAuto;
};

struct GraphStep {
  std::string description;
  int64_t estimated_rows = 0;
  int64_t rows_reached = -1;  // Before the step's conditions. -1: the query has not run.
  int64_t rows = -1;          // After them.
  // How the step gets properties, for each variable that needs any: "memory", "take", "scan",
  // "take, then scan" or "take, scan refused". Before a run it is a forecast.
  std::map<std::string, std::string> lookups;
};

struct GraphProfile {
  std::shared_ptr<arrow::Table> result;
  std::vector<GraphStep> steps;
  Stats stats;
};

struct GraphTableInfo {
  std::string name;  // A label, or a type.
  std::string from;  // Both are empty for nodes.
  std::string to;
  int64_t rows = 0;
  // Relationships that match nothing, because an end is null or is no node's key.
  int64_t null_ends = 0;
  int64_t dangling_ends = 0;
  int64_t bytes_held = 0;
};

// Each table is loaded when a query first needs it, and stays charged to the context's budget until
// the last copy of the graph is destroyed. Thread-safe, and usable in a forked child.
class Graph {
 public:
  // Checks the names and types, and reads nothing.
  static arrow::Result<Graph> Make(const std::vector<Nodes>& nodes,
                                   const std::vector<Relationships>& relationships,
                                   const GraphOptions& options = {});

  arrow::Result<std::shared_ptr<arrow::Table>> Query(std::string_view cypher,
                                                     const CypherOptions& options = {}) const;
  // Runs the query, and reports on each step.
  arrow::Result<GraphProfile> Profile(std::string_view cypher,
                                      const CypherOptions& options = {}) const;
  // Plans the query, which loads its tables and may test the filters of small ones.
  arrow::Result<std::vector<GraphStep>> Explain(std::string_view cypher,
                                                const CypherOptions& options = {}) const;
  // Loads every table.
  arrow::Result<std::vector<GraphTableInfo>> Info() const;

 private:
  explicit Graph(std::shared_ptr<const graph::GraphState> state);

  std::shared_ptr<const graph::GraphState> state_;
};

}  // namespace skipstone
