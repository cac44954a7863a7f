#include "sources/ducklake/read/file_list.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "format/memory/memory.h"
#include "format/parquet/parquet.h"
#include "format/variant_json.h"
#include "sources/ducklake/read/held_columns.h"
#include "sources/ducklake/text/nested_text.h"
#include "types/array_writer.h"

namespace skipstone::ducklake {
namespace {

// DuckDB's own catalog has given them as JSON. The others hold their bytes.
Result<std::shared_ptr<arrow::Array>> InlinedVariants(const InlinedTable& table, int column,
                                                      const table::Column& wanted) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::BytesWriter::Make(arrow::utf8(), table.rows.size()));
  for (int64_t row = 0; row < table.rows.size(); ++row) {
    std::string json(table.rows.IsNull(row, column) ? "null" : table.rows.Text(row, column));
    if (table.structs_as_sql && !table.rows.IsNull(row, column)) {
      ARROW_ASSIGN_OR_RAISE(json, format::VariantAsJson(table.rows.Text(row, column)));
    }
    json == "null" ? out.SetNull(row) : out.Append(json);
    ARROW_RETURN_NOT_OK(out.EndRow());
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr text, out.Finish());
  return arrow::MakeArray(types::WithType(text, wanted.field->type()));
}

// Outside DuckDB's own catalog, the text of an inlined value does not give back a variant or a
// geometry in it.
void RefuseUnspelled(table::Column& column, const std::string& prefix) {
  const std::string path = prefix + column.field->name();
  for (table::Column& child : column.children) RefuseUnspelled(child, path + ".");
  const bool is_variant = column.variant != table::Variant::kNo;
  if (!is_variant && !IsGeometry(column)) return;
  column.refusal = Concat("the column ", path, " cannot be read: an inlined ",
                          is_variant ? "variant in a nested value" : "geometry",
                          " is not supported; have DuckDB flush the table's inlined rows");
}

Result<std::shared_ptr<arrow::Array>> InlinedColumn(const InlinedTable& table,
                                                    const std::vector<table::Column>& stored,
                                                    table::Column& wanted) {
  const int64_t rows = table.rows.size();
  if (!wanted.refusal.empty()) return arrow::MakeArrayOfNull(wanted.field->type(), rows);
  const auto found = std::ranges::find(stored, wanted.field_id, &table::Column::field_id);
  if (found == stored.end()) return DefaultValues(wanted, rows);
  const int column = InlinedRow::kFirstValue + static_cast<int>(found - stored.begin());
  if (wanted.variant != table::Variant::kNo) return InlinedVariants(table, column, wanted);
  if (table.structs_as_sql && table.rows.batch()->column(column)->null_count() < rows) {
    RefuseUnspelled(wanted, "");
  }
  return ParseColumn(table.rows, column, table.structs_as_sql ? Spelling::kSql : Spelling::kDisplay,
                     *found, wanted, InlinedRow::kRowId);
}

// In the form that InlinedFormat() takes. A column whose text makes no sense is refused.
Result<std::shared_ptr<arrow::RecordBatch>> ParseInlined(const InlinedTable& table,
                                                         const ColumnHistory& history,
                                                         std::vector<table::Column>& columns) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, history.ReadableAt(table.columns_at));
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (table::Column& column : columns) {
    auto values = InlinedColumn(table, stored, column);
    if (!values.ok() && !values.status().IsOutOfMemory()) {
      column.refusal = Concat("the column ", column.field->name(), " cannot be read from ",
                              table.name, ": ", values.status().message());
      values = InlinedColumn(table, stored, column);
    }
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), std::move(values));
    fields.push_back(column.field);
  }
  for (const int column : {InlinedRow::kRowId, InlinedRow::kBegin}) {
    arrays.push_back(table.rows.batch()->column(column));
    fields.push_back(arrow::field("", arrow::int64()));
    if (arrays.back()->null_count() > 0) {
      return Error(ErrorKind::kCatalog, table.name, " has a row without an id");
    }
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), table.rows.size(),
                                  std::move(arrays));
}

