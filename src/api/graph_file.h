// The JSON file that declares a graph. docs/reference/graphs.md describes it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "skipstone/graph.h"

namespace skipstone {

struct GraphFile {
  // Opens the tables that the file names.
  static Result<GraphFile> Read(std::string_view path, const std::shared_ptr<Context>& context);

  std::vector<Nodes> nodes;
  std::vector<Relationships> relationships;
  std::vector<std::shared_ptr<Table>> tables;  // Behind all of those.
  std::string lake_address;                    // Empty if it names none.
};

}  // namespace skipstone
