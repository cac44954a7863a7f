#include "index/build/index_build.h"

#include <arrow/type.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <string>
#include <unordered_set>
#include <utility>

#include "index/build/index_segments.h"
#include "io/folder.h"
#include "table/table_indexes.h"

namespace skipstone::index {
namespace {

constexpr int64_t kDefaultZoneRows = 8192;
constexpr double kDefaultFalsePositiveRate = 0.001;
// Commits merge less eagerly than a refresh does, so that most of them write only their own part.
constexpr int64_t kSegmentsBeforeMerge = 16;

std::vector<int64_t> AllFiles(const table::TableState& table) {
  std::vector<int64_t> files(table.num_stored_files());
  std::iota(files.begin(), files.end(), 0);
  return files;
}

Result<std::vector<int64_t>> ChosenFiles(const table::TableState& table,
                                         const IndexOptions& options) {
  if (!options.files) return AllFiles(table);
  std::unordered_set<std::string> unknown(options.files->begin(), options.files->end());
  const std::unordered_set<std::string> wanted = unknown;
  std::vector<int64_t> files;
  for (int64_t file = 0; file < table.num_files(); ++file) {
    const std::string path = table.identity(file).path;
    if (wanted.contains(path) && file < table.num_stored_files()) files.push_back(file);
    unknown.erase(path);
  }
  if (unknown.empty()) return files;
  return Error(ErrorKind::kArgument, "cannot index ", *unknown.begin(),
               ": it is not among the table's files, as the table spells them");
}

// The settings that `options` leave open are those of `existing`, if that is not null.
Result<IndexDefinition> Define(const table::TableState& table, const filter::ColumnPath& column,
                               std::string name, const IndexOptions& options,
                               const StoredIndex* existing) {
  const IndexKind kind = options.kind.value_or(IndexKind::kZoneMap);
  const bool is_bloom = kind == IndexKind::kBloom;
  IndexDefinition definition = {std::move(name), kind,
                                table::IdentifyColumn(*table.schema(), column), kDefaultZoneRows,
                                is_bloom ? kDefaultFalsePositiveRate : 0};
  if (existing != nullptr && existing->definition.kind == kind) {
    definition.zone_rows = existing->definition.zone_rows;
    definition.false_positive_rate = existing->definition.false_positive_rate;
  }
  definition.zone_rows = options.zone_rows.value_or(definition.zone_rows);
  const double rate = options.false_positive_rate.value_or(definition.false_positive_rate);
  definition.false_positive_rate = rate;

  if (!table::FindIndexedColumn(*table.schema(), definition.column.steps)) {
    return Error(ErrorKind::kSchema, "cannot index \"", column.name, "\": values of type ",
                 *column.type, " cannot be indexed");
  }
  if (definition.zone_rows < 1 || definition.zone_rows > kMaxZoneRows) {
    return Error(ErrorKind::kArgument, "zone_rows is ", definition.zone_rows,
                 "; it must be from 1 to ", kMaxZoneRows);
  }
  if (!is_bloom && options.false_positive_rate) {
    return Error(ErrorKind::kArgument, "only a Bloom index has a false_positive_rate");
  }
  const bool rate_fits = rate >= kLeastFalsePositiveRate && rate <= kMostFalsePositiveRate;
  if (is_bloom && !rate_fits) {
    return Error(ErrorKind::kArgument, "false_positive_rate is ", rate, "; it must be from ",
                 kLeastFalsePositiveRate, " to ", kMostFalsePositiveRate);
  }
  if (existing != nullptr && existing->definition != definition) {
    return Error(ErrorKind::kArgument, "the index \"", definition.name,
                 "\" exists with another column, kind or settings; drop it, or give another name");
  }
  return definition;
}

Status RemoveSegments(std::span<const LoadedSegment* const> segments, Operation& operation) {
  for (const LoadedSegment* loaded : segments) {
    ARROW_RETURN_NOT_OK(io::RemoveFile(loaded->identity.path, operation));
  }
  return Status::OK();
}

// Makes each index cover those of `files` that it does not. Returns how many files that took.
Result<int64_t> Extend(const table::TableState& table, std::span<const StoredIndex> indexes,
                       const std::vector<int64_t>& files, const IndexProgress& progress,
                       Operation& operation) {
  std::vector<std::vector<int64_t>> missing(indexes.size());
  int64_t total = 0;
  for (size_t i = 0; i < indexes.size(); ++i) {
    if (!indexes[i].column) continue;
    const Coverage coverage = indexes[i].Cover();
    std::ranges::copy_if(files, std::back_inserter(missing[i]),
                         [&](int64_t file) { return coverage.sources[file].loaded == nullptr; });
    total += std::ssize(missing[i]);
  }
  std::atomic<int64_t> done = 0;
  const auto report = [&] {
    return progress && !runtime::OnPoolThread() ? progress(done, total) : Status::OK();
  };
  const auto file_done = [&] {
    ++done;
    return report();
  };
  Status status = report();
  for (size_t i = 0; i < indexes.size() && status.ok(); ++i) {
    const StoredIndex& index = indexes[i];
    if (!index.column) continue;
    if (!missing[i].empty() || index.current.empty()) {
      status = CoverFiles(table, index, missing[i], file_done, operation);
    }
    if (status.ok()) status = RemoveSegments(index.obsolete, operation);
  }
  table.indexes().Forget();
  ARROW_RETURN_NOT_OK(status);
  ARROW_RETURN_NOT_OK(report());
  return total;
}

Status ExtendOverNewFiles(const table::TableState& before, const table::TableState& after,
                          Extension& done, Operation& operation) {
  const StoredIndexes stored = FindIndexes(after, /*check_all=*/false, operation);
  if (stored.indexes.empty()) return Status::OK();
  done = Extension::kExtended;
  // A lake numbers its files in the order of their ids, which only grow.
  const int64_t old_files = before.num_stored_files();
  const int64_t last_id = old_files == 0 ? -1 : before.identity(old_files - 1).catalog_id;
  std::vector<int64_t> files = AllFiles(after);
  const auto id_of = [&](int64_t file) { return after.identity(file).catalog_id; };
  files.erase(files.begin(), std::ranges::upper_bound(files, last_id, {}, id_of));
  ARROW_RETURN_NOT_OK(Extend(after, stored.indexes, files, {}, operation));

  const bool crowded = std::ranges::any_of(stored.indexes, [](const StoredIndex& index) {
    return std::ssize(index.current) >= kSegmentsBeforeMerge;
  });
  if (!crowded) return Status::OK();
  done = Extension::kMerged;
  return MergeIndexes(after, kSegmentsBeforeMerge, operation);
}

}  // namespace

Result<int64_t> CreateIndex(const table::TableState& table, const filter::ColumnPath& column,
                            const IndexOptions& options, Operation& operation) {
  if (table.schema()->meta_column(column.indices[0])) {
    return Error(ErrorKind::kArgument, "cannot index the meta column ", column.name,
                 " that way: the table has evidence of its own on it");
  }
  std::string name = options.name;
  if (name.empty()) {
    name = Concat(column.name, "_", KindName(options.kind.value_or(IndexKind::kZoneMap)));
  }
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> files, ChosenFiles(table, options));
  if (!options.files) ARROW_RETURN_NOT_OK(LeaveFormerPlace(table, operation));
  // One share of a spread build should not have to read all the others' filters.
  const StoredIndexes stored = FindIndexes(table, /*check_all=*/!options.files, operation);
  const auto found = std::ranges::find_if(
      stored.indexes, [&](const StoredIndex& index) { return index.definition.name == name; });
  const StoredIndex* const existing = found == stored.indexes.end() ? nullptr : &*found;
  ARROW_ASSIGN_OR_RAISE(IndexDefinition definition, Define(table, column, name, options, existing));
  StoredIndex index =
      existing != nullptr ? *existing : StoredIndex{stored.view, std::move(definition), column};
  index.is_shared_work = options.files.has_value();
  return Extend(table, {&index, 1}, files, options.progress, operation);
}

