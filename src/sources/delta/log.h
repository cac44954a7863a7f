// Finding and reading the files of a Delta log that make up one version of the table.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sources/delta/actions.h"

namespace skipstone::delta {

inline constexpr const char* kLogFolder = "_delta_log/";

struct LogSegment {
  int64_t version = 0;
  // Oldest first: the pieces of a checkpoint and its sidecars, if any, and then those of commits.
  std::vector<std::shared_ptr<const Actions>> pieces;
};

// Takes the version at the start of the name of a log's file, and the dot after it.
std::optional<int64_t> TakeVersion(std::string_view& name);
std::string NameOfVersion(int64_t version, std::string_view ending);

// Whether a commit or a checkpoint is among the files.
bool IsLog(std::span<const io::FileIdentity> listing);

// `listing` is that of the log of the table at `root`. Without `version`, the newest. What
// `earlier` has is not read again.
Result<LogSegment> ReadLog(const std::string& root, std::span<const io::FileIdentity> listing,
                           std::optional<int64_t> version, const LogSegment& earlier,
                           Operation& operation);

// The `stats` of each file that `actions` adds, from the cache or else from the log.
Result<std::shared_ptr<const logged::StoredStatistics>> StatisticsOf(const Actions& actions,
                                                                     Operation& operation);

// For each piece, those of its added files that no later action has removed or replaced.
std::vector<std::vector<uint32_t>> LiveFiles(const LogSegment& segment);

}  // namespace skipstone::delta
