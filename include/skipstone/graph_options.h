// The options of graphs and of their queries, and what they report.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/filter.h"
#include "skipstone/gather_options.h"

namespace skipstone {

enum class GraphMode : uint8_t {
  kLazy,    // Only keys and adjacency are held. Each query reads its properties from the files.
  kMemory,  // A table's properties are loaded with it.
};

struct GraphOptions {
  GraphMode mode = GraphMode::kLazy;
  std::shared_ptr<Context> context;
};

struct CypherOptions {
  std::map<std::string, Param> params;
  Lookup lookup = Lookup::kAuto;
  // Parameters that are strings only because they were typed, as on a command line. Each is read as
  // a value of the type that it is compared with.
  std::set<std::string> untyped = {};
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
  int64_t rows_saved = 0;  // Those that were not read, since the saved index has them.
};

}  // namespace skipstone
