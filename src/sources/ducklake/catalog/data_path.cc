#include "sources/ducklake/catalog/data_path.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "io/storage.h"

namespace skipstone::ducklake {

std::string RecordedPath(std::string_view path) {
  for (const std::string_view prefix : {"file://localhost/", "file:///"}) {
    if (path.starts_with(prefix)) return std::string(path.substr(prefix.size() - 1));
  }
  if (path.starts_with("file:/") && !path.starts_with("file://")) {
    return std::string(path.substr(path.find('/')));
  }
  const char* const home = path == "~" || path.starts_with("~/") ? secure_getenv("HOME") : nullptr;
  return home == nullptr ? std::string(path) : std::string(home).append(path.substr(1));
}

bool IsSameFolder(const std::string& one, const std::string& other) {
  namespace fs = std::filesystem;
  if (one == other) return true;
  if (io::IsRemote(one) || io::IsRemote(other)) return io::UsualUri(one) == io::UsualUri(other);
  std::error_code error;
  if (fs::equivalent(one, other, error)) return true;
  // A lake has no folder before its first file.
  const fs::path resolved = fs::weakly_canonical(one, error);
  return !error && resolved / "" == fs::weakly_canonical(other, error) / "";
}

Status RecordMove(sql::Transaction& transaction, const std::string& from, const std::string& to) {
  ARROW_RETURN_NOT_OK(transaction.Execute(
      "DELETE FROM ducklake_metadata WHERE \"key\" = 'data_path' AND scope IS NULL"));
  const std::vector<SqlValue> row = {"data_path", to};
  ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_metadata", {"key", "value"}, row));
  if (from.empty() || from.starts_with('/')) return Status::OK();
  for (const char* table : {"data_file", "delete_file", "files_scheduled_for_deletion"}) {
    ARROW_RETURN_NOT_OK(transaction.Execute(
        Concat("UPDATE ducklake_", table, " SET path = $2 || substr(path, length($1) + 1) ",
               "WHERE NOT path_is_relative AND substr(path, 1, length($1)) = $1"),
        {from, to}));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
