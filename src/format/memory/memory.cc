#include "format/memory/memory.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "io/wire.h"

namespace skipstone::memory {
namespace {

// Its fields have no leaves, since nothing is stored, and no children, since nothing is matched.
class RowsSchema final : public format::FileSchema {
 public:
  RowsSchema(const arrow::Schema& schema, const std::vector<int32_t>& extra_ids) {
    std::vector<format::FileField> fields;
    const int first_extra = schema.num_fields() - static_cast<int>(extra_ids.size());
    for (int i = 0; i < schema.num_fields(); ++i) {
      fields.push_back({.field = schema.field(i),
                        .decoded_type = schema.field(i)->type(),
                        .field_id = i < first_extra ? -1 : extra_ids[i - first_extra],
                        .node = i});
    }
    SetFields(std::move(fields), nullptr);
  }

  bool mirrors_table() const override { return true; }
};

class ArrayReader final : public format::ColumnReader {
 public:
  explicit ArrayReader(ArrayPtr values) : values_(std::move(values)) {}

  Result<int64_t> BytesPerRow() override {
    return arrow::util::TotalBufferSize(*values_) / std::max<int64_t>(values_->length, 1);
  }
  Result<ArrayPtr> Read(const Rows& rows, format::Form /*form*/) override {
    return types::TakeRows(values_, rows);
  }

 private:
  ArrayPtr values_;
};

class RowsInput final : public format::GroupInput {
 public:
  explicit RowsInput(const arrow::RecordBatch& rows) : rows_(rows) {}

  Result<std::unique_ptr<format::ColumnReader>> MakeReader(
      const format::FileField& field) override {
    return std::make_unique<ArrayReader>(rows_.column_data(field.node));
  }

 private:
  const arrow::RecordBatch& rows_;
};

class RowsReader final : public format::FileReader {
 public:
  RowsReader(const arrow::RecordBatch& rows, std::shared_ptr<const format::FileSchema> schema,
             Operation& operation)
      : rows_(rows), schema_(std::move(schema)), operation_(operation), all_{0, rows.num_rows()} {}

  Operation& operation() const override { return operation_; }
  const std::shared_ptr<const format::FileSchema>& schema() const override { return schema_; }
  std::span<const format::RowGroup> groups() const override { return {&all_, 1}; }

  // The rows are few and at hand, so their statistics are computed.
  Result<prune::Evidence> GroupEvidence(const format::FileField& field, int /*first_group*/,
                                        int num_groups) const override {
    const types::Domain domain = types::DomainOf(*field.decoded_type);
    prune::Evidence of_all(domain, num_groups);
    if (num_groups == 0 || all_.num_rows == 0) return of_all;
    prune::Evidence of_each(domain, all_.num_rows);
    const auto values = rows_.column(field.node);
    for (int64_t row = 0; row < all_.num_rows; ++row) of_each.SetConstant(row, *values, row);
    of_all.Enclose(0, of_each, 0, all_.num_rows);
    return of_all;
  }

  Result<format::ColumnCost> Cost(const format::FileField& /*field*/,
                                  int /*group*/) const override {
    return format::ColumnCost();
  }
  Result<std::optional<format::FileDescription>> Describe() const override { return std::nullopt; }

  std::unique_ptr<format::GroupInput> OpenGroup(int /*group*/, format::Reach /*reach*/,
                                                Decoder /*decoder*/) const override {
    return std::make_unique<RowsInput>(rows_);
  }
  Status CheckUnchanged() const override { return Status::OK(); }

 private:
  const arrow::RecordBatch& rows_;
  std::shared_ptr<const format::FileSchema> schema_;
  Operation& operation_;
  format::RowGroup all_;
};

class RowsFormat final : public format::FileFormat {
 public:
  RowsFormat(std::shared_ptr<arrow::RecordBatch> rows, std::vector<int32_t> extra_ids)
      : rows_(std::move(rows)),
        extra_ids_(std::move(extra_ids)),
        schema_(std::make_shared<RowsSchema>(*rows_->schema(), extra_ids_)) {}

  const std::shared_ptr<arrow::RecordBatch>& rows() const { return rows_; }

  Result<std::unique_ptr<format::FileReader>> Open(const io::FileIdentity& /*file*/,
                                                   const format::OpenOptions& /*options*/,
                                                   Operation& operation) const override {
    return std::make_unique<RowsReader>(*rows_, schema_, operation);
  }

  void Write(io::WireWriter& out) const override {
    out.String("memory");
    out.Batch(rows_);
    out.Int(std::ssize(extra_ids_));
    for (const int32_t id : extra_ids_) out.Int(id);
  }

 private:
  std::shared_ptr<arrow::RecordBatch> rows_;
  std::vector<int32_t> extra_ids_;
  std::shared_ptr<const format::FileSchema> schema_;
};

}  // namespace

format::FormatPtr Format(std::shared_ptr<arrow::RecordBatch> rows, std::vector<int32_t> extra_ids) {
  return std::make_shared<RowsFormat>(std::move(rows), std::move(extra_ids));
}

format::FormatPtr ReadFormat(io::WireReader& in) {
  auto rows = in.Batch();
  std::vector<int32_t> extra_ids(in.Count());
  for (int32_t& id : extra_ids) id = static_cast<int32_t>(in.Int());
  if (rows) return Format(std::move(rows), std::move(extra_ids));
  in.Fail(Status::Invalid("rows are missing"));
  return nullptr;
}

std::shared_ptr<arrow::RecordBatch> RowsOf(const format::FileFormat& format) {
  const auto* const rows = dynamic_cast<const RowsFormat*>(&format);
  return rows != nullptr ? rows->rows() : nullptr;
}

}  // namespace skipstone::memory
