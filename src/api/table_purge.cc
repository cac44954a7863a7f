#include <utility>

#include "api/handles.h"
#include "sources/ducklake/write/purge.h"

namespace skipstone {

Result<PurgeResult> Table::Purge(const Filter& where, const PurgeOptions& options) {
  HeldState& state = impl_->state;
  ARROW_ASSIGN_OR_RAISE(const auto held, ducklake::InLake(state.Get(), "can be purged"));
  Operation operation(impl_->context);
  return CatchExceptions([&] {
    return ducklake::Purge(*held, where, options, operation,
                           [&](auto next) { state.Advance(std::move(next)); });
  });
}

}  // namespace skipstone
