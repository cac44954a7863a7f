#include "io/table_formats.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "io/folder.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

// These two run for each file of a plan.
std::string_view LastName(std::string_view path) {
  const void* const slash = path.empty() ? nullptr : memrchr(path.data(), '/', path.size());
  return slash == nullptr ? path : path.substr(static_cast<const char*>(slash) + 1 - path.data());
}

bool StartsWithUuid(std::string_view text) {
  if (text.size() < kUuidShape.size() || text[8] != '-' || text[13] != '-' || text[18] != '-' ||
      text[23] != '-') {
    return false;
  }
  int digits = 0;
  for (const char c : text.substr(0, kUuidShape.size())) {
    digits +=
        int{static_cast<uint8_t>(c - '0') < 10} + int{static_cast<uint8_t>((c | 0x20) - 'a') < 6};
  }
  return digits == 32;
}

bool IsIcebergMetadata(std::string_view name) {
  return name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz");
}

// FILEID_N-N-N_INSTANT.parquet, where the id starts with a UUID and the instant is 14 or 17 digits.
bool IsHudiFile(std::string_view name) {
  constexpr std::string_view kSuffix = ".parquet";
  if (!StartsWithUuid(name) || !name.ends_with(kSuffix)) return false;
  name.remove_suffix(kSuffix.size());
  const auto take_number = [&](char before) -> size_t {
    const size_t at = name.find_last_not_of("0123456789");
    if (at == name.npos || name[at] != before) return 0;
    return std::exchange(name, name.substr(0, at)).size() - at - 1;
  };
  const size_t instant = take_number('_');
  return (instant == 14 || instant == 17) && take_number('-') > 0 && take_number('-') > 0 &&
         take_number('_') > 0;
}

Status OpensByItself(std::string_view root, std::string_view format) {
  return Error(
      ErrorKind::kArgument, root.empty() ? "." : root, " is ", format,
      " table. Taken as plain Parquet, its files would give deleted and replaced rows too; "
      "it can only be opened as a table, by itself");
}

Status NeedsItsLog(std::string_view root, std::string_view format) {
  return Error(ErrorKind::kArgument, root.empty() ? "." : root, " is ", format,
               " table, which Skipstone cannot read. Taken as plain Parquet, its files would give "
               "deleted and replaced rows too; export the table to Parquet with a reader of that "
               "format");
}

// A folder that writers put between a table's root and its files: a partition, Delta's random
// prefix or change data, or Iceberg's `data` and the hashes below that.
bool IsInnerFolder(std::string_view name) {
  constexpr size_t kDeltaPrefix = 2;
  return name.find('=') != name.npos || name == "data" || name == "_change_data" ||
         name.size() == kDeltaPrefix || name.find_first_not_of("01") == name.npos;
}

struct Probe {
  std::string root;
  bool iceberg = false;  // Otherwise Delta.

  auto operator<=>(const Probe&) const = default;
};

}  // namespace

bool IsNamedWithUuid(std::string_view path) {
  for (std::string_view name = LastName(path); name.size() >= kUuidShape.size();
       name.remove_prefix(1)) {
    if (StartsWithUuid(name)) return true;
  }
  return false;
}

Status RefuseTableRoot(const std::string& folder, std::span<const FileTree::Entry> entries,
                       FileTree& tree) {
  for (const FileTree::Entry& entry : entries) {
    if (!entry.is_folder) continue;
    if (entry.name == "_delta_log") return OpensByItself(folder, "a Delta Lake");
    if (entry.name == ".hoodie") return NeedsItsLog(folder, "a Hudi");
    const bool iceberg = entry.name == "metadata";
    if (!iceberg && entry.name != "_versions") continue;
    const auto inside = tree.Entries(JoinPath(folder, entry.name), /*deep=*/true);
    if (!inside.ok()) continue;
    for (const FileTree::Entry& file : *inside) {
      if (iceberg && IsIcebergMetadata(file.name)) return OpensByItself(folder, "an Iceberg");
      if (!iceberg && file.name.ends_with(".manifest")) {
        return Error(
            ErrorKind::kArgument, folder.empty() ? "." : folder,
            " is a Lance dataset, not Parquet files; it can only be opened as a table, by itself");
      }
    }
  }
  return Status::OK();
}

bool MayBeOfTable(std::string_view path) {
  return IsNamedWithUuid(path) || path.find("/_delta_log/") != path.npos ||
         IsIcebergMetadata(path) || path.ends_with(".lance") || path.ends_with(".manifest");
}

Status RefuseTableInStore(const std::string& folder, const Storage& storage) {
  struct Mark {
    const char* folder;
    StopsListing is_log;
    const char* format;
  };
  for (const Mark& mark :
       {Mark{"_delta_log", [](std::string_view) { return true; }, "a Delta Lake"},
        Mark{"metadata", IsIcebergMetadata, "an Iceberg"},
        Mark{"_versions", [](std::string_view path) { return path.ends_with(".manifest"); },
             "a Lance"}}) {
    ARROW_ASSIGN_OR_RAISE(const Listing log, storage.ListOnce(JoinPath(folder, mark.folder),
                                                              /*deep=*/false, mark.is_log));
    if (std::ranges::any_of(log.objects, mark.is_log, &FileIdentity::path)) {
      return OpensByItself(folder, mark.format);
    }
  }
  return Status::OK();
}

Status RefuseTableFile(const std::string& path) {
  constexpr std::string_view kLakePrefix = "ducklake-";
  const std::string_view name = LastName(path);
  if (name.starts_with(kLakePrefix) && StartsWithUuid(name.substr(kLakePrefix.size()))) {
    return Error(ErrorKind::kArgument, path,
                 " already belongs to a DuckLake table, and only the catalog knows which files and "
                 "rows are live; open it with Lake(address).table(name)");
  }
  if (IsHudiFile(name)) return NeedsItsLog(path, "part of a Hudi");
  if (!name.ends_with(".lance")) return Status::OK();
  return Error(ErrorKind::kArgument, path,
               " is part of a Lance dataset; open the folder that holds its _versions");
}

Status RefuseTableAbove(const std::set<std::string>& folders, const std::set<std::string>& listed,
                        Operation& operation) {
  std::set<Probe> distinct;
  for (std::string folder : folders) {
    for (bool from_data = false;;) {
      if (!listed.contains(folder)) {
        distinct.insert({folder});
        if (from_data) distinct.insert({folder, /*iceberg=*/true});
      }
      folder.pop_back();
      const size_t slash = folder.rfind('/');
      // The top of a disk, or a bucket.
      if (slash == std::string::npos || (slash > 0 && folder[slash - 1] == '/')) break;
      if (!IsInnerFolder(LastName(folder))) break;
      from_data = LastName(folder) == "data";
      folder.resize(slash + 1);
    }
  }
  const std::vector<Probe> probes(distinct.begin(), distinct.end());
  return operation.ParallelFor(runtime::Pool::kIo, std::ssize(probes), 0, [&](int64_t i) {
    const auto& [root, iceberg] = probes[i];
    // A reader may have no rights above its own folder.
    const auto log = ListFolder(root + (iceberg ? "metadata/" : "_delta_log/"), operation);
    if (!log.ok() || log->empty()) return Status::OK();
    if (!iceberg) return OpensByItself(root, "a Delta Lake");
    const bool found = std::ranges::any_of(*log, IsIcebergMetadata, &FileIdentity::path);
    return found ? OpensByItself(root, "an Iceberg") : Status::OK();
  });
}

}  // namespace skipstone::io
