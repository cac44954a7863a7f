#include "io/walk.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <utility>

#include "base/path_parts.h"
#include "io/listing.h"
#include "io/table_formats.h"
#include "runtime/operation.h"

namespace skipstone::io {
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

class Walker {
 public:
  Walker(FileTree& tree, Operation& operation) : tree_(tree), operation_(operation) {}

  Result<Walked> Walk(std::string source) && {
    while (IsRemote(source) && source.ends_with("//")) source.pop_back();
    const auto node = tree_.Find(source);
    if (node.ok() && *node && (*node)->is_folder) {
      found_.root = JoinPath(source, "");
      ARROW_RETURN_NOT_OK(AddDirectory(source, {}));
    } else if (node.ok() && *node) {
      found_.root = FolderIn(source);
      found_.is_file = true;
      found_.files.push_back(tree_.File(source));
    } else if (HasWildcard(source)) {
      // The pattern starts after the last slash before its first wildcard.
      found_.root = source.substr(0, source.rfind('/', source.find_first_of(kWildcards)) + 1);
      std::vector<std::string> parts;
      for (const auto& part : std::filesystem::path(source.substr(found_.root.size()))) {
        if (!part.empty()) parts.push_back(part);
      }
      ARROW_RETURN_NOT_OK(AddMatches(found_.root, parts));
    } else {
      ARROW_RETURN_NOT_OK(node);
      return NoSuchPath(source);
    }
    if (!found_.files.empty()) return std::move(found_);
    return Corrupt(source, ": no Parquet files were found there",
                   other_file_.empty() ? "" : ", only others such as ", other_file_);
  }

 private:
  using Pattern = std::span<const std::string>;

  // Adds what `pattern` matches below `directory`; with no pattern, everything.
  Status AddDirectory(const std::string& directory, Pattern pattern) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    const bool any_depth = !pattern.empty() && pattern[0] == "**";
    const bool only_files = pattern.size() == 1 && pattern[0].ends_with(".parquet");
    ARROW_ASSIGN_OR_RAISE(const auto entries, tree_.Entries(directory, /*deep=*/!only_files));
    ARROW_ASSIGN_OR_RAISE(const auto node, tree_.Find(directory));
    if (!node) return NoSuchPath(directory);
    if (std::ranges::count(ancestors_, node->id) > 0) return Status::OK();  // A link loop.

    // A pattern may pass through another format's table, as long as it takes nothing there.
    const Status plain = RefuseTableRoot(directory, entries, tree_);
    if (pattern.empty()) ARROW_RETURN_NOT_OK(plain);
    const size_t before = found_.files.size();

    if (any_depth) ARROW_RETURN_NOT_OK(AddMatches(directory, pattern.subspan(1)));
    ancestors_.push_back(node->id);
    for (const Entry& entry : entries) {
      if (!pattern.empty() && fnmatch(pattern[0].c_str(), entry.name.c_str(), 0) != 0) continue;
      // A pattern that spells out the leading mark asks for hidden names.
      const bool asked = !pattern.empty() && pattern[0].find_first_of("._") == 0;
      if (IsHidden(entry) && !asked) continue;
      const Pattern rest = pattern.empty() || any_depth ? pattern : pattern.subspan(1);
      found_.may_repeat |= entry.is_link;
      if (entry.is_folder) {
        const std::string folder = JoinPath(directory, entry.name);
        ARROW_RETURN_NOT_OK(entry.is_link ? Enter(folder, rest) : AddMatches(folder, rest));
      } else if (rest.empty()) {
        AddFile(JoinPath(directory, entry.name));
      }
    }
    ancestors_.pop_back();
    return found_.files.size() > before ? plain : Status::OK();
  }

  // Steps over the parts of `pattern` that are plain names, without listing anything.
  Status AddMatches(const std::string& folder, Pattern pattern) {
    if (pattern.size() == 1 && pattern[0] == "**") pattern = {};
    if (pattern.empty() || HasWildcard(pattern[0])) return AddDirectory(folder, pattern);
    std::string path = JoinPath(folder, pattern[0]);
    ARROW_ASSIGN_OR_RAISE(const auto node, tree_.Find(path));
    found_.may_repeat = true;
    if (node && node->is_folder) return Enter(path, pattern.subspan(1));
    if (node && pattern.size() == 1) {
      found_.entered.push_back(folder);
      found_.files.push_back(tree_.File(std::move(path)));
    }
    return Status::OK();
  }

  Status Enter(const std::string& folder, Pattern pattern) {
    const size_t before = found_.files.size();
    ARROW_RETURN_NOT_OK(AddMatches(folder, pattern));
    if (found_.files.size() > before) found_.entered.push_back(folder);
    return Status::OK();
  }

  void AddFile(std::string path) {
    if (std::ranges::any_of(kOtherExtensions, [&](auto end) { return path.ends_with(end); })) {
      operation_.Warn("not data", Concat(path,
                                         " is not Parquet, going by its name, and is left out "
                                         "of the table, like any other such file"));
      other_file_ = std::move(path);
    } else {
      found_.files.push_back(tree_.File(std::move(path)));
    }
  }

  FileTree& tree_;
  Operation& operation_;
  std::vector<std::pair<uint64_t, uint64_t>> ancestors_;
  std::string other_file_;
  Walked found_;
};

}  // namespace

Result<Walked> WalkSource(const std::string& source, FileTree& tree, Operation& operation) {
  return Walker(tree, operation).Walk(source);
}

}  // namespace skipstone::io
