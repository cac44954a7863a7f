#include "sources/delta/definition.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "index/zones.h"
#include "sources/logged/columns.h"
#include "sources/logged/json.h"

namespace skipstone::delta {
namespace {

using logged::Json;

constexpr int64_t kNewestReaderVersion = 3;
// Those that only bring a type concern only its columns.
constexpr auto kKnownFeatures = std::to_array<std::string_view>(
    {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview",
     "v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview",
     "variantShredding", "variantShredding-preview", "geospatial", "timestampNanos"});

Status CheckProtocol(const Protocol& protocol) {
  if (protocol.reader_version < 1 || protocol.reader_version > kNewestReaderVersion) {
    return Corrupt("this Delta table needs reader version ", protocol.reader_version,
                   ", and Skipstone reads versions 1 to ", kNewestReaderVersion);
  }
  for (const std::string& feature : protocol.reader_features) {
    if (std::ranges::count(kKnownFeatures, feature) == 0) {
      return Corrupt("this Delta table needs the reader feature ", QuoteExcerpt(feature, '"'),
                     ", which Skipstone lacks");
    }
  }
  return Status::OK();
}

// Null for a type that we cannot read.
TypePtr PrimitiveNamed(const std::string& name) {
  static const std::map<std::string_view, TypePtr> kTypes = {
      {"boolean", arrow::boolean()},
      {"byte", arrow::int8()},
      {"short", arrow::int16()},
      {"integer", arrow::int32()},
      {"long", arrow::int64()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"decimal", arrow::decimal128(10, 0)},
      {"string", arrow::utf8()},
      {"binary", arrow::binary()},
      {"date", arrow::date32()},
      {"timestamp", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
      {"timestamp_ntz", arrow::timestamp(arrow::TimeUnit::MICRO)},
      {"void", arrow::null()}};
  if (const auto found = kTypes.find(name); found != kTypes.end()) return found->second;
  if (name.starts_with("char(") || name.starts_with("varchar(")) return arrow::utf8();
  return logged::DecimalNamed(name);
}

// JSON bounds the depth.
class SchemaParser {
 public:
  SchemaParser(bool is_mapped, std::set<std::vector<int>>& were_floats)
      : is_mapped_(is_mapped), were_floats_(were_floats) {}

  Result<std::vector<table::Column>> Fields(const Json& fields) {
    if (!fields.is_array()) return Corrupt("its schema has a struct without fields");
    std::vector<table::Column> columns;
    for (const Json& field : fields.elements()) {
      path_.push_back(static_cast<int>(columns.size()));
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), Field(field.members()));
      path_.pop_back();
    }
    return columns;
  }

 private:
  Result<table::Column> Field(Json::Object field) {
    const std::string name = field["name"].Text();
    ARROW_ASSIGN_OR_RAISE(table::Column column, Typed(name, field["type"], field["nullable"]));
    Json::Object metadata = field["metadata"].members();
    for (const Json& change : metadata["delta.typeChanges"].elements()) {
      if (change["fromType"].Text() == "float") were_floats_.insert(path_);
    }
    column.stored_names = {is_mapped_ ? metadata["delta.columnMapping.physicalName"].Text() : name};
    if (!is_mapped_) return column;
    const int64_t id = metadata["delta.columnMapping.id"].Int().value_or(-1);
    if (id < 0 || id > INT32_MAX || column.stored_names[0].empty()) {
      return Corrupt("column ", QuoteExcerpt(name, '"'),
                     " lacks the id or the physical name that column mapping needs");
    }
    column.field_id = static_cast<int32_t>(id);
    return column;
  }

  Result<table::Column> Typed(const std::string& name, const Json& type, const Json& nullable) {
    ARROW_ASSIGN_OR_RAISE(table::Column column, Typed(name, type));
    if (nullable.raw() == "false" && column.field->type()->id() != arrow::Type::NA) {
      column.field = column.field->WithNullable(false);
    }
    return column;
  }

