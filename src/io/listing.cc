#include "io/listing.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <set>
#include <system_error>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/path_parts.h"
#include "io/address.h"
#include "io/file_tree.h"
#include "io/http.h"
#include "io/storage.h"
#include "io/table_formats.h"
#include "io/walk.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

std::chrono::nanoseconds TickOf(const FileIdentity& file) {
  const bool whole_seconds = file.change_time_ns % 1'000'000'000 == 0;
  return std::chrono::milliseconds(whole_seconds ? 2000 : 12);
}

std::chrono::nanoseconds AgeOf(const FileIdentity& file,
                               std::chrono::system_clock::time_point now) {
  return now.time_since_epoch() - std::chrono::nanoseconds(file.change_time_ns);
}

// Listings give no ETags. They are asked for where the time may not tell versions apart.
Status TagNewObjects(std::vector<FileIdentity>& files, Operation& operation) {
  std::vector<FileIdentity*> objects;
  const auto now = std::chrono::system_clock::now();
  for (FileIdentity& file : files) {
    if (IsRemote(file.path) && AgeOf(file, now) < TickOf(file)) objects.push_back(&file);
  }
  return operation.ParallelFor(runtime::Pool::kIo, std::ssize(objects), 0,
                               [&](int64_t i) { return StorageFor(operation).Tag(*objects[i]); });
}

// The absolute path of `folder` without dots or links, except that a link called `key=value` stays,
// since its name says something about the rows. Ends in a slash.
std::string ResolveFolder(const std::string& folder) {
  namespace fs = std::filesystem;
  if (IsRemote(folder)) return UsualUri(folder);
  std::error_code error;
  if (folder.find('=') != std::string::npos) {
    const fs::path plain = fs::path(folder).lexically_normal();
    const bool same = fs::equivalent(plain, folder, error);
    for (fs::path link = plain; same && link.has_relative_path(); link = link.parent_path()) {
      if (link.filename().native().find('=') == std::string::npos) continue;
      if (!fs::is_symlink(link, error)) continue;
      const std::string& whole = plain.native();
      return JoinPath(ResolveFolder(link.parent_path()) + link.filename().native() +
                          whole.substr(link.native().size()),
                      "");
    }
  }
  const fs::path real = fs::canonical(folder, error);
  return JoinPath(error ? folder : real.native(), "");
}

std::string RealPath(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.native();
}

// A web server has no folders to walk, and a `?` in a URL is no wildcard.
Result<Walked> FindAtUrl(const std::string& url, Operation& operation) {
  const std::string plain = url.substr(0, url.find('?'));
  if (plain.ends_with('/') || plain.find('*') != plain.npos) {
    return Error(ErrorKind::kFile, plain,
                 ": a web server cannot be listed; give the URL of each file");
  }
  ARROW_ASSIGN_OR_RAISE(auto file, StorageFor(operation).Find(url));
  if (!file) return NoSuchPath(plain);
  return Walked{std::string(FolderIn(plain)), true, {*std::move(file)}};
}

// Gathers the files of all sources.
class Lister {
 public:
  Lister(const std::string& base, Operation& operation) : base_(base), operation_(operation) {}

  Status Add(const std::string& source) {
    const bool remote = IsRemote(source);
    if (remote) ARROW_RETURN_NOT_OK(CheckUri(source));
    if (remote) operation_.NoteRemote();
    const std::string base = IsAbsolute(source) ? "" : base_;
    const auto tree = remote ? FileTree::InStore(StorageFor(operation_)) : FileTree::OnDisk(base);
    ARROW_ASSIGN_OR_RAISE(Walked walked, IsHttp(source) ? FindAtUrl(source, operation_)
                                                        : WalkSource(source, *tree, operation_));

    const auto [known, is_new] = root_by_spelling_.try_emplace(walked.root, origins_.roots.size());
    if (is_new) origins_.roots.push_back({walked.root, ResolveFolder(base + walked.root)});
    const std::string& root = origins_.roots[known->second].resolved;
    if (!walked.is_file) listed_.insert(root);
    if (remote && !walked.is_file) {
      ARROW_ASSIGN_OR_RAISE(const auto entries, tree->Entries(walked.root, /*deep=*/false));
      auto& folders = folders_in_[root];
      for (const FileTree::Entry& entry : entries) {
        if (entry.is_folder) folders.insert(entry.name + '/');
      }
    }
    // A look above costs a store a request, which the usual names spare it.
    if (!remote || (!IsHttp(source) &&
                    std::ranges::any_of(walked.files, IsNamedWithUuid, &FileIdentity::path))) {
      entered_.insert(root);
      // The link may be a partition of this table and lead into another.
      if (is_new && !remote && root.find('=') != std::string::npos) {
        entered_.insert(JoinPath(RealPath(root), ""));
      }
      for (const std::string& folder : walked.entered) {
        entered_.insert(JoinPath(remote ? UsualUri(folder) : RealPath(base + folder), ""));
      }
    }
    may_repeat_ |= walked.may_repeat || !files_.empty();
    origins_.root_of.insert(origins_.root_of.end(), walked.files.size(), known->second);
    std::ranges::move(walked.files, std::back_inserter(files_));
    return Status::OK();
  }

  // Whoever names just one file means that file, and not the table that it is part of.
  bool is_one_named_file() const { return files_.size() == 1 && listed_.empty(); }

  Status RefuseOtherFormats() const {
    for (const FileIdentity& file : files_) ARROW_RETURN_NOT_OK(RefuseTableFile(file.path));
    return RefuseTableAbove(entered_, listed_, operation_);
  }

