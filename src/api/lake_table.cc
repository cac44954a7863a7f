// The members of Table that only a table in a lake has.
#include <utility>

#include "api/handles.h"
#include "sources/ducklake/read/change_feed.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone {

Result<Scan> Table::Changes(int64_t start, int64_t end, const ChangesOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(const auto lake, ducklake::InLake(impl_->state.Get(), "has changes"));
  const ducklake::FeedRequest request = {
      lake->rows().catalog, lake->rows().table.id, {start, end}, options.include_moved};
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
