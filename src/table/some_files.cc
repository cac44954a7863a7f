#include "table/some_files.h"

#include <string>
#include <string_view>
#include <utility>

#include "io/wire.h"

namespace skipstone::table {
namespace {

class SomeFilesState final : public TableState, public EvidenceSource {
 public:
  SomeFilesState(std::shared_ptr<const TableSchema> schema, std::vector<DataFile> files)
      : schema_(std::move(schema)), files_(std::move(files)) {}

  std::string_view format() const override { return "files"; }
  const std::shared_ptr<const TableSchema>& schema() const override { return schema_; }
  int64_t num_files() const override { return std::ssize(files_); }
  io::FileIdentity identity(int64_t index) const override { return files_[index].identity; }
  Result<DataFile> File(int64_t index, Operation& /*operation*/) const override {
    return files_[index];
  }
  std::vector<const EvidenceSource*> own_evidence() const override { return {this}; }
  void Describe(TableInfo& /*info*/) const override {}
  Result<Ptr> Refresh(Operation& /*operation*/) const override { return Unsupported(); }
  void Write(io::WireWriter& out) const override { out.Fail(Unsupported()); }

  std::string evidence_name() const override { return "nothing"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
      const filter::ColumnPath& /*column*/, std::span<const int64_t> /*undecided*/,
      Operation& /*operation*/) const override {
    return nullptr;
  }

 private:
  static Status Unsupported() { return Status::Invalid("part of a table can only be scanned"); }

  std::shared_ptr<const TableSchema> schema_;
  std::vector<DataFile> files_;
};

}  // namespace

TableState::Ptr TableOfFiles(std::shared_ptr<const TableSchema> schema,
                             std::vector<DataFile> files) {
  return std::make_shared<SomeFilesState>(std::move(schema), std::move(files));
}

Result<TableState::Ptr> SomeFiles(const TableState& table, std::span<const int64_t> files,
                                  Operation& operation) {
  ARROW_RETURN_NOT_OK(table.LearnRowIds(table.num_files(), operation));
  std::vector<DataFile> chosen;
  for (const int64_t file : files) {
    ARROW_ASSIGN_OR_RAISE(chosen.emplace_back(), table.File(file, operation));
  }
  return TableOfFiles(table.schema(), std::move(chosen));
}

}  // namespace skipstone::table
