#include "skipstone/table.h"

#include <utility>

#include "base/short_lock.h"
#include "io/listing.h"
#include "io/wire.h"
#include "plan/query.h"
#include "scan/take.h"
#include "sources/directory/directory_table.h"
#include "sources/directory/listing_id.h"
#include "sources/ducklake/read/lake_state.h"
#include "table/describe.h"
#include "table/relocating.h"

namespace skipstone {

Result<std::shared_ptr<Table>> Table::Open(const std::vector<std::string>& sources,
                                           const OpenOptions& options) {
  Operation operation(options.context);
  ARROW_ASSIGN_OR_RAISE(std::string base, io::WorkingDirectory());
  ARROW_ASSIGN_OR_RAISE(auto state,
                        directory::OpenDirectory({sources, std::move(base), options.schema,
                                                  options.union_by_name, options.index_dir},
                                                 operation));
  return std::make_shared<Table>(std::move(state), options.context);
}

Table::Table(std::shared_ptr<const table::TableState> state, std::shared_ptr<Context> context)
    : state_(std::move(state)), context_(std::move(context)) {
  if (!context_) context_ = Context::Default();
}

std::shared_ptr<const table::TableState> Table::state() const {
  for (;;) {
    std::shared_ptr<const table::TableState> held;
    {
      const ShortLock lock(this);
      held = state_;
    }
    auto next = held->Successor();
    if (!next) return held;
    Replace(held, std::move(next));
  }
}

bool Table::Replace(const std::shared_ptr<const table::TableState>& held,
                    std::shared_ptr<const table::TableState> next) const {
  const ShortLock lock(this);
  if (state_ != held) return false;
  state_.swap(next);
  return true;
}

void Table::Advance(std::shared_ptr<const table::TableState> next) const {
  const auto snapshot = [](const table::TableState& state) {
    return static_cast<const ducklake::LakeState&>(state).files().list.snapshot();
  };
  const ShortLock lock(this);
  if (next && snapshot(*next) > snapshot(*state_)) state_.swap(next);
}

std::shared_ptr<arrow::Schema> Table::schema() const { return state()->schema()->arrow_schema(); }

std::vector<std::string> Table::files() const {
  const auto table = state();
  std::vector<std::string> paths;
  paths.reserve(table->num_files());
  for (int64_t i = 0; i < table->num_files(); ++i) paths.push_back(table->identity(i).path);
  return paths;
}

std::optional<std::string> Table::listing_id() const {
  std::string id = state()->schema()->listing().id;
  if (id.empty()) return std::nullopt;
  return id;
}

Result<Scan> Table::Scan(const ScanOptions& options) const {
  auto table = state();
  ARROW_ASSIGN_OR_RAISE(auto query, plan::Query::Make(table->schema(), options));
  return skipstone::Scan(std::move(table), std::move(query), context_);
}

Result<std::shared_ptr<arrow::Table>> Table::Take(std::span<const int64_t> row_ids,
                                                  const TakeOptions& options) const {
  const auto held = state();
  ARROW_ASSIGN_OR_RAISE(
      const auto query,
      plan::Query::Make(held->schema(), {.columns = options.columns, .decoder = options.decoder}));
  Operation operation(context_);
  if (options.listing_id) {
    ARROW_RETURN_NOT_OK(directory::CheckListing(*held, *options.listing_id, row_ids, operation));
  }
  return table::Relocating(held, operation, [&](const auto& table) {
    return scan::TakeRowIds(*table, *query, row_ids, options.missing, operation);
  });
}

Result<TableInfo> Table::Info() const {
  Operation operation(context_);
  return table::Relocating(state(), operation, [&](const auto& table) {
    return table::DescribeTable(*table, operation);
  });
}

Status Table::Refresh() {
  Operation operation(context_);
  // Only refreshes move a directory's handle. One that wins the second round began after this did.
  for (int round = 0; round < 2; ++round) {
    const auto held = state();
    ARROW_ASSIGN_OR_RAISE(const auto fresh, held->Refresh(operation));
    if (Replace(held, fresh)) break;
    // Another thread has moved the handle, perhaps further. In a lake the snapshots tell.
    if (fresh->schema()->kind() == table::TableKind::kLake) {
      Advance(fresh);
      break;
    }
  }
  return Status::OK();
}

std::shared_ptr<Table> Table::Pinned() const { return std::make_shared<Table>(state(), context_); }

Result<std::string> Table::Serialize() const {
  io::WireWriter out("table");
  state()->Write(out);
  return out.Finish();
}

Result<std::shared_ptr<Table>> Table::Deserialize(std::string_view bytes,
                                                  std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open("table", bytes));
  const std::string kind = in.String();
  if (kind == ducklake::LakeState::kWireName) {
    ARROW_ASSIGN_OR_RAISE(auto state, ducklake::LakeState::Read(in));
    return std::make_shared<Table>(std::move(state), std::move(context));
  }
  if (kind != directory::kDirectoryState) {
    return Error(ErrorKind::kArgument, "cannot deserialize a table of kind \"", kind, "\"");
  }
  ARROW_ASSIGN_OR_RAISE(auto state, directory::ReadDirectory(in));
  return std::make_shared<Table>(std::move(state), std::move(context));
}

}  // namespace skipstone
