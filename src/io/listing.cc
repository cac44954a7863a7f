#include "io/listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

#include "io/address.h"
#include "io/file_tree.h"
#include "io/operation.h"
#include "io/storage.h"

namespace skipstone {
namespace {

// Hive and Impala write data files with no extension, so only what is known to be something else
// is left out. Any other file that is not Parquet is an error, never a silent gap.
constexpr auto kOtherExtensions = std::to_array<std::string_view>(
    {".csv", ".html", ".ipynb", ".json", ".jsonl", ".lock", ".log", ".md",  ".pdf",  ".png", ".py",
     ".rst", ".sh",   ".sql",   ".tmp",  ".toml",  ".tsv",  ".txt", ".xml", ".yaml", ".yml"});

using Entry = FileTree::Entry;

bool IsHidden(const Entry& entry) {
  if (entry.name.starts_with('.')) return true;
  // `_SUCCESS` and `_temporary` are not data, but `_day=1` is a partition.
  if (entry.name.starts_with('_')) {
    return !entry.is_folder || entry.name.find('=') == std::string::npos;
  }
  return !entry.is_folder && (entry.name.ends_with(".crc") || entry.name.ends_with("_$folder$"));
}

constexpr std::string_view kWildcards = "*?[";

bool HasWildcard(std::string_view text) { return text.find_first_of(kWildcards) != text.npos; }

Status NotFound(std::string_view path) {
  errno = ENOENT;
  return SystemError(path, "open it");
}

std::string Join(const std::string& directory, const std::string& name) {
  return directory.empty() || directory.ends_with('/') ? directory + name : directory + '/' + name;
}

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
  return operation.ParallelFor(Pool::kIo, std::ssize(objects), 0,
                               [&](int64_t i) { return operation.storage().Tag(*objects[i]); });
}

// Collects the paths that one source names.
class Walker {
 public:
  Walker(std::unique_ptr<FileTree> tree, Operation& operation)
      : tree_(std::move(tree)), operation_(operation) {}

  Result<std::vector<FileIdentity>> Walk(const std::string& source) {
    const auto node = tree_->Find(source);
    if (node.ok() && *node) {
      if ((*node)->is_folder) {
        ARROW_RETURN_NOT_OK(AddDirectory(source, {}));
      } else {
        files_.push_back(tree_->File(source));
      }
    } else if (HasWildcard(source)) {
      // The pattern starts after the last slash before its first wildcard.
      const size_t start = source.rfind('/', source.find_first_of(kWildcards)) + 1;
      std::vector<std::string> parts;
      for (const auto& part : std::filesystem::path(source.substr(start))) {
        if (!part.empty()) parts.push_back(part);
      }
      ARROW_RETURN_NOT_OK(AddMatches(source.substr(0, start), parts));
    } else {
      ARROW_RETURN_NOT_OK(node);
      return NotFound(source);
    }
    if (files_.empty()) return Corrupt(source, ": no Parquet files were found there");
    return std::move(files_);
  }

 private:
  using Pattern = std::span<const std::string>;

  // Adds what `pattern` matches below `directory`; with no pattern, everything.
  Status AddDirectory(const std::string& directory, Pattern pattern) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    const bool any_depth = !pattern.empty() && pattern[0] == "**";
    const bool only_files = pattern.size() == 1 && pattern[0].ends_with(".parquet");
    ARROW_ASSIGN_OR_RAISE(const auto entries, tree_->Entries(directory, /*deep=*/!only_files));
    ARROW_ASSIGN_OR_RAISE(const auto node, tree_->Find(directory));
    if (!node) return NotFound(directory);
    if (std::ranges::count(ancestors_, node->id) > 0) return Status::OK();  // A link loop.

    if (any_depth) ARROW_RETURN_NOT_OK(AddMatches(directory, pattern.subspan(1)));
    ancestors_.push_back(node->id);
    for (const Entry& entry : entries) {
      if (!pattern.empty() && fnmatch(pattern[0].c_str(), entry.name.c_str(), 0) != 0) continue;
      // A pattern that spells out the leading mark asks for hidden names.
      const bool asked = !pattern.empty() && pattern[0].find_first_of("._") == 0;
      if (IsHidden(entry) && !asked) continue;
      const Pattern rest = pattern.empty() || any_depth ? pattern : pattern.subspan(1);
      if (entry.is_folder) {
        ARROW_RETURN_NOT_OK(AddMatches(Join(directory, entry.name), rest));
      } else if (rest.empty()) {
        AddFile(Join(directory, entry.name));
      }
    }
    ancestors_.pop_back();
    return Status::OK();
  }

