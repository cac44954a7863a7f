#include "plan/prune_row_groups.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "table/footer_memory.h"
#include "table/live_rows.h"
#include "table/table_indexes.h"

namespace skipstone::plan {
namespace {

GroupPlan AsFile(prune::Verdict verdict) {
  return {.by_statistics = verdict, .by_index = verdict, .verdict = verdict};
}

// Adds the Bloom filters of the undecided row groups to `evidence`, and judges again. They are read
// only as the evaluator asks.
Status ConsultBloomFilters(const Query& query, const table::OpenedFile& file,
                           prune::FilterEvidence evidence, std::vector<GroupPlan>& groups) {
  bool any = false;
  for (size_t column = 0; column < evidence.size(); ++column) {
    const table::ColumnSource& source = file.sources()[column];
    const format::FileField* const leaf = source.described_field();
    if (leaf == nullptr) continue;

    bool column_has_any = false;
    for (int group = 0; group < std::ssize(groups); ++group) {
      if (groups[group].verdict != prune::Verdict::kSome) continue;
      ARROW_ASSIGN_OR_RAISE(const auto fine, file.reader().FineEvidenceOf(*leaf, group));
      if (fine.bloom_filter) column_has_any = groups[group].has_bloom_filter = true;
    }
    if (!column_has_any) continue;
    const auto probes =
        std::make_shared<prune::Evidence>(types::DomainOf(*leaf->field->type()), groups.size());
    probes->may_contain = [&file, &groups, leaf](int64_t group, const types::ValueView& value) {
      return groups[group].by_index != prune::Verdict::kSome ||
             file.reader().MayContain(*leaf, static_cast<int>(group), value);
    };
    // With the bounds beside it, a filter is asked only about the keys that they leave possible.
    const auto both = std::make_shared<prune::Evidence>(*evidence[column].front());
    both->may_contain = source.Restate(probes)->may_contain;
    evidence[column].front() = both;
    any = true;
  }
  if (!any) return Status::OK();
  const auto verdicts = prune::Judge(query.filter.conjuncts, evidence, std::ssize(groups));
  for (size_t group = 0; group < groups.size(); ++group) {
    if (groups[group].verdict == prune::Verdict::kSome) groups[group].verdict = verdicts[group];
  }
  return file.reader().CheckUnchanged();
}

// Tells the table the bounds that earlier queries found, so that later ones need not open the file.
Status NoteRecalled(const table::TableState& table, const Query& query,
                    const table::OpenedFile& file, int64_t index) {
  for (size_t column = 0; column < query.filter.columns.size(); ++column) {
    const table::ColumnSource& source = file.sources()[column];
    if (source.described_field() == nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(auto seen, file.reader().RecalledEvidence(*source.described_field()));
    if (!seen) continue;
    table.footer_memory().Note(query.filter.columns[column], index,
                               *source.Restate(std::make_shared<prune::Evidence>(*std::move(seen))),
                               file.operation());
  }
  return Status::OK();
}

Status JudgeGroups(const table::TableState* table, const Query& query,
                   const table::OpenedFile& file, FilePlan& plan) {
  std::vector<GroupPlan>& groups = plan.groups;
  const auto count = static_cast<int>(groups.size());
  ARROW_ASSIGN_OR_RAISE(prune::FilterEvidence evidence, GroupEvidence(query, file, 0, count));
  std::vector<prune::Verdict> verdicts = prune::Judge(query.filter.conjuncts, evidence, count);
  // Only a footer that was read in vain is worth remembering.
  if (table != nullptr && std::ranges::count(verdicts, prune::Verdict::kNone) == count) {
    for (size_t column = 0; column < evidence.size(); ++column) {
      if (evidence[column].empty()) continue;
      table->footer_memory().Note(query.filter.columns[column], plan.index, *evidence[column][0],
                                  file.operation());
    }
  }
  for (int group = 0; group < count; ++group) {
    groups[group].by_statistics = verdicts[group];
    if (verdicts[group] == prune::Verdict::kSome && plan.file->indexed_rows) {
      const auto [first, rows] = file.row_groups()[group];
      verdicts[group] = prune::VerdictOf(*plan.file->indexed_rows, first, first + rows);
    }
    groups[group].by_index = groups[group].verdict = verdicts[group];
  }
  if (std::ranges::find(verdicts, prune::Verdict::kSome) == verdicts.end()) return Status::OK();
  if (table != nullptr && table->remembers_values()) {
    ARROW_RETURN_NOT_OK(NoteRecalled(*table, query, file, plan.index));
  }
  return ConsultBloomFilters(query, file, std::move(evidence), groups);
}

// The file with what the indexes add to it for this query.
Result<table::DataFile> IndexedFile(const table::TableState& table, const Query& query,
                                    int64_t index, prune::Verdict verdict, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(index, operation));
  if (!query.options.skip) return data;
  if (verdict == prune::Verdict::kSome) {
    data.indexed_rows = table.indexes().SelectRows(query.filter, index, operation);
  } else if (data.num_rows < 0 && query.output.empty()) {
    // Only a directory does not know its row counts, and it has no deletes.
    const auto rows = table.indexes().view(operation)->RowsOf(index, operation);
    data.num_rows = data.live_rows = rows.value_or(-1);
  }
  return data;
}

Status Measure(const table::OpenedFile& file, std::vector<GroupPlan>& groups,
               Operation& operation) {
  const auto skipped = [](const GroupPlan& group) {
    return group.verdict == prune::Verdict::kNone;
  };
  if (std::ranges::all_of(groups, skipped)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(*file.file(), operation));
  const std::vector<const format::FileField*> fields = StoredFields(file);
  for (int index = 0; index < std::ssize(groups); ++index) {
    GroupPlan& group = groups[index];
    if (skipped(group)) continue;
    group.rows = group.wanted =
        table::LiveRowsIn(live.get(), file.row_groups()[index], false).num_rows();
    for (const format::FileField* field : fields) {
      ARROW_ASSIGN_OR_RAISE(const format::ColumnCost cost, file.reader().Cost(*field, index));
      group.bytes += cost.bytes;
      group.working_bytes += cost.working_bytes;
    }
  }
  return Status::OK();
}

}  // namespace

Piece FilePlan::WholeGroup(int group) const {
  return {.file = file,
          .first_group = group,
          .num_groups = 1,
          .matched = groups[group].verdict == prune::Verdict::kAll,
          .rows = groups[group].rows,
          .wanted = groups[group].rows};
}

Result<prune::FilterEvidence> GroupEvidence(const Query& query, const table::OpenedFile& file,
                                            int first_group, int num_groups) {
  prune::FilterEvidence evidence(query.filter.columns.size());
  for (size_t column = 0; column < evidence.size(); ++column) {
    ARROW_ASSIGN_OR_RAISE(auto known, file.GroupEvidence(column, first_group, num_groups));
    if (known) evidence[column].push_back(std::move(known));
  }
  return evidence;
}

std::vector<const format::FileField*> StoredFields(const table::OpenedFile& file) {
  using Field = const format::FileField*;
  std::vector<Field> fields;
  for (const table::ColumnSource& source : file.sources()) {
    const Field field = source.read_field();
    if (field != nullptr && field->first_leaf < field->end_leaf) fields.push_back(field);
  }
  std::ranges::sort(fields, {},
                    [](Field field) { return std::pair(field->first_leaf, -field->end_leaf); });
  size_t kept = 0;
  for (const Field field : fields) {
    if (kept == 0 || field->end_leaf > fields[kept - 1]->end_leaf) fields[kept++] = field;
  }
  fields.resize(kept);
  return fields;
}

Result<FilePlan> StartFilePlan(const table::TableState& table, const Query& query, int64_t index,
                               prune::Verdict verdict, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, IndexedFile(table, query, index, verdict, operation));
  const int64_t live_rows = data.picked ? std::ssize(data.picked->positions) : data.live_rows;
  FilePlan plan{.index = index, .file = std::make_shared<table::DataFile>(std::move(data))};
  if (live_rows == 0 ||
      (live_rows > 0 && verdict == prune::Verdict::kAll && query.output.empty())) {
    plan.opened = false;
    plan.groups = {AsFile(verdict)};
    plan.groups[0].rows = plan.groups[0].wanted = live_rows;
  }
  return plan;
}

Status PlanGroups(const table::TableState* table, const Query& query, const table::OpenedFile& file,
                  prune::Verdict verdict, FilePlan& plan) {
  ARROW_RETURN_NOT_OK(InFile(file.path(), query.CheckNothingLeftOut(file.reader())));
  plan.groups.resize(file.row_groups().size(), AsFile(verdict));
  if (verdict == prune::Verdict::kSome && query.options.skip) {
    ARROW_RETURN_NOT_OK(InFile(file.path(), JudgeGroups(table, query, file, plan)));
  }
  return InFile(file.path(), Measure(file, plan.groups, file.operation()));
}

Result<FilePlan> PlanFile(const table::TableState& table, const Query& query, int64_t index,
                          prune::Verdict verdict, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(FilePlan plan, StartFilePlan(table, query, index, verdict, operation));
  if (!plan.opened) return plan;
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        table::OpenedFile::Open(*query.table, plan.file, query.columns, operation));
  ARROW_RETURN_NOT_OK(PlanGroups(&table, query, *file, verdict, plan));
  return plan;
}

}  // namespace skipstone::plan