  Result<table::Column> Typed(const std::string& name, const Json& type) {
    if (!type.is_object()) {
      const TypePtr primitive = PrimitiveNamed(type.Text());
      return primitive ? logged::LeafColumn(name, primitive)
                       : logged::ColumnOfOtherType(name, type.Text());
    }
    Json::Object parts = type.members();
    const std::string kind = parts["type"].Text();
    if (kind == "struct") {
      ARROW_ASSIGN_OR_RAISE(auto fields, Fields(parts["fields"]));
      return logged::StructColumn(name, std::move(fields));
    }
    if (kind == "array") {
      ARROW_ASSIGN_OR_RAISE(auto element,
                            Typed("element", parts["elementType"], parts["containsNull"]));
      return logged::ListColumn(name, std::move(element));
    }
    if (kind == "map") {
      ARROW_ASSIGN_OR_RAISE(auto key, Typed("key", parts["keyType"]));
      ARROW_ASSIGN_OR_RAISE(auto value,
                            Typed("value", parts["valueType"], parts["valueContainsNull"]));
      return logged::MapColumn(name, std::move(key), std::move(value));
    }
    if (kind == "udt" && !parts["sqlType"].is_null()) return Typed(name, parts["sqlType"]);
    return logged::RefusedColumn(name, kind);
  }

  bool is_mapped_;
  std::set<std::vector<int>>& were_floats_;
  std::vector<int> path_;
};

std::string Setting(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.configuration.find(key);
  return found == metadata.configuration.end() ? "" : found->second;
}

// The setting counts only under a protocol that has the feature.
Result<std::string> MappingMode(const Protocol& protocol, const Metadata& metadata) {
  std::string mode = Setting(metadata, "delta.columnMapping.mode");
  std::ranges::transform(mode, mode.begin(), AsciiLower);
  if (mode.empty() || (protocol.reader_version != 2 &&
                       std::ranges::count(protocol.reader_features, "columnMapping") == 0)) {
    return "none";
  }
  if (mode == "none" || mode == "name" || mode == "id") return mode;
  return Corrupt("Skipstone lacks the column mapping mode ", QuoteExcerpt(mode, '"'));
}

}  // namespace

Result<Definition> Definition::Of(const Protocol& protocol, const Metadata& metadata) {
  ARROW_RETURN_NOT_OK(CheckProtocol(protocol));
  if (!metadata.provider.empty() && !SameIgnoringCase(metadata.provider, "parquet")) {
    return Corrupt("its data files are ", QuoteExcerpt(metadata.provider, '"'), ", not Parquet");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string mode, MappingMode(protocol, metadata));
  const Result<Json> schema = Json::Parse(metadata.schema);
  if (!schema.ok()) return Corrupt("its schema is missing or malformed");

  const std::string identity = mode + metadata.id;
  Definition definition = {.identity = index::BloomHash(std::string_view(identity)),
                           .table_id = metadata.id};
  ARROW_ASSIGN_OR_RAISE(
      std::vector<table::Column> columns,
      SchemaParser(mode != "none", definition.were_floats).Fields((*schema)["fields"]));
  for (const std::string& name : metadata.partition_columns) {
    const auto found = std::ranges::find_if(columns, [&](const table::Column& column) {
      return SameIgnoringCase(column.field->name(), name);
    });
    if (found == columns.end() || !found->children.empty()) {
      return Corrupt("it is partitioned by ", QuoteExcerpt(name, '"'),
                     ", which is no plain column");
    }
    definition.partition_columns.push_back(static_cast<int>(found - columns.begin()));
  }
  table::TableRules rules = {
      .matching = mode == "id" ? table::ColumnMatching::kFieldIdOrStoredName
                               : table::ColumnMatching::kStoredName,
      .cast = table::CastRule::kPromote,
      .files_keep_ids = SameIgnoringCase(Setting(metadata, "delta.enableRowTracking"), "true"),
      .kept_ids_name = Setting(metadata, "delta.rowTracking.materializedRowIdColumnName")};
  definition.schema = std::make_shared<table::TableSchema>(std::move(rules), std::move(columns));
  return definition;
}

}  // namespace skipstone::delta
