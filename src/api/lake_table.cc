// The members of Table that only a table in a lake has.
#include <utility>

#include "filter/bound_filter.h"
#include "skipstone/table.h"
#include "sources/ducklake/read/change_feed.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone {
namespace {

Result<ducklake::LakeState::Ptr> InLake(const std::shared_ptr<const table::TableState>& state,
                                        std::string_view what) {
  if (auto lake = std::dynamic_pointer_cast<const ducklake::LakeState>(state)) return lake;
  return Error(ErrorKind::kArgument, "only a table in a lake has ", what,
               ", and this one is a list of Parquet files");
}

Status Protect(const ducklake::LakeState& table) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, table.rows().catalog.BeginWrite());
  ARROW_RETURN_NOT_OK(ducklake::ProtectRowIds(transaction, table.rows().table.id));
  return transaction.Commit();
}

}  // namespace

std::optional<int64_t> Table::snapshot_id() const {
  const auto lake = std::dynamic_pointer_cast<const ducklake::LakeState>(state());
  return lake ? std::optional(lake->files().list.snapshot()) : std::nullopt;
}

Result<Scan> Table::Changes(int64_t start, int64_t end, const ChangesOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(const auto lake, InLake(state(), "changes"));
  const ducklake::FeedRequest request = {
      lake->rows().catalog, lake->rows().table.id, {start, end}, options.include_moved};
  ARROW_ASSIGN_OR_RAISE(auto feed,
                        CatchExceptions([&] { return ducklake::OpenChangeFeed(request); }));
  return Table(std::move(feed), context_).Scan(options.scan);
}

Result<int64_t> Table::RecordRowIds(std::string_view column) {
  ARROW_ASSIGN_OR_RAISE(const auto held, InLake(state(), "an index of row ids"));
  ARROW_ASSIGN_OR_RAISE(const filter::ColumnPath path,
                        filter::FindColumn(held->schema()->name_schema(), column));
  if (held->schema()->meta_column(path.indices[0]) != table::MetaColumn::kRowId) {
    return Error(ErrorKind::kArgument, "cannot index ", path.name,
                 ": only the meta column rowid (or _rowid) has that kind of index");
  }
  // Whoever indexes row ids means to keep them.
  ARROW_RETURN_NOT_OK(Protect(*held));
  // The files may have been merged, or recorded by another process, since the handle was opened.
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(const auto now, held->Follow(held->files().list.snapshot(), operation));
  ARROW_ASSIGN_OR_RAISE(const int64_t recorded, now->files().row_ids.Record(operation));
  Replace(held, now);
  return recorded;
}

Status Table::ProtectRowIds() {
  ARROW_ASSIGN_OR_RAISE(const auto held, InLake(state(), "row ids to protect"));
  ARROW_RETURN_NOT_OK(Protect(*held));
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(const auto now, held->Follow(held->files().list.snapshot(), operation));
  Replace(held, now);
  return Status::OK();
}

}  // namespace skipstone
