// Any bytes are a saved index or an error, and what one gives is within bounds. The input is tried
// as a file, and again with true checksums, so that changes reach what lies behind those.
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "base/byte_cursor.h"
#include "graph/store/saved_table.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kFuzzedNodes = 3;

void UseNodes(const LoadedTable& loaded) {
  const ArrayPtr keys = loaded.KeysOf(Sequence<uint64_t>(0, loaded.size)).ValueOrDie();
  for (const uint64_t node : loaded.FindNodes(expr::Vector::Flat(keys)).ValueOrDie()) {
    if (node != kNoElement && std::cmp_greater_equal(node, loaded.size)) std::abort();
  }
}

void UseLists(const LoadedTable& loaded) {
  for (const Adjacency& adjacency : loaded.from_end) {
    adjacency.Visit([&](const auto& lists) {
      for (int64_t node = 0; node < kFuzzedNodes; ++node) {
        lists.Between(node, 1);
        for (const auto next : lists.Of(node)) {
          if (next.node >= kFuzzedNodes || std::cmp_greater_equal(next.edge, loaded.size)) {
            std::abort();
          }
          if (loaded.row_ids.Rank(loaded.row_ids.Of({{next.edge}})[0]) >= loaded.size) std::abort();
        }
      }
    });
  }
}

void UseSaved(std::string_view bytes) {
  Operation operation(nullptr);
  const auto empty = [&] { return LoadedTable{ops::Allowance(operation.runtime().budget, "")}; };
  LoadedTable nodes = empty();
  nodes.keys = NodeKeys(arrow::int64(), false);
  nodes.keys.Insert(
      expr::Vector::Flat(ArrayOf(arrow::int64(), Sequence<int64_t>(0, kFuzzedNodes))));
  nodes.size = kFuzzedNodes;
  for (const TypePtr& key : {arrow::int64(), arrow::binary(), TypePtr()}) {
    std::shared_ptr<arrow::Buffer> copy = arrow::AllocateBuffer(std::ssize(bytes)).ValueOrDie();
    std::ranges::copy(bytes, copy->mutable_data_as<char>());
    auto file = index::SectionFile::Of({.bytes = std::move(copy)});
    if (!file.ok()) return;
    LoadedTable loaded = empty();
    if (key) {
      loaded.keys = NodeKeys(key, false);
    } else {
      loaded.ends = {&nodes, &nodes};
    }
    if (AdoptSaved(*std::move(file), loaded, operation).ok()) (key ? UseNodes : UseLists)(loaded);
  }
}

// The sections and facts of a file in which anything but the sections' lengths may have changed.
std::string WithTrueChecksums(std::string_view bytes) {
  constexpr size_t kEdge = 16;
  if (bytes.size() < 2 * kEdge) return "";
  const auto length = Load<uint64_t>(bytes.data() + bytes.size() - kEdge);
  if (length > bytes.size() - (2 * kEdge)) return "";
  ByteCursor directory(bytes.substr(bytes.size() - kEdge - length, length));
  ByteCursor in(bytes.substr(kEdge));
  std::string file;
  index::SectionWriter out([&](std::string_view part) {
    file += part;
    return Status::OK();
  });
  directory.Fixed<uint64_t>();
  for (auto left = directory.Fixed<uint64_t>(); left > 0 && directory.ok(); --left) {
    const std::string_view section = in.Bytes(directory.Fixed<uint64_t>());
    out.AddBytes(section);
    out.EndSection();
    in.Bytes((-section.size() % kEdge) + (section.empty() ? 0 : kEdge));
  }
  directory.Bytes(directory.Fixed<uint64_t>() * kEdge);
  std::vector<uint64_t> facts;
  while (directory.left() > 0) facts.push_back(directory.Fixed<uint64_t>());
  if (!out.Finish({}, facts).ok()) std::abort();
  return file;
}

}  // namespace
}  // namespace skipstone::graph

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  skipstone::graph::UseSaved(bytes);
  skipstone::graph::UseSaved(skipstone::graph::WithTrueChecksums(bytes));
  return 0;
}
