#include "format/memory/memory.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "io/wire.h"

namespace skipstone::memory {
namespace {

// Its fields have no leaves, since nothing is stored. Only structs have children.
class RowsSchema final : public format::FileSchema {
 public:
  RowsSchema(const arrow::Schema& schema, const std::vector<int32_t>& extra_ids) {
    std::vector<format::FileField> fields;
    const int first_extra = schema.num_fields() - static_cast<int>(extra_ids.size());
    for (int i = 0; i < schema.num_fields(); ++i) {
      fields.push_back(AddNode(schema.field(i), {.index = i}));
      if (i >= first_extra) fields.back().field_id = extra_ids[i - first_extra];
    }
    SetFields(std::move(fields), nullptr);
  }

  bool mirrors_table() const override { return true; }

  Result<ArrayPtr> ValuesOf(const arrow::RecordBatch& rows, int node) const {
    const auto [parent, index] = places_[node];
    if (parent < 0) return rows.column_data(index);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr around, ValuesOf(rows, parent));
    return types::StructField(around, index);
  }

 private:
  struct Place {
    int parent = -1;
    int index = 0;  // Among its siblings.
  };

  format::FileField AddNode(const std::shared_ptr<arrow::Field>& field, Place place) {
    format::FileField node{
        .field = field, .decoded_type = field->type(), .node = static_cast<int>(places_.size())};
    places_.push_back(place);
    if (field->type()->id() != arrow::Type::STRUCT) return node;
    for (int i = 0; i < field->type()->num_fields(); ++i) {
      node.children.push_back(AddNode(field->type()->field(i), {node.node, i}));
    }
    return node;
  }

  std::vector<Place> places_;  // By node.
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
  RowsInput(const arrow::RecordBatch& rows, const RowsSchema& schema)
      : rows_(rows), schema_(schema) {}

  Result<std::unique_ptr<format::ColumnReader>> MakeReader(
      const format::FileField& field) override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr values, schema_.ValuesOf(rows_, field.node));
    return std::make_unique<ArrayReader>(std::move(values));
  }

 private:
  const arrow::RecordBatch& rows_;
  const RowsSchema& schema_;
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
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr data, own_schema().ValuesOf(rows_, field.node));
    const auto values = arrow::MakeArray(data);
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
    return std::make_unique<RowsInput>(rows_, own_schema());
  }
  Status CheckUnchanged() const override { return Status::OK(); }

 private:
  const RowsSchema& own_schema() const { return static_cast<const RowsSchema&>(*schema_); }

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
