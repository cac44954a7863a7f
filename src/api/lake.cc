#include "skipstone/lake.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "api/handles.h"
#include "api/lake_handle.h"
#include "io/address.h"
#include "io/storage.h"
#include "io/wire.h"
#include "runtime/operation.h"
#include "sources/ducklake/catalog/find_catalog.h"
#include "sources/ducklake/catalog/tags.h"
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

// Where there is no lake and one could be made, the error says how.
Result<ducklake::Catalog> OpenExistingLake(std::string_view address, const std::string& data_path,
                                           const std::string& metadata_schema) {
  auto catalog = ducklake::Catalog::Open(address, data_path, metadata_schema);
  if (catalog.ok()) return catalog;
  const Status failure = catalog.status();
  const auto database = ducklake::FindCatalog(address, metadata_schema);
  if (!database.ok() || database->dialect() == sql::SqlDialect::kDuckDb) return failure;
  std::error_code error;
  const bool lacks_file = database->dialect() == sql::SqlDialect::kSqlite &&
                          !std::filesystem::exists(database->file(), error) && !error;
  if (!lacks_file && !ducklake::IsNoLake(failure)) return failure;
  return failure.WithMessage(failure.message(), "; to make a new lake there, pass create=True, ",
                             "or run skipstone load or skipstone create-table");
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

Result<Lake> Lake::Open(std::string_view address, const LakeOptions& options) {
  return CatchExceptions([&]() -> Result<Lake> {
    ARROW_ASSIGN_OR_RAISE(const std::string data_path, FolderOption(options.data_path));
    ARROW_ASSIGN_OR_RAISE(std::string index_dir, FolderOption(options.index_dir));
    auto creation = std::make_shared<ducklake::Creation>();
    ARROW_ASSIGN_OR_RAISE(ducklake::Catalog catalog,
                          options.create
                              ? ducklake::OpenOrCreateCatalog(
                                    address, data_path, options.metadata_schema, creation.get())
                              : OpenExistingLake(address, data_path, options.metadata_schema));
    catalog.set_index_dir(std::move(index_dir));
    if (options.moved) {
      Operation operation(options.context);
      ARROW_RETURN_NOT_OK(catalog.AcceptMove(operation));
    }
    return Access::Make<Lake>(std::move(catalog), options.context, std::move(creation));
  });
}

Status Lake::Discard() const {
  if (!impl_->creation) return Status::OK();
  return CatchExceptions([&] { return ducklake::UndoCreation(impl_->catalog, *impl_->creation); });
}

std::string Lake::address() const { return impl_->catalog.address(); }

const std::string& Lake::data_path() const { return impl_->catalog.data_path(); }

Result<std::vector<std::string>> Lake::Tables(std::optional<int64_t> snapshot) const {
  return ReadCurrent(
      impl_->catalog, [&](const ducklake::Catalog& catalog) -> Result<std::vector<std::string>> {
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
  ARROW_ASSIGN_OR_RAISE(auto state,
                        ReadCurrent(impl_->catalog, [&](const ducklake::Catalog& catalog) {
                          return ducklake::LakeState::Open(catalog, name, snapshot);
                        }));
  return MakeTable(std::move(state), impl_->context);
}

Result<std::shared_ptr<arrow::Table>> Lake::Snapshots() const {
  return ReadCurrent(impl_->catalog,
                     [](const ducklake::Catalog& catalog) -> Result<std::shared_ptr<arrow::Table>> {
                       ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
                       return ducklake::ListSnapshots(transaction);
                     });
}

Result<int64_t> Lake::SnapshotAt(std::chrono::sys_time<std::chrono::microseconds> time) const {
  return ReadCurrent(impl_->catalog, [&](const ducklake::Catalog& catalog) -> Result<int64_t> {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    return ducklake::SnapshotCurrentAt(catalog, transaction, time.time_since_epoch().count());
  });
}

Result<int64_t> Lake::CreateTag(const std::string& name, std::optional<int64_t> snapshot) const {
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, impl_->catalog.Reopen());
  return CatchExceptions([&] { return ducklake::CreateTag(catalog, name, snapshot); });
}

Result<std::map<std::string, int64_t>> Lake::Tags() const {
  return ReadCurrent(
      impl_->catalog,
      [](const ducklake::Catalog& catalog) -> Result<std::map<std::string, int64_t>> {
        ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
        return ducklake::LoadTags(catalog, transaction);
      });
}

Result<int64_t> Lake::SnapshotOfTag(const std::string& name) const {
  return ReadCurrent(impl_->catalog, [&](const ducklake::Catalog& catalog) -> Result<int64_t> {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    return ducklake::SnapshotOfTag(catalog, transaction, name);
  });
}

Status Lake::DropTag(const std::string& name) const {
  ARROW_ASSIGN_OR_RAISE(const ducklake::Catalog catalog, impl_->catalog.Reopen());
  return CatchExceptions([&] { return ducklake::DropTag(catalog, name); });
}

Result<std::string> Lake::Serialize() const {
  io::WireWriter out(kWireKind);
  impl_->catalog.Write(out);
  return out.Finish();
}

Result<Lake> Lake::Deserialize(std::string_view bytes, std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(kWireKind, bytes));
  ducklake::Catalog catalog = ducklake::Catalog::Read(in);
  ARROW_RETURN_NOT_OK(in.Finish());
  return Access::Make<Lake>(std::move(catalog), std::move(context));
}

}  // namespace skipstone
