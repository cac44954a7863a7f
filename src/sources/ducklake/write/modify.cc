// Deleting, updating and merging. A changed row leaves its file, and takes its id to a new one.
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "plan/prune_files.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/merge_source.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/removal.h"

namespace skipstone::ducklake {
namespace {

using Preparation = std::function<Status(TableWrite&, Removal&, RowChanges&)>;

Result<Written> Modify(const LakeState& table, const WriteOptions& options, Operation& operation,
                       const Preparation& prepare) {
  const FileList& files = table.files().list;
  ARROW_ASSIGN_OR_RAISE(const auto definition, LoadDefinition(table, files.snapshot()));
  TableWrite write(table.rows().catalog, definition, operation, options);
  Removal removal(files);
  RowChanges changes;
  int64_t removed = 0;
  Status prepared = prepare(write, removal, changes);
  if (prepared.ok()) prepared = removal.Finish(write, changes).Value(&removed);
  ARROW_RETURN_NOT_OK(ExplainFailure(table, prepared, operation));
  // That no row matches is as much a finding about the snapshot as that some do.
  if (changes.empty()) ARROW_RETURN_NOT_OK(write.CheckStillCurrent(files));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, write.Commit(changes, &files));
  result.rows_deleted = removed - result.rows_updated;
  return Conclude(table, result, operation);
}

// SQL for each of some columns.
using Formulas = std::map<size_t, std::string>;

// Replaces rows by new versions of them.
class Rewriter {
 public:
  // Gets the table's columns and then the row ids, and gives `out` the new versions of any of the
  // rows, in order.
  using Editor = std::function<Status(const arrow::ArrayDataVector& columns, const Rows& positions,
                                      const RowVisitor& out)>;

  // The columns that are `overwritten` are not read, and reach an editor as null pointers.
  Rewriter(const LakeState& table, std::vector<bool> overwritten, TableWrite& write,
           Removal& removal)
      : table_(table),
        overwritten_(std::move(overwritten)),
        operation_(write.operation()),
        removal_(removal),
        writer_(write, WithRowIds(write.table())) {}

  // REQUIRES: no row is replaced twice.
  // What is `computed` for a column, by its place in the table, reaches the editor in that place.
  Status Rewrite(const Filter& where, const Editor& edit, const Formulas& computed = {}) {
    const table::TableSchema& schema = *table_.schema();
    std::vector<std::string> names;
    std::vector<size_t> places;
    for (size_t i = 0; i < overwritten_.size(); ++i) {
      if (overwritten_[i]) continue;
      names.push_back(schema.columns()[i].field->name());
      places.push_back(i);
    }
    names.push_back(MetaName(schema, table::MetaColumn::kRowId));
    places.push_back(overwritten_.size());
    ScanOptions options = {where, names};
    for (const auto& [column, sql] : computed) {
      options.computed.push_back({schema.columns()[column].field->name(), sql});
      places.push_back(column);
    }
    ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Make(table_.schema(), std::move(options)));
    ARROW_ASSIGN_OR_RAISE(const plan::FileVerdicts judged,
                          plan::JudgeFiles(table_, *query, operation_));
    for (int64_t file = 0; file < table_.num_files(); ++file) {
      const RowVisitor replace = [&](const arrow::ArrayDataVector& columns, const Rows& positions) {
        ARROW_RETURN_NOT_OK(operation_.Poll());
        removal_.Add(file, positions);
        return writer_.Add(columns);
      };
      const auto visit = [&](const arrow::ArrayDataVector& read, const Rows& positions) {
        arrow::ArrayDataVector columns(overwritten_.size() + 1);
        for (size_t i = 0; i < read.size(); ++i) columns[places[i]] = read[i];
        return edit(columns, positions, replace);
      };
      ARROW_RETURN_NOT_OK(
          ReadMatches(table_, *query, file, judged.verdicts[file], operation_, visit));
    }
    return Status::OK();
  }

  void HalveRuns() { writer_.HalveRuns(); }
  Status Finish(RowChanges& changes) { return writer_.Finish(changes.added); }

 private:
  static TableDefinition WithRowIds(TableDefinition table) {
    table.columns.push_back(EmbeddedColumn(table::kRowIdFieldId));
    return table;
  }

  const LakeState& table_;
  std::vector<bool> overwritten_;
  Operation& operation_;
  Removal& removal_;
  DataWriter writer_;
};

struct NewValues {
  std::map<size_t, ArrayPtr> given;  // One value for each of some columns.
  Formulas computed;
  std::vector<bool> overwritten;
};

Result<NewValues> FitAssignments(const TableDefinition& table,
                                 const std::vector<Assignment>& values) {
  ARROW_RETURN_NOT_OK(CheckWritable(table));
  NewValues fitted = {.overwritten = std::vector<bool>(table.columns.size())};
  for (const Assignment& assignment : values) {
    ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(assignment.column));
    const size_t place = column - table.columns.data();
    if (fitted.overwritten[place]) {
      return Error(ErrorKind::kArgument, "the column \"", assignment.column, "\" is set twice");
    }
    fitted.overwritten[place] = true;
    if (!assignment.value && !assignment.sql.empty()) {
      fitted.computed[place] = assignment.sql;
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(fitted.given[place], FitLiteral(assignment.value, *column));
    ARROW_RETURN_NOT_OK(CheckNulls(*fitted.given[place], table.rules.at(column->field_id)));
  }
  return fitted;
}