bool IsEncrypted(const sql::SqlRows& files, int64_t row) {
  return files.Text(row, FileRow::kFormat) == "encrypted";
}

bool AnyIsEncrypted(const sql::SqlRows& files) {
  return std::ranges::any_of(std::views::iota(int64_t{0}, files.size()),
                             [&](int64_t row) { return IsEncrypted(files, row); });
}

Status CheckFileRow(const sql::SqlRows& files, int64_t row, std::string_view other_format) {
  const std::string_view path = files.Text(row, FileRow::kPath);
  const std::string_view format = files.Text(row, FileRow::kFormat);
  if (!format.empty() && !IsEncrypted(files, row) && format != other_format) {
    return Error(ErrorKind::kCatalog, path, " has the format '", format,
                 "', which is not supported");
  }
  if (files.Int(row, FileRow::kBytes) < 0 || files.Int(row, FileRow::kRecords) < 0 ||
      files.Int(row, FileRow::kBegin) < 0 || path.empty() || path.find('\0') != path.npos) {
    return Error(ErrorKind::kCatalog, "the catalog's row for the file '", path,
                 "' lacks a valid path, size, row count or snapshot");
  }
  return Status::OK();
}

}  // namespace

format::FormatPtr InlinedFormat(std::shared_ptr<arrow::RecordBatch> rows) {
  return memory::Format(std::move(rows), {table::kRowIdFieldId, table::kSnapshotIdFieldId});
}

Result<FileList> FileList::Make(TableRows rows, std::optional<std::vector<table::Column>> columns) {
  FileList list;
  list.rows_ = std::move(rows);
  list.origins_ = FileOrigins(list.rows_, list.rows_.registrations);
  list.held_columns_ = HeldColumnsOf(list.rows_);
  if (AnyIsEncrypted(list.rows_.files) || AnyIsEncrypted(list.rows_.delete_files)) {
    list.keys_ = KeysOfTable(list.rows_.catalog, list.rows_.table.id);
  }
  const Status status = [&]() -> Status {
    if (!columns) {
      ARROW_ASSIGN_OR_RAISE(columns, list.history().ReadableAt(list.snapshot()));
    }
    ARROW_ASSIGN_OR_RAISE(list.mappings_, ReadNameMappings(list.rows_.mappings));
    ARROW_RETURN_NOT_OK(list.CheckFiles());
    for (const InlinedTable& table : list.rows_.inlined) {
      ARROW_ASSIGN_OR_RAISE(list.inlined_.emplace_back(),
                            ParseInlined(table, list.history(), *columns));
    }
    list.schema_ = std::make_shared<table::TableSchema>(kLakeRules, *std::move(columns));
    return Status::OK();
  }();
  if (status.ok()) return list;
  return status.WithMessage("table ", list.rows_.table.name(), ": ", status.message());
}

Status FileList::CheckFiles() const {
  for (int64_t file = 0; file < num_data_files(); ++file) {
    ARROW_RETURN_NOT_OK(CheckFileRow(rows_.files, file, ""));
    if (!rows_.files.IsNull(file, FileRow::kMappingId) && mapping(file) == nullptr) {
      return Error(ErrorKind::kCatalog, "the catalog lacks the name mapping of ", path(file));
    }
    int64_t end = 0;
    if (__builtin_add_overflow(Int(file, FileRow::kRowIdStart), Int(file, FileRow::kRecords),
                               &end)) {
      return Error(ErrorKind::kCatalog, "the row ids of ", path(file), " do not fit 64 bits");
    }
  }
  for (int64_t row = 0; row < rows_.delete_files.size(); ++row) {
    ARROW_RETURN_NOT_OK(CheckFileRow(rows_.delete_files, row, "puffin"));
  }
  return Status::OK();
}