  // Steps over the parts of `pattern` that are plain names, without listing anything.
  Status AddMatches(std::string path, Pattern pattern) {
    if (pattern.size() == 1 && pattern[0] == "**") pattern = {};
    if (pattern.empty() || HasWildcard(pattern[0])) return AddDirectory(path, pattern);
    path = Join(path, pattern[0]);
    ARROW_ASSIGN_OR_RAISE(const auto node, tree_->Find(path));
    if (node && node->is_folder) return AddMatches(std::move(path), pattern.subspan(1));
    if (node && pattern.size() == 1) files_.push_back(tree_->File(std::move(path)));
    return Status::OK();
  }

  void AddFile(std::string path) {
    if (std::ranges::any_of(kOtherExtensions, [&](auto end) { return path.ends_with(end); })) {
      operation_.Warn("not data", Concat(path,
                                         " is not Parquet, going by its name, and is left out "
                                         "of the table, like any other such file"));
    } else {
      files_.push_back(tree_->File(std::move(path)));
    }
  }

  std::unique_ptr<FileTree> tree_;
  Operation& operation_;
  std::vector<std::pair<uint64_t, uint64_t>> ancestors_;
  std::vector<FileIdentity> files_;
};

}  // namespace

Status Identify(FileIdentity& file, Operation& operation) {
  if (IsRemote(file.path)) {
    ARROW_ASSIGN_OR_RAISE(const auto object, operation.storage().Find(file.path));
    if (!object) return NotFound(file.path);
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

void AwaitNextTick(const FileIdentity& file) {
  if (file.catalog_id >= 0) return;
  const std::chrono::nanoseconds tick = TickOf(file);
  const std::chrono::nanoseconds age = AgeOf(file, std::chrono::system_clock::now());
  if (age > -tick && age < tick) std::this_thread::sleep_for(tick - age);
}

Status SystemError(std::string_view path, std::string_view action) {
  return Corrupt(path, ": cannot ", action, ": ", std::generic_category().message(errno));
}

int64_t ChangeTime(const struct stat& status) {
  return (status.st_ctim.tv_sec * 1'000'000'000) + status.st_ctim.tv_nsec;
}

Result<std::string> WorkingDirectory() {
  std::error_code error;
  const std::string path = std::filesystem::current_path(error);
  if (error) return Corrupt("cannot find the working directory: ", error.message());
  return Join(path, "");
}

Result<std::vector<FileIdentity>> ListFiles(const std::vector<std::string>& sources,
                                            const std::string& base, Operation& operation) {
  if (sources.empty()) return Error(ErrorKind::kArgument, "the list of paths is empty");
  std::vector<FileIdentity> files;
  for (const std::string& typed : sources) {
    ARROW_ASSIGN_OR_RAISE(const std::string source, ExpandPath(typed));
    const bool remote = IsRemote(source);
    if (remote) ARROW_RETURN_NOT_OK(CheckUri(source));
    if (remote) operation.NoteRemote();
    Walker walker(remote ? FileTree::InStore(operation.storage())
                         : FileTree::OnDisk(IsAbsolute(source) ? "" : base),
                  operation);
    ARROW_ASSIGN_OR_RAISE(auto found, walker.Walk(source));
    std::ranges::move(found, std::back_inserter(files));
  }
  std::ranges::sort(files, {}, &FileIdentity::path);
  files.erase(std::ranges::unique(files, {}, &FileIdentity::path).begin(), files.end());

  ARROW_RETURN_NOT_OK(TagNewObjects(files, operation));
  const auto count = static_cast<int64_t>(files.size());
  if (std::ranges::all_of(files, IsRemote, &FileIdentity::path)) return files;
  ARROW_RETURN_NOT_OK(operation.ParallelFor(Pool::kIo, count, count / 512, [&](int64_t i) {
    return IsRemote(files[i].path) ? Status::OK() : Identify(files[i], operation);
  }));
  return files;
}

}  // namespace skipstone
