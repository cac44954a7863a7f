#include "sources/lance/versions.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iterator>
#include <system_error>
#include <utility>
#include <vector>

#include "base/path_parts.h"
#include "base/text.h"
#include "io/folder.h"
#include "io/storage.h"
#include "io/whole_file.h"
#include "types/json_text.h"

namespace skipstone::lance {
namespace {

// Unset for a name that is not a version's manifest, such as a detached one's.
std::optional<int64_t> VersionNamed(std::string_view name) {
  constexpr size_t kDigitsOfInvertedName = 20;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  const auto digits = static_cast<size_t>(end - name.data());
  if (error != std::errc() || name.substr(digits) != ".manifest") return std::nullopt;
  if (digits == kDigitsOfInvertedName) number = ~number;
  return number <= INT64_MAX ? std::optional<int64_t>(number) : std::nullopt;
}

Result<Tag> ParseTag(const DatasetFolder& folder, const std::string& text) {
  types::JsonReader json;
  const auto member = [&](const char* key) {
    const types::JsonStep step = {.key = key};
    const bool is_set = json.Parse(text) && json.Descend({&step, 1}) && !json.is_null();
    return is_set ? std::string(json.Text()) : std::string();
  };
  const std::optional<int64_t> version = VersionNamed(member("version") + ".manifest");
  const std::string branch = member("branch");
  if (!version || branch.find("..") != branch.npos || branch.find('\0') != branch.npos) {
    return Corrupt("this tag names no valid version or branch");
  }
  Tag tag = {folder, *version};
  if (!branch.empty() && branch != "main") tag.folder.root += Concat("tree/", branch, "/");
  return tag;
}

}  // namespace

Result<Versions> ListVersions(const DatasetFolder& folder, Operation& operation) {
  const std::string path = folder.absolute() + "_versions/";
  Versions versions;
  // What is wrong with an address is better said by whoever tries it next.
  std::error_code ignored;
  if (io::IsRemote(path) ? !io::CheckUri(folder.root).ok()
                         : !std::filesystem::is_directory(path, ignored)) {
    return versions;
  }
  ARROW_ASSIGN_OR_RAISE(std::vector<io::FileIdentity> files, io::ListFolder(path, operation));
  for (io::FileIdentity& file : files) {
    if (const auto version = VersionNamed(NameIn(file.path))) versions[*version] = std::move(file);
  }
  return versions;
}

Result<std::shared_ptr<const Manifest>> LoadManifest(const DatasetFolder& folder,
                                                     const Versions& versions,
                                                     std::optional<int64_t> version,
                                                     Operation& operation) {
  if (versions.empty()) return Corrupt(folder.root, ": this Lance dataset has no manifest");
  const auto found = version ? versions.find(*version) : std::prev(versions.end());
  if (found == versions.end()) {
    const bool was_there = *version > 0 && *version < versions.rbegin()->first;
    return Error(was_there ? ErrorKind::kSnapshotExpired : ErrorKind::kArgument, folder.root,
                 " has no version ", *version, was_there ? " any more" : "", "; it has ",
                 ListOfVersions(versions));
  }
  const std::string& path = found->second.path;
  ARROW_ASSIGN_OR_RAISE(std::string bytes, io::ReadListedFile(found->second, operation));
  ARROW_ASSIGN_OR_RAISE(auto manifest, InFile(path, Manifest::Parse(std::move(bytes))));
  if (manifest->version == found->first) return manifest;
  return Corrupt(path, ": it holds version ", manifest->version, ", not ", found->first);
}

Result<Tag> ReadTag(const DatasetFolder& folder, const std::string& name, Operation& operation) {
  constexpr std::string_view kSuffix = ".json";
  ARROW_ASSIGN_OR_RAISE(const std::vector<io::FileIdentity> files,
                        io::ListFolder(folder.absolute() + "_refs/tags/", operation));
  constexpr int kMostListed = 20;
  std::string others;
  for (int listed = 0; const io::FileIdentity& file : files) {
    std::string_view tag = NameIn(file.path);
    if (!tag.ends_with(kSuffix)) continue;
    tag.remove_suffix(kSuffix.size());
    if (tag == name) {
      ARROW_ASSIGN_OR_RAISE(const std::string json, io::ReadListedFile(file, operation));
      return InFile(file.path, ParseTag(folder, json));
    }
    if (++listed <= kMostListed) others += (listed > 1 ? ", " : "") + QuoteExcerpt(tag, '"');
    if (listed == kMostListed + 1) others += " and more";
  }
  return Error(ErrorKind::kArgument, folder.root, " has no tag ", QuoteExcerpt(name, '"'),
               "; it has ", others.empty() ? "none" : others);
}

std::string ListOfVersions(const Versions& versions) {
  std::string list;
  for (auto first = versions.begin(); first != versions.end();) {
    const auto gap = std::adjacent_find(
        first, versions.end(), [](const auto& a, const auto& b) { return a.first + 1 != b.first; });
    const auto last = gap == versions.end() ? std::prev(gap) : gap;
    list += Concat(list.empty() ? "" : ", ", first->first);
    if (last != first) list += Concat(" to ", last->first);
    first = std::next(last);
  }
  return list;
}

}  // namespace skipstone::lance
