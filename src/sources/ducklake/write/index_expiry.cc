#include "sources/ducklake/write/index_expiry.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <functional>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "index/build/index_build.h"
#include "index/build/index_segments.h"
#include "index/section_file.h"
#include "io/folder.h"
#include "io/storage.h"
#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/read/lake_state.h"
#include "sources/ducklake/write/speller.h"

namespace skipstone::ducklake {
namespace {

// Each ends in a slash. Nothing if `folder` does not exist, or may not be listed.
Result<std::vector<std::string>> FoldersIn(const std::string& folder, Operation& operation) {
  ARROW_RETURN_NOT_OK(operation.Poll());
  std::vector<std::string> folders;
  if (io::IsRemote(folder)) {
    const auto listing = io::StorageFor(operation).List(folder, /*deep=*/false);
    if (io::IsDenied(listing.status())) return folders;
    ARROW_RETURN_NOT_OK(listing);
    for (const std::string& inner : listing->folders) folders.push_back(inner + '/');
    return folders;
  }
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_directory(ignored)) folders.push_back(entry->path().string() + '/');
  }
  return folders;
}

// The ids of the tables that have a folder of segments in `parent`.
Result<std::vector<int64_t>> TablesIndexedIn(const std::string& parent, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto folders, FoldersIn(parent, operation));
  std::vector<int64_t> ids;
  for (const std::string_view folder : folders) {
    const std::string_view name = folder.substr(folder.rfind('/', folder.size() - 2) + 1);
    if (!name.starts_with(index::kTableFolderPrefix)) continue;
    int64_t id = 0;
    const auto parsed =
        std::from_chars(name.begin() + index::kTableFolderPrefix.size(), name.end(), id);
    if (parsed.ec == std::errc() && *parsed.ptr == '/') ids.push_back(id);
  }
  return ids;
}

struct IndexedTable {
  int64_t id = 0;
  index::IndexPlace place;
  bool is_known = false;  // The catalog had it, in that folder, when this expiry began.
  // Whether the lake's own files keep their entries until they are deleted, for the handles that
  // still read them. A purge deletes such files before it looks at the indexes.
  bool waits_for_deletion = false;
};

// Goes by the folders that exist, since DuckDB's expiry forgets a table and leaves its indexes.
Result<std::vector<IndexedTable>> FindIndexedTables(const Catalog& catalog,
                                                    const std::map<int64_t, TableEntry>& tables,
                                                    Operation& operation) {
  const auto absolute = [&](const std::string& path) {
    return io::AbsoluteFolder(catalog.base(), path);
  };
  const auto root_of = [&](int64_t id) {
    return tables.contains(id) ? absolute(tables.at(id).directory) : "";
  };
  std::vector<IndexedTable> indexed;
  if (!catalog.index_dir().empty()) {
    const std::string index_dir = absolute(catalog.index_dir());
    ARROW_ASSIGN_OR_RAISE(const auto ids, TablesIndexedIn(index_dir, operation));
    for (const int64_t id : ids) {
      indexed.push_back(
          {id, index::IndexPlace::OfLakeTable(root_of(id), index_dir, catalog.identity(), id),
           tables.contains(id)});
    }
  }

  std::set<std::string> roots;
  for (const auto& [id, table] : tables) roots.insert(root_of(id));
  std::vector<TableEntry> schemas;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
    ARROW_ASSIGN_OR_RAISE(schemas, catalog.Schemas(transaction, newest));
  }
  for (const TableEntry& schema : schemas) {
    ARROW_ASSIGN_OR_RAISE(const auto folders, FoldersIn(absolute(schema.directory), operation));
    roots.insert(folders.begin(), folders.end());
  }
  const std::vector<std::string> each(roots.begin(), roots.end());
  std::vector<std::vector<int64_t>> ids(each.size());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(each), 0, [&](int64_t i) {
        return TablesIndexedIn(each[i] + std::string(index::kIndexFolderName), operation)
            .Value(&ids[i]);
      }));
  for (size_t i = 0; i < each.size(); ++i) {
    for (const int64_t id : ids[i]) {
      indexed.push_back({id, index::IndexPlace::OfLakeTable(each[i], "", catalog.identity(), id),
                         root_of(id) == each[i]});
    }
  }
  return indexed;
}

// A segment whose name tells no lake is this one's, unless it describes a file that exists and that
// this lake does not know.
bool IsOfThisLake(const IndexedTable& table, const index::LoadedSegment& loaded,
                  const std::unordered_set<std::string>& known_files, Operation& operation) {
  if (!loaded.segment || loaded.segment->entries().empty()) return table.is_known;
  if (table.place.root.empty()) return false;
  Speller spell;
  return std::ranges::all_of(loaded.segment->entries(), [&](const index::Segment::Entry& entry) {
    const std::string path = table.place.PathOf(entry.identity);
    return known_files.contains(spell(path)) || !io::MayExist(path, operation);
  });
}

