#include "sources/ducklake/catalog/table_rows.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/wire.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/inlined_tables.h"
#include "sources/ducklake/catalog/inlined_values.h"
#include "sources/ducklake/read/file_origins.h"

namespace skipstone::ducklake {
namespace {

// The first two parameters are the window's ends.
std::string InWindow(std::string_view begin = "begin_snapshot",
                     std::string_view end = "end_snapshot") {
  return Concat(begin, " <= $2 AND (", end, " IS NULL OR ", end, " > $1)");
}

Result<sql::SqlRows> LoadFileRows(sql::Transaction& transaction, const TableRows& rows,
                                  std::string_view table, std::string_view format,
                                  const std::vector<sql::SqlColumn>& own,
                                  std::optional<int64_t> last_id = {}) {
  std::vector<sql::SqlColumn> columns = {
      {"data_file_id"},
      {"path", SqlType::kText},
      {"path_is_relative"},
      {"file_size_bytes"},
      {"begin_snapshot"},
      {"end_snapshot"},
      {"partial_max"},
      // A Puffin file is plain, though it has a key.
      {Concat("coalesce(nullif(", format,
              ", 'parquet'), CASE WHEN encryption_key IS NOT NULL THEN 'encrypted' END)"),
       SqlType::kText},
  };
  columns.insert(columns.end(), own.begin(), own.end());
  std::string rest = Concat(table, " WHERE table_id = $3 AND ", InWindow());
  std::vector<SqlValue> params = {rows.window.first, rows.window.last, rows.table.id};
  if (last_id) {
    rest += " AND data_file_id > $4";
    params.emplace_back(*last_id);
  }
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows files, transaction.Select(columns, rest, params));
  return files.SortedBy(FileRow::kDataFileId);
}

Result<sql::SqlRows> LoadInlinedDeletes(sql::Transaction& transaction, const TableRows& rows) {
  const std::string name = Concat("ducklake_inlined_delete_", rows.table.id);
  ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
  if (!exists) return sql::SqlRows();
  return transaction.Select(
      {{"file_id"}, {"row_id"}, {"begin_snapshot"}},
      sql::QuoteIdentifier(name) + " WHERE begin_snapshot <= $1 ORDER BY 1, 2", {rows.window.last});
}

Result<sql::SqlRows> LoadMappings(sql::Transaction& transaction, const TableRows& rows) {
  if (rows.files.batch()->column(FileRow::kMappingId)->null_count() == rows.files.size()) {
    return sql::SqlRows();
  }
  return transaction.Select(
      {{"m.mapping_id"},
       {"m.type", SqlType::kText},
       {"n.column_id"},
       {"n.parent_column"},
       {"n.source_name", SqlType::kText},
       {"n.target_field_id"},
       {"n.is_partition"}},
      "ducklake_column_mapping m JOIN ducklake_name_mapping n ON n.mapping_id "
      "= m.mapping_id WHERE m.table_id = $1 ORDER BY 1, 3",
      {rows.table.id});
}

// Those of `entries` whose tables may have rows. Each change of columns leaves a table, and most
// stay empty, so many are asked in one statement.
Result<std::vector<int64_t>> EntriesInUse(sql::Transaction& transaction,
                                          const sql::SqlRows& entries) {
  constexpr int64_t kAtOnce = 500;
  if (entries.size() == 1) return std::vector<int64_t>{0};
  std::vector<int64_t> used;
  for (int64_t first = 0; first < entries.size(); first += kAtOnce) {
    std::vector<sql::SqlColumn> probes;
    for (int64_t i = first; i < std::min(first + kAtOnce, entries.size()); ++i) {
      probes.push_back(
          {Concat("(SELECT 1 FROM ", sql::QuoteIdentifier(entries.Text(i, 0)), " LIMIT 1)")});
    }
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows found,
                          transaction.Select(probes, "(SELECT 1) AS one"));
    for (int i = 0; i < std::ssize(probes); ++i) {
      if (!found.IsNull(0, i)) used.push_back(first + i);
    }
  }
  return used;
}

Result<std::vector<InlinedTable>> LoadInlined(sql::Transaction& transaction,
                                              const TableRows& rows) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows entries,
      transaction.Select({{"table_name", SqlType::kText}, {"schema_version"}},
                         "ducklake_inlined_data_tables WHERE table_id = $1 ORDER BY 2",
                         {rows.table.id}));
  ARROW_ASSIGN_OR_RAISE(const auto used, EntriesInUse(transaction, entries));
  if (used.empty()) return std::vector<InlinedTable>();
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows versions,
      transaction.Select({{"schema_version"}, {"begin_snapshot"}},
                         "ducklake_schema_versions WHERE table_id = $1 ORDER BY 1, 2",
                         {rows.table.id}));
  // An inlined table has the columns of the last schema version that is not above its own.
  const auto columns_at = [&](int64_t version) {
    const int64_t above = *RowsWithKey(versions, version).end();
    return above > 0 ? versions.Int(above - 1, 1) : ColumnHistory(rows.columns).AddedAt();
  };
  const bool is_native = transaction.dialect() == sql::SqlDialect::kDuckDb;
  const InlinedColumns own = InlinedColumns::Of(transaction);
  std::vector<InlinedTable> tables;
  for (const int64_t i : used) {
    InlinedTable table = {std::string(entries.Text(i, 0)), columns_at(entries.Int(i, 1)),
                          !is_native};
    if (table.columns_at > rows.window.last) continue;
    ARROW_ASSIGN_OR_RAISE(const auto stored,
                          ColumnHistory(rows.columns).ReadableAt(table.columns_at));
    std::vector<sql::SqlColumn> columns = {{own.row_id}, {own.begin}, {own.end}};
    for (const table::Column& column : stored) {
      columns.push_back(
          {is_native ? SelectInlined(column) : sql::QuoteIdentifier(column.field->name()),
           SqlType::kText});
    }
    ARROW_ASSIGN_OR_RAISE(table.rows,
                          transaction.Select(columns,
                                             Concat(sql::QuoteIdentifier(table.name), " WHERE ",
                                                    InWindow(own.begin, own.end), " ORDER BY 1, 2"),
                                             {rows.window.first, rows.window.last}));
    if (table.rows.size() > 0) tables.push_back(std::move(table));
  }
  return tables;
}