io::FileIdentity FileList::IdentityIn(const sql::SqlRows& files, int64_t row, int id_column) const {
  const std::string_view name = files.Text(row, FileRow::kPath);
  io::FileIdentity identity = {.size = files.Int(row, FileRow::kBytes),
                               .catalog_id = files.Int(row, id_column)};
  if (files.Int(row, FileRow::kPathIsRelative, 0) != 0) {
    identity.path.reserve(rows_.table.directory.size() + name.size());
    identity.path.append(rows_.table.directory).append(name);
  } else {
    identity.path = rows_.catalog.ResolveOutsideTable(name);
  }
  if (!io::IsAbsolute(identity.path)) identity.base = rows_.catalog.base();
  origins_.Stamp(files, row, /*is_data=*/id_column == FileRow::kDataFileId, identity);
  return identity;
}

format::FormatPtr FileList::ParquetIn(const sql::SqlRows& files, int64_t row, int id_column) const {
  if (!IsEncrypted(files, row)) return parquet::Format();
  return EncryptedFormat(keys_, /*is_data=*/id_column == FileRow::kDataFileId,
                         files.Int(row, id_column), files.Text(row, FileRow::kPath));
}

io::FileIdentity FileList::identity(int64_t file) const {
  if (is_inlined(file)) return {.path = rows_.inlined[file - num_data_files()].name};
  return IdentityIn(rows_.files, file, FileRow::kDataFileId);
}

std::string FileList::path(int64_t file) const { return identity(file).path; }

table::DeleteFile FileList::delete_file(int64_t row) const {
  using Encoding = table::DeleteFile::Encoding;
  const bool is_parquet = rows_.delete_files.Text(row, FileRow::kFormat) != "puffin";
  return {IdentityIn(rows_.delete_files, row, FileRow::kDeleteFileId),
          is_parquet ? Encoding::kRows : Encoding::kPuffin, snapshot(),
          is_parquet ? ParquetIn(rows_.delete_files, row, FileRow::kDeleteFileId) : nullptr};
}

const NameMapping* FileList::mapping(int64_t file) const {
  if (rows_.files.IsNull(file, FileRow::kMappingId)) return nullptr;
  const auto found = mappings_.find(Int(file, FileRow::kMappingId));
  return found == mappings_.end() ? nullptr : &found->second;
}

Interval FileList::snapshots(int64_t file) const {
  if (!is_inlined(file)) {
    const int64_t begin = Int(file, FileRow::kBegin);
    return {begin, std::max(begin, Int(file, FileRow::kPartialMax))};
  }
  const sql::SqlRows& rows = inlined_rows(file);
  Interval all = {snapshot(), 0};
  for (int64_t row = 0; row < rows.size(); ++row) {
    const int64_t begin = rows.Int(row, InlinedRow::kBegin);
    all = {std::min(all.first, begin), std::max(all.last, begin)};
  }
  return all;
}

Result<table::DataFile> FileList::Stored(int64_t file) const {
  table::DataFile out = {.identity = identity(file)};
  if (is_inlined(file)) {
    const auto& rows = inlined_[file - num_data_files()];
    out.format = InlinedFormat(rows);
    out.num_rows = out.live_rows = rows->num_rows();
    return out;
  }
  out.format = ParquetIn(rows_.files, file, FileRow::kDataFileId);
  out.num_rows = out.live_rows = Int(file, FileRow::kRecords);
  out.first_row_id = std::max<int64_t>(-1, Int(file, FileRow::kRowIdStart));
  out.footer_size = std::max<int64_t>(0, Int(file, FileRow::kFooterBytes));
  out.snapshot_id = Int(file, FileRow::kBegin);
  out.held_columns = held_columns_;
  if (const NameMapping* names = mapping(file)) {
    out.mapping = names->fields;
    ARROW_ASSIGN_OR_RAISE(out.constants,
                          InFile(out.identity.path, names->Constants(out.identity.path, *schema_)));
  }
  return out;
}

