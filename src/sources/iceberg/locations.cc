#include "sources/iceberg/locations.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>
#include <vector>

#include "base/path_parts.h"
#include "base/text.h"
#include "io/storage.h"
#include "io/whole_file.h"
#include "sources/iceberg/compression.h"
#include "sources/logged/logged_table.h"

namespace skipstone::iceberg {
namespace {

constexpr std::string_view kMetadataFolder = "metadata/";

// Empty unless it is the name of a metadata file.
std::string_view StemOf(std::string_view name) {
  for (const std::string_view end : {".gz.metadata.json", ".metadata.json", ".metadata.json.gz"}) {
    if (name.ends_with(end)) return name.substr(0, name.size() - end.size());
  }
  return {};
}

// Of vN or N-uuid. -1 if there is none.
int64_t NumberOf(std::string_view stem) {
  if (stem.starts_with('v')) stem.remove_prefix(1);
  int64_t number = -1;
  std::from_chars(stem.begin(), stem.end(), number);
  return number;
}

// One spelling for the many that writers have. Iceberg's paths have no escapes.
std::string UsualPath(std::string_view path) {
  path = logged::WithoutFileScheme(path);
  while (path.starts_with("./")) path.remove_prefix(2);
  return io::IsRemote(path) ? io::UsualUri(path) : std::string(path);
}

std::string UsualFolder(std::string_view path) {
  const std::string usual = UsualPath(path);
  return usual.substr(0, usual.find_last_not_of('/') + 1) + '/';
}

}  // namespace

bool IsMetadataFile(std::string_view path) { return !StemOf(NameIn(path)).empty(); }

Result<std::optional<io::FileIdentity>> FindMetadataFile(const std::string& root,
                                                         Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<io::FileIdentity> listing,
                        logged::ListLog(root + std::string(kMetadataFolder), operation));
  std::map<std::string_view, const io::FileIdentity*> by_stem;
  const io::FileIdentity* hint = nullptr;
  for (const io::FileIdentity& file : listing) {
    const std::string_view name = NameIn(file.path);
    if (name == "version-hint.text") hint = &file;
    if (IsMetadataFile(name)) by_stem.emplace(StemOf(name), &file);
  }
  if (by_stem.empty()) return std::nullopt;
  if (hint == nullptr) {
    const auto newest = std::ranges::max_element(
        by_stem, {}, [](const auto& file) { return std::pair(NumberOf(file.first), file.first); });
    return Error(
        ErrorKind::kArgument, root,
        " is an Iceberg table without a version hint, so only its catalog knows what was "
        "committed. Open the table that pyiceberg loads, or a metadata file; the newest is ",
        newest->second->path);
  }
  ARROW_ASSIGN_OR_RAISE(const std::string text, io::ReadListedFile(*hint, operation));
  const std::string_view named = TrimSpaces(text);
  auto found = by_stem.find(IsMetadataFile(named) ? StemOf(NameIn(named)) : named);
  if (found == by_stem.end()) found = by_stem.find(Concat("v", named));
  if (found == by_stem.end()) {
    return Corrupt(hint->path, ": it names the version ", QuoteExcerpt(named, '"'),
                   ", whose metadata file is missing");
  }
  // Such a file is committed by its name alone, and the hint is written afterwards.
  for (int64_t number = NumberOf(found->first);
       number < INT64_MAX && found->first == Concat("v", number); ++number) {
    if (const auto next = by_stem.find(Concat("v", number + 1)); next != by_stem.end())
      found = next;
  }
  return *found->second;
}

Result<std::string> ReadMetadataFile(const io::FileIdentity& file, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(std::string bytes, io::ReadListedFile(file, operation));
  if (!bytes.starts_with("\x1F\x8B")) return bytes;
  ARROW_ASSIGN_OR_RAISE(BlockCodec gzip,
                        BlockCodec::Named("gzip", operation.runtime().budget.limit()));
  ARROW_ASSIGN_OR_RAISE(const std::string_view text, InFile(file.path, gzip.Decompress(bytes)));
  return std::string(text);
}

std::string RootOfTable(const std::string& metadata_path, const Metadata& metadata,
                        const std::string& base) {
  const std::string folder(FolderIn(metadata_path));
  const bool is_elsewhere = !metadata.metadata_folder.empty() &&
                            UsualFolder(metadata.metadata_folder) == UsualFolder(folder);
  if (folder.ends_with(Concat("/", kMetadataFolder)) && !is_elsewhere) {
    return folder.substr(0, folder.size() - kMetadataFolder.size());
  }
  return logged::RootAt(UsualFolder(metadata.location), base);
}

PathResolver::PathResolver(const Metadata& metadata, std::string root)
    : location_(metadata.location.empty() ? root : UsualFolder(metadata.location)),
      root_(std::move(root)) {}

std::string PathResolver::Resolve(std::string_view written) const {
  std::string path = UsualPath(written);
  if (path.starts_with(location_)) {
    return path.replace(0, path.find_first_not_of('/', location_.size()), root_);
  }
  if (io::IsAbsolute(path)) return path;
  // It started from the writer's working directory, which nothing records.
  for (const std::string_view folder : {"/metadata/", "/data/"}) {
    if (const size_t at = path.rfind(folder); at != path.npos) return root_ + path.substr(at + 1);
  }
  // A file beside the table is found if the folders below the one that they share kept their names.
  const std::string_view alike(path.begin(), std::ranges::mismatch(path, location_).in1);
  const size_t shared = alike.rfind('/') + 1;
  const std::string below = location_.substr(shared);
  if (!root_.ends_with('/' + below)) return root_ + path;
  return root_.substr(0, root_.size() - below.size()) + path.substr(shared);
}

}  // namespace skipstone::iceberg
