#include "skipstone/lake.h"

#include <utility>

#include "io/address.h"
#include "io/storage.h"
#include "io/wire.h"
#include "runtime/operation.h"
#include "sources/ducklake/catalog/catalog.h"
#include "sources/ducklake/catalog/create_catalog.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone {
namespace {

constexpr std::string_view kWireKind = "lake";

Result<std::string> FolderOption(const std::string& given) {
  if (given.empty()) return given;
  ARROW_ASSIGN_OR_RAISE(std::string folder, io::ExpandPath(given));
  if (io::IsRemote(folder)) ARROW_RETURN_NOT_OK(io::CheckUri(folder));
  return folder;
}

// Calls `read` with `catalog`, and again if it failed because the lake has been made again or
// moved.
template <typename Read>
auto ReadCurrent(const ducklake::Catalog& catalog, const Read& read) -> decltype(read(catalog)) {
  auto result = CatchExceptions([&] { return read(catalog); });
  if (result.ok() || !ducklake::IsOutdatedCatalog(result.status())) return result;
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog now, catalog.Reopen());
  return CatchExceptions([&] { return read(now); });
}

}  // namespace

Lake::Lake(ducklake::Catalog catalog, std::shared_ptr<Context> context)
    : catalog_(std::make_shared<ducklake::Catalog>(std::move(catalog))),
      context_(std::move(context)) {}

Result<Lake> Lake::Open(std::string_view address, const LakeOptions& options) {
  return CatchExceptions([&]() -> Result<Lake> {
    ARROW_ASSIGN_OR_RAISE(const std::string data_path, FolderOption(options.data_path));
    ARROW_ASSIGN_OR_RAISE(std::string index_dir, FolderOption(options.index_dir));
    auto creation = std::make_shared<ducklake::Creation>();
    ARROW_ASSIGN_OR_RAISE(
        ducklake::Catalog catalog,
        options.create ? ducklake::OpenOrCreateCatalog(address, data_path, options.metadata_schema,
                                                       creation.get())
                       : ducklake::Catalog::Open(address, data_path, options.metadata_schema));
    catalog.set_index_dir(std::move(index_dir));
    if (options.moved) {
      Operation operation(options.context);
      ARROW_RETURN_NOT_OK(catalog.AcceptMove(operation));
    }
    Lake lake(std::move(catalog), options.context);
    lake.creation_ = std::move(creation);
    return lake;
  });
}

Status Lake::Discard() const {
  if (!creation_) return Status::OK();
  return CatchExceptions([&] { return ducklake::UndoCreation(*catalog_, *creation_); });
}

std::string Lake::address() const { return catalog_->address(); }

const std::string& Lake::data_path() const { return catalog_->data_path(); }

Result<ducklake::Catalog> Lake::Current() const { return catalog_->Reopen(); }

Result<std::vector<std::string>> Lake::Tables(std::optional<int64_t> snapshot) const {
  return ReadCurrent(
      *catalog_, [&](const ducklake::Catalog& catalog) -> Result<std::vector<std::string>> {
        ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
        ARROW_ASSIGN_OR_RAISE(const int64_t id, ducklake::ResolveSnapshot(transaction, snapshot));
        ARROW_ASSIGN_OR_RAISE(const auto tables, catalog.Tables(transaction, id));
        std::vector<std::string> names;
        names.reserve(tables.size());
        for (const ducklake::TableEntry& table : tables) names.push_back(table.name());
        return names;
      });
}

Result<std::shared_ptr<Table>> Lake::OpenTable(std::string_view name,
                                               std::optional<int64_t> snapshot) const {
  ARROW_ASSIGN_OR_RAISE(auto state, ReadCurrent(*catalog_, [&](const ducklake::Catalog& catalog) {
                          return ducklake::LakeState::Open(catalog, name, snapshot);
                        }));
  return std::make_shared<Table>(std::move(state), context_);
}

Result<std::shared_ptr<arrow::Table>> Lake::Snapshots() const {
  return ReadCurrent(*catalog_,
                     [](const ducklake::Catalog& catalog) -> Result<std::shared_ptr<arrow::Table>> {
                       ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
                       return ducklake::ListSnapshots(transaction);
                     });
}

Result<int64_t> Lake::SnapshotAt(std::chrono::sys_time<std::chrono::microseconds> time) const {
  return ReadCurrent(*catalog_, [&](const ducklake::Catalog& catalog) -> Result<int64_t> {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    return ducklake::SnapshotAtTime(transaction, time.time_since_epoch().count());
  });
}

Result<std::string> Lake::Serialize() const {
  io::WireWriter out(kWireKind);
  catalog_->Write(out);
  return out.Finish();
}

Result<Lake> Lake::Deserialize(std::string_view bytes, std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(kWireKind, bytes));
  ducklake::Catalog catalog = ducklake::Catalog::Read(in);
  ARROW_RETURN_NOT_OK(in.Finish());
  return Lake(std::move(catalog), std::move(context));
}

}  // namespace skipstone
