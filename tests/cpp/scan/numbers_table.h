// A source and a format of the tests' own: scans need nothing of Parquet.
#pragma once

#include <arrow/array/builder_primitive.h>
#include <arrow/type.h>

#include <atomic>
#include <memory>
#include <vector>

#include "check.h"
#include "format/file_reader.h"
#include "table/table_state.h"

namespace skipstone::scan {

constexpr int64_t kGroupRows = 100;
constexpr int kGroups = 4;  // In a file.
constexpr int64_t kFileRows = kGroups * kGroupRows;

struct Reads {
  std::atomic<int64_t> values = 0;
  int64_t fails_at = -1;  // Reading this id is an error.
};

// `id` counts the table's rows, and `part` is the file's number. Bounds are exact.
class NumbersFile final : public format::FileReader {
 public:
  NumbersFile(int64_t file, Reads& reads, Operation& operation)
      : file_(file), reads_(reads), operation_(operation) {
    std::vector<format::FileField> fields;
    for (int node = 0; const char* name : {"id", "part"}) {
      fields.push_back(
          {arrow::field(name, arrow::int64()), arrow::int64(), -1, {}, node, node + 1, node});
      ++node;
    }
    schema_ = std::make_shared<format::FileSchema>(std::move(fields));
    for (int group = 0; group < kGroups; ++group)
      groups_.push_back({group * kGroupRows, kGroupRows});
  }

  Operation& operation() const override { return operation_; }
  const std::shared_ptr<const format::FileSchema>& schema() const override { return schema_; }
  std::span<const format::RowGroup> groups() const override { return groups_; }

  Result<prune::Evidence> GroupEvidence(const format::FileField& field, int first_group,
                                        int num_groups) const override {
    prune::Evidence evidence(types::Domain::kInteger, num_groups);
    for (int zone = 0; zone < num_groups; ++zone) {
      evidence.SetMin(zone, types::Int128{Value(field.node, first_group + zone, 0)});
      evidence.SetMax(zone, types::Int128{Value(field.node, first_group + zone, kGroupRows - 1)});
      evidence.facts[zone] |= prune::Evidence::kNoNulls | prune::Evidence::kExactBounds;
    }
    return evidence;
  }

  // So large that each row group is a task.
  Result<format::ColumnCost> Cost(const format::FileField&, int) const override {
    return format::ColumnCost{.bytes = 1 << 20, .pages = 1};
  }
  Result<std::optional<format::FileDescription>> Describe() const override { return std::nullopt; }
  std::unique_ptr<format::GroupInput> OpenGroup(int group, format::Reach, Decoder) const override {
    return std::make_unique<Column>(*this, group, 0);
  }
  Status CheckUnchanged() const override { return Status::OK(); }

 private:
  struct Column final : format::GroupInput, format::ColumnReader {
    Column(const NumbersFile& file, int group, int node) : file(file), group(group), node(node) {}

    Result<std::unique_ptr<ColumnReader>> MakeReader(const format::FileField& field) override {
      return std::make_unique<Column>(file, group, field.node);
    }
    Result<int64_t> BytesPerRow() override { return 8; }
    Result<ArrayPtr> Read(const Rows& rows, format::Form) override {
      arrow::Int64Builder values;
      for (int64_t i = 0; i < rows.count; ++i) {
        if (file.Value(0, group, rows[i]) == file.reads_.fails_at) return Corrupt("a bad page");
        Must(values.Append(file.Value(node, group, rows[i])));
      }
      file.reads_.values += rows.count;
      return Must(values.Finish())->data();
    }

    const NumbersFile& file;
    int group;
    int node;
  };

  int64_t Value(int node, int group, int64_t row) const {
    return node == 1 ? file_ : (file_ * kFileRows) + (group * kGroupRows) + row;
  }

  int64_t file_;
  Reads& reads_;
  Operation& operation_;
  std::shared_ptr<const format::FileSchema> schema_;
  std::vector<format::RowGroup> groups_;
};

class NumbersFormat final : public format::FileFormat {
 public:
  Result<std::unique_ptr<format::FileReader>> Open(const io::FileIdentity& file,
                                                   const format::OpenOptions&,
                                                   Operation& operation) const override {
    return std::make_unique<NumbersFile>(std::stoi(file.path), reads, operation);
  }
  void Write(io::WireWriter&) const override {}

  mutable Reads reads;
};

class NumbersTable final : public table::TableState, table::EvidenceSource {
 public:
  explicit NumbersTable(int64_t files) : files_(files) {}

  Reads& reads() const { return format_->reads; }

  std::string_view format() const override { return "numbers"; }
  const std::shared_ptr<const table::TableSchema>& schema() const override { return schema_; }
  int64_t num_files() const override { return files_; }
  io::FileIdentity identity(int64_t index) const override { return {std::to_string(index)}; }
  Result<table::DataFile> File(int64_t index, Operation&) const override {
    return table::DataFile{.identity = identity(index), .format = format_};
  }
  std::vector<const EvidenceSource*> own_evidence() const override { return {this}; }
  void Describe(TableInfo&) const override {}
  Result<Ptr> Refresh(Operation&) const override { return Status::NotImplemented("it is fixed"); }
  void Write(io::WireWriter&) const override {}

 private:
  std::string evidence_name() const override { return "nothing"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const expr::ColumnPath&,
                                                              std::span<const int64_t>,
                                                              Operation&) const override {
    return nullptr;
  }

  int64_t files_;
  std::shared_ptr<NumbersFormat> format_ = std::make_shared<NumbersFormat>();
  std::shared_ptr<const table::TableSchema> schema_ = std::make_shared<table::TableSchema>(
      table::TableRules(),
      std::vector{table::Column::FromField(arrow::field("id", arrow::int64())),
                  table::Column::FromField(arrow::field("part", arrow::int64()))});
};

}  // namespace skipstone::scan
