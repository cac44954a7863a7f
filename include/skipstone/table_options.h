// The options of opening a table, and of its verbs.
#pragma once

#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/scan_options.h"

namespace skipstone {

struct OpenOptions {
  std::shared_ptr<arrow::Schema> schema;  // Unset: the first file's, plus the partition columns.
  bool union_by_name = false;             // Read every footer and join the files' columns.
  std::string index_dir;                  // Where the table's indexes are. Empty: beside its files.
  std::shared_ptr<Context> context;
  // For a Lance, Delta or Iceberg table, at most one of these. Unset: the current version.
  // Iceberg's versions are snapshot ids, and its branches count as tags.
  std::optional<int64_t> version;
  std::optional<std::string> tag;
};

// What a take does with a row id that names no row.
enum class Missing : uint8_t { kError, kSkip, kNull };

struct TakeOptions {
  std::optional<std::vector<std::string>> columns;  // As in ScanOptions.
  Missing missing = Missing::kError;
  Decoder decoder = Decoder::kTuned;
  // The Table::listing_id() under which the ids were saved. Ids that no longer hold are refused.
  std::optional<std::string> listing_id;
};

// A snapshot's id, or a time.
using SnapshotOrTime = std::variant<int64_t, std::chrono::sys_time<std::chrono::microseconds>>;

struct ChangesOptions {
  ScanOptions scan;
  // False leaves out the rows that a rewrite only moved to another file. They show as updates.
  bool include_moved = true;
};

}  // namespace skipstone
