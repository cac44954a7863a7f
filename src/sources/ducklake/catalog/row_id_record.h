// Which row ids a file holds: learning it from the file, and keeping it in the catalog.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/operation.h"
#include "sources/ducklake/read/file_list.h"
#include "table/interval_index.h"

namespace skipstone::ducklake {

// The name carries the version: a table with another meaning gets another name.
inline constexpr const char* kRowIdTable = "skipstone_row_ids_v1";
inline constexpr size_t kMostRowIdRanges = 64;

struct RowIdRecord {
  enum class Origin : uint8_t { kUnknown, kFile, kCatalog };

  Origin origin = Origin::kUnknown;
  bool embeds_row_ids = false;  // Otherwise the ids count up from the catalog's row_id_start.
  bool embeds_snapshot_ids = false;
  // If it embeds row ids: they all lie in these, which ascend and do not overlap.
  std::vector<Interval> ranges;
};

// At most kMostRowIdRanges ranges that cover `ids` and leave out the widest gaps between them.
std::vector<Interval> CoverIds(std::vector<int64_t> ids);

// Reads the footer, and with `thorough` the embedded ids too, for ranges that leave out gaps.
Result<RowIdRecord> ExamineFile(const table::DataFile& file, bool thorough, Operation& operation);

// One id per position, of a file whose record says that it embeds them.
Result<std::vector<int64_t>> ReadRowIds(const table::DataFile& file, Operation& operation);

// One for each data file, unknown where the catalog has no sound record of that very file.
// Nothing, after a warning, if the catalog cannot be read.
Result<std::optional<std::vector<RowIdRecord>>> LoadRecords(const FileList& files,
                                                            Operation& operation);

struct RecordedFile {
  int64_t id = 0;
  std::string stored_path;
  int64_t bytes = 0;
  const RowIdRecord* record = nullptr;
};

// It makes no snapshot and does not commit.
// Does nothing if the catalog's role lacks the rights, since records only save reads.
Status StoreRecords(sql::Transaction& transaction, int64_t table_id,
                    std::span<const RecordedFile> files);
// Removes the records of files that DuckDB has taken out of the catalog. It looks at all records.
Status RemoveStrayRecords(sql::Transaction& transaction);

}  // namespace skipstone::ducklake
