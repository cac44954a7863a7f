#include "sources/ducklake/read/meta_evidence.h"

#include <algorithm>

namespace skipstone {

void SetBounds(Evidence& evidence, int64_t zone, Interval bounds) {
  evidence.SetMin(zone, Int128{bounds.first});
  evidence.SetMax(zone, Int128{bounds.last});
  evidence.facts[zone] |= Evidence::kNoNulls;
}

Result<std::shared_ptr<const Evidence>> MetaEvidence::FileEvidence(
    const ColumnPath& path, std::span<const int64_t> /*undecided*/,
    Operation& /*operation*/) const {
  const auto meta = files_.schema()->meta_column(path.indices[0]);
  if (meta == MetaColumn::kFilename) return paths_.GetOrMake([&] { return Paths(); });
  if (meta == MetaColumn::kSnapshotId) return snapshots_.GetOrMake([&] { return Snapshots(); });
  return nullptr;
}

Result<std::shared_ptr<const Evidence>> MetaEvidence::Paths() const {
  auto evidence = std::make_shared<Evidence>(Domain::kBytes, files_.size());
  for (int64_t file = 0; file < files_.size(); ++file) {
    const std::string path = files_.path(file);
    evidence->SetMin(file, path);
    evidence->SetMax(file, path);
    evidence->facts[file] |= Evidence::kNoNulls;
  }
  return evidence;
}

Result<std::shared_ptr<const Evidence>> MetaEvidence::Snapshots() const {
  auto evidence = std::make_shared<Evidence>(Domain::kInteger, files_.size());
  for (int64_t file = 0; file < files_.size(); ++file) {
    // An added file may embed snapshot ids that the catalog knows nothing of.
    if (!files_.is_inlined(file) && files_.mapping(file) != nullptr) continue;
    const Interval all = files_.snapshots(file);
    SetBounds(*evidence, file, {all.first, std::min(all.last, files_.snapshot())});
  }
  return evidence;
}

}  // namespace skipstone
