// Names for a lake's snapshots.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

Result<std::map<std::string, int64_t>> LoadTags(const Catalog& catalog,
                                                sql::Transaction& transaction);
Result<int64_t> SnapshotOfTag(const Catalog& catalog, sql::Transaction& transaction,
                              const std::string& name);

// Each is a transaction of its own, and makes no snapshot.
// Without `snapshot`, the newest. A tag that names that snapshot already is no error.
Result<int64_t> CreateTag(const Catalog& catalog, const std::string& name,
                          std::optional<int64_t> snapshot);
Status DropTag(const Catalog& catalog, const std::string& name);

// SnapshotAtTime(), unless that has only outlived the snapshot of that time by having a tag.
Result<int64_t> SnapshotCurrentAt(const Catalog& catalog, sql::Transaction& transaction,
                                  int64_t micros);

}  // namespace skipstone::ducklake
