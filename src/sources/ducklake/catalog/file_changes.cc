#include "sources/ducklake/catalog/file_changes.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/catalog/inlined_tables.h"
#include "sources/ducklake/catalog/table_statistics.h"

namespace skipstone::ducklake {
namespace {

SqlValue UnlessNegative(int64_t value) { return value < 0 ? SqlValue() : SqlValue(value); }

// Collects the rows of each catalog table, to insert them in few statements.
class NewRows {
 public:
  NewRows(NewSnapshot& snapshot, const TableDefinition& table)
      : snapshot_(snapshot), table_(table), id_(table.entry.id) {}

  void AddNew(const NewDataFile& file, int64_t first_row_id) {
    Add(file, file.same_as < 0 ? first_row_id : file.first_row_id, table_.partition_id,
        snapshot_.id, {});
  }
  void AddCompacted(const NewDataFile& file) {
    Add(file, file.first_row_id, file.partition_id, file.snapshots.first,
        file.ids.embeds_snapshot_ids ? SqlValue(file.snapshots.last) : SqlValue());
  }

  void AddDeletes(const NewDeleteFile& deletes, int64_t data_file_id, const SqlValue& end = {}) {
    const auto& past = deletes.snapshots;
    AddFileRow(deletes.file, past ? past->first : snapshot_.id, end,
               past ? SqlValue(past->last) : SqlValue(), delete_files_);
    delete_files_.emplace_back(data_file_id);
  }

