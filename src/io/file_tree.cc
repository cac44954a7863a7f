#include "io/file_tree.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <utility>

#include "io/listing.h"
#include "io/storage.h"
#include "io/table_formats.h"

namespace skipstone::io {
namespace {

class DiskTree final : public FileTree {
 public:
  explicit DiskTree(std::string base) : base_(std::move(base)) {}

  Result<std::optional<Node>> Find(const std::string& path) override {
    struct stat status{};
    if (stat((base_ + path).c_str(), &status) == 0) {
      return Node{S_ISDIR(status.st_mode), {status.st_dev, status.st_ino}};
    }
    if (errno == ENOENT) return std::nullopt;
    return SystemError(path, "open it");
  }

  Result<std::vector<Entry>> Entries(const std::string& folder, bool /*deep*/) override {
    const auto close = [](DIR* stream) { closedir(stream); };
    const std::unique_ptr<DIR, decltype(close)> stream(opendir((base_ + folder).c_str()));
    if (!stream) return SystemError(folder, "list it");
    std::vector<Entry> entries;
    for (;;) {
      errno = 0;
      const dirent* found = readdir(stream.get());
      if (found == nullptr) break;
      Entry entry{found->d_name, found->d_type == DT_DIR};
      if (entry.name == "." || entry.name == "..") continue;
      if (found->d_type == DT_LNK || found->d_type == DT_UNKNOWN) {
        struct stat status{};
        entry.is_link = true;
        entry.is_folder =
            fstatat(dirfd(stream.get()), found->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
      }
      entries.push_back(std::move(entry));
    }
    if (errno != 0) return SystemError(folder, "list it");
    return entries;
  }

  FileIdentity File(std::string path) const override {
    return {.path = std::move(path), .base = base_};
  }

 private:
  std::string base_;
};

// A store lists all below a prefix as cheaply as one folder, so this keeps what it was told.
class StoreTree final : public FileTree {
 public:
  explicit StoreTree(const Storage& storage) : storage_(storage) {}

  Result<std::optional<Node>> Find(const std::string& uri) override {
    const std::string path = Trimmed(uri);
    const auto parent = folders_.find(path.substr(0, path.rfind('/')));
    if (!folders_.contains(path) && (parent == folders_.end() || !parent->second.listed)) {
      // Either may be so. The likelier is asked first, which saves a request.
      const bool named_as_file = uri.ends_with(".parquet");
      ARROW_RETURN_NOT_OK(named_as_file ? AskForObject(path) : List(path, /*deep=*/true));
      if (!objects_.contains(path) && !folders_.contains(path)) {
        ARROW_RETURN_NOT_OK(named_as_file ? List(path, /*deep=*/true) : AskForObject(path));
      }
    }
    if (const auto folder = folders_.find(path); folder != folders_.end()) {
      return Node{true, {0, folder->second.number}};
    }
    return objects_.contains(uri) ? std::optional(Node()) : std::nullopt;
  }

  Result<std::vector<Entry>> Entries(const std::string& folder, bool deep) override {
    const std::string path = Trimmed(folder);
    if (!FolderAt(path).listed) ARROW_RETURN_NOT_OK(List(path, deep));
    return FolderAt(path).entries;
  }

  FileIdentity File(std::string path) const override { return objects_.at(path); }

 private:
  struct Folder {
    uint64_t number = 0;
    bool listed = false;
    std::vector<Entry> entries;
  };

  static std::string Trimmed(const std::string& uri) {
    return uri.substr(0, uri.find_last_not_of('/') + 1);
  }

  Folder& FolderAt(const std::string& path) {
    return folders_.try_emplace(path, Folder{folders_.size()}).first->second;
  }

  // A store need not list the folders that lead to an object, so this adds any that are missing.
  void AddEntry(const std::string& path, bool is_folder, bool deep) {
    const size_t slash = path.rfind('/');
    const std::string parent = path.substr(0, slash);
    AddFolder(parent, deep);
    FolderAt(parent).entries.push_back({path.substr(slash + 1), is_folder});
  }

  void AddFolder(const std::string& path, bool deep) {
    if (folders_.contains(path)) return;
    FolderAt(path).listed = deep;
    AddEntry(path, /*is_folder=*/true, deep);
  }

  Status AskForObject(const std::string& path) {
    ARROW_ASSIGN_OR_RAISE(auto object, storage_.Find(path));
    if (object) objects_.try_emplace(path, *std::move(object));
    return Status::OK();
  }

  Status List(const std::string& path, bool deep) {
    // The first folder is the source itself. If that is a table, its files need no listing.
    const bool is_source = !std::exchange(has_listed_, true);
    ARROW_ASSIGN_OR_RAISE(Listing listing,
                          storage_.List(path, deep, is_source ? MayBeOfTable : nullptr));
    if (listing.is_partial) {
      ARROW_RETURN_NOT_OK(RefuseTableInStore(path, storage_));
      ARROW_ASSIGN_OR_RAISE(listing, storage_.List(path, deep));
    }
    if (listing.objects.empty() && listing.folders.empty()) return Status::OK();
    FolderAt(path).listed = true;
    for (const std::string& folder : listing.folders) AddFolder(folder, deep);
    for (FileIdentity& object : listing.objects) {
      // Some tools mark a folder with an empty object of its name.
      if (object.size == 0 && folders_.contains(object.path)) continue;
      if (object.path.find("//", path.size()) != std::string::npos) {
        return Corrupt(object.path, ": Arrow cannot read an object with two slashes in a row");
      }
      AddEntry(object.path, /*is_folder=*/false, deep);
      objects_.insert_or_assign(std::string(object.path), std::move(object));
    }
    return Status::OK();
  }

  const Storage& storage_;
  bool has_listed_ = false;
  std::unordered_map<std::string, Folder> folders_;
  std::unordered_map<std::string, FileIdentity> objects_;
};

}  // namespace

std::string JoinPath(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + '/' + name;
}

std::unique_ptr<FileTree> FileTree::OnDisk(std::string base) {
  return std::make_unique<DiskTree>(std::move(base));
}

std::unique_ptr<FileTree> FileTree::InStore(const Storage& storage) {
  return std::make_unique<StoreTree>(storage);
}

}  // namespace skipstone::io
