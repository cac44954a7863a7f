#include "sources/ducklake/write/orphans.h"

#include <map>
#include <string>
#include <unordered_set>
#include <utility>

#include "format/parquet/parquet.h"
#include "io/folder.h"
#include "io/folder_lock.h"
#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/catalog/file_names.h"
#include "sources/ducklake/write/speller.h"

namespace skipstone::ducklake {
namespace {

// What is known of the folder of one of the lake's tables.
struct TableFolder {
  bool is_shared = false;  // Another lake writes there too.
};

// What the catalog says, with every path as a Speller spells it.
struct LakeContents {
  // The table's folder that holds `path`, directly or in partitions. Null if there is none.
  TableFolder* FolderOf(std::string_view path) {
    for (size_t end = path.rfind('/'); end != 0 && end != path.npos;) {
      const auto found = folders.find(path.substr(0, end + 1));
      if (found != folders.end()) return &found->second;
      const size_t above = path.rfind('/', end - 1);
      if (path.find('=', above) > end) break;
      end = above;
    }
    return nullptr;
  }

  std::unordered_set<std::string> files;
  std::map<std::string, TableFolder, std::less<>> folders;
};

Result<LakeContents> ReadLakeContents(const Catalog& catalog, Speller& spell) {
  std::vector<std::string> files;
  std::map<int64_t, TableEntry> tables;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(tables, AllTables(transaction, catalog));
    ARROW_ASSIGN_OR_RAISE(files, ListedFiles(transaction, catalog));
    ARROW_ASSIGN_OR_RAISE(const auto scheduled, ScheduledFiles(transaction, catalog));
    for (const ScheduledFile& file : scheduled) files.push_back(file.path);
  }
  LakeContents contents;
  for (const std::string& path : files) contents.files.insert(spell(path));
  for (const auto& [id, table] : tables) {
    contents.folders.try_emplace(spell(io::AbsoluteFolder(catalog.base(), table.directory)));
  }
  return contents;
}

// Whether it is a whole file by a writer that marks none: DuckDB, or Skipstone before it had seals.
Result<bool> MayBeAnyLakes(const io::FileIdentity& file, Operation& operation) {
  io::InputFile input(file, operation, std::nullopt);
  const auto summary = CatchExceptions([&] { return parquet::Summarize(input); });
  if (!summary.ok() && KindOf(summary.status()) == ErrorKind::kFile) return false;
  ARROW_RETURN_NOT_OK(summary);
  const std::string_view writer = summary->writer;
  if (!writer.starts_with("skipstone ")) return writer.find("DuckDB") != std::string::npos;
  return summary->num_rows == 0 || !summary->sealed;
}

// Those of `paths` that are still there.
Result<std::vector<io::FileIdentity>> FindEach(const std::vector<std::string>& paths,
                                               Operation& operation) {
  std::vector<std::optional<io::FileIdentity>> found(paths.size());
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kIo, std::ssize(paths), 0,
      [&](int64_t i) { return io::FindFile(paths[i], operation).Value(&found[i]); }));
  std::vector<io::FileIdentity> files;
  for (auto& file : found) {
    if (file) files.push_back(*std::move(file));
  }
  return files;
}

}  // namespace

Result<std::vector<io::FileIdentity>> FindOrphans(const Catalog& catalog, Operation& operation) {
  const std::string root = catalog.Absolute(catalog.data_path());
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> paths, io::ListBelow(root, operation));
  std::erase_if(paths, [](const std::string& path) { return !IsNamedByALake(path); });
  if (paths.empty()) return std::vector<io::FileIdentity>();
  ARROW_ASSIGN_OR_RAISE(const bool quiet, io::FolderLock::IsFree(root, operation));
  if (!quiet) {
    operation.Warn("orphans", "a write is under way, so orphans were left for another time");
    return std::vector<io::FileIdentity>();
  }

  Speller spell;
  const FileWriters writers(catalog);
  ARROW_ASSIGN_OR_RAISE(LakeContents lake, ReadLakeContents(catalog, spell));
  for (std::string& path : paths) {
    path = spell(path);
    TableFolder* const folder = lake.FolderOf(path);
    if (folder == nullptr) continue;
    folder->is_shared |= writers.Of(path) == FileWriter::kOtherLake;
  }
  std::erase_if(paths, [&](const std::string& path) { return lake.files.contains(path); });

  // A file without a mark is taken for this lake's if it lies in the folder of one of its tables,
  // and nothing there points to another lake.
  const auto may_be_ours = [&](const std::string& path) {
    const FileWriter writer = writers.Of(path);
    if (writer != FileWriter::kSomeLake) return writer == FileWriter::kThisCatalog;
    const TableFolder* const folder = lake.FolderOf(path);
    return folder != nullptr && !folder->is_shared;
  };
  size_t foreign = std::erase_if(paths, std::not_fn(may_be_ours));
  ARROW_ASSIGN_OR_RAISE(std::vector<io::FileIdentity> orphans, FindEach(paths, operation));
  for (const io::FileIdentity& file : orphans) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    if (writers.Of(file.path) != FileWriter::kSomeLake) continue;
    TableFolder& folder = *lake.FolderOf(file.path);
    if (folder.is_shared) continue;
    ARROW_ASSIGN_OR_RAISE(folder.is_shared, MayBeAnyLakes(file, operation));
  }
  foreign +=
      std::erase_if(orphans, [&](const io::FileIdentity& file) { return !may_be_ours(file.path); });
  if (foreign > 0) {
    operation.Log(Concat(foreign, " files in ", root, " may be another lake's, and stay"));
  }
  return orphans;
}

}  // namespace skipstone::ducklake
