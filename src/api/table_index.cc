// The members of Table that manage indexes.
#include "api/handles.h"
#include "index/build/index_build.h"
#include "sources/ducklake/read/lake_state.h"
#include "sources/ducklake/write/index_expiry.h"
#include "table/relocating.h"

namespace skipstone {
namespace {

Result<int64_t> RecordRowIds(HeldState& state, const filter::ColumnPath& path,
                             Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto held, ducklake::InLake(state.Get(), "has an index of row ids"));
  if (held->schema()->meta_column(path.indices[0]) != table::MetaColumn::kRowId) {
    return Error(ErrorKind::kArgument, "cannot index ", path.name,
                 ": only the meta column rowid (or _rowid) has that kind of index");
  }
  // Whoever indexes row ids means to keep them.
  ARROW_RETURN_NOT_OK(held->ProtectRowIds());
  // The files may have been merged, or recorded by another process, since the handle was opened.
  ARROW_ASSIGN_OR_RAISE(const auto now, held->Follow(held->files().list.snapshot(), operation));
  ARROW_ASSIGN_OR_RAISE(const int64_t recorded, now->files().row_ids.Record(operation));
  state.Replace(held, now);
  return recorded;
}

}  // namespace

Result<int64_t> Table::CreateIndex(std::string_view column, const IndexOptions& options) {
  const auto held = impl_->state.Get();
  ARROW_ASSIGN_OR_RAISE(const filter::ColumnPath path,
                        filter::FindColumn(held->schema()->name_schema(), column));
  const bool is_row_id = held->schema()->meta_column(path.indices[0]) == table::MetaColumn::kRowId;
  if (options.kind == IndexKind::kBTree || options.kind == IndexKind::kBitmap) {
    return Error(ErrorKind::kArgument, "B-trees and bitmap indexes are only read, never built");
  }
  Operation operation(impl_->context);
  if (options.kind ? *options.kind == IndexKind::kRowId : is_row_id) {
    if (!options.name.empty() || options.zone_rows || options.false_positive_rate ||
        options.files) {
      return Error(ErrorKind::kArgument, "an index of row ids takes no name, settings or files");
    }
    return RecordRowIds(impl_->state, path, operation);
  }
  auto read = table::Relocating(held, operation, [&](const auto& table) {
    return index::CreateIndex(*table, path, options, operation);
  });
  // One who builds a share may have no catalog. The call that ends such a build names no files.
  if (!options.files || options.files->empty()) {
    Operation afterwards(impl_->context);
    ducklake::RecheckSegments(*held, /*merged=*/false, afterwards);
  }
  return read;
}

Result<int64_t> Table::RefreshIndexes(const IndexProgress& progress) {
  Operation operation(impl_->context);
  const auto held = impl_->state.Get();
  auto read = table::Relocating(held, operation, [&](const auto& table) {
    return index::RefreshIndexes(*table, progress, operation);
  });
  Operation afterwards(impl_->context);
  ducklake::RecheckSegments(*held, /*merged=*/true, afterwards);
  return read;
}

std::vector<IndexInfo> Table::Indexes() const {
  Operation operation(impl_->context);
  return index::ListIndexes(*impl_->state.Get(), operation);
}

Status Table::DropIndex(std::string_view name) {
  Operation operation(impl_->context);
  return index::DropIndex(*impl_->state.Get(), name, operation);
}

}  // namespace skipstone
