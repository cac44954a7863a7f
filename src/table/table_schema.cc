#include "table/table_schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <utility>

#include "io/wire.h"
#include "types/arrays.h"

namespace skipstone::table {
namespace {

void WriteExtras(const Column& column, io::WireWriter& out) {
  out.Int(column.field_id);
  out.Array(column.initial_default);
  out.String(column.refusal);
  out.Int(static_cast<int64_t>(column.variant));
  out.Int(std::ssize(column.stored_names));
  for (const std::string& name : column.stored_names) out.String(name);
  out.Int(std::ssize(column.children));
  for (const Column& child : column.children) WriteExtras(child, out);
}

void ReadExtras(Column& column, io::WireReader& in) {
  column.field_id = static_cast<int32_t>(in.Int());
  column.initial_default = in.Array();
  column.refusal = in.String();
  column.variant = static_cast<Variant>(in.Int());
  column.stored_names.resize(in.Count());
  for (std::string& name : column.stored_names) name = in.String();
  const int64_t children = in.Count();
  if (children > std::ssize(column.children)) in.Fail(Status::Invalid("a column is malformed"));
  column.children.resize(std::min<size_t>(children, column.children.size()));
  for (Column& child : column.children) ReadExtras(child, in);
}

}  // namespace

Column Column::FromField(std::shared_ptr<arrow::Field> field) {
  Column column{.field = std::move(field)};
  TypePtr type = types::WithoutExtension(column.field->type());
  if (type->id() == arrow::Type::MAP) type = type->field(0)->type();
  for (const auto& child : type->fields()) column.children.push_back(FromField(child));
  return column;
}

std::shared_ptr<arrow::Field> GeometryField(std::string name, std::string_view crs,
                                            std::string_view edges) {
  rapidjson::StringBuffer json;
  rapidjson::Writer writer(json);
  writer.StartObject();
  for (const auto& [key, value] : {std::pair("crs", crs), std::pair("edges", edges)}) {
    if (value.empty()) continue;
    writer.Key(key);
    writer.String(value.data(), static_cast<rapidjson::SizeType>(value.size()));
  }
  writer.EndObject();
  return arrow::field(
      std::move(name), arrow::binary(),
      arrow::key_value_metadata({"ARROW:extension:name", "ARROW:extension:metadata"},
                                {"geoarrow.wkb", json.GetString()}));
}

bool IsGeometry(const Column& column) {
  const auto& metadata = column.field->metadata();
  return metadata && metadata->Get("ARROW:extension:name").ValueOr("") == "geoarrow.wkb";
}

TableSchema::TableSchema(TableRules rules, std::vector<Column> columns,
                         std::shared_ptr<const arrow::KeyValueMetadata> metadata,
                         ListingFacts listing)
    : rules_(std::move(rules)), columns_(std::move(columns)), listing_(std::move(listing)) {
  arrow::FieldVector fields;
  for (const Column& column : columns_) fields.push_back(column.field);
  arrow_schema_ = arrow::schema(fields, std::move(metadata));

  const auto add = [&](MetaColumn meta, const std::string& plain_name, const TypePtr& type) {
    for (const std::string& name : {plain_name, "_" + plain_name}) {
      const bool taken = std::ranges::any_of(columns_, [&](const Column& column) {
        return arrow::internal::AsciiEqualsCaseInsensitive(column.field->name(), name);
      });
      if (taken) continue;
      const bool tied = meta == MetaColumn::kRowId && !listing_id().empty();
      fields.push_back(arrow::field(
          name, type,
          tied ? arrow::key_value_metadata({"skipstone.listing_id"}, {listing_id()}) : nullptr));
      meta_columns_.push_back(meta);
    }
  };
  add(MetaColumn::kRowId, "rowid", arrow::int64());
  if (rules_.has_snapshot_id) add(MetaColumn::kSnapshotId, "snapshot_id", arrow::int64());
  add(MetaColumn::kFilename, "filename", arrow::utf8());
  name_schema_ = arrow::schema(std::move(fields));
}

std::optional<MetaColumn> TableSchema::meta_column(int index) const {
  if (index < std::ssize(columns_)) return std::nullopt;
  return meta_columns_[index - columns_.size()];
}

bool TableSchema::IsVariant(std::span<const int> path) const {
  if (meta_column(path[0])) return false;
  const Column* column = &columns_[path[0]];
  for (const int index : path.subspan(1)) column = &column->children[index];
  return column->variant != Variant::kNo;
}

void TableSchema::Write(io::WireWriter& out) const {
  out.Int(static_cast<int64_t>(rules_.matching));
  out.Int(static_cast<int64_t>(rules_.cast));
  out.Int(rules_.has_snapshot_id);
  out.Int(rules_.files_embed_ids);
  out.Int(rules_.shows_meta_columns);
  out.Int(rules_.unstored_columns);
  out.Int(rules_.files_keep_ids);
  out.String(rules_.kept_ids_name);
  out.String(rules_.numbering_id);
  out.Schema(arrow_schema_);
  for (const Column& column : columns_) WriteExtras(column, out);
  out.String(listing_.id);
  out.Int(listing_.from_first_file);
}

std::shared_ptr<const TableSchema> TableSchema::Read(io::WireReader& in) {
  const TableRules rules = {static_cast<ColumnMatching>(in.Int()),
                            static_cast<CastRule>(in.Int()),
                            in.Int() != 0,
                            in.Int() != 0,
                            in.Int() != 0,
                            static_cast<int>(in.Int()),
                            in.Int() != 0,
                            in.String(),
                            in.String()};
  auto schema = in.Schema();
  if (!schema) schema = arrow::schema(arrow::FieldVector());
  std::vector<Column> columns;
  for (const auto& field : schema->fields()) {
    ReadExtras(columns.emplace_back(Column::FromField(field)), in);
  }
  return std::make_shared<TableSchema>(rules, std::move(columns), schema->metadata(),
                                       ListingFacts{in.String(), in.Int() != 0});
}

}  // namespace skipstone::table
