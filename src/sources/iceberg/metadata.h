// What an Iceberg table's metadata file says about one of its snapshots.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "table/table_schema.h"

namespace skipstone::iceberg {

// kOther proves nothing about its source column.
enum class Transform : uint8_t {
  kIdentity,
  kBucket,
  kTruncate,
  kYear,
  kMonth,
  kDay,
  kHour,
  kVoid,
  kOther,
};

struct PartitionField {
  int64_t source_id = -1;
  int64_t field_id = -1;
  Transform transform = Transform::kOther;
  int32_t parameter = 0;  // The number of buckets, or the width.
};
using PartitionSpec = std::vector<PartitionField>;
bool IsUnpartitioned(const PartitionSpec& spec);

// At most one is set. Neither: the current snapshot.
struct SnapshotChoice {
  std::optional<int64_t> id;
  std::optional<std::string> reference;  // A branch or a tag.
};

struct Snapshot {
  int64_t id = 0;
  std::string manifest_list;
  std::vector<std::string> manifests;  // In version 1, in place of the list.
  std::optional<int64_t> parent_id;
  // As its summary has them, or -1.
  struct Totals {
    int64_t files = -1;
    int64_t rows = -1;
    int64_t removed_files = -1;  // By this snapshot.
  };
  Totals data;
  Totals deletes;
  bool adds_files = false;
};

struct Metadata {
  // Refuses a table that needs a feature which we lack. Errors do not name the file.
  static Result<Metadata> Parse(std::string text, const SnapshotChoice& choice);

  // As IsolateField() gives it, from the snapshot's schema, or else from the last that had it.
  std::optional<table::Column> FindField(int64_t id) const;

  std::string text;
  int64_t format_version = 0;
  int64_t updated_ms = 0;
  std::string location;
  std::string metadata_folder;  // Empty if it is the usual one.
  uint64_t identity = 0;        // Of the table, and of how it finds columns in files.
  std::map<int64_t, PartitionSpec> specs;
  std::optional<Snapshot> snapshot;  // Unset if the table is empty.
  bool is_branch = false;
  std::vector<table::Column> columns;
  table::ColumnMatching matching = table::ColumnMatching::kFieldIdOrStoredName;
  std::string name_mapping;
  std::vector<std::string> schemas;  // The JSON of each, oldest first.
};

}  // namespace skipstone::iceberg
