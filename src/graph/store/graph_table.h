// One table of nodes or relationships: where its rows are, and what is held of it once loaded.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/store/adjacency.h"
#include "graph/store/element_rows.h"
#include "graph/store/node_keys.h"
#include "graph/values/cypher_type.h"
#include "ops/allowance.h"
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
  // If set, the elements are not those rows but the distinct values of some of their columns, and
  // this is their schema.
  std::shared_ptr<arrow::Schema> distinct;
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
  // The columns of the scan or the rows that keys are read from. Only distinct values have others.
  std::vector<int> stored_keys;
  std::string signature;  // Its name and those of its ends, which no other table of the graph has.
};

// Immutable. Elements are numbered by position if `store` is set, and otherwise by row id.
struct LoadedTable {
  // Of nodes. The number of the node that has each key, or kNoElement.
  Result<std::vector<uint64_t>> FindNodes(const expr::Vector& sought) const {
    return keys.Find(sought);
  }
  // Of nodes, by their numbers.
  Result<ArrayPtr> KeysOf(std::span<const uint64_t> nodes) const { return keys.Of(nodes); }
  // False once its saved index, or that of an end, has proved damaged. Whatever it has given may
  // then have been wrong, though never out of bounds.
  bool is_sound() const;

  ops::Allowance allowance;
  int64_t size = 0;
  bool wide_ids = false;  // Otherwise its elements, and the nodes at their ends, fit 32 bits.
  bool has_rows = true;   // Distinct values have neither a store nor row ids.
  std::shared_ptr<const scan::RowStore> store;  // Every property, unless they stay in the files.
  ElementRows row_ids;

  std::shared_ptr<const index::SectionFile> saved;  // Holds the first `saved_rows` elements.
  int64_t saved_rows = 0;
  bool is_all_saved = false;  // No file has been added since.

  NodeKeys keys;  // Of nodes.

  // The rest is of relationships.
  std::array<const LoadedTable*, 2> ends{};
  std::array<Adjacency, 2> from_end;  // Forward, then backward.
  int64_t null_ends = 0;
  int64_t dangling_ends = 0;
};

}  // namespace skipstone::graph
