#include "table/opened_file.h"

#include <arrow/type.h>

#include <utility>

namespace skipstone::table {
namespace {

// Without its id such a column would be overlooked, and its rows numbered from the catalog.
Status CheckEmbeddedId(const format::FileSchema& schema, std::string_view name, int32_t field_id) {
  constexpr int32_t kMostColumns = 1 << 24;  // A table's own column may have the name.
  const int index = schema.FindName(name);
  if (index < 0 || !schema.has_any_field_id()) return Status::OK();
  const int32_t found = schema.fields()[index].field_id;
  if (found == field_id || (found >= 0 && found < kMostColumns)) return Status::OK();
  return Corrupt("column \"", name, "\" lacks its field id, ", field_id, "; it is corrupt");
}

}  // namespace

Result<std::unique_ptr<format::FileReader>> OpenReader(const DataFile& file, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(
      auto reader,
      file.format->Open(file.identity, {.metadata_bytes = file.footer_size}, operation));
  if (file.num_rows >= 0 && file.num_rows != reader->num_rows()) {
    return Corrupt(file.identity.path, ": the file has ", reader->num_rows(),
                   " rows but the table records ", file.num_rows);
  }
  if (file.identity.catalog_id >= 0 && !file.mapping) {
    const format::FileSchema& schema = *reader->schema();
    ARROW_RETURN_NOT_OK(
        InFile(file.identity.path,
               CheckEmbeddedId(schema, "_ducklake_internal_row_id", kRowIdFieldId) &
                   CheckEmbeddedId(schema, "_ducklake_internal_snapshot_id", kSnapshotIdFieldId)));
  }
  return reader;
}

Result<std::unique_ptr<OpenedFile>> OpenedFile::Open(const TableSchema& table,
                                                     std::shared_ptr<const DataFile> file,
                                                     std::span<const filter::ColumnPath> columns,
                                                     Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(auto reader, OpenReader(*file, operation));
  auto opened = std::make_unique<OpenedFile>(std::move(file), std::move(reader));
  opened->sources_.reserve(columns.size());
  for (const filter::ColumnPath& column : columns) {
    ARROW_ASSIGN_OR_RAISE(opened->sources_.emplace_back(),
                          InFile(opened->path(), ColumnSource::Find(table, column, *opened->file_,
                                                                    opened->reader())));
  }
  return opened;
}

Result<std::shared_ptr<const prune::Evidence>> OpenedFile::GroupEvidence(size_t column,
                                                                         int first_group,
                                                                         int num_groups) const {
  const ColumnSource& source = sources_[column];
  if (source.part)
    return InFile(path(), source.part->GroupEvidence(*reader_, first_group, num_groups));
  const format::FileField* const field = source.described_field();
  if (field == nullptr)
    return source.UnstoredEvidence(row_groups().subspan(first_group, num_groups));
  ARROW_ASSIGN_OR_RAISE(prune::Evidence stored,
                        InFile(path(), reader_->GroupEvidence(*field, first_group, num_groups)));
  return source.Restate(std::make_shared<prune::Evidence>(std::move(stored)));
}

}  // namespace skipstone::table
