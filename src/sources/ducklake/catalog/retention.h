// How long a lake keeps its snapshots and its unneeded files.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// In microseconds since 1970, the texts in `column`. One that is no time counts as never.
std::vector<int64_t> ParseTimes(const sql::SqlRows& rows, int column);

struct RetentionRule {
  const char* option;  // The lake's, as DuckDB's set_option names it.
  const char* argument;
  std::chrono::days fallback;
};
inline constexpr RetentionRule kSnapshotRetention = {"expire_older_than", "older_than",
                                                     std::chrono::days(7)};
inline constexpr RetentionRule kFileRetention = {"delete_older_than", "grace",
                                                 std::chrono::days(1)};

// The period that the caller has `given`, or else the lake's own as it ends now, or else the
// rule's fallback.
Result<std::chrono::microseconds> RetentionPeriod(sql::Transaction& transaction,
                                                  const RetentionRule& rule,
                                                  std::optional<std::chrono::microseconds> given);

// The snapshots that are not needed to read the lake as it was at `micros` or any later time.
Result<std::vector<int64_t>> SnapshotsToExpire(sql::Transaction& transaction, int64_t micros);

}  // namespace skipstone::ducklake