  Status Insert(sql::Transaction& transaction) const {
    const auto file_columns = [](std::vector<std::string> named) {
      named.insert(named.begin() + 3,
                   {"table_id", "begin_snapshot", "end_snapshot", "partial_max", "path",
                    "path_is_relative", "file_size_bytes", "footer_size"});
      return named;
    };
    ARROW_RETURN_NOT_OK(
        transaction.Insert("ducklake_data_file",
                           file_columns({"data_file_id", "file_format", "record_count",
                                         "row_id_start", "partition_id", "mapping_id"}),
                           data_files_));
    ARROW_RETURN_NOT_OK(transaction.Insert(
        "ducklake_delete_file",
        file_columns({"delete_file_id", "format", "delete_count", "data_file_id"}), delete_files_));
    ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_file_column_stats",
                                           {"data_file_id", "table_id", "column_id", "value_count",
                                            "null_count", "min_value", "max_value", "contains_nan"},
                                           statistics_));
    ARROW_RETURN_NOT_OK(transaction.Insert(
        "ducklake_file_partition_value",
        {"data_file_id", "table_id", "partition_key_index", "partition_value"}, partition_values_));
    ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_column_mapping",
                                           {"mapping_id", "table_id", "type"}, mappings_));
    ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_name_mapping",
                                           {"mapping_id", "column_id", "source_name",
                                            "target_field_id", "parent_column", "is_partition"},
                                           mapped_names_));
    for (const auto& [id, source] : second_names_) {
      ARROW_RETURN_NOT_OK(CopyFileFacts(transaction, id, source));
    }
    return records_.empty() ? Status::OK() : StoreRecords(transaction, id_, records_);
  }

 private:
  Status CopyFileFacts(sql::Transaction& transaction, int64_t id, int64_t source) const {
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows listed,
        transaction.Select({{"1"}}, "ducklake_data_file WHERE data_file_id = $1", {source}));
    if (listed.size() == 0)
      return Conflict(table_.entry, "has lost a file of its past to an expiry");
    for (const auto& [name, columns] :
         {std::pair("column_stats",
                    "column_id, column_size_bytes, value_count, null_count, min_value, max_value, "
                    "contains_nan, extra_stats"),
          std::pair("partition_value", "partition_key_index, partition_value")}) {
      ARROW_RETURN_NOT_OK(transaction.Execute(
          Concat("INSERT INTO ducklake_file_", name, " (data_file_id, table_id, ", columns,
                 ") SELECT CAST($1 AS BIGINT), table_id, ", columns, " FROM ducklake_file_", name,
                 " WHERE data_file_id = $2"),
          {id, source}));
    }
    return Status::OK();
  }

  int64_t AddFileRow(const StoredFile& file, int64_t begin, const SqlValue& end,
                     const SqlValue& partial_max, std::vector<SqlValue>& out) {
    out.insert(out.end(), {snapshot_.next_file_id, "parquet", file.rows, id_, begin, end,
                           partial_max, file.path, int64_t{!io::IsAbsolute(file.path)}, file.bytes,
                           UnlessNegative(file.footer_bytes)});
    return snapshot_.next_file_id++;
  }

  void Add(const NewDataFile& file, int64_t first_row_id, int64_t partition_id, int64_t begin,
           const SqlValue& partial_max) {
    const SqlValue end = UnlessNegative(file.end_snapshot.value_or(-1));
    const int64_t id = AddFileRow(file.file, begin, end, partial_max, data_files_);
    // DuckDB's merge takes files for adjacent by row_id_start, and then drops the ids they embed.
    data_files_.insert(data_files_.end(),
                       {UnlessNegative(file.ids.embeds_row_ids ? -1 : first_row_id),
                        UnlessNegative(partition_id), MappingId(file.mapping)});
    for (const auto& [field_id, leaf] : file.statistics) {
      // DuckDB reads bounds as the column's present type, so a widened float needs all its digits.
      const auto now = table_.rules.find(field_id);
      const bool is_widened = leaf.type->id() == arrow::Type::FLOAT && now != table_.rules.end() &&
                              now->second.type == "float64";
      StatisticsText text = is_widened ? TextOf({arrow::float64(), leaf.summary}) : TextOf(leaf);
      if (table_.unbounded_fields.contains(field_id)) text.min = text.max = SqlValue();
      statistics_.insert(statistics_.end(), {id, id_, int64_t{field_id}, leaf.summary.values,
                                             leaf.summary.nulls, text.min, text.max, text.has_nan});
    }
    for (int64_t index = 0; const auto& value : file.partition_values) {
      partition_values_.insert(partition_values_.end(),
                               {id, id_, index++, value ? SqlValue(*value) : SqlValue()});
    }
    records_.push_back({id, file.file.path, file.file.bytes, &file.ids});
    if (file.same_as >= 0) second_names_.emplace(id, file.same_as);
    if (file.deletes) AddDeletes(*file.deletes, id, end);
  }

  SqlValue MappingId(const std::vector<MappingEntry>& mapping) {
    if (mapping.empty()) return {};
    const auto [known, is_new] = mapping_ids_.emplace(mapping, snapshot_.next_file_id);
    const int64_t id = known->second;
    if (!is_new) return id;
    ++snapshot_.next_file_id;
    mappings_.insert(mappings_.end(), {id, id_, "map_by_name"});
    for (int64_t number = 0; const MappingEntry& entry : mapping) {
      mapped_names_.insert(mapped_names_.end(),
                           {id, number++, entry.source_name, int64_t{entry.field_id},
                            UnlessNegative(entry.parent), int64_t{entry.is_partition}});
    }
    return id;
  }

  NewSnapshot& snapshot_;
  const TableDefinition& table_;
  int64_t id_;
  std::vector<SqlValue> data_files_;
  std::vector<SqlValue> delete_files_;
  std::vector<SqlValue> statistics_;
  std::vector<SqlValue> partition_values_;
  std::vector<SqlValue> mappings_;
  std::vector<SqlValue> mapped_names_;
  std::map<std::vector<MappingEntry>, int64_t> mapping_ids_;
  std::vector<RecordedFile> records_;
  std::map<int64_t, int64_t> second_names_;
};

std::vector<int64_t> IdsOf(const FileList& files, const std::vector<int64_t>& which) {
  std::vector<int64_t> ids;
  ids.reserve(which.size());
  for (const int64_t file : which) ids.push_back(files.Int(file, FileRow::kDataFileId));
  return ids;
}

