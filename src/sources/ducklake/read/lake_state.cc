#include "sources/ducklake/read/lake_state.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "index/index_place.h"
#include "io/folder.h"
#include "io/wire.h"
#include "sources/ducklake/read/renumbering.h"

namespace skipstone::ducklake {
namespace {

// `table` is a name or an id. `earlier` may be null.
template <typename Key>
Result<TableRows> LoadAt(const Catalog& catalog, Key table, std::optional<int64_t> wanted,
                         const TableRows* earlier = nullptr) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const int64_t snapshot, ResolveSnapshot(transaction, wanted));
  if (earlier != nullptr) {
    ARROW_ASSIGN_OR_RAISE(auto appended, earlier->AfterAppends(transaction, snapshot));
    if (appended) return *std::move(appended);
  }
  ARROW_ASSIGN_OR_RAISE(TableEntry entry, catalog.FindTable(transaction, table, snapshot));
  return TableRows::Load(catalog, transaction, std::move(entry), {snapshot, snapshot});
}

bool SamePaths(const sql::SqlRows& files, const sql::SqlRows& others) {
  return files.batch()->column(FileRow::kPath)->Equals(others.batch()->column(FileRow::kPath));
}

void NoteRefusals(const std::vector<table::Column>& columns, std::vector<std::string>& notes) {
  for (const table::Column& column : columns) {
    if (column.refusal.empty()) {
      NoteRefusals(column.children, notes);
    } else {
      notes.push_back(Concat("T", column.refusal.substr(1), "."));
    }
  }
}

}  // namespace

bool LakeFiles::SameFiles(const LakeFiles& other) const {
  return SamePaths(list.rows().files, other.list.rows().files) &&
         SamePaths(list.rows().delete_files, other.list.rows().delete_files);
}

Result<std::shared_ptr<LakeState>> LakeState::Make(TableRows rows, const LakeState* earlier) {
  ARROW_ASSIGN_OR_RAISE(FileList list, FileList::Make(std::move(rows)));
  auto state = std::make_shared<LakeState>(std::move(list));
  if (earlier != nullptr) state->files_.row_ids.Inherit(earlier->files_.row_ids);
  return state;
}

Result<LakeState::Ptr> LakeState::Open(const Catalog& catalog, std::string_view name,
                                       std::optional<int64_t> snapshot) {
  ARROW_ASSIGN_OR_RAISE(TableRows rows, LoadAt(catalog, name, snapshot));
  return Make(std::move(rows), nullptr);
}

Result<LakeState::Ptr> LakeState::Open(const Catalog& catalog, int64_t table_id, int64_t snapshot) {
  ARROW_ASSIGN_OR_RAISE(TableRows rows, LoadAt(catalog, table_id, snapshot));
  return Make(std::move(rows), nullptr);
}

Result<LakeState::Ptr> LakeState::Reload(std::optional<int64_t> snapshot) const {
  ARROW_ASSIGN_OR_RAISE(TableRows now, LoadAt(rows().catalog, rows().table.id, snapshot));
  return Make(std::move(now), this);
}

Result<std::shared_ptr<const table::TableState>> LakeState::Refresh(
    Operation& /*operation*/) const {
  return Reload(std::nullopt);
}

Result<LakeState::Ptr> LakeState::Follow(std::optional<int64_t> snapshot,
                                         Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(TableRows loaded,
                        LoadAt(rows().catalog, rows().table.id, snapshot, &rows()));
  ARROW_ASSIGN_OR_RAISE(auto now, Make(std::move(loaded), this));
  bool renumbered = !files_.row_ids.CheckKept().ok();
  if (!renumbered) {
    ARROW_ASSIGN_OR_RAISE(renumbered, MayBeRenumbered(files_, now->files_, operation));
  }
  if (renumbered) now->files_.row_ids.MarkRenumbered();
  return now;
}

Result<std::shared_ptr<const table::TableState>> LakeState::Relocate(Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(Ptr now, Follow(files_.list.snapshot(), operation));
  if (files_.SameFiles(now->files_)) return nullptr;
  ARROW_RETURN_NOT_OK(now->files_.row_ids.CheckKept());
  successor_.Set(now);
  return now;
}

Status LakeState::ProtectRowIds() const {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, rows().catalog.BeginWrite());
  ARROW_RETURN_NOT_OK(ducklake::ProtectRowIds(transaction, rows().table.id));
  return transaction.Commit();
}

std::string LakeState::shared_history() const {
  return Concat(rows().catalog.address(), '\n', rows().catalog.metadata_schema());
}

index::IndexPlace LakeState::index_place() const {
  if (files_.list.has_encrypted_files() || rows().inlines_secrets) {
    return {.refusal = Concat("the table ", rows().table.name(),
                              " is encrypted, and an index would hold its values in the clear")};
  }
  const Catalog& catalog = rows().catalog;
  const std::string& index_dir = catalog.index_dir();
  return index::IndexPlace::OfLakeTable(
      io::AbsoluteFolder(catalog.base(), rows().table.directory),
      index_dir.empty() ? "" : io::AbsoluteFolder(catalog.base(), index_dir), catalog.identity(),
      rows().table.id);
}

void LakeState::Describe(TableInfo& info) const {
  const sql::SqlRows& keys = rows().partition_keys;
  for (int64_t row = 0; row < keys.size(); ++row) {
    const auto column = std::ranges::find(
        schema()->columns(), keys.Int(row, PartitionKeyRow::kFieldId), &table::Column::field_id);
    if (keys.Int(row, PartitionKeyRow::kIsCurrent) == 0 || column == schema()->columns().end()) {
      continue;
    }
    const std::string_view transform = keys.Text(row, PartitionKeyRow::kTransform);
    info.partition_columns.push_back(transform == "identity"
                                         ? column->field->name()
                                         : Concat(transform, " of ", column->field->name()));
  }
  NoteRefusals(schema()->columns(), info.notes);
  if (!rows().row_ids_protected) {
    info.notes.emplace_back(
        "Row ids are not protected: DuckDB's CHECKPOINT can give them to other rows. Before you "
        "keep row ids elsewhere, index rowid or call protect_row_ids().");
  }
}

void LakeState::Write(io::WireWriter& out) const {
  rows().Write(out);
  out.Int(files_.row_ids.CheckKept().ok() ? 0 : 1);
}

Result<table::TableState::Ptr> LakeState::Read(io::WireReader& in) {
  TableRows rows = TableRows::Read(in);
  const bool renumbered = in.Int() != 0;
  ARROW_RETURN_NOT_OK(in.Finish());
  ARROW_ASSIGN_OR_RAISE(auto state, Make(std::move(rows), nullptr));
  if (renumbered) state->files_.row_ids.MarkRenumbered();
  return state;
}

Result<LakeState::Ptr> InLake(const table::TableState::Ptr& state, std::string_view does) {
  if (auto lake = std::dynamic_pointer_cast<const LakeState>(state)) return lake;
  return Error(ErrorKind::kArgument, "only a table in a lake ", does, ", and this one is ",
               state->schema()->is_listing() ? "a list of Parquet files"
                                             : Concat("in the format \"", state->format(), '"'));
}

}  // namespace skipstone::ducklake
