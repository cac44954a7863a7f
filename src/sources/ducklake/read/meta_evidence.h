// What the list of files itself says about `filename` and `snapshot_id`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/memo.h"
#include "sources/ducklake/read/file_list.h"
#include "table/table_state.h"

namespace skipstone::ducklake {

// Says that `zone` holds no null and nothing outside `bounds`.
void SetBounds(prune::Evidence& evidence, int64_t zone, Interval bounds);

// REQUIRES: the file list outlives it.
class MetaEvidence final : public table::EvidenceSource {
 public:
  explicit MetaEvidence(const FileList& files) : files_(files) {}

  std::string evidence_name() const override { return "path and snapshot"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& path,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override;

 private:
  Result<std::shared_ptr<const prune::Evidence>> Paths() const;
  Result<std::shared_ptr<const prune::Evidence>> Snapshots() const;

  const FileList& files_;
  Memo<prune::Evidence> paths_;
  Memo<prune::Evidence> snapshots_;
};

}  // namespace skipstone::ducklake