Result<table::DataFile> FileList::Visible(int64_t file) const {
  ARROW_ASSIGN_OR_RAISE(table::DataFile out, Stored(file));
  if (is_inlined(file)) return out;
  if (snapshots(file).last > snapshot())
    out.masks.emplace_back(table::SnapshotWindow{0, snapshot()});

  const int64_t id = Int(file, FileRow::kDataFileId);
  std::vector<int64_t> positions;
  for (const int64_t row : RowsWithKey(rows_.inlined_deletes, id)) {
    ARROW_ASSIGN_OR_RAISE(const int64_t position, InlinedDelete(file, row));
    if (positions.empty() || positions.back() != position) positions.push_back(position);
  }
  out.live_rows -= std::ssize(positions);

  // A position can be in two stores of deletes, and an entry can be from a later snapshot. A flush
  // leaves partial_max null, so only the newest snapshot is sure to see every entry.
  bool exact = out.masks.empty();
  if (!positions.empty()) out.masks.emplace_back(table::DeletedPositions{std::move(positions)});
  for (const int64_t row : RowsWithKey(rows_.delete_files, id)) {
    const int64_t latest = rows_.delete_files.Int(row, FileRow::kPartialMax, rows_.newest_snapshot);
    exact = exact && out.masks.empty() && latest <= snapshot();
    if (exact) out.live_rows -= rows_.delete_files.Int(row, FileRow::kRecords);
    out.masks.emplace_back(delete_file(row));
  }
  if (!exact || out.live_rows < 0) out.live_rows = -1;
  return out;
}

Result<int64_t> FileList::InlinedDelete(int64_t file, int64_t row) const {
  const int64_t position = rows_.inlined_deletes.Int(row, InlinedDeleteRow::kPosition);
  if (position >= 0 && position < Int(file, FileRow::kRecords)) return position;
  return Error(ErrorKind::kCatalog, "the catalog deletes position ", position, " of ", path(file),
               ", which has ", Int(file, FileRow::kRecords), " rows");
}

int64_t FileList::Find(int64_t id, std::string_view stored_path, int64_t bytes,
                       int64_t guess) const {
  int64_t file = guess;
  if (file >= num_data_files() || Int(file, FileRow::kDataFileId) != id) {
    const auto found = RowsWithKey(rows_.files, id);
    if (found.empty()) return -1;
    file = found.front();
  }
  const bool same =
      Int(file, FileRow::kBytes) == bytes && rows_.files.Text(file, FileRow::kPath) == stored_path;
  return same ? file : -1;
}

Result<std::optional<FileFacts>> FileList::LoadFacts(std::vector<sql::SqlColumn> columns,
                                                     std::string_view rest,
                                                     const std::vector<SqlValue>& params,
                                                     Operation& operation,
                                                     const std::string& optional_table) const {
  const int key = static_cast<int>(columns.size());
  columns.insert(columns.end(),
                 {{"f.data_file_id"}, {"f.path", SqlType::kText}, {"f.file_size_bytes"}});
  auto rows = [&]() -> Result<sql::SqlRows> {
    if (num_data_files() == 0) return sql::SqlRows();
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, rows_.catalog.BeginRead());
    if (!optional_table.empty()) {
      ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.MayUseTable(optional_table));
      if (!exists) return sql::SqlRows();
    }
    return transaction.Select(columns, rest, params);
  }();
  if (!rows.ok() && KindOf(rows.status()) == ErrorKind::kCatalog) {
    operation.Warn("catalog", "skipping fewer files: " + rows.status().message());
    return std::nullopt;
  }
  FileFacts facts;
  ARROW_ASSIGN_OR_RAISE(facts.rows, std::move(rows));
  facts.row_of_file.assign(num_data_files(), -1);
  std::vector<bool> seen(num_data_files());
  int64_t file = -1;
  for (int64_t row = 0; row < facts.rows.size(); ++row) {
    file = Find(facts.rows.Int(row, key), facts.rows.Text(row, key + 1),
                facts.rows.Int(row, key + 2), file + 1);
    if (file < 0) continue;
    facts.row_of_file[file] = seen[file] ? -1 : row;
    seen[file] = true;
  }
  return facts;
}

}  // namespace skipstone::ducklake
