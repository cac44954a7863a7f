// What a catalog says about the values in each file. Each source asks it once for each column that
// a filter names, and keeps the answer.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/memo.h"
#include "sources/ducklake/read/file_list.h"
#include "table/table_state.h"

namespace skipstone::ducklake {

// REQUIRES: the file list outlives the source.
class ColumnEvidence : public table::EvidenceSource {
 public:
  explicit ColumnEvidence(const FileList& files) : files_(files) {}

  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& path,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const final;

 protected:
  const FileList& files() const { return files_; }

 private:
  // Null if nothing is known now. REQUIRES: `column` is a leaf, under nothing but structs.
  virtual Result<std::shared_ptr<const prune::Evidence>> Load(const table::Column& column,
                                                              bool is_top_level,
                                                              Operation& operation) const = 0;

  const FileList& files_;
  Memos<prune::Evidence> by_field_id_;
};

// From ducklake_file_column_stats and ducklake_file_variant_stats, and from the values that a file
// is given without holding them.
class CatalogStatistics final : public ColumnEvidence {
 public:
  using ColumnEvidence::ColumnEvidence;

  std::string evidence_name() const override { return "catalog statistics"; }
  Result<std::shared_ptr<const prune::Evidence>> VariantEvidence(
      const filter::ColumnPath& path, Operation& operation) const override;
  Status NoteGaps(const filter::ColumnPath& path, std::vector<std::string>& notes,
                  Operation& operation) const override;

 private:
  Result<std::shared_ptr<const prune::Evidence>> Load(const table::Column& column,
                                                      bool is_top_level,
                                                      Operation& operation) const override;
  Result<std::shared_ptr<const prune::Evidence>> LoadShredded(int32_t field_id,
                                                              const std::string& keys,
                                                              Operation& operation) const;

  Memos<prune::Evidence, std::pair<int32_t, std::string>> shredded_;
};

// From identity and bucket partitions, each file under its own spec. Partitions by year, month, day
// or hour are left to the statistics, which are tighter and do not depend on the writer's time
// zone.
class PartitionValues final : public ColumnEvidence {
 public:
  using ColumnEvidence::ColumnEvidence;

  std::string evidence_name() const override { return "partition values"; }

 private:
  Result<std::shared_ptr<const prune::Evidence>> Load(const table::Column& column,
                                                      bool is_top_level,
                                                      Operation& operation) const override;
};

}  // namespace skipstone::ducklake