template <typename Self>
auto RowSets(Self& rows) {
  return std::array{&rows.columns,  &rows.files,          &rows.delete_files, &rows.inlined_deletes,
                    &rows.mappings, &rows.partition_keys, &rows.registrations};
}

}  // namespace

Result<sql::SqlRows> LoadDataFiles(sql::Transaction& transaction, const TableRows& rows,
                                   std::optional<int64_t> last_id) {
  return LoadFileRows(
      transaction, rows, "ducklake_data_file", "file_format",
      {{"record_count"}, {"footer_size"}, {"row_id_start"}, {"mapping_id"}, {"partition_id"}},
      last_id);
}

Result<sql::SqlRows> LoadPartitionKeys(sql::Transaction& transaction, int64_t table_id,
                                       int64_t snapshot) {
  return transaction.Select(
      {{"k.partition_id"},
       {"k.partition_key_index"},
       {"k.column_id"},
       {"k.transform", SqlType::kText},
       {Concat("CASE WHEN ", VisibleAtFirstParam("p"), " THEN 1 ELSE 0 END")}},
      "ducklake_partition_column k JOIN ducklake_partition_info p ON p.partition_id = "
      "k.partition_id AND p.table_id = k.table_id WHERE k.table_id = $2 ORDER BY 1, 2",
      {snapshot, table_id});
}

Result<TableRows> TableRows::Load(const Catalog& catalog, sql::Transaction& transaction,
                                  TableEntry table, Interval window) {
  TableRows rows = {catalog, std::move(table), window};
  ARROW_ASSIGN_OR_RAISE(rows.newest_snapshot, NewestSnapshot(transaction));
  ARROW_ASSIGN_OR_RAISE(rows.row_ids_protected, AreRowIdsProtected(transaction, rows.table));
  ARROW_ASSIGN_OR_RAISE(rows.columns, ColumnHistory::Load(transaction, rows.table.id));
  ARROW_ASSIGN_OR_RAISE(rows.files, LoadDataFiles(transaction, rows));
  ARROW_ASSIGN_OR_RAISE(rows.delete_files,
                        LoadFileRows(transaction, rows, "ducklake_delete_file", "format",
                                     {{"delete_count"}, {"delete_file_id"}}));
  ARROW_ASSIGN_OR_RAISE(rows.registrations, FileOrigins::Load(transaction, rows.files));
  ARROW_ASSIGN_OR_RAISE(rows.inlined_deletes, LoadInlinedDeletes(transaction, rows));
  ARROW_ASSIGN_OR_RAISE(rows.mappings, LoadMappings(transaction, rows));
  ARROW_ASSIGN_OR_RAISE(rows.partition_keys,
                        LoadPartitionKeys(transaction, rows.table.id, window.last));
  ARROW_ASSIGN_OR_RAISE(rows.inlined, LoadInlined(transaction, rows));
  if (!rows.inlined.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string encrypted, GlobalOption(transaction, "encrypted"));
    rows.inlines_secrets = encrypted == "true";
  }
  return rows;
}

void TableRows::Write(io::WireWriter& out) const {
  catalog.Write(out);
  for (const int64_t value :
       {table.id, table.schema_id, window.first, window.last, newest_snapshot}) {
    out.Int(value);
  }
  for (const auto* text : {&table.schema_name, &table.table_name, &table.directory}) {
    out.String(*text);
  }
  out.Int(row_ids_protected ? 1 : 0);
  out.Int(inlines_secrets ? 1 : 0);
  for (const sql::SqlRows* set : RowSets(*this)) out.Batch(set->batch());
  out.Int(std::ssize(inlined));
  for (const InlinedTable& entry : inlined) {
    out.String(entry.name);
    out.Int(entry.columns_at);
    out.Int(entry.structs_as_sql ? 1 : 0);
    out.Batch(entry.rows.batch());
  }
}

TableRows TableRows::Read(io::WireReader& in) {
  TableRows rows = {Catalog::Read(in)};
  TableEntry& table = rows.table;
  for (int64_t* value : {&table.id, &table.schema_id, &rows.window.first, &rows.window.last,
                         &rows.newest_snapshot}) {
    *value = in.Int();
  }
  for (auto* text : {&table.schema_name, &table.table_name, &table.directory}) *text = in.String();
  rows.row_ids_protected = in.Int() != 0;
  rows.inlines_secrets = in.Int() != 0;
  for (sql::SqlRows* set : RowSets(rows)) *set = sql::SqlRows(in.Batch());
  rows.inlined.resize(in.Count());
  for (InlinedTable& entry : rows.inlined) {
    entry = {in.String(), in.Int(), in.Int() != 0, sql::SqlRows(in.Batch())};
  }
  return rows;
}

std::ranges::iota_view<int64_t, int64_t> RowsWithKey(const sql::SqlRows& rows, int64_t key) {
  const auto all = std::views::iota(int64_t{0}, rows.size());
  const auto found =
      std::ranges::equal_range(all, key, {}, [&](int64_t row) { return rows.Int(row, 0); });
  return {found.begin(), found.end()};
}

}  // namespace skipstone::ducklake
