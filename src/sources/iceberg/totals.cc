#include "sources/iceberg/totals.h"

#include <cstdint>
#include <optional>

#include "types/domain.h"

namespace skipstone::iceberg {
namespace {

// How many more files of one kind the summary records than the list has. Writers have got single
// totals wrong, so this is 0 if the rows are known to be all there.
int64_t FilesLacking(const Snapshot& snapshot, std::span<const ListedManifest> manifests,
                     bool of_deletes) {
  const Snapshot::Totals& totals = of_deletes ? snapshot.deletes : snapshot.data;
  // DuckDB has counted deletes as data, and then left out their own total.
  const bool counts_both = snapshot.deletes.files < 0;
  types::Int128 files = 0;
  types::Int128 rows = 0;
  bool knows_rows = totals.rows >= 0;
  for (const ListedManifest& listed : manifests) {
    if (listed.has_deletes != of_deletes && !counts_both) continue;
    if (listed.files < 0) return 0;
    files += listed.files;
    rows += listed.rows;
    knows_rows &= listed.rows >= 0;
  }
  if (files >= totals.files || (knows_rows && rows >= totals.rows)) return 0;
  return totals.files - static_cast<int64_t>(files);
}

// Each commit adds to its parent's totals, so a mistake in them stays. Unset if the parent is gone.
Result<std::optional<int64_t>> InheritedMistake(const Metadata& metadata, bool of_deletes,
                                                const ListReader& read_list) {
  if (!metadata.snapshot->parent_id) return 0;
  const auto parent = Metadata::Parse(metadata.text, {.id = metadata.snapshot->parent_id});
  if (!parent.ok()) return std::nullopt;
  const auto manifests = read_list(*parent);
  if (manifests.status().IsCancelled()) return manifests.status();
  if (!manifests.ok()) return std::nullopt;
  return FilesLacking(*parent->snapshot, *manifests, of_deletes);
}

}  // namespace

Status CheckTotals(const Metadata& metadata, std::span<const ListedManifest> manifests,
                   const ListReader& read_list) {
  const Snapshot& snapshot = *metadata.snapshot;
  if (manifests.empty() && snapshot.adds_files) {
    return Corrupt("it lists no files but the snapshot adds some; it is corrupt or cut short");
  }
  for (const bool of_deletes : {true, false}) {
    const int64_t lacking = FilesLacking(snapshot, manifests, of_deletes);
    if (lacking == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const auto inherited, InheritedMistake(metadata, of_deletes, read_list));
    // Deletes that were counted as data stay in the totals when another writer drops them.
    const bool may_be_old_mistake =
        snapshot.deletes.files < 0 && metadata.format_version > 1 && !manifests.empty();
    if (inherited ? lacking <= *inherited : may_be_old_mistake) continue;
    const int64_t recorded = (of_deletes ? snapshot.deletes : snapshot.data).files;
    return Corrupt("it lists ", recorded - lacking, of_deletes ? " delete" : " data",
                   " files but the snapshot records ", recorded, "; it is corrupt or cut short");
  }
  return Status::OK();
}

}  // namespace skipstone::iceberg
