#include "index/index_place.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "index/coding.h"
#include "index/zones.h"
#include "io/folder.h"
#include "io/http.h"
#include "io/storage.h"
#include "runtime/operation.h"

namespace skipstone::index {
namespace {

uint64_t HashOfNumbers(std::initializer_list<types::Int128> numbers) {
  std::string bytes;
  for (const types::Int128 number : numbers) PutNumber(bytes, number);
  return BloomHash(std::string_view(bytes));
}

// The one spelling of `folder`, whatever links and dots lead to it.
std::string UsualFolder(const std::string& folder) {
  if (io::IsRemote(folder)) return io::UsualUri(folder);
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(folder, error);
  return error ? folder : (real / "").string();
}

// PARENT/NAME/ has PARENT/_skipstone/NAME/, because some readers take every file in a folder for
// data, however it is named. A partition is part of the folder above, so its place is outside that.
std::string FolderBeside(const std::string& root) {
  const size_t top = io::IsRemote(root) ? root.find('/', root.find("://") + 3) + 1 : 1;
  for (size_t end = root.size(); end > top;) {
    const size_t name = root.rfind('/', end - 2) + 1;
    if (root.find('=', name) >= end) {
      return Concat(root.substr(0, name), kIndexFolderName, root.substr(name));
    }
    end = name;
  }
  return "";
}

// Whether `beside` would lie in a folder like /tmp, where any user could have put segments.
bool IsOpenToAll(const std::string& beside) {
  if (beside.empty() || io::IsRemote(beside)) return false;
  const std::string above = beside.substr(0, beside.rfind(Concat("/", kIndexFolderName)) + 1);
  struct stat status{};
  return stat(above.c_str(), &status) == 0 && (status.st_mode & S_ISVTX) != 0;
}

std::string FolderInUserCache(const std::string& root) {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  const char* const home = std::getenv("HOME");
  const bool has_cache = cache != nullptr && *cache == '/';
  if (!has_cache && (home == nullptr || *home != '/')) return "";
  return Concat(has_cache ? cache : home, has_cache ? "" : "/.cache", "/skipstone/indexes/",
                std::hex, BloomHash(std::string_view(root)), "/");
}

}  // namespace

IndexPlace IndexPlace::OfDirectory(std::string root, std::string index_dir) {
  IndexPlace place = {.folder = std::move(index_dir), .root = std::move(root)};
  // Sources in different stores have no folder in common.
  if (place.root.empty() || place.root.ends_with("://")) return place;
  const std::string usual = UsualFolder(place.root);
  if (!place.folder.empty()) {
    // Objects have no inode, so those of two folders can agree in all that an entry records.
    if (io::IsRemote(usual)) place.owner = BloomHash(std::string_view(usual));
    return place;
  }
  if (io::IsHttp(usual)) {
    place.folder = FolderInUserCache(usual);
    return place;
  }
  place.folder = FolderBeside(io::IsRemote(usual) ? place.root : usual);
  place.spare = FolderInUserCache(usual);
  if (IsOpenToAll(place.folder)) place.folder = std::exchange(place.spare, {});
  place.former = place.root + std::string(kIndexFolderName);
  return place;
}

IndexPlace IndexPlace::OfLakeTable(std::string root, const std::string& index_dir,
                                   std::string_view lake_identity, int64_t table_id) {
  if (index_dir.empty() && io::IsHttp(root)) return {.root = std::move(root)};
  // A table that takes the name of a dropped one also takes its directory.
  std::string folder = Concat(index_dir.empty() ? root + std::string(kIndexFolderName) : index_dir,
                              kTableFolderPrefix, table_id, "/");
  return {.folder = std::move(folder), .root = std::move(root), .owner = BloomHash(lake_identity)};
}

io::FileIdentity IndexPlace::Recorded(io::FileIdentity file) const {
  // An object is indexed only once its time alone tells its version.
  if (io::IsRemote(file.path)) file.inode = 0;
  if (file.scope != 0) {
    file.change_time_ns = static_cast<int64_t>(HashOfNumbers({file.scope, file.change_time_ns}));
  }
  if (!file.base.empty()) file.path.insert(0, std::exchange(file.base, {}));
  if (file.path.starts_with(root))
    file.path.erase(0, file.path.find_first_not_of('/', root.size()));
  return file;
}

std::string IndexPlace::PathOf(const io::FileIdentity& recorded) const {
  return io::IsAbsolute(recorded.path) ? recorded.path : root + recorded.path;
}

uint64_t RegisteredVersion(const io::FileIdentity& listed, const io::FileIdentity& stored) {
  return HashOfNumbers({listed.scope, stored.size, stored.inode, stored.change_time_ns});
}

IndexListing ListIndexPlace(const IndexPlace& place, Operation& operation, bool with_former) {
  std::vector<const std::string*> folders;
  for (const std::string* folder : {&place.folder, &place.former, &place.spare}) {
    if (!folder->empty() && (with_former || folder != &place.former)) folders.push_back(folder);
  }
  std::vector<Result<std::vector<io::FileIdentity>>> listed(folders.size());
  const int64_t helpers = with_former && io::IsRemote(place.former) ? 1 : 0;
  const Status ran =
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(folders), helpers, [&](int64_t i) {
        listed[i] = io::ListFolder(*folders[i], operation);
        return Status::OK();
      });
  if (!ran.ok()) return {.failures = {ran}};
  IndexListing listing;
  for (size_t i = 0; i < folders.size(); ++i) {
    if (listed[i].ok()) {
      std::ranges::move(*listed[i], std::back_inserter(listing.files));
      continue;
    }
    // One who may read a directory need have no rights outside it.
    const bool is_optional =
        folders[i] == &place.spare || (folders[i] == &place.folder && !place.former.empty() &&
                                       IsForbidden(place.folder, listed[i].status()));
    if (!is_optional) listing.failures.push_back(listed[i].status());
  }
  return listing;
}

bool IsForbidden(const std::string& folder, const Status& failure) {
  if (io::IsRemote(folder)) return io::IsDenied(failure);
  for (std::filesystem::path path = folder; path.has_relative_path(); path = path.parent_path()) {
    if (eaccess(path.c_str(), W_OK | X_OK) == 0) return false;
    if (errno != ENOENT) return errno == EACCES || errno == EROFS || errno == EPERM;
  }
  return eaccess("/", W_OK) != 0;
}

}  // namespace skipstone::index
