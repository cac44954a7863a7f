// One snapshot of a DuckLake table.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "sources/ducklake/read/column_evidence.h"
#include "sources/ducklake/read/file_list.h"
#include "sources/ducklake/read/meta_evidence.h"
#include "sources/ducklake/read/row_ids.h"
#include "table/table_state.h"

namespace skipstone::ducklake {

// A list of files with all the evidence about it.
struct LakeFiles {
  explicit LakeFiles(FileList files) : list(std::move(files)) {}
  LakeFiles(const LakeFiles&) = delete;
  LakeFiles& operator=(const LakeFiles&) = delete;

  std::vector<const table::EvidenceSource*> sources() const {
    return {&meta, &statistics, &partitions, &row_ids};
  }
  // Whether `other` has the same data files and delete files.
  bool SameFiles(const LakeFiles& other) const;

  const FileList list;
  const MetaEvidence meta{list};
  const CatalogStatistics statistics{list};
  const PartitionValues partitions{list};
  RowIds row_ids{list};
};

// All but the evidence is fetched when it is made, so reading a file never asks the catalog.
class LakeState final : public table::TableState {
 public:
  using Ptr = std::shared_ptr<const LakeState>;
  static constexpr std::string_view kFormat = "ducklake";

  // Without `snapshot`, the newest.
  static Result<Ptr> Open(const Catalog& catalog, std::string_view name,
                          std::optional<int64_t> snapshot);
  static Result<Ptr> Open(const Catalog& catalog, int64_t table_id, int64_t snapshot);
  static Result<table::TableState::Ptr> Read(io::WireReader& in);
  explicit LakeState(FileList files) : files_(std::move(files)) {}

  const LakeFiles& files() const { return files_; }
  const TableRows& rows() const { return files_.list.rows(); }
  // The same table as the catalog describes it now, at `snapshot` or else at the newest.
  Result<Ptr> Reload(std::optional<int64_t> snapshot) const;
  // The same, for a handle that moves on unasked. If rows may have lost their ids meanwhile, the
  // result refuses to look ids up.
  Result<Ptr> Follow(std::optional<int64_t> snapshot, Operation& operation) const;
  // Keeps DuckDB's automatic compaction away from the table.
  Status ProtectRowIds() const;

  std::string_view format() const override { return kFormat; }
  std::optional<int64_t> version() const override { return files_.list.snapshot(); }
  std::string shared_history() const override;
  const std::shared_ptr<const table::TableSchema>& schema() const override {
    return files_.list.schema();
  }
  int64_t num_files() const override { return files_.list.size(); }
  int64_t num_stored_files() const override { return files_.list.num_data_files(); }
  io::FileIdentity identity(int64_t index) const override { return files_.list.identity(index); }
  Result<table::DataFile> File(int64_t index, Operation& /*operation*/) const override {
    return files_.list.Visible(index);
  }
  std::vector<const table::EvidenceSource*> own_evidence() const override {
    return files_.sources();
  }
  index::IndexPlace index_place() const override;
  const table::RowLocator* locator() const override { return &files_.row_ids; }
  void Describe(TableInfo& info) const override;
  std::string_view how_to_rewrite() const override {
    return "call compact(rewrite=True) or run skipstone compact --rewrite";
  }
  Result<std::optional<table::CompactionNeeds>> FindCompactionNeeds() const override;
  Result<std::shared_ptr<const table::TableState>> Refresh(Operation& operation) const override;
  Result<std::shared_ptr<const table::TableState>> AtVersion(
      int64_t version, Operation& /*operation*/) const override {
    return Reload(version);
  }
  Result<std::shared_ptr<const table::TableState>> Relocate(Operation& operation) const override;
  std::shared_ptr<const table::TableState> Successor() const override { return successor_.Get(); }
  void Write(io::WireWriter& out) const override;

 private:
  static Result<std::shared_ptr<LakeState>> Make(TableRows rows, const LakeState* earlier);

  LakeFiles files_;
  Memo<LakeState> successor_;
};

// For the verbs that only a lake has. The error says that only a table in a lake `does` that.
Result<LakeState::Ptr> InLake(const table::TableState::Ptr& state, std::string_view does);

}  // namespace skipstone::ducklake
