// Decodes a file's metadata: the footer, the statistics, the page indexes and the Bloom filters.
#include <algorithm>

#include "../fuzz_file.h"
#include "format/parquet/bloom_probe.h"
#include "format/parquet/page_indexes.h"
#include "format/parquet/trusted_statistics.h"

namespace skipstone::parquet {
namespace {

void Check(bool holds) {
  if (!holds) std::abort();
}

void CheckBoundsAreInOrder(prune::Evidence evidence) {
  const std::vector<uint8_t> facts = evidence.facts;
  for (int64_t zone = 0; zone < evidence.size(); ++zone) evidence.DropIfContradictory(zone);
  Check(facts == evidence.facts);
}

void Visit(io::InputFile& file, const Footer& footer, const FileField& field) {
  if (footer.schema().details(field).element_level > 0) return;
  for (const FileField& child : field.children) Visit(file, footer, child);
  const auto groups = static_cast<int>(std::min<size_t>(footer.row_groups().size(), 8));
  const auto evidence = RowGroupEvidence(footer, field, 0, groups);
  if (!evidence.ok()) return;
  CheckBoundsAreInOrder(*evidence);
  if (!field.is_leaf() || field.first_leaf == field.end_leaf) return;

  for (int group = 0; group < groups; ++group) {
    const ColumnChunk chunk = footer.Chunk(group, field.first_leaf).ValueOrDie();
    if (evidence->domain != types::Domain::kNone) {
      const std::array<types::ValueView, 3> values = {types::Int128{-7}, 0.0,
                                                      std::string_view("key")};
      BloomFilterMayContain(file, footer.schema(), field, chunk,
                            values[static_cast<size_t>(evidence->domain)]);
    }
    const int64_t rows = footer.row_groups()[group].num_rows;
    const auto offsets = ReadOffsetIndex(file, chunk, rows).ValueOrDie();
    if (!offsets) continue;
    Check(offsets->PageOf(0) == 0 && offsets->PageOf(rows - 1) == offsets->size() - 1);
    const auto pages = ReadColumnIndex(file, footer.schema(), field, chunk, *offsets).ValueOrDie();
    if (pages) CheckBoundsAreInOrder(*pages);
  }
}

}  // namespace
}  // namespace skipstone::parquet

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace skipstone;
  using namespace skipstone::parquet;
  Operation operation(FuzzContext());
  io::InputFile file(AsFile(data, size), operation);
  const auto footer = ReadFooter(file);
  if (!footer.ok()) return 0;
  for (const FileField& field : (*footer)->schema().fields()) Visit(file, **footer, field);
  return 0;
}