// Leaves only the entries of `files`. The index lives on, so it keeps a segment. Returns whether
// it replaced the segment.
Result<bool> KeepEntriesOf(const std::set<int64_t>& files, const IndexedTable& table,
                           const index::LoadedSegment& loaded, std::set<std::string>& indexes_left,
                           Operation& operation) {
  const index::IndexDefinition& definition = loaded.segment->definition();
  const auto has_left = [&](const auto& entry) {
    if (files.contains(entry.identity.catalog_id)) return false;
    const bool waits = table.waits_for_deletion && entry.identity.inode == 0;
    return !waits || !io::MayExist(table.place.PathOf(entry.identity), operation);
  };
  const bool is_only_one = indexes_left.insert(definition.name).second;
  if (std::ranges::none_of(loaded.segment->entries(), has_left)) return false;
  auto records = index::ReadRecords(loaded, operation);
  if (!records.ok() && !io::MayExist(loaded.identity.path, operation)) return false;
  if (index::IsDamage(records.status())) records = std::vector<index::FileRecord>();
  ARROW_RETURN_NOT_OK(InFile(loaded.identity.path, records.status()));
  std::erase_if(*records, has_left);
  if (is_only_one || !records->empty()) {
    ARROW_RETURN_NOT_OK(
        index::PublishSegment(table.place, table.place.folder, definition, *records, operation));
  }
  ARROW_RETURN_NOT_OK(io::RemoveFile(loaded.identity.path, operation));
  return true;
}

// Saved adjacency holds the keys of the rows that it describes, so it goes with any of their files.
Status ExpireAdjacency(const Catalog& catalog, const IndexedTable& table, bool inlined_rows_stay,
                       Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto paths,
                        index::SweepSectionFiles(table.place, table.place.folder, operation));
  if (paths.empty()) return Status::OK();
  TableRemains remains;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(remains, RemainsOf(transaction, table.id));
  }
  const auto stays = [&](const index::DescribedFile& file) {
    return file.catalog_id < 0 ? inlined_rows_stay : remains.files.contains(file.catalog_id);
  };
  for (const std::string& path : paths) {
    if (!remains.columns.empty()) {
      auto mapped = io::MappedFile::Open(path, operation);
      if (!mapped.ok() || !*mapped) continue;
      const auto saved = index::SectionFile::Of(**std::move(mapped));
      if (!saved.ok() || std::ranges::all_of((*saved)->files(), stays)) continue;
    }
    ARROW_RETURN_NOT_OK(io::RemoveFile(path, operation));
  }
  if (remains.columns.empty()) index::RemoveFolderIfEmpty(table.place.folder);
  return Status::OK();
}

// Returns whether a segment is left that describes a registered file.
Result<bool> ExpireSegments(const Catalog& catalog, const IndexedTable& table,
                            const std::unordered_set<std::string>& known_files,
                            Operation& operation) {
  // Listed before the catalog is read, so what a segment describes has been committed by then.
  const index::IndexView::Ptr view = index::IndexView::List(table.place, 0, {}, operation);
  for (const std::string& path : view->leftovers())
    ARROW_RETURN_NOT_OK(io::RemoveFile(path, operation));
  if (view->names().empty()) return false;
  TableRemains remains;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(remains, RemainsOf(transaction, table.id));
  }
  const auto column_remains = [&](const std::string& step) {
    return std::ranges::any_of(remains.columns,
                               [&](int64_t id) { return std::to_string(id) == step; });
  };
  std::set<std::string> indexes_left;
  bool has_registered = false;
  bool published = false;
  for (int64_t name = 0; name < std::ssize(view->names()); ++name) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    const bool is_ours = view->names()[name].owner != 0;
    if (is_ours && remains.columns.empty()) {
      ARROW_RETURN_NOT_OK(io::RemoveFile(view->path(name), operation));
      continue;
    }
    const index::LoadedSegment& loaded = view->Load(name, operation);
    if (!is_ours && !IsOfThisLake(table, loaded, known_files, operation)) continue;
    if (remains.columns.empty() ||
        (loaded.segment &&
         !std::ranges::all_of(loaded.segment->definition().column.steps, column_remains))) {
      ARROW_RETURN_NOT_OK(io::RemoveFile(view->path(name), operation));
    } else if (loaded.segment) {
      ARROW_ASSIGN_OR_RAISE(const bool replaced,
                            KeepEntriesOf(remains.files, table, loaded, indexes_left, operation));
      published |= replaced;
      has_registered |= std::ranges::any_of(
          loaded.segment->entries(), [](const auto& entry) { return entry.identity.inode != 0; });
    }
  }
  // A purge that has run meanwhile did not see the new segments.
  if (published) return ExpireSegments(catalog, table, known_files, operation);
  if (remains.columns.empty()) index::RemoveFolderIfEmpty(table.place.folder);
  return has_registered && remains.is_in_newest_snapshot;
}

