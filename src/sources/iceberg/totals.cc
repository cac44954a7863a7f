#include "sources/iceberg/totals.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "types/domain.h"

namespace skipstone::iceberg {
namespace {

using types::Int128;

// DuckDB has counted deletes as data, and then left out their own total.
bool MayCountDeletesAsData(const Snapshot& snapshot) { return snapshot.deletes.files < 0; }

// How a list compares with one of the summary's totals.
struct Shortfall {
  Int128 files = 0;  // How many more the summary records.
  bool has_all_rows = false;
  // Files that the snapshot removed and did not subtract. DuckDB forgets the deletion vectors that
  // it replaces, and Java and pyiceberg subtract a file once though it was listed twice.
  Int128 unsubtracted = 0;
};

// Unset if the list does not count its files.
std::optional<Shortfall> ShortfallOf(const Snapshot& snapshot,
                                     std::span<const ListedManifest> manifests, bool of_deletes,
                                     bool of_both) {
  const Snapshot::Totals& totals = of_deletes ? snapshot.deletes : snapshot.data;
  Int128 files = 0;
  Int128 rows = 0;
  Int128 removed = 0;
  bool knows_rows = totals.rows >= 0;
  for (const ListedManifest& listed : manifests) {
    if (listed.has_deletes != of_deletes && !of_both) continue;
    if (listed.files < 0) return std::nullopt;
    if (listed.snapshot_id == snapshot.id) removed += std::max<int64_t>(listed.removed_files, 0);
    if (listed.files == 0) continue;
    files += listed.files;
    rows += listed.rows;
    knows_rows &= listed.rows >= 0;
  }
  removed -= std::max<int64_t>(totals.removed_files, 0);
  if (of_both) removed -= std::max<int64_t>(snapshot.deletes.removed_files, 0);
  return Shortfall{.files = std::max<Int128>(totals.files - files, 0),
                   .has_all_rows = knows_rows && rows >= totals.rows,
                   .unsubtracted = std::max<Int128>(removed, 0)};
}

// Each commit adds to its parent's totals, so a mistake in them stays. Unset if the parent is gone.
Result<std::optional<Int128>> InheritedMistake(const Metadata& metadata,
                                               std::span<const ListedManifest> manifests,
                                               bool of_deletes, const ListReader& read_list) {
  const Snapshot& snapshot = *metadata.snapshot;
  if (!snapshot.parent_id) {
    // pyiceberg forgets a parent that it expires.
    const auto is_later = [](const ListedManifest& listed) { return listed.sequence > 1; };
    return std::ranges::any_of(manifests, is_later) ? std::nullopt : std::optional<Int128>(0);
  }
  const auto parent = Metadata::Parse(metadata.text, {.id = snapshot.parent_id});
  if (!parent.ok()) return std::nullopt;
  const auto earlier = read_list(*parent);
  if (earlier.status().IsCancelled()) return earlier.status();
  if (!earlier.ok()) return std::nullopt;
  // Deletes that were counted as data stay in that total when another writer drops them, or starts
  // to count them apart.
  const bool of_both = !of_deletes && MayCountDeletesAsData(snapshot);
  const auto shortfall = ShortfallOf(*parent->snapshot, *earlier, of_deletes, of_both);
  if (!shortfall) return std::nullopt;
  return shortfall->files + (of_both ? std::max<int64_t>(snapshot.deletes.removed_files, 0) : 0);
}

// Avro's writers start another block after 16,000 bytes or more. So a list that is cut between two
// is empty or long.
bool IsTooShortToBeCut(std::span<const ListedManifest> manifests) {
  constexpr size_t kShortBytes = 8000;
  constexpr size_t kMostBytesOfNumbers = 64;
  size_t bytes = 0;
  for (const ListedManifest& listed : manifests) {
    bytes += listed.path.size() + kMostBytesOfNumbers;
    for (const PartitionSummary& summary : listed.partitions) {
      bytes += summary.lower.value_or("").size() + summary.upper.value_or("").size();
    }
  }
  return bytes > 0 && bytes < kShortBytes;
}

}  // namespace

Status CheckTotals(const Metadata& metadata, std::span<const ListedManifest> manifests,
                   const ListReader& read_list) {
  const Snapshot& snapshot = *metadata.snapshot;
  const bool has_files =
      std::ranges::any_of(manifests, [](const ListedManifest& each) { return each.files != 0; });
  if (!has_files && snapshot.adds_files) {
    return Corrupt("it lists no files but the snapshot adds some; it is corrupt or cut short");
  }
  const bool of_both = MayCountDeletesAsData(snapshot);
  for (const bool of_deletes : {true, false}) {
    const auto lacking = ShortfallOf(snapshot, manifests, of_deletes, of_both);
    // Writers have got single totals wrong.
    if (!lacking || lacking->has_all_rows || lacking->files <= lacking->unsubtracted) continue;
    ARROW_ASSIGN_OR_RAISE(const auto inherited,
                          InheritedMistake(metadata, manifests, of_deletes, read_list));
    const bool may_be_old_mistake =
        IsTooShortToBeCut(manifests) || (of_both && metadata.format_version > 1 && has_files);
    if (inherited ? lacking->files <= lacking->unsubtracted + *inherited : may_be_old_mistake) {
      continue;
    }
    const int64_t recorded = (of_deletes ? snapshot.deletes : snapshot.data).files;
    return Corrupt("it lists ", recorded - static_cast<int64_t>(lacking->files),
                   of_deletes ? " delete" : " data", " files but the snapshot records ", recorded,
                   "; it is corrupt or cut short");
  }
  return Status::OK();
}

}  // namespace skipstone::iceberg