// An editor that makes no more copies of the values at once than fit `most_bytes`.
Rewriter::Editor Assigning(const TableDefinition& table, const NewValues& values,
                           int64_t most_bytes) {
  int64_t row_bytes = 1;
  for (const auto& [column, value] : values.given) row_bytes += BytesOf({value});
  const int64_t step = std::max<int64_t>(1, most_bytes / row_bytes);
  return [&table, &values, step](const arrow::ArrayDataVector& columns, const Rows& positions,
                                 const RowVisitor& out) -> Status {
    for (int64_t first = 0; first < positions.count; first += step) {
      const int64_t rows = std::min(step, positions.count - first);
      arrow::ArrayDataVector edited = columns;
      for (ArrayPtr& column : edited) {
        if (column) column = column->Slice(first, rows);
      }
      for (const auto& [place, sql] : values.computed) {
        const table::Column& column = table.columns[place];
        ARROW_ASSIGN_OR_RAISE(edited[place], FitLiterals(edited[place], column));
        ARROW_RETURN_NOT_OK(CheckNulls(*edited[place], table.rules.at(column.field_id)));
      }
      for (const auto& [column, value] : values.given) {
        ARROW_ASSIGN_OR_RAISE(edited[column], types::Repeat(value, rows));
      }
      ARROW_RETURN_NOT_OK(out(edited, positions.Slice(first, rows)));
    }
    return Status::OK();
  };
}

}  // namespace

Result<Written> Delete(const LakeState& table, const Filter& where, const WriteOptions& options,
                       Operation& operation) {
  // It takes some output to learn positions, and this one costs no read.
  const std::vector<std::string> cheapest = {
      MetaName(*table.schema(), table::MetaColumn::kSnapshotId)};
  ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Make(table.schema(), {where, cheapest}));
  return Modify(
      table, options, operation, [&](TableWrite&, Removal& removal, RowChanges&) -> Status {
        ARROW_ASSIGN_OR_RAISE(const plan::FileVerdicts judged,
                              plan::JudgeFiles(table, *query, operation));
        return operation.ParallelFor(runtime::Pool::kCpu, table.num_files(), 0, [&](int64_t file) {
          if (judged.verdicts[file] == prune::Verdict::kAll &&
              !table.files().list.is_inlined(file)) {
            removal.AddAll(file);
            return Status::OK();
          }
          return ReadMatches(table, *query, file, judged.verdicts[file], operation,
                             [&](const arrow::ArrayDataVector&, const Rows& positions) {
                               removal.Add(file, positions);
                               return Status::OK();
                             });
        });
      });
}

Result<Written> Update(const LakeState& table, const std::vector<Assignment>& values,
                       const Filter& where, const WriteOptions& options, Operation& operation) {
  if (values.empty()) return Error(ErrorKind::kArgument, "an update needs a column to set");
  return Modify(
      table, options, operation, [&](TableWrite& write, Removal& removal, RowChanges& changes) {
        ARROW_ASSIGN_OR_RAISE(const NewValues fitted, FitAssignments(write.table(), values));
        Rewriter rewriter(table, fitted.overwritten, write, removal);
        ARROW_RETURN_NOT_OK(rewriter.Rewrite(
            where, Assigning(write.table(), fitted, BatchBytes(operation)), fitted.computed));
        return rewriter.Finish(changes);
      });
}

Result<RowChanges> WriteUniqueRows(TableWrite& write, arrow::RecordBatchReader& data,
                                   const std::vector<std::string>& keys) {
  ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(write.table(), *data.schema()));
  MergeSource source(write.table(), fitter, write.operation());
  ARROW_RETURN_NOT_OK(source.SetKeys(keys));
  DataWriter writer(write, write.table());
  ARROW_RETURN_NOT_OK(source.Read(data, [&] { return source.WriteUnmatched(writer); }));
  RowChanges changes;
  ARROW_RETURN_NOT_OK(writer.Finish(changes.added));
  return changes;
}

Result<Written> Merge(const LakeState& table, arrow::RecordBatchReader& data,
                      const std::vector<std::string>& keys, const MergeOptions& options,
                      Operation& operation) {
  return Modify(
      table, options.write, operation,
      [&](TableWrite& write, Removal& removal, RowChanges& changes) {
        ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(write.table(), *data.schema()));
        MergeSource source(write.table(), fitter, operation);
        ARROW_RETURN_NOT_OK(source.SetKeys(keys));
        Rewriter updates(table, source.Overwritten(), write, removal);
        DataWriter inserts(write, write.table());
        updates.HalveRuns();
        inserts.HalveRuns();
        ARROW_RETURN_NOT_OK(source.Read(data, [&] {
          ARROW_RETURN_NOT_OK(
              updates.Rewrite(source.Candidates(), std::bind_front(&MergeSource::Apply, &source)));
          return source.WriteUnmatched(inserts);
        }));
        ARROW_RETURN_NOT_OK(updates.Finish(changes));
        return inserts.Finish(changes.added);
      });
}

}  // namespace skipstone::ducklake
