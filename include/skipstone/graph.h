// Tables seen as a property graph, and read-only openCypher on it. See docs/reference/graphs.md.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "skipstone/graph_options.h"
#include "skipstone/scan.h"

namespace skipstone {

class Table;

// A table is pinned as it is when the graph is made. A scan may have a filter and columns.
using GraphSource = std::variant<std::shared_ptr<Table>, Scan, std::shared_ptr<arrow::Table>>;

struct Nodes {
  std::string label;
  GraphSource source;
  std::string key = "id";  // A column of integers or strings, all different.
  // If any are named, there is a node for each distinct value in these columns but null, and its
  // only property is that value, under the name `key`.
  std::vector<std::string> distinct = {};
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

// Each table is loaded when a query first needs it, and stays charged to the context's budget until
// the last copy of the graph is destroyed. Thread-safe, and usable in a forked child.
class Graph {
 public:
  // Checks the names and types, and reads nothing.
  static arrow::Result<Graph> Make(const std::vector<Nodes>& nodes,
                                   const std::vector<Relationships>& relationships,
                                   const GraphOptions& options = {});
  // The graph that a JSON file declares. docs/reference/graphs.md describes the file.
  static arrow::Result<Graph> Load(std::string_view path, const GraphOptions& options = {});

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
  // Stores the keys and adjacency of the tables that are in files, beside their other indexes.
  // Graphs in lazy mode then map those instead of reading the tables, for as long as they hold.
  arrow::Status SaveIndex() const;

 private:
  friend struct Access;
  struct Impl;
  explicit Graph(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

}  // namespace skipstone