Result<int64_t> RefreshIndexes(const table::TableState& table, const IndexProgress& progress,
                               Operation& operation) {
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  ARROW_RETURN_NOT_OK(LeaveFormerPlace(table, operation));
  const StoredIndexes stored = FindIndexes(table, /*check_all=*/true, operation);
  ARROW_RETURN_NOT_OK(RemoveSegments(stored.nameless, operation));
  for (const std::string& path : stored.view->leftovers())
    ARROW_RETURN_NOT_OK(io::RemoveFile(path, operation));
  ARROW_ASSIGN_OR_RAISE(const int64_t read,
                        Extend(table, stored.indexes, AllFiles(table), progress, operation));
  ARROW_RETURN_NOT_OK(MergeIndexes(table, 2, operation));
  return read;
}

Status MergeIndexes(const table::TableState& table, int64_t least_small, Operation& operation) {
  const StoredIndexes stored = FindIndexes(table, /*check_all=*/false, operation);
  table.indexes().Forget();
  for (const StoredIndex& index : stored.indexes) {
    ARROW_RETURN_NOT_OK(MergeSegments(index, least_small, operation));
  }
  return Status::OK();
}

Extension ExtendIndexes(const table::TableState& before, const table::TableState& after,
                        Operation& operation) {
  Extension done = Extension::kNone;
  const Status status =
      CatchExceptions([&] { return ExtendOverNewFiles(before, after, done, operation); });
  if (status.ok()) return done;
  operation.Warn("extending indexes",
                 Concat("the commit stands, but the indexes may not cover its files until they are "
                        "refreshed: ",
                        status.message()));
  return done;
}

