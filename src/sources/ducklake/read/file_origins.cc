#include "sources/ducklake/read/file_origins.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <string>

#include "index/coding.h"
#include "index/zones.h"
#include "io/table_formats.h"
#include "sources/ducklake/catalog/file_names.h"
#include "sources/ducklake/catalog/retention.h"
#include "sources/ducklake/catalog/table_rows.h"

namespace skipstone::ducklake {

Result<sql::SqlRows> FileOrigins::Load(sql::Transaction& transaction, const sql::SqlRows& files) {
  if (files.batch()->column(FileRow::kMappingId)->null_count() == files.size())
    return sql::SqlRows();
  Interval begins = {INT64_MAX, 0};
  for (int64_t row = 0; row < files.size(); ++row) {
    if (files.IsNull(row, FileRow::kMappingId)) continue;
    const int64_t begin = files.Int(row, FileRow::kBegin);
    begins = {std::min(begins.first, begin), std::max(begins.last, begin)};
  }
  return transaction.Select(
      {{"snapshot_id"}, {"CAST(snapshot_time AS VARCHAR)", SqlType::kText}},
      "ducklake_snapshot WHERE snapshot_id >= $1 AND snapshot_id <= (SELECT min(snapshot_id) FROM "
      "ducklake_snapshot WHERE snapshot_id >= $2)",
      {begins.first, begins.last});
}

FileOrigins::FileOrigins(const TableRows& rows, const sql::SqlRows& registrations)
    : lake_scope_(index::BloomHash(std::string_view(rows.catalog.identity()))) {
  std::map<int64_t, std::string> mappings;
  for (int64_t row = 0; row < rows.mappings.size(); ++row) {
    std::string& text = mappings[rows.mappings.Int(row, MappingRow::kMappingId)];
    for (const int column :
         {MappingRow::kId, MappingRow::kParent, MappingRow::kFieldId, MappingRow::kIsPartition}) {
      index::PutNumber(text, rows.mappings.Int(row, column));
    }
    index::PutText(text, rows.mappings.Text(row, MappingRow::kSourceName));
  }
  for (auto& [id, text] : mappings) {
    index::PutNumber(text, lake_scope_);
    scope_of_mapping_[id] = index::BloomHash(std::string_view(text));
  }
  const std::vector<int64_t> micros = ParseTimes(registrations, 1);
  for (int64_t row = 0; row < registrations.size(); ++row) {
    // The time only has to differ from others, so it may wrap around.
    nanos_of_snapshot_[registrations.Int(row, 0)] =
        static_cast<int64_t>(static_cast<uint64_t>(micros[row]) * 1000);
  }
}

void FileOrigins::Stamp(const sql::SqlRows& files, int64_t row, bool is_data,
                        io::FileIdentity& identity) const {
  if (!is_data || files.IsNull(row, FileRow::kMappingId)) {
    if (!io::IsNamedWithUuid(identity.path)) identity.scope = lake_scope_;
    return;
  }
  const auto mapping = scope_of_mapping_.find(files.Int(row, FileRow::kMappingId));
  identity.scope = mapping == scope_of_mapping_.end() ? lake_scope_ : mapping->second;
  // The snapshot that registered it may have expired. No other history has a later one either.
  const auto snapshot = nanos_of_snapshot_.lower_bound(files.Int(row, FileRow::kBegin));
  if (snapshot != nanos_of_snapshot_.end()) identity.change_time_ns = snapshot->second;
}

}  // namespace skipstone::ducklake
