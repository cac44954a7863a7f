#include "skipstone/loader.h"

#include <arrow/type.h>

#include <tuple>
#include <utility>

#include "api/handles.h"
#include "io/wire.h"
#include "scan/loader/epoch_order.h"
#include "scan/loader/epoch_run.h"

namespace skipstone {

struct Loader::Impl {
  std::shared_ptr<Context> context;  // Outlives the reservation in `rows`.
  std::shared_ptr<const plan::Query> query;
  std::shared_ptr<const scan::NumberedRows> rows;
  LoaderOptions options;
};

namespace {

// So that no product of two such numbers overflows.
constexpr int64_t kMostInLoader = INT32_MAX;

Status CheckLoaderRange(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return Status::OK();
  return Error(ErrorKind::kArgument, name, " is ", value, "; it must be from ", least, " to ",
               most);
}

Result<Loader> MakeLoader(table::TableState::Ptr table, std::shared_ptr<const plan::Query> query,
                          const LoaderOptions& options, std::shared_ptr<Context> context) {
  ARROW_RETURN_NOT_OK(CheckLoaderRange("batch_size", options.batch_size, 1, kMostInLoader));
  ARROW_RETURN_NOT_OK(CheckLoaderRange("world_size", options.world_size, 1, kMostInLoader));
  ARROW_RETURN_NOT_OK(CheckLoaderRange("rank", options.rank, 0, options.world_size - 1));
  if (query->options.limit || !query->order.empty()) {
    return Error(ErrorKind::kArgument, "a loader cannot read a scan with a limit or order_by");
  }
  if (query->schema->num_fields() == 0) {
    return Error(ErrorKind::kArgument, "a loader needs at least one column");
  }
  Operation operation(context);
  ARROW_ASSIGN_OR_RAISE(auto rows, scan::NumberedRows::Find(std::move(table), *query, operation));
  return Access::Make<Loader>(std::move(context), std::move(query), std::move(rows), options);
}

}  // namespace

Result<Loader> Loader::Make(const Scan& scan, const LoaderOptions& options) {
  const auto& inside = Access::Of(scan);
  return MakeLoader(inside.table, inside.query, options, inside.context);
}

std::shared_ptr<arrow::Schema> Loader::schema() const { return impl_->query->schema; }

int64_t Loader::num_batches() const {
  return scan::EpochOrder(impl_->rows->size(), impl_->options, 0).num_batches();
}

Result<std::shared_ptr<Run>> Loader::Read(const EpochOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckLoaderRange("epoch", options.epoch, 0, INT64_MAX));
  ARROW_RETURN_NOT_OK(CheckLoaderRange("first_batch", options.first_batch, 0, INT64_MAX));
  ARROW_RETURN_NOT_OK(CheckLoaderRange("stride", options.stride, 1, kMostInLoader));
  return scan::RunEpoch(impl_->query, impl_->rows, impl_->options, options, impl_->context);
}

LoaderState Loader::state() const {
  const scan::NumberedRows& rows = *impl_->rows;
  const LoaderOptions& options = impl_->options;
  return {.snapshot_id = rows.table()->snapshot_id(),
          .rows = rows.size(),
          .fingerprint = rows.fingerprint(),
          .batch_size = options.batch_size,
          .shuffle = options.shuffle,
          .seed = options.seed,
          .world_size = options.world_size};
}

Result<Loader> Loader::Resume(const LoaderState& state) const {
  const LoaderState own = this->state();
  using Setting = std::tuple<std::string_view, uint64_t, uint64_t>;
  for (const auto& [name, saved, present] :
       {Setting("version", state.version, own.version),
        Setting("batch_size", state.batch_size, own.batch_size),
        Setting("shuffle", state.shuffle, own.shuffle), Setting("seed", state.seed, own.seed),
        Setting("world_size", state.world_size, own.world_size)}) {
    if (saved == present) continue;
    return Error(ErrorKind::kArgument, "the state has ", name, "=", saved, " and this loader ",
                 present, ", so their batches differ");
  }
  Loader resumed = *this;
  if (state.snapshot_id && state.snapshot_id != own.snapshot_id) {
    Operation operation(impl_->context);
    ARROW_ASSIGN_OR_RAISE(auto table, CatchExceptions([&] {
                            return impl_->rows->table()->AtVersion(*state.snapshot_id, operation);
                          }));
    ARROW_ASSIGN_OR_RAISE(auto query, plan::Query::Make(table->schema(), impl_->query->options));
    ARROW_ASSIGN_OR_RAISE(
        resumed, MakeLoader(std::move(table), std::move(query), impl_->options, impl_->context));
  }
  const LoaderState found = resumed.state();
  if (found.rows == state.rows && found.fingerprint == state.fingerprint) return resumed;
  return Error(ErrorKind::kArgument, "the state is about ", state.rows, " rows that are not this ",
               "loader's ", found.rows,
               ": the table or the filter is another, or files have changed");
}

Result<std::string> Loader::Serialize() const {
  ARROW_ASSIGN_OR_RAISE(const std::string table,
                        MakeTable(impl_->rows->table(), impl_->context)->Serialize());
  io::WireWriter out("loader");
  out.String(table);
  const LoaderOptions& options = impl_->options;
  for (const int64_t number :
       {options.batch_size, int64_t{options.shuffle}, static_cast<int64_t>(options.seed),
        options.rank, options.world_size}) {
    out.Int(number);
  }
  impl_->query->Write(out);
  return out.Finish();
}

Result<Loader> Loader::Deserialize(std::string_view bytes, std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open("loader", bytes));
  ARROW_ASSIGN_OR_RAISE(const auto table, Table::Deserialize(in.String(), std::move(context)));
  const LoaderOptions options = {in.Int(), in.Int() != 0, static_cast<uint64_t>(in.Int()), in.Int(),
                                 in.Int()};
  ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Read(in));
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table->Scan(query->options));
  return Make(scan, options);
}

}  // namespace skipstone
