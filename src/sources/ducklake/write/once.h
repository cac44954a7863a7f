// Writes that land at most once for their commit id.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// The snapshot in which a write to `table` with this id landed, if one has.
Result<std::optional<int64_t>> FindCommit(const LakeState& table, const std::string& commit_id);

// What `landed` gives, or else what `write` does. The commit refuses an id that has landed, but the
// loser of a race may fail earlier and in any way. So `landed` is asked again after every failure.
template <typename T>
Result<T> Once(const WriteOptions& options, const std::function<Result<std::optional<T>>()>& landed,
               const std::function<Result<T>()>& write) {
  ARROW_RETURN_NOT_OK(CheckCommitTexts(options));
  if (options.commit_id.empty()) return write();
  ARROW_ASSIGN_OR_RAISE(std::optional<T> before, landed());
  if (before) return *std::move(before);
  Result<T> written = write();
  if (written.ok() || written.status().IsCancelled()) return written;
  Result<std::optional<T>> meanwhile = landed();
  if (meanwhile.ok() && *meanwhile) return **std::move(meanwhile);
  return written;
}

// Once(), for a table that exists.
Result<Written> WriteOnce(const LakeState& table, const WriteOptions& options, Operation& operation,
                          const std::function<Result<Written>()>& write);

}  // namespace skipstone::ducklake
