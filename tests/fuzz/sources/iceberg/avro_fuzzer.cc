// Any bytes as a manifest list or a manifest give an error, or entries that can be used.
#include <arrow/type.h>

#include <cstdlib>
#include <string_view>
#include <vector>

#include "sources/iceberg/evidence.h"
#include "sources/logged/columns.h"

namespace skipstone::iceberg {
namespace {

constexpr int64_t kMostBytes = 1 << 20;

void UseEntries(const Manifest& manifest, const logged::StoredStatistics& statistics,
                const PartitionSpec& spec, const table::Column& column) {
  const arrow::DataType& type = *column.field->type();
  for (size_t i = 0; i < manifest.entries.size(); ++i) {
    const Entry& entry = manifest.entries[i];
    if (manifest.Path(i).empty() || entry.rows < 0) std::abort();
    prune::Evidence evidence(types::DomainOf(type), 2);
    ApplyStatistics(
        manifest.Find(manifest.deletes.empty() ? statistics[i] : manifest.deletes.at(i).statistics,
                      column.field_id),
        entry.rows, type, false, evidence, 0);
    ApplyPartition(manifest.partitions.at(entry.partition), spec, column, evidence, 1);
  }
}

void Fuzz(std::string_view bytes) {
  const auto list = DecodeManifestList(bytes, kMostBytes);
  const auto transform = static_cast<Transform>(bytes.size() % static_cast<int>(Transform::kOther));
  const Metadata metadata = {.specs = {{0, {}}, {1, {{1, 1000, transform, 10}}}}};
  logged::StoredStatistics statistics;
  auto manifest =
      Manifest::Decode(bytes, {.first_row_id = 0}, metadata.specs, kMostBytes, statistics);
  if (!manifest.ok()) {
    manifest =
        Manifest::Decode(bytes, {.has_deletes = true}, metadata.specs, kMostBytes, statistics);
  }
  for (const TypePtr& type : {arrow::int64(), arrow::float32(), arrow::utf8(), arrow::date32(),
                              arrow::decimal128(38, 2), arrow::timestamp(arrow::TimeUnit::NANO)}) {
    table::Column column = logged::LeafColumn("x", type);
    column.field_id = 1;
    if (manifest.ok())
      UseEntries(*manifest, statistics, metadata.specs.at(manifest->spec_id), column);
    for (ListedManifest listed : list.ValueOr(std::vector<ListedManifest>())) {
      listed.spec_id = 1;
      ManifestEvidence({&listed, 1}, metadata, column);
    }
  }
}

}  // namespace
}  // namespace skipstone::iceberg

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skipstone::iceberg::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