  Result<ListedSources> Finish() && {
    Sort();
    ARROW_RETURN_NOT_OK(TagNewObjects(files_, operation_));
    if (!std::ranges::all_of(files_, IsRemote, &FileIdentity::path)) {
      const int64_t count = std::ssize(files_);
      ARROW_RETURN_NOT_OK(
          operation_.ParallelFor(runtime::Pool::kIo, count, count / 512, [&](int64_t i) {
            return IsRemote(files_[i].path) ? Status::OK() : Identify(files_[i], operation_);
          }));
      if (may_repeat_) DropLinked();
    }
    return ListedSources{std::move(files_), std::move(origins_), std::move(folders_in_)};
  }

 private:
  void Keep(const std::vector<size_t>& order) {
    std::vector<FileIdentity> files;
    std::vector<size_t> root_of;
    files.reserve(order.size());
    root_of.reserve(order.size());
    for (const size_t i : order) {
      files.push_back(std::move(files_[i]));
      root_of.push_back(origins_.root_of[i]);
    }
    files_ = std::move(files);
    origins_.root_of = std::move(root_of);
  }

  // By resolved path, each once. A file that two sources name counts as the outer one's.
  void Sort() {
    std::vector<std::string> resolved;
    for (size_t i = 0; origins_.roots.size() > 1 && i < files_.size(); ++i) {
      resolved.push_back(origins_.Resolve(i, files_[i].path));
    }
    const auto path_of = [&](size_t i) -> std::string_view {
      return resolved.empty() ? files_[i].path : resolved[i];
    };
    std::vector<size_t> order(files_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) {
      return std::tuple(path_of(i), origins_.RootOf(i).resolved.size(), i);
    });
    order.erase(std::ranges::unique(order, {}, path_of).begin(), order.end());
    Keep(order);
  }

  // Of the paths that symbolic links lead to one file, keeps the one without a link, or else the
  // first. Hard links are files of their own.
  void DropLinked() {
    std::unordered_map<uint64_t, int> uses;
    for (const FileIdentity& file : files_) ++uses[file.inode];
    std::unordered_map<std::string, size_t> kept;
    std::vector<size_t> order;
    for (size_t i = 0; i < files_.size(); ++i) {
      if (uses[files_[i].inode] == 1 || IsRemote(files_[i].path)) {
        order.push_back(i);
        continue;
      }
      const std::string path = origins_.Resolve(i, files_[i].path);
      const auto [entry, is_new] = kept.try_emplace(RealPath(path), i);
      if (entry->first == path) entry->second = i;
    }
    for (const auto& [path, i] : kept) order.push_back(i);
    std::ranges::sort(order);
    Keep(order);
  }

  const std::string& base_;
  Operation& operation_;
  std::vector<FileIdentity> files_;
  SourceRoots origins_;
  std::unordered_map<std::string, size_t> root_by_spelling_;
  std::set<std::string> entered_;
  std::set<std::string> listed_;
  decltype(ListedSources::folders_in) folders_in_;
  bool may_repeat_ = false;
};

}  // namespace

Status Identify(FileIdentity& file, Operation& operation) {
  if (IsRemote(file.path)) {
    ARROW_ASSIGN_OR_RAISE(const auto object, StorageFor(operation).Find(file.path));
    if (!object) return NoSuchPath(file.path);
    file.size = object->size;
    file.change_time_ns = object->change_time_ns;
    return Status::OK();
  }
  struct stat status{};
  if (stat((file.base + file.path).c_str(), &status) != 0) return SystemError(file.path, "open it");
  if (!S_ISREG(status.st_mode)) {
    return Corrupt(file.path, ": not a regular file; Parquet cannot be read from a pipe or device");
  }
  file.size = status.st_size;
  file.inode = status.st_ino;
  file.change_time_ns = ChangeTime(status);
  return Status::OK();
}

Status FindSize(FileIdentity& file, Operation& operation) {
  if (file.size >= 0) return Status::OK();
  FileIdentity now = file;
  ARROW_RETURN_NOT_OK(Identify(now, operation));
  file.size = now.size;
  return Status::OK();
}

void AwaitNextTick(const FileIdentity& file) {
  if (file.catalog_id >= 0) return;
  const std::chrono::nanoseconds tick = TickOf(file);
  const std::chrono::nanoseconds age = AgeOf(file, std::chrono::system_clock::now());
  if (age > -tick && age < tick) std::this_thread::sleep_for(tick - age);
}

Status SystemError(std::string_view path, std::string_view action) {
  return Corrupt(path, ": cannot ", action, ": ", std::generic_category().message(errno));
}

Status NoSuchPath(std::string_view path) {
  errno = ENOENT;
  return SystemError(path, "open it");
}

int64_t ChangeTime(const struct stat& status) {
  return (status.st_ctim.tv_sec * 1'000'000'000) + status.st_ctim.tv_nsec;
}

Result<std::string> WorkingDirectory() {
  std::error_code error;
  const std::string path = std::filesystem::current_path(error);
  if (error) return Corrupt("cannot find the working directory: ", error.message());
  return JoinPath(path, "");
}

Result<ListedSources> ListSources(const std::vector<std::string>& sources, const std::string& base,
                                  LoneFile lone_file, Operation& operation) {
  if (sources.empty()) return Error(ErrorKind::kArgument, "the list of paths is empty");
  Lister lister(base, operation);
  for (const std::string& typed : sources) {
    ARROW_ASSIGN_OR_RAISE(const std::string source, ExpandPath(typed));
    ARROW_RETURN_NOT_OK(lister.Add(source));
  }
  if (lone_file == LoneFile::kCheck || !lister.is_one_named_file()) {
    ARROW_RETURN_NOT_OK(lister.RefuseOtherFormats());
  }
  return std::move(lister).Finish();
}

}  // namespace skipstone::io
