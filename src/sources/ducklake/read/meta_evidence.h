// What the list of files itself says about `filename` and `snapshot_id`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/memo.h"
#include "sources/ducklake/read/file_list.h"
#include "table/table_state.h"

namespace skipstone {

// Says that `zone` holds no null and nothing outside `bounds`.
void SetBounds(Evidence& evidence, int64_t zone, Interval bounds);

// REQUIRES: the file list outlives it.
class MetaEvidence final : public EvidenceSource {
 public:
  explicit MetaEvidence(const FileList& files) : files_(files) {}

  std::string evidence_name() const override { return "path and snapshot"; }
  Result<std::shared_ptr<const Evidence>> FileEvidence(const ColumnPath& path,
                                                       std::span<const int64_t> undecided,
                                                       Operation& operation) const override;

 private:
  Result<std::shared_ptr<const Evidence>> Paths() const;
  Result<std::shared_ptr<const Evidence>> Snapshots() const;

  const FileList& files_;
  Memo<Evidence> paths_;
  Memo<Evidence> snapshots_;
};

}  // namespace skipstone