std::vector<IndexInfo> ListIndexes(const table::TableState& table, Operation& operation) {
  const StoredIndexes stored = FindIndexes(table, /*check_all=*/false, operation);
  std::vector<IndexInfo> infos;
  for (const StoredIndex& index : stored.indexes) {
    const IndexDefinition& definition = index.definition;
    IndexInfo info{.name = definition.name,
                   .column = index.column ? index.column->name : "",
                   .kind = definition.kind,
                   .files_covered = index.Cover().covered,
                   .files_total = stored.view->num_files(),
                   .zone_rows = definition.zone_rows};
    if (info.kind == IndexKind::kBloom) info.false_positive_rate = definition.false_positive_rate;
    for (const auto* segments : {&index.current, &index.obsolete}) {
      info.segments += std::ssize(*segments);
      for (const LoadedSegment* loaded : *segments) info.bytes += loaded->identity.size;
    }
    infos.push_back(std::move(info));
  }
  return infos;
}

Status DropIndex(const table::TableState& table, std::string_view name, Operation& operation) {
  table.indexes().Forget();
  const IndexView::Ptr view = table.indexes().view(operation);
  table.indexes().Forget();
  bool found = false;
  // Going by file names also reaches the segments that cannot be read.
  for (int64_t segment = 0; segment < std::ssize(view->names()); ++segment) {
    if (!view->names()[segment].MayBelongTo(name)) continue;
    ARROW_RETURN_NOT_OK(io::RemoveFile(view->path(segment), operation));
    found = true;
  }
  if (found) return Status::OK();
  std::string names;
  for (const IndexInfo& info : ListIndexes(table, operation)) {
    names += (names.empty() ? "" : ", ") + info.name;
  }
  return Error(ErrorKind::kArgument, "there is no index named \"", name, "\"; the table has ",
               names.empty() ? "none" : names);
}

}  // namespace skipstone::index
