#include "sources/logged/stable_row_ids.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "runtime/cached.h"
#include "sources/logged/logged_table.h"
#include "table/column_source.h"
#include "table/live_rows.h"
#include "table/opened_file.h"
#include "table/read_columns.h"

namespace skipstone::logged {
namespace {

using table::Interval;
using table::IntervalIndex;

constexpr Interval kNoIds = {0, -1};

// The first of the meta columns.
Result<filter::ColumnPath> RowIdColumn(const table::TableSchema& schema) {
  const auto index = static_cast<int>(schema.columns().size());
  if (index < schema.name_schema().num_fields() &&
      schema.meta_column(index) == table::MetaColumn::kRowId) {
    return filter::ColumnPath{{index}, "rowid", arrow::int64()};
  }
  return Error(ErrorKind::kArgument, "the table's own columns hide both rowid and _rowid");
}

struct FileOfIds {
  static Result<FileOfIds> Open(const LoggedTable& table, int64_t index, Operation& operation) {
    ARROW_ASSIGN_OR_RAISE(filter::ColumnPath column, RowIdColumn(*table.schema()));
    ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(index, operation));
    ARROW_ASSIGN_OR_RAISE(
        auto opened,
        table::OpenedFile::Open(*table.schema(), std::make_shared<table::DataFile>(std::move(data)),
                                {&column, 1}, operation));
    return FileOfIds{std::move(column), std::move(opened)};
  }

  const table::ColumnSource& source() const { return opened->sources()[0]; }

  // Encloses the ids that the file stores.
  Result<Interval> KeptIds() const {
    using prune::Evidence;
    if (source().match.stored == nullptr) return kNoIds;
    const auto count = static_cast<int>(opened->row_groups().size());
    ARROW_ASSIGN_OR_RAISE(
        const Evidence groups,
        InFile(opened->path(), opened->reader().GroupEvidence(*source().match.stored, 0, count)));
    Evidence whole(groups.domain, 1);
    whole.Enclose(0, groups, 0, count);
    if ((whole.facts[0] & Evidence::kNoOrdinary) != 0) return kNoIds;
    return Interval{
        (whole.facts[0] & Evidence::kHasMin) != 0 ? static_cast<int64_t>(whole.integers.min[0]) : 0,
        (whole.facts[0] & Evidence::kHasMax) != 0 ? static_cast<int64_t>(whole.integers.max[0])
                                                  : INT64_MAX};
  }

  // Runs of ids, tagged with their first positions.
  Result<std::shared_ptr<const IntervalIndex>> Runs() const {
    const int64_t rows = opened->reader().num_rows();
    std::vector<IntervalIndex::Entry> runs;
    if (source().match.stored == nullptr) {
      runs.push_back({{source().first, source().first + rows - 1}, 0});
      return std::make_shared<const IntervalIndex>(std::move(runs));
    }
    const auto read = [&]() -> Result<std::shared_ptr<const IntervalIndex>> {
      ARROW_RETURN_NOT_OK(table::ReadColumns(
          *source().table, *opened->file(), opened->reader(), {&column, 1}, {0, rows},
          [&](std::span<const ArrayPtr> ids, int64_t position) {
            table::AddRuns(std::span(ids[0]->GetValues<int64_t>(1), ids[0]->length), position,
                           runs);
            return Status::OK();
          }));
      return std::make_shared<const IntervalIndex>(std::move(runs));
    };
    return runtime::Cached<IntervalIndex>(opened->operation(),
                                          opened->file()->identity.Key('R', source().first), read);
  }

  filter::ColumnPath column;
  std::unique_ptr<table::OpenedFile> opened;
};

struct IdSearch {
  int64_t file = 0;
  std::span<const int64_t> ids;
  std::vector<std::pair<int64_t, int64_t>> found;  // The ids of live rows, and their positions.
};

Status SearchFile(const LoggedTable& table, IdSearch& search, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const FileOfIds file, FileOfIds::Open(table, search.file, operation));
  ARROW_ASSIGN_OR_RAISE(const auto runs, file.Runs());
  ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(*file.opened->file(), operation));
  runs->Find(search.ids, [&](const IntervalIndex::Entry& run, std::span<const int64_t> ids) {
    for (const int64_t id : ids) {
      const int64_t position = run.tag + (id - run.interval.first);
      if (!live || live->Has(position)) search.found.emplace_back(id, position);
    }
  });
  return Status::OK();
}

}  // namespace

Result<std::shared_ptr<const IntervalIndex>> StableRowIds::Ranges(bool kept,
                                                                  Operation& operation) const {
  const auto range_of = [&](int64_t index) -> Result<Interval> {
    if (kept) {
      ARROW_ASSIGN_OR_RAISE(const FileOfIds file, FileOfIds::Open(table_, index, operation));
      return file.KeptIds();
    }
    ARROW_ASSIGN_OR_RAISE(const auto extent, table_.FullExtent(index, operation));
    if (extent.first_row_id < 0 || extent.first_row_id > INT64_MAX - extent.rows) return kNoIds;
    return Interval{extent.first_row_id, extent.first_row_id + extent.rows - 1};
  };
  return ranges_[kept].GetOrMake([&]() -> Result<std::shared_ptr<const IntervalIndex>> {
    ARROW_RETURN_NOT_OK(table_.LoadAllFiles(operation));
    std::vector<IntervalIndex::Entry> ranges(table_.num_files());
    ARROW_RETURN_NOT_OK(
        operation.ParallelFor(runtime::Pool::kIo, std::ssize(ranges), 0, [&](int64_t index) {
          ranges[index].tag = index;
          return range_of(index).Value(&ranges[index].interval);
        }));
    std::erase_if(ranges, [](const IntervalIndex::Entry& range) {
      return range.interval.first > range.interval.last;
    });
    return std::make_shared<const IntervalIndex>(std::move(ranges));
  });
}

Result<std::vector<table::RowAddress>> StableRowIds::Locate(std::span<const int64_t> row_ids,
                                                            Operation& operation) const {
  std::vector<table::RowAddress> addresses(row_ids.size());
  for (const bool kept : {false, true}) {
    std::vector<int64_t> sought;
    for (size_t i = 0; i < row_ids.size(); ++i) {
      if (addresses[i].file < 0) sought.push_back(row_ids[i]);
    }
    if (sought.empty()) break;
    ARROW_ASSIGN_OR_RAISE(const auto ranges, Ranges(kept, operation));
    std::vector<IdSearch> searches;
    ranges->Find(sought, [&](const IntervalIndex::Entry& range, std::span<const int64_t> ids) {
      searches.push_back({range.tag, ids});
    });
    ARROW_RETURN_NOT_OK(operation.ParallelFor(
        runtime::Pool::kIo, std::ssize(searches), 0,
        [&](int64_t i) { return SearchFile(table_, searches[i], operation); }));
    for (const IdSearch& search : searches) {
      for (const auto& [id, position] : search.found) {
        table::RowAddress& row = addresses[std::ranges::lower_bound(row_ids, id) - row_ids.begin()];
        if (row.file >= 0) {
          return Error(ErrorKind::kRowId, "the row id ", id, " names more than one row, in ",
                       table_.identity(row.file).path, " and ", table_.identity(search.file).path);
        }
        row = {search.file, position};
      }
    }
  }
  return addresses;
}

}  // namespace skipstone::logged