// A registered file's entry is vouched for by a snapshot, which may just have expired. This spares
// each reader a look at the file.
Status RenewEntries(const Catalog& catalog, int64_t table_id, Operation& operation) {
  int64_t newest = 0;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(newest, NewestSnapshot(transaction));
  }
  ARROW_ASSIGN_OR_RAISE(const auto table, LakeState::Open(catalog, table_id, newest));
  const Status merged = index::MergeIndexes(*table, /*least_small=*/INT64_MAX, operation);
  RecheckSegments(*table, /*merged=*/true, operation);
  return merged;
}

Result<bool> IsAtNewestSnapshot(const LakeState& table) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, table.rows().catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  return newest == table.files().list.snapshot();
}

int64_t CountInlinedRows(const LakeState& table) {
  const FileList& list = table.files().list;
  int64_t rows = 0;
  for (int64_t file = list.num_data_files(); file < list.size(); ++file) {
    rows += list.inlined_rows(file).size();
  }
  return rows;
}

void RecheckInLake(const table::TableState& table, Operation& operation,
                   const std::function<Status(const LakeState&, const IndexedTable&)>& check) {
  const auto* const in_lake = dynamic_cast<const LakeState*>(&table);
  if (in_lake == nullptr) return;
  const IndexedTable indexed = {.id = in_lake->rows().table.id,
                                .place = table.index_place(),
                                .is_known = true,
                                .waits_for_deletion = true};
  if (indexed.place.folder.empty()) return;
  const Status status = CatchExceptions([&] { return check(*in_lake, indexed); });
  if (status.ok()) return;
  operation.Warn("rechecking indexes",
                 Concat("if rows were purged while this index was built, run that purge again: ",
                        status.message()));
}

}  // namespace

void RecheckSegments(const table::TableState& table, bool merged, Operation& operation) {
  RecheckInLake(table, operation,
                [&](const LakeState& seen, const IndexedTable& indexed) -> Status {
                  if (!merged) {
                    ARROW_ASSIGN_OR_RAISE(const bool is_newest, IsAtNewestSnapshot(seen));
                    if (is_newest) return Status::OK();
                  }
                  return ExpireSegments(seen.rows().catalog, indexed, {}, operation).status();
                });
}

void RecheckAdjacency(const table::TableState& table, Operation& operation) {
  RecheckInLake(
      table, operation, [&](const LakeState& seen, const IndexedTable& indexed) -> Status {
        ARROW_ASSIGN_OR_RAISE(const bool is_newest, IsAtNewestSnapshot(seen));
        if (is_newest) return Status::OK();
        // A snapshot can only lose inlined rows, so the same count means the same rows.
        bool inlined_rows_stay = true;
        if (const int64_t rows = CountInlinedRows(seen); rows > 0) {
          const auto now =
              LakeState::Open(seen.rows().catalog, indexed.id, seen.files().list.snapshot());
          inlined_rows_stay = now.ok() && CountInlinedRows(**now) == rows;
        }
        return ExpireAdjacency(seen.rows().catalog, indexed, inlined_rows_stay, operation);
      });
}

Status PurgeIndexes(const Catalog& catalog, const TableEntry& table,
                    const std::unordered_set<std::string>& known_files, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto indexed,
                        FindIndexedTables(catalog, {{table.id, table}}, operation));
  for (const IndexedTable& each : indexed) {
    if (each.id != table.id || !each.is_known) continue;
    ARROW_RETURN_NOT_OK(ExpireSegments(catalog, each, known_files, operation));
    ARROW_ASSIGN_OR_RAISE(auto paths,
                          index::SweepSectionFiles(each.place, each.place.folder, operation));
    const index::IndexView::Ptr view = index::IndexView::List(each.place, 0, {}, operation);
    for (int64_t name = 0; name < std::ssize(view->names()); ++name) {
      const index::LoadedSegment& loaded = view->Load(name, operation);
      if (KindOf(loaded.failure) == ErrorKind::kCancelled) return loaded.failure;
      if (!loaded.segment) paths.push_back(view->path(name));
    }
    for (const std::string& path : paths) ARROW_RETURN_NOT_OK(io::RemoveFile(path, operation));
  }
  return Status::OK();
}

Status ExpireIndexes(const Catalog& catalog, const std::map<int64_t, TableEntry>& tables,
                     const std::unordered_set<std::string>& known_files, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto indexed, FindIndexedTables(catalog, tables, operation));
  for (const IndexedTable& table : indexed) {
    ARROW_RETURN_NOT_OK(ExpireAdjacency(catalog, table, /*inlined_rows_stay=*/true, operation));
    ARROW_ASSIGN_OR_RAISE(const bool has_registered,
                          ExpireSegments(catalog, table, known_files, operation));
    if (!has_registered) continue;
    const Status renewed = RenewEntries(catalog, table.id, operation);
    if (KindOf(renewed) == ErrorKind::kCancelled) return renewed;
    if (!renewed.ok()) operation.Log("an index was not renewed: " + renewed.message());
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
