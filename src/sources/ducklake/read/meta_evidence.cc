#include "sources/ducklake/read/meta_evidence.h"

#include <algorithm>

namespace skipstone::ducklake {

void SetBounds(prune::Evidence& evidence, int64_t zone, Interval bounds) {
  evidence.SetMin(zone, types::Int128{bounds.first});
  evidence.SetMax(zone, types::Int128{bounds.last});
  evidence.facts[zone] |= prune::Evidence::kNoNulls;
}

Result<std::shared_ptr<const prune::Evidence>> MetaEvidence::FileEvidence(
    const filter::ColumnPath& path, std::span<const int64_t> /*undecided*/,
    Operation& /*operation*/) const {
  const auto meta = files_.schema()->meta_column(path.indices[0]);
  if (meta == table::MetaColumn::kFilename) return paths_.GetOrMake([&] { return Paths(); });
  if (meta == table::MetaColumn::kSnapshotId)
    return snapshots_.GetOrMake([&] { return Snapshots(); });
  return nullptr;
}

Result<std::shared_ptr<const prune::Evidence>> MetaEvidence::Paths() const {
  auto evidence = std::make_shared<prune::Evidence>(types::Domain::kBytes, files_.size());
  for (int64_t file = 0; file < files_.size(); ++file) {
    const std::string path = files_.path(file);
    evidence->SetMin(file, path);
    evidence->SetMax(file, path);
    evidence->facts[file] |= prune::Evidence::kNoNulls;
  }
  return evidence;
}

Result<std::shared_ptr<const prune::Evidence>> MetaEvidence::Snapshots() const {
  auto evidence = std::make_shared<prune::Evidence>(types::Domain::kInteger, files_.size());
  for (int64_t file = 0; file < files_.size(); ++file) {
    // An added file may embed snapshot ids that the catalog knows nothing of.
    if (!files_.is_inlined(file) && files_.mapping(file) != nullptr) continue;
    const Interval all = files_.snapshots(file);
    SetBounds(*evidence, file, {all.first, std::min(all.last, files_.snapshot())});
  }
  return evidence;
}

}  // namespace skipstone::ducklake
