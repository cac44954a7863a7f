#include "sources/ducklake/catalog/home.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "index/zones.h"
#include "io/storage.h"

namespace skipstone::ducklake {
namespace {

constexpr const char* kHomeKey = "skipstone_home_v1";
constexpr std::string_view kDefaultDataEnding = ".files/";

// See docs/internals/formats.md.
struct Home {
  uint64_t host = 0;
  uint64_t data_path = 0;
  std::string place;  // A file's real path, or the object ids of a catalog in PostgreSQL.
};

std::string RealPath(const std::string& path) {
  if (io::IsRemote(path)) return io::UsualUri(path);
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(path, error);
  return error ? path : real;
}

bool IsSameFile(const std::string& one, const std::string& other) {
  std::error_code error;
  return std::filesystem::equivalent(one, other, error);
}

bool IsFile(const std::string& path) {
  std::error_code error;
  return path.starts_with('/') && std::filesystem::is_regular_file(path, error);
}

// One database has many addresses, so it is known by ids that a dump does not keep.
Result<std::string> PlaceOf(const Catalog& catalog, sql::Transaction& transaction) {
  if (transaction.dialect() != sql::SqlDialect::kPostgres) {
    return RealPath(catalog.database().file());
  }
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"oid::bigint"}, {"'ducklake_metadata'::regclass::oid::bigint"}},
                         "pg_catalog.pg_database WHERE datname = current_database()"));
  if (rows.size() != 1) return Error(ErrorKind::kCatalog, catalog.address(), " has no object id");
  return Concat("postgres:", rows.Int(0, 0), ":", rows.Int(0, 1));
}

uint64_t HashOfHost() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return index::BloomHash(std::string_view(name.data()));
}

uint64_t HashOfDataPath(const Catalog& catalog) {
  std::string folder = RealPath(catalog.Absolute(catalog.data_path()));
  if (folder.ends_with('/')) folder.pop_back();
  return index::BloomHash(std::string_view(folder));
}

// Nothing if the record no longer holds: the lake has other files now, or its catalog has moved.
Result<std::optional<Home>> RecordedHome(const Catalog& catalog, sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, GlobalOption(transaction, kHomeKey));
  std::istringstream in(text);
  Home home;
  in >> std::hex >> home.host >> home.data_path >> std::ws;
  if (!std::getline(in, home.place, '\0') || catalog.moved() ||
      home.data_path != HashOfDataPath(catalog) ||
      (home.place.starts_with('/') && home.host == HashOfHost() && !IsFile(home.place))) {
    return std::nullopt;
  }
  return home;
}

// The catalog file that the data path is named after. Empty if it is named otherwise.
std::string Namesake(const Catalog& catalog) {
  const std::string folder = catalog.Absolute(catalog.data_path());
  if (!folder.ends_with(kDefaultDataEnding)) return "";
  return folder.substr(0, folder.size() - kDefaultDataEnding.size());
}

Status RefuseCopyOf(const std::string& original, const Catalog& catalog) {
  if (!IsFile(original) || IsSameFile(original, catalog.database().file())) return Status::OK();
  const auto other = Catalog::Open("ducklake:" + original, "", "");
  if (other.status().IsCancelled()) return other.status();
  // A lock is a common reason to make a copy, and proves that the original is in use.
  if (other.status().message().find("is locked") != std::string::npos) {
    return other.status().WithMessage(
        catalog.address(), " may be a copy of a catalog that cannot ",
        "be read now, so it deletes no files: ", other.status().message());
  }
  if (!other.ok() || other->identity() != catalog.identity()) return Status::OK();
  return Error(ErrorKind::kArgument, catalog.address(), " is a copy of the catalog ", original,
               ", and shares its files, so it deletes none. Use that catalog; or, if this one has ",
               "taken its place, remove or rename it");
}

// The place of the catalog that this one may be a copy of. Empty if it is in its own.
Result<std::string> FormerPlace(const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const std::optional<Home> home, RecordedHome(catalog, transaction));
  if (!home) return "";
  ARROW_ASSIGN_OR_RAISE(const std::string place, PlaceOf(catalog, transaction));
  return home->place == place ? "" : home->place;
}

}  // namespace

Status RecordHome(const Catalog& catalog, sql::Transaction& transaction) {
  if (IsSameFile(Namesake(catalog), catalog.database().file()) ||
      !catalog.CheckOwnDataPath().ok()) {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const std::optional<Home> home, RecordedHome(catalog, transaction));
  if (home) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string place, PlaceOf(catalog, transaction));
  ARROW_RETURN_NOT_OK(transaction.Execute(
      "DELETE FROM ducklake_metadata WHERE \"key\" = $1 AND scope IS NULL", {kHomeKey}));
  const std::vector<SqlValue> row = {
      kHomeKey, Concat(std::hex, HashOfHost(), " ", HashOfDataPath(catalog), " ", place)};
  return transaction.Insert("ducklake_metadata", {"key", "value"}, row);
}

Status RefuseCopiedCatalog(const Catalog& catalog) {
  ARROW_RETURN_NOT_OK(RefuseCopyOf(Namesake(catalog), catalog));
  ARROW_ASSIGN_OR_RAISE(const std::string former, FormerPlace(catalog));
  if (former.empty() || IsFile(former)) return RefuseCopyOf(former, catalog);
  // No server is asked, since a catalog must not choose where a password is sent.
  return Error(ErrorKind::kArgument, catalog.address(), " was first written in another ",
               former.starts_with('/') ? Concat("machine's ", former) : "PostgreSQL database",
               ". It may be a copy that shares its files with that catalog, so it deletes none. ",
               "If it has taken that one's place, say so with moved=True (--moved)");
}

}  // namespace skipstone::ducklake
