// Table::Health(): what upkeep a table needs.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "api/handles.h"
#include "base/display.h"
#include "base/path_parts.h"
#include "base/sort_unique.h"
#include "io/folder.h"
#include "skipstone/text.h"
#include "skipstone/write.h"
#include "table/live_rows.h"
#include "table/opened_file.h"
#include "table/table_indexes.h"

namespace skipstone {
namespace {

// Where no table says how large its files should be.
constexpr int64_t kSmallFileBytes = 16 << 20;

struct FileHealth {
  int64_t rows = 0;
  int64_t live_rows = 0;
  std::vector<std::string> missing;
  bool lacks_deletes = false;
};

Result<bool> IsMissing(const io::FileIdentity& file, Operation& operation) {
  const std::string path = file.base + file.path;
  if (!io::IsRemote(path)) return !io::MayExist(path, operation);
  ARROW_ASSIGN_OR_RAISE(const auto found, io::FindFile(path, operation));
  return !found;
}

Result<FileHealth> ExamineHealth(const table::TableState& table, int64_t index,
                                 Operation& operation) {
  FileHealth health;
  const auto check = [&](const io::FileIdentity& file) -> Status {
    ARROW_ASSIGN_OR_RAISE(const bool is_missing, IsMissing(file, operation));
    if (is_missing) health.missing.push_back(file.path);
    return Status::OK();
  };
  if (index < table.num_stored_files()) ARROW_RETURN_NOT_OK(check(table.identity(index)));
  if (!health.missing.empty()) return health;
  ARROW_ASSIGN_OR_RAISE(const table::DataFile file, table.File(index, operation));
  for (const table::DeleteFile* deletes : table::MasksOf<table::DeleteFile>(file.masks)) {
    ARROW_RETURN_NOT_OK(check(deletes->identity));
  }
  for (const auto* deletes : table::MasksOf<table::EqualityDeletes>(file.masks)) {
    for (const auto& each : deletes->files) ARROW_RETURN_NOT_OK(check(each->identity));
  }
  health.lacks_deletes = !health.missing.empty();
  if (health.lacks_deletes) return health;
  health.rows = file.num_rows;
  if (health.rows < 0) {
    ARROW_ASSIGN_OR_RAISE(const auto reader, table::OpenReader(file, operation));
    health.rows = 0;
    for (const format::RowGroup& group : reader->groups()) health.rows += group.num_rows;
  }
  health.live_rows = file.live_rows;
  if (health.live_rows < 0) {
    ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(file, operation));
    health.live_rows = table::LiveRowsIn(live.get(), {0, health.rows}, false).num_rows();
  }
  return health;
}

int64_t SmallFilesInFolders(const table::TableState& table) {
  std::map<std::string, int64_t> small;
  for (int64_t file = 0; file < table.num_stored_files(); ++file) {
    const io::FileIdentity identity = table.identity(file);
    if (identity.size < kSmallFileBytes) ++small[std::string(FolderIn(identity.path))];
  }
  int64_t joinable = 0;
  for (const auto& [folder, files] : small) joinable += files > 1 ? files : 0;
  return joinable;
}

void AddFindings(const table::TableState& table, bool can_compact, bool lacks_deletes,
                 Operation& operation, TableHealth& health) {
  const auto add = [&](const char* kind, std::string problem, std::string cure) {
    health.findings.push_back({kind, std::move(problem), std::move(cure)});
  };
  const std::string compact =
      can_compact ? "compact()" : "compact the table with the program that writes it";
  if (!health.missing_files.empty()) {
    const char* cure = "put them back from a backup";
    if (table.schema()->is_listing()) cure = "refresh()";
    if (can_compact && !lacks_deletes) {
      cure =
          R"(put them back, or give up their rows: delete("filename IN $paths", params={"paths": health.missing_files}))";
    }
    add("missing_files",
        Concat(Counted(std::ssize(health.missing_files), "file"), " missing, such as ",
               health.missing_files[0]),
        cure);
  }
  if (health.small_files > 0) {
    add("small_files", Counted(health.small_files, "small file") + " could be joined", compact);
  }
  if (health.files_heavily_deleted > 0) {
    add("deleted_rows",
        Concat("at least ", std::lround(100 * CompactOptions().deleted_share),
               "% of the rows are deleted in ", Counted(health.files_heavily_deleted, "file")),
        compact);
  }
  if (health.inlined_rows + health.inlined_deletes > 0) {
    add("inlined_rows",
        Concat("the catalog holds ", Counted(health.inlined_rows, "row"), " and ",
               Counted(health.inlined_deletes, "delete")),
        compact);
  }
  const auto& own = table.indexes().view(operation)->names();
  for (const IndexCoverage& index : health.coverage) {
    if (index.files_covered == index.files_total) continue;
    const bool is_ours = std::ranges::count(own, index.kind, &index::SegmentName::kind) > 0;
    add("index_coverage", ToString(index),
        is_ours ? "refresh_indexes()" : "update the index with the program that made it");
  }
}

Result<TableHealth> HealthOf(const table::TableState& table, Operation& operation) {
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  std::vector<FileHealth> files(table.num_files());
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kIo, table.num_files(), 0,
      [&](int64_t i) { return ExamineHealth(table, i, operation).Value(&files[i]); }));
  TableHealth health = {.files = table.num_stored_files()};
  int64_t stored_rows = 0;
  for (int64_t i = 0; i < table.num_files(); ++i) {
    const FileHealth& file = files[i];
    health.rows += file.live_rows;
    if (i >= health.files) {
      health.inlined_rows += file.live_rows;
      continue;
    }
    const int64_t deleted = file.rows - file.live_rows;
    stored_rows += file.rows;
    health.bytes += table.identity(i).size;
    health.deleted_rows += deleted;
    health.files_heavily_deleted +=
        deleted > 0 && deleted >= CompactOptions().deleted_share * file.rows;
    health.missing_files.insert(health.missing_files.end(), file.missing.begin(),
                                file.missing.end());
  }
  if (!health.missing_files.empty()) {
    // Maintenance may only have moved the rows.
    const auto moved = table.Relocate(operation);
    if (moved.ok() && *moved) return HealthOf(**moved, operation);
  }
  SortUnique(health.missing_files);  // Files may share a delete file.
  health.deleted_share =
      static_cast<double>(health.deleted_rows) / std::max<int64_t>(stored_rows, 1);
  health.coverage = table.indexes().CoverageOfAll(operation);
  ARROW_ASSIGN_OR_RAISE(const auto needs, table.FindCompactionNeeds());
  health.small_files = needs ? needs->small_files : SmallFilesInFolders(table);
  health.inlined_deletes = needs ? needs->inlined_deletes : 0;
  AddFindings(table, needs.has_value(), std::ranges::any_of(files, &FileHealth::lacks_deletes),
              operation, health);
  return health;
}

}  // namespace

Result<TableHealth> Table::Health() const {
  Operation operation(impl_->context);
  return CatchExceptions([&] { return HealthOf(*impl_->state.Get(), operation); });
}

}  // namespace skipstone
