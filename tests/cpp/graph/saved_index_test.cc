// Saved indexes that version 1 wrote. docs/internals/formats.md says what they hold.
#include <arrow/array/array_binary.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "check.h"
#include "graph/store/saved_table.h"

namespace skipstone::graph {
namespace {

TEST(SavedIndex, ReadsVersion1) {
  Operation operation(nullptr);
  const auto adopt = [&](const std::string& name, LoadedTable& loaded) {
    const std::string path = SKIPSTONE_SOURCE_DIR "/tests/data/adjacency_v1/" + name;
    const auto file = Must(index::SectionFile::Of(*Must(io::MappedFile::Open(path, operation))));
    Must(AdoptSaved(file, loaded, operation));
  };
  LoadedTable nodes{ops::Allowance(operation.runtime().budget, "nodes")};
  nodes.keys = NodeKeys(arrow::utf8(), false);
  adopt("nodes.adj", nodes);
  const ArrayPtr keys = Must(nodes.KeysOf({{2, 0, 1}}));
  EXPECT_EQ(arrow::StringArray(keys).GetString(0), "ccc");
  EXPECT_EQ(Must(nodes.FindNodes(expr::Vector::Flat(keys))), (std::vector<uint64_t>{2, 0, 1}));

  LoadedTable links{ops::Allowance(operation.runtime().budget, "links")};
  links.ends = {&nodes, &nodes};
  adopt("links.adj", links);
  EXPECT_EQ(links.row_ids.Of({{0, 1, 2}}), (std::vector<int64_t>{0, 2, 3}));
  using Hops = std::vector<std::pair<int, int>>;
  const auto hops = [&](int end, ElementId node) {
    Hops found;
    for (const auto next : links.from_end[end].lists<uint32_t>().Of(node)) {
      found.emplace_back(next.node, next.edge);
    }
    return found;
  };
  EXPECT_EQ(hops(0, 0), (Hops{{1, 1}, {2, 0}}));
  EXPECT_EQ(hops(0, 1), Hops());
  EXPECT_EQ(hops(1, 2), (Hops{{0, 0}, {2, 2}}));
  EXPECT_TRUE(links.is_sound());
}

}  // namespace
}  // namespace skipstone::graph
