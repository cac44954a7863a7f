// The members of Table that only a table in a lake has.
#include <utility>

#include "api/handles.h"
#include "sources/ducklake/catalog/tags.h"
#include "sources/ducklake/read/change_feed.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone {
namespace {

Result<ducklake::Interval> SnapshotsBetween(const ducklake::Catalog& catalog,
                                            const SnapshotOrTime& start,
                                            const SnapshotOrTime& end) {
  const auto resolve = [&](const SnapshotOrTime& when, const auto& find) -> Result<int64_t> {
    if (const auto* const id = std::get_if<int64_t>(&when)) {
      if (*id < 0) return Error(ErrorKind::kArgument, "there is no snapshot ", *id);
      return *id;
    }
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    return find(transaction, std::get<1>(when).time_since_epoch().count());
  };
  const auto current_at = [&](sql::Transaction& transaction, int64_t micros) {
    return ducklake::SnapshotCurrentAt(catalog, transaction, micros);
  };
  ARROW_ASSIGN_OR_RAISE(const int64_t last, resolve(end, current_at));
  ARROW_ASSIGN_OR_RAISE(const int64_t first, resolve(start, ducklake::SnapshotSinceTime));
  const bool is_past_end = !std::holds_alternative<int64_t>(start) && first > last;
  return ducklake::Interval{is_past_end ? last + 1 : first, last};
}

}  // namespace

Result<Scan> Table::Changes(SnapshotOrTime start, SnapshotOrTime end,
                            const ChangesOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(const auto lake, ducklake::InLake(impl_->state.Get(), "has changes"));
  ARROW_ASSIGN_OR_RAISE(const auto range, CatchExceptions([&] {
                          return SnapshotsBetween(lake->rows().catalog, start, end);
                        }));
  const ducklake::FeedRequest request = {lake->rows().catalog, lake->rows().table.id, range,
                                         options.include_moved};
  ARROW_ASSIGN_OR_RAISE(auto feed,
                        CatchExceptions([&] { return ducklake::OpenChangeFeed(request); }));
  return MakeTable(std::move(feed), impl_->context)->Scan(options.scan);
}

Status Table::ProtectRowIds() {
  ARROW_ASSIGN_OR_RAISE(const auto held,
                        ducklake::InLake(impl_->state.Get(), "has row ids to protect"));
  ARROW_RETURN_NOT_OK(held->ProtectRowIds());
  Operation operation(impl_->context);
  ARROW_ASSIGN_OR_RAISE(const auto now, held->Follow(held->files().list.snapshot(), operation));
  impl_->state.Replace(held, now);
  return Status::OK();
}

}  // namespace skipstone
