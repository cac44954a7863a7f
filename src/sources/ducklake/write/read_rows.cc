#include "sources/ducklake/write/read_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "plan/prune_files.h"
#include "plan/prune_pages.h"
#include "plan/prune_row_groups.h"
#include "scan/group_reader.h"
#include "table/live_rows.h"

namespace skipstone::ducklake {
namespace {

Status ReadGroup(const plan::Query& query, const table::OpenedFile& file, int group,
                 prune::RowSelection rows, std::vector<int> conjuncts, Operation& operation,
                 const RowVisitor& visit) {
  const scan::BatchLimits limits = {.bytes = BatchBytes(operation), .parallel = true};
  scan::GroupReader reader(query, file, group, std::move(rows), std::move(conjuncts));
  while (!reader.done()) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next(limits));
    if (!batch) continue;
    ARROW_RETURN_NOT_OK(
        visit(batch->column_data(), reader.last_rows().From(-file.row_groups()[group].first_row)));
  }
  return Status::OK();
}

// With `at_once`, several threads read row groups.
Status ReadMatchingGroups(const table::TableState& table, const plan::Query& query, int64_t index,
                          prune::Verdict verdict, bool at_once, Operation& operation,
                          const RowVisitor& visit) {
  if (verdict == prune::Verdict::kNone) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const plan::FilePlan plan,
                        plan::PlanFile(table, query, index, verdict, operation));
  const auto is_skipped = [](const plan::GroupPlan& group) {
    return group.verdict == prune::Verdict::kNone;
  };
  if (!plan.opened || std::ranges::all_of(plan.groups, is_skipped)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        table::OpenedFile::Open(*query.table, plan.file, query.columns, operation));
  ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(*plan.file, operation));
  const auto read = [&](int group) -> Status {
    if (is_skipped(plan.groups[group])) return Status::OK();
    const bool matched = plan.groups[group].verdict == prune::Verdict::kAll;
    ARROW_RETURN_NOT_OK(operation.Poll());
    prune::RowSelection rows = table::LiveRowsIn(live.get(), file->row_groups()[group], matched);
    plan::PagePlan pages;
    if (!matched) {
      ARROW_ASSIGN_OR_RAISE(pages, plan::PlanPages(query, *file, group));
      rows = prune::Intersect(rows, pages.rows);
    }
    return ReadGroup(query, *file, group, std::move(rows), std::move(pages.conjuncts), operation,
                     visit);
  };
  if (at_once) return operation.ParallelFor(runtime::Pool::kCpu, std::ssize(plan.groups), 0, read);
  for (int group = 0; group < std::ssize(plan.groups); ++group) ARROW_RETURN_NOT_OK(read(group));
  return Status::OK();
}

}  // namespace

int64_t BatchBytes(const Operation& operation) {
  return std::clamp<int64_t>(operation.runtime().budget.limit() / 16, 1, 16 << 20);
}

std::string MetaName(const table::TableSchema& schema, table::MetaColumn meta) {
  for (int i = 0; i < schema.name_schema().num_fields(); ++i) {
    if (schema.meta_column(i) == meta) return schema.name_schema().field(i)->name();
  }
  return {};
}

ScanOptions AllColumnsAnd(const table::TableSchema& schema,
                          std::span<const table::MetaColumn> meta) {
  ScanOptions options = {.columns = schema.arrow_schema()->field_names()};
  for (const table::MetaColumn each : meta) options.columns->push_back(MetaName(schema, each));
  return options;
}

Result<prune::RowSelection> LiveIn(const FileList& files, int64_t file, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const table::DataFile data, files.Visible(file));
  ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(data, operation));
  return table::LiveRowsIn(live.get(), {0, data.num_rows}, /*matched=*/false);
}

std::vector<int64_t> PositionsOf(const prune::RowSelection& rows) {
  std::vector<int64_t> positions;
  for (const prune::RowRange& range : rows.ranges()) {
    for (int64_t row = range.begin; row < range.end; ++row) positions.push_back(row);
  }
  return positions;
}

Status ReadWrittenSince(const LakeState& table, int64_t since, ScanOptions options,
                        Operation& operation, const FileRowVisitor& visit) {
  const FileList& list = table.files().list;
  std::vector<int64_t> files;
  bool has_mixed = false;
  for (int64_t file = 0; file < list.size(); ++file) {
    const Interval made = list.snapshots(file);
    if (made.last <= since) continue;
    files.push_back(file);
    has_mixed |= made.first <= since;
  }
  if (files.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Make(table.schema(), options));
  ARROW_ASSIGN_OR_RAISE(const auto judged, plan::JudgeFiles(table, *query, operation));
  std::shared_ptr<const plan::Query> only_later;
  if (has_mixed) {
    const std::string name = MetaName(*table.schema(), table::MetaColumn::kSnapshotId);
    options.where.Require(Expr::Call("greater", {Expr::Column({name}), Expr::Integer(since)}));
    ARROW_ASSIGN_OR_RAISE(only_later, plan::Query::Make(table.schema(), std::move(options)));
  }
  std::erase_if(files,
                [&](int64_t file) { return judged.verdicts[file] == prune::Verdict::kNone; });
  return operation.ParallelFor(runtime::Pool::kCpu, std::ssize(files), 0, [&](int64_t i) {
    const int64_t file = files[i];
    const bool is_mixed = list.snapshots(file).first <= since;
    return ReadMatchingGroups(table, is_mixed ? *only_later : *query, file,
                              is_mixed ? prune::Verdict::kSome : judged.verdicts[file],
                              /*at_once=*/true, operation, std::bind_front(std::cref(visit), file));
  });
}

Status ReadMatches(const table::TableState& table, const plan::Query& query, int64_t index,
                   prune::Verdict verdict, Operation& operation, const RowVisitor& visit) {
  return ReadMatchingGroups(table, query, index, verdict, /*at_once=*/false, operation, visit);
}

Status ReadPositions(const plan::Query& query, const table::DataFile& file,
                     const prune::RowSelection& positions, Operation& operation,
                     const RowVisitor& visit) {
  if (positions.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(
      const auto opened,
      table::OpenedFile::Open(*query.table, std::make_shared<table::DataFile>(file), query.columns,
                              operation));
  for (int group = 0; group < std::ssize(opened->row_groups()); ++group) {
    const auto [first, rows] = opened->row_groups()[group];
    prune::RowSelection wanted = prune::Slice(positions, first, first + rows, true);
    if (wanted.empty()) continue;
    ARROW_RETURN_NOT_OK(ReadGroup(query, *opened, group, std::move(wanted), {}, operation, visit));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
