// One table of nodes or relationships: where its rows are, and what is held of it once loaded.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/store/adjacency.h"
#include "graph/values/cypher_type.h"
#include "ops/allowance.h"
#include "ops/key_table.h"
#include "scan/scanned_rows.h"
#include "skipstone/graph_options.h"

namespace skipstone::graph {

// Either a scan of one state of a table, or rows in memory.
struct RowSource {
  const std::shared_ptr<arrow::Schema>& schema() const;
  // Whether a filter on the table finds this column by its name, as it does not a struct's field.
  bool IsPlainColumn(int column) const;

  std::shared_ptr<const table::TableState> state;
  std::shared_ptr<const plan::Query> query;
  std::shared_ptr<arrow::Table> rows;
};

struct GraphTable {
  bool is_nodes() const { return ends[0] < 0; }
  // Nodes' keys are always in memory.
  bool IsNodeKey(int column) const { return is_nodes() && keys[0] == column; }
  // Such as `nodes "Person"`, for messages.
  std::string Describe() const;
  CypherType TypeOf(int column) const;

  std::string name;
  RowSource source;
  // Into the source's schema: a node's key, or the keys of a relationship's two ends.
  std::vector<int> keys;
  std::array<int, 2> ends = {-1, -1};  // The node tables that relationships leave and enter.
};

// Immutable. Elements are numbered by position if `store` is set, and otherwise by row id.
struct LoadedTable {
  // Of nodes. The number of the node that has each key, or kNoElement. A key of another type finds
  // the node whose key it rounds to.
  Result<std::vector<uint64_t>> FindNodes(const expr::Vector& sought) const;
  // Of nodes, by their numbers.
  Result<ArrayPtr> KeysOf(std::span<const uint64_t> nodes) const;

  ops::Allowance allowance;
  int64_t size = 0;
  bool wide_ids = false;  // Otherwise its elements, and the nodes at their ends, fit 32 bits.
  std::shared_ptr<const scan::RowStore> store;  // Every property, unless they stay in the files.
  scan::RowIdSet row_ids;
  std::vector<int64_t> row_id_list;  // Empty if the row ids are a range.

  ops::KeyTable keys;  // Of nodes: each key's number is its node's.
  TypePtr key_type;

  std::array<Adjacency, 2> from_end;  // Of relationships: forward, then backward.
  int64_t null_ends = 0;
  int64_t dangling_ends = 0;
};

// `ends` are the loaded node tables of relationships, and are null for nodes.
Result<std::shared_ptr<const LoadedTable>> LoadTable(const GraphTable& table, GraphMode mode,
                                                     bool wide_ids,
                                                     std::array<const LoadedTable*, 2> ends,
                                                     Operation& operation);

}  // namespace skipstone::graph
