#include "sources/iceberg/metadata.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "base/parse_number.h"
#include "base/text.h"
#include "index/zones.h"
#include "sources/iceberg/schema.h"
#include "sources/logged/json.h"

namespace skipstone::iceberg {
namespace {

using logged::Json;

constexpr int64_t kNewestFormatVersion = 3;

// Some numbers are written as strings, and some ids as unsigned numbers.
int64_t NumberIn(const Json& json, int64_t otherwise) {
  if (const auto number = ParseNumber<uint64_t>(json.Text())) return static_cast<int64_t>(*number);
  return json.Int().value_or(otherwise);
}

PartitionField PartitionFieldOf(Json::Object field, int64_t usual_id) {
  static const std::map<std::string_view, Transform> kTransforms = {
      {"identity", Transform::kIdentity}, {"bucket", Transform::kBucket},
      {"truncate", Transform::kTruncate}, {"year", Transform::kYear},
      {"month", Transform::kMonth},       {"day", Transform::kDay},
      {"hour", Transform::kHour},         {"void", Transform::kVoid}};
  PartitionField made = {field["source-id"].Int().value_or(-1),
                         field["field-id"].Int().value_or(usual_id)};
  const std::vector<Json> sources = field["source-ids"].elements();
  if (sources.size() > 1) return made;
  if (sources.size() == 1) made.source_id = sources[0].Int().value_or(-1);

  const std::string text = field["transform"].Text();
  const size_t bracket = text.find('[');
  const auto found = kTransforms.find(std::string_view(text).substr(0, bracket));
  if (found == kTransforms.end()) return made;
  if (found->second == Transform::kBucket || found->second == Transform::kTruncate) {
    if (bracket == text.npos) return made;
    const char* const end = text.data() + text.size();
    const char* const stop = std::from_chars(text.data() + bracket + 1, end, made.parameter).ptr;
    if (std::string_view(stop, end) != "]" || made.parameter <= 0) return made;
  } else if (bracket != text.npos) {
    return made;
  }
  made.transform = found->second;
  return made;
}

std::map<int64_t, PartitionSpec> SpecsOf(Json::Object& table) {
  constexpr int64_t kFirstPartitionId = 1000;
  std::map<int64_t, PartitionSpec> specs;
  const auto add = [&](int64_t id, const Json& fields) {
    PartitionSpec spec;
    for (const Json& field : fields.elements()) {
      spec.push_back(PartitionFieldOf(field.members(), kFirstPartitionId + std::ssize(spec)));
    }
    specs.emplace(id, std::move(spec));
  };
  for (const Json& spec : table["partition-specs"].elements()) {
    add(spec["spec-id"].Int().value_or(-1), spec["fields"]);
  }
  if (specs.empty()) add(0, table["partition-spec"]);
  return specs;
}

Status NoSuchReference(const std::string& name, const Json::Object& references) {
  constexpr int kMostListed = 20;
  std::string others;
  for (int listed = 0; const auto& [other, reference] : references) {
    if (++listed <= kMostListed) others += (listed > 1 ? ", " : "") + QuoteExcerpt(other, '"');
    if (listed == kMostListed + 1) others += " and more";
  }
  return Error(ErrorKind::kArgument, "the table has no branch or tag ", QuoteExcerpt(name, '"'),
               "; it has ", others.empty() ? "none" : others);
}

// Null if the table is empty.
Result<Json> FindSnapshot(Json::Object& table, const SnapshotChoice& choice, bool& is_branch) {
  const Json::Object references = table["refs"].members();
  std::optional<int64_t> id = choice.id;
  is_branch = !id;
  if (choice.reference && choice.reference != "main") {
    const auto found = references.find(*choice.reference);
    if (found == references.end()) return NoSuchReference(*choice.reference, references);
    id = NumberIn(found->second["snapshot-id"], -1);
    is_branch = found->second["type"].Text() == "branch";
  } else if (!id) {
    Json current = table["current-snapshot-id"];
    if (current.is_null()) current = table["refs"]["main"]["snapshot-id"];
    if (current.is_null() || current.Text() == "-1") return Json();
    id = NumberIn(current, -1);
  }
  const std::vector<Json> snapshots = table["snapshots"].elements();
  for (const Json& snapshot : snapshots | std::views::reverse) {
    if (NumberIn(snapshot["snapshot-id"], -2) == *id) return snapshot;
  }
  if (!choice.id) return Corrupt("it lacks its own snapshot ", *id);
  const bool was_there = std::ranges::any_of(
      snapshots, [&](const Json& snapshot) { return snapshot["parent-snapshot-id"].Int() == id; });
  return Error(was_there ? ErrorKind::kSnapshotExpired : ErrorKind::kArgument,
               "the table has no snapshot ", *id, was_there ? " any more" : "",
               "; a version of an Iceberg table is the id of a snapshot");
}

Result<Snapshot> SnapshotOf(Json::Object snapshot) {
  if (!snapshot["key-id"].is_null()) {
    return Corrupt("this Iceberg table uses encryption, which Skipstone lacks");
  }
  Json::Object summary = snapshot["summary"].members();
  const auto count = [&](const char* name) { return NumberIn(summary[name], -1); };
  Snapshot made = {
      .id = NumberIn(snapshot["snapshot-id"], -1),
      .manifest_list = snapshot["manifest-list"].Text(),
      .data = {count("total-data-files"), count("total-records"), count("deleted-data-files")},
      .deletes = {.files = count("total-delete-files"),
                  .removed_files = count("removed-delete-files")},
      .adds_files = count("added-data-files") > 0 || count("added-delete-files") > 0};
  const int64_t by_position = count("total-position-deletes");
  const int64_t by_equality = count("total-equality-deletes");
  if (by_position >= 0 && by_equality >= 0 && by_position <= INT64_MAX - by_equality) {
    made.deletes.rows = by_position + by_equality;
  }
  if (const int64_t parent = NumberIn(snapshot["parent-snapshot-id"], -1); parent != -1) {
    made.parent_id = parent;
  }
  if (made.manifest_list.empty() && !snapshot["manifests"].is_array()) {
    return Corrupt("its snapshot ", made.id, " has no manifest list");
  }
  for (const Json& path : snapshot["manifests"].elements()) made.manifests.push_back(path.Text());
  return made;
}

Result<std::vector<table::Column>> MappedColumns(const Json& schema, const std::string& mapping) {
  ARROW_ASSIGN_OR_RAISE(auto columns, ColumnsOf(schema));
  const Result<Json> names = mapping.empty() ? Json() : Json::Parse(mapping);
  if (!names.ok()) return Corrupt("its name mapping is malformed");
  ApplyNameMapping(*names, columns);
  return columns;
}

}  // namespace

bool IsUnpartitioned(const PartitionSpec& spec) {
  return std::ranges::count(spec, Transform::kVoid, &PartitionField::transform) == std::ssize(spec);
}

Result<Metadata> Metadata::Parse(std::string text, const SnapshotChoice& choice) {
  ARROW_ASSIGN_OR_RAISE(const Json whole, Json::Parse(text));
  Json::Object table = whole.members();
  Metadata made = {.format_version = table["format-version"].Int().value_or(0),
                   .updated_ms = table["last-updated-ms"].Int().value_or(0),
                   .location = table["location"].Text(),
                   .metadata_folder = table["properties"]["write.metadata.path"].Text(),
                   .specs = SpecsOf(table),
                   .name_mapping = table["properties"]["schema.name-mapping.default"].Text()};
  if (made.format_version < 1) return Corrupt("it is not the metadata of an Iceberg table");
  if (made.format_version > kNewestFormatVersion) {
    return Corrupt("this Iceberg table has format-version ", made.format_version,
                   ", and Skipstone reads versions 1 to ", kNewestFormatVersion);
  }
  const std::string identity = table["table-uuid"].Text() + made.name_mapping;
  made.identity = index::BloomHash(std::string_view(identity));

  ARROW_ASSIGN_OR_RAISE(const Json snapshot, FindSnapshot(table, choice, made.is_branch));
  if (!snapshot.is_null()) {
    ARROW_ASSIGN_OR_RAISE(made.snapshot, SnapshotOf(snapshot.members()));
  }
  // A branch has the table's schema, and any other snapshot the one that it was written with.
  std::optional<int64_t> schema_id = made.is_branch ? std::nullopt : snapshot["schema-id"].Int();
  if (!schema_id) schema_id = table["current-schema-id"].Int();
  Json schema = table["schema"];
  for (const Json& each : table["schemas"].elements()) {
    made.schemas.emplace_back(each.raw());
    if (each["schema-id"].Int().value_or(0) == schema_id) schema = each;
  }
  ARROW_ASSIGN_OR_RAISE(made.columns, MappedColumns(schema, made.name_mapping));
  // Without a mapping, names tell columns apart only if none was ever renamed or replaced.
  if (made.name_mapping.empty() && made.schemas.size() > 1) {
    made.matching = table::ColumnMatching::kFieldIdOnly;
  }
  made.text = std::move(text);
  return made;
}

std::optional<table::Column> Metadata::FindField(int64_t id) const {
  if (id < 0 || id > INT32_MAX) return std::nullopt;
  auto field = IsolateField(columns, static_cast<int32_t>(id));
  for (const std::string& schema : schemas | std::views::reverse) {
    if (field) break;
    const auto earlier = MappedColumns(Json::Parse(schema).ValueOr(Json()), name_mapping);
    if (earlier.ok()) field = IsolateField(*earlier, static_cast<int32_t>(id));
  }
  return field;
}

}  // namespace skipstone::iceberg