Status RemoveRows(sql::Transaction& transaction, NewSnapshot& snapshot, const FileList& files,
                  const RowChanges& changes, NewRows& rows) {
  std::vector<int64_t> restated;
  for (const auto& [file, past] : changes.past_deletes) {
    rows.AddDeletes(past, restated.emplace_back(files.Int(file, FileRow::kDataFileId)),
                    snapshot.id);
  }
  ARROW_RETURN_NOT_OK(
      RetireDeletes(transaction, files.rows().catalog, files.rows().table, restated));
  const auto end = [&](std::string_view table, std::string_view key,
                       const std::vector<int64_t>& ids, std::string_view column = "end_snapshot") {
    return transaction.ExecuteIn(Concat("UPDATE ", sql::QuoteIdentifier(table), " SET ", column,
                                        " = $1 WHERE ", column, " IS NULL AND ", key, " IN"),
                                 {snapshot.id}, ids);
  };
  std::vector<int64_t> ids = IdsOf(files, changes.ended_files);
  ARROW_RETURN_NOT_OK(end("ducklake_data_file", "data_file_id", ids));
  for (const auto& [file, deletes] : changes.deletes) {
    ids.push_back(files.Int(file, FileRow::kDataFileId));
    rows.AddDeletes(deletes, ids.back());
  }
  ARROW_RETURN_NOT_OK(end("ducklake_delete_file", "data_file_id", ids));
  const InlinedColumns inlined = InlinedColumns::Of(transaction);
  for (const auto& [file, row_ids] : changes.ended_inlined_ids) {
    ARROW_RETURN_NOT_OK(end(files.path(file), inlined.row_id, row_ids, inlined.end));
  }
  // DuckDB holds each kind of its own deletes only against the same kind, so we claim both.
  snapshot.Log("deleted_from_table", files.rows().table.id);
  snapshot.Log("inlined_delete", files.rows().table.id);
  return Status::OK();
}

Status Replace(sql::Transaction& transaction, NewSnapshot& snapshot, const Catalog& catalog,
               const TableDefinition& table, const FileList& files, const RowChanges& changes) {
  NewRows rows(snapshot, table);
  int64_t growth = 0;
  for (const int64_t file : changes.replaced_files) growth -= files.Int(file, FileRow::kBytes);
  for (const NewDataFile& file : changes.added) {
    rows.AddCompacted(file);
    growth += file.file.bytes;
  }
  ARROW_RETURN_NOT_OK(
      RetireFiles(transaction, catalog, table.entry, IdsOf(files, changes.replaced_files), {}));
  std::vector<int64_t> restated;
  for (const auto& [file, deletes] : changes.flushed_deletes) {
    rows.AddDeletes(deletes, restated.emplace_back(files.Int(file, FileRow::kDataFileId)));
  }
  ARROW_RETURN_NOT_OK(RetireDeletes(transaction, catalog, table.entry, restated));
  for (const InlinedTable& flushed : changes.flushed_inlined) {
    ARROW_RETURN_NOT_OK(
        transaction.Execute(Concat("DELETE FROM ", sql::QuoteIdentifier(flushed.name), " WHERE ",
                                   InlinedColumns::Of(transaction).begin, " <= $1"),
                            {files.snapshot()}));
  }
  ARROW_RETURN_NOT_OK(rows.Insert(transaction));
  // DuckDB holds its inlined deletes against a flush, but not against a merge.
  snapshot.Log("merge_adjacent", table.entry.id);
  snapshot.Log("inline_flush", table.entry.id);
  return transaction.Execute(
      "UPDATE ducklake_table_stats SET file_size_bytes = file_size_bytes + $1 WHERE table_id = $2",
      {growth, table.entry.id});
}

}  // namespace

Result<int64_t> ApplyChanges(sql::Transaction& transaction, NewSnapshot& snapshot,
                             const Catalog& catalog, const TableDefinition& table,
                             const FileList* files, const RowChanges& changes) {
  if (changes.compacts()) {
    ARROW_RETURN_NOT_OK(Replace(transaction, snapshot, catalog, table, *files, changes));
    return 0;
  }
  NewRows rows(snapshot, table);
  int64_t first_row_id = 0;
  if (!changes.added.empty()) {
    ARROW_ASSIGN_OR_RAISE(first_row_id, CountNewFiles(transaction, table, changes.added));
    for (int64_t next = first_row_id; const NewDataFile& file : changes.added) {
      rows.AddNew(file, next);
      if (file.gets_row_ids()) next += file.file.rows;
    }
    snapshot.Log("inserted_into_table", table.entry.id);
  }
  if (changes.removes_rows()) {
    ARROW_RETURN_NOT_OK(RemoveRows(transaction, snapshot, *files, changes, rows));
  }
  ARROW_RETURN_NOT_OK(rows.Insert(transaction));
  return first_row_id;
}

}  // namespace skipstone::ducklake
