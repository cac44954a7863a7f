#include "table/describe.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "table/file_columns.h"
#include "table/live_rows.h"
#include "table/opened_file.h"
#include "table/table_indexes.h"

namespace skipstone::table {
namespace {

struct Totals {
  std::mutex mutex;
  TableInfo info;
  std::set<std::string> codecs;
  std::set<std::string> writers;
  int64_t files_slow_to_look_up = 0;
};

Status AddFile(const OpenedFile& file, const LiveSet* live, Totals& totals) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, file.reader().Describe());
  const std::scoped_lock lock(totals.mutex);
  TableInfo& info = totals.info;
  for (const format::RowGroup& group : file.row_groups()) {
    info.rows += LiveRowsIn(live, group, false).num_rows();
  }
  if (!stored) return Status::OK();
  ++info.files;
  info.bytes += stored->bytes;
  if (!stored->writer.empty()) totals.writers.insert(stored->writer);
  totals.codecs.insert(stored->codecs.begin(), stored->codecs.end());
  info.row_groups += std::ssize(file.row_groups());
  info.row_groups_with_page_index += stored->groups_with_page_index;
  info.row_groups_with_bloom_filter += stored->groups_with_bloom_filter;
  totals.files_slow_to_look_up += stored->rewrite_speeds_lookups;
  return Status::OK();
}

}  // namespace

Result<TableInfo> DescribeTable(const TableState& table, Operation& operation) {
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  Totals totals;
  std::vector<std::string> extras(table.num_files());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, table.num_files(), 0, [&](int64_t index) {
        ARROW_ASSIGN_OR_RAISE(DataFile data, table.File(index, operation));
        ARROW_ASSIGN_OR_RAISE(const auto live, LiveRows(data, operation));
        ARROW_ASSIGN_OR_RAISE(
            const auto file,
            OpenedFile::Open(*table.schema(), std::make_shared<DataFile>(std::move(data)), {},
                             operation));
        if (table.schema()->listing().from_first_file && file->reader().num_rows() > 0) {
          extras[index] = FindExtraColumn(*table.schema(), *file->reader().schema());
        }
        return InFile(file->path(), AddFile(*file, live.get(), totals));
      }));

  TableInfo info = std::move(totals.info);
  info.codecs.assign(totals.codecs.begin(), totals.codecs.end());
  info.writers.assign(totals.writers.begin(), totals.writers.end());
  if (const int64_t without = info.row_groups - info.row_groups_with_page_index; without > 0) {
    info.notes.push_back(Concat("There is no page index in ", without, " of ", info.row_groups,
                                " row groups, so filters skip those only as a whole."));
  }
  if (const auto extra =
          std::ranges::find_if(extras, [](const std::string& name) { return !name.empty(); });
      extra != extras.end()) {
    info.notes.push_back(
        Concat(table.identity(extra - extras.begin()).path, " has a column \"", *extra,
               "\" that the first file lacks. To get it, open the table with union_by_name."));
  }
  info.coverage = table.indexes().CoverageOfAll(operation);
  if (totals.files_slow_to_look_up > 0 && !table.how_to_rewrite().empty()) {
    info.notes.push_back(Concat("Lookups are slow in ", totals.files_slow_to_look_up, " of ",
                                info.files,
                                " files, which have huge pages or no page index. To rewrite them, ",
                                table.how_to_rewrite(), "."));
  }
  table.Describe(info);
  return info;
}

}  // namespace skipstone::table
