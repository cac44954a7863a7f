#include "plan/task_table.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace skipstone::plan {
namespace {

// What the source knew has already chosen the files, so only their footers are left to speak.
class TaskTable final : public table::TableState, table::EvidenceSource {
 public:
  TaskTable(std::shared_ptr<const table::TableSchema> schema, std::shared_ptr<const ReadTask> task)
      : schema_(std::move(schema)), task_(std::move(task)) {}

  std::string_view format() const override { return "task"; }
  const std::shared_ptr<const table::TableSchema>& schema() const override { return schema_; }
  int64_t num_files() const override { return std::ssize(task_->pieces); }
  io::FileIdentity identity(int64_t index) const override {
    return task_->pieces[index].file->identity;
  }
  Result<table::DataFile> File(int64_t index, Operation& /*operation*/) const override {
    return *task_->pieces[index].file;
  }
  std::vector<const EvidenceSource*> own_evidence() const override { return {this}; }
  void Describe(TableInfo& /*info*/) const override {}
  Result<Ptr> Refresh(Operation& /*operation*/) const override {
    return TableOfTask(schema_, task_);
  }
  void Write(io::WireWriter& out) const override { task_->Write(out); }

 private:
  std::string evidence_name() const override { return "task"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
      const filter::ColumnPath& /*column*/, std::span<const int64_t> /*undecided*/,
      Operation& /*operation*/) const override {
    return nullptr;
  }

  std::shared_ptr<const table::TableSchema> schema_;
  std::shared_ptr<const ReadTask> task_;
};

}  // namespace

table::TableState::Ptr TableOfTask(std::shared_ptr<const table::TableSchema> schema,
                                   std::shared_ptr<const ReadTask> task) {
  return std::make_shared<TaskTable>(std::move(schema), std::move(task));
}

}  // namespace skipstone::plan
