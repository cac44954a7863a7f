#include "skipstone/table.h"

#include <utility>

#include "api/handles.h"
#include "base/short_lock.h"
#include "io/wire.h"
#include "plan/query.h"
#include "scan/take.h"
#include "sources/directory/listing_id.h"
#include "sources/registry.h"
#include "table/describe.h"
#include "table/relocating.h"

namespace skipstone {

std::shared_ptr<Table> MakeTable(table::TableState::Ptr state, std::shared_ptr<Context> context) {
  if (!context) context = Context::Default();
  return std::make_shared<Table>(
      Access::Make<Table>(HeldState(std::move(state)), std::move(context)));
}

table::TableState::Ptr HeldState::Get() {
  for (;;) {
    table::TableState::Ptr held;
    {
      const ShortLock lock(this);
      held = state_;
    }
    auto next = held->Successor();
    if (!next) return held;
    Replace(held, std::move(next));
  }
}

bool HeldState::Replace(const table::TableState::Ptr& held, table::TableState::Ptr next) {
  const ShortLock lock(this);
  if (state_ != held) return false;
  state_.swap(next);
  return true;
}

void HeldState::Advance(table::TableState::Ptr next) {
  const ShortLock lock(this);
  if (next && next->version() > state_->version()) state_.swap(next);
}

Result<std::shared_ptr<Table>> Table::Open(const std::vector<std::string>& sources,
                                           const OpenOptions& options) {
  Operation operation(options.context);
  ARROW_ASSIGN_OR_RAISE(auto state, sources::OpenTable(sources, options, operation));
  return MakeTable(std::move(state), options.context);
}

std::string_view Table::format() const { return impl_->state.Get()->format(); }

const std::shared_ptr<Context>& Table::context() const { return impl_->context; }

std::optional<int64_t> Table::snapshot_id() const { return impl_->state.Get()->snapshot_id(); }

std::shared_ptr<arrow::Schema> Table::schema() const {
  return impl_->state.Get()->schema()->arrow_schema();
}

std::vector<std::string> Table::files() const {
  return ListFiles().ValueOr(std::vector<std::string>());
}

Result<std::vector<std::string>> Table::ListFiles() const {
  const auto table = impl_->state.Get();
  Operation operation(impl_->context);
  ARROW_RETURN_NOT_OK(table->LoadAllFiles(operation));
  std::vector<std::string> paths;
  paths.reserve(table->num_files());
  for (int64_t i = 0; i < table->num_files(); ++i) paths.push_back(table->identity(i).path);
  return paths;
}

std::optional<std::string> Table::listing_id() const {
  std::string id = impl_->state.Get()->schema()->listing_id();
  if (id.empty()) return std::nullopt;
  return id;
}

Result<Scan> Table::Scan(const ScanOptions& options) const {
  auto table = impl_->state.Get();
  ARROW_ASSIGN_OR_RAISE(auto query, plan::Query::Make(table->schema(), options));
  return Access::Make<skipstone::Scan>(std::move(table), std::move(query), impl_->context);
}

Result<std::shared_ptr<arrow::Table>> Table::Take(std::span<const int64_t> row_ids,
                                                  const TakeOptions& options) const {
  const auto held = impl_->state.Get();
  ARROW_ASSIGN_OR_RAISE(
      const auto query,
      plan::Query::Make(held->schema(), {.columns = options.columns, .decoder = options.decoder}));
  Operation operation(impl_->context);
  if (options.listing_id) {
    ARROW_RETURN_NOT_OK(directory::CheckListing(*held, *options.listing_id, row_ids, operation));
  }
  return table::Relocating(held, operation, [&](const auto& table) {
    return scan::TakeRowIds(*table, *query, row_ids, options.missing, operation);
  });
}

Result<TableInfo> Table::Info() const {
  Operation operation(impl_->context);
  return table::Relocating(impl_->state.Get(), operation, [&](const auto& table) {
    return table::DescribeTable(*table, operation);
  });
}

Status Table::Refresh() {
  Operation operation(impl_->context);
  // Only refreshes move a directory's handle. One that wins the second round began after this did.
  for (int round = 0; round < 2; ++round) {
    const auto held = impl_->state.Get();
    ARROW_ASSIGN_OR_RAISE(const auto fresh, held->Refresh(operation));
    if (impl_->state.Replace(held, fresh)) break;
    // Another thread has moved the handle, perhaps further. Versions tell.
    if (fresh->version()) {
      impl_->state.Advance(fresh);
      break;
    }
  }
  return Status::OK();
}

std::shared_ptr<Table> Table::Pinned() const {
  return MakeTable(impl_->state.Get(), impl_->context);
}

Result<std::string> Table::Serialize() const {
  io::WireWriter out("table");
  sources::WriteTable(*impl_->state.Get(), out);
  return out.Finish();
}

Result<std::shared_ptr<Table>> Table::Deserialize(std::string_view bytes,
                                                  std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open("table", bytes));
  ARROW_ASSIGN_OR_RAISE(auto state, sources::ReadTable(in));
  return MakeTable(std::move(state), std::move(context));
}

}  // namespace skipstone
