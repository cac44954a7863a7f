// Deleting, overwriting and updating. A changed row leaves its file, and takes its id to a new one.
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "expr/bind.h"
#include "plan/prune_files.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/row_edit.h"

namespace skipstone::ducklake {
namespace {

// It takes some output to learn positions, and this one costs no read.
ScanOptions ForPositions(const LakeState& table, const Filter& where) {
  return {where, std::vector{MetaName(*table.schema(), table::MetaColumn::kSnapshotId)}};
}

// An edit that depends on the rows that match.
RowEdit OfMatches(const Filter& where, Operation& operation) {
  return {.check_later = [where, &operation](const LakeState& then, const LakeState& now) {
    return ReadWrittenSince(
        now, then.files().list.snapshot(), ForPositions(now, where), operation,
        [&](int64_t, const auto&, const Rows&) { return LaterRowsMatch(then); });
  }};
}

Status RemoveMatches(const LakeState& table, const Filter& where, Removal& removal,
                     Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto query,
                        plan::Query::Make(table.schema(), ForPositions(table, where)));
  ARROW_ASSIGN_OR_RAISE(const plan::FileVerdicts judged,
                        plan::JudgeFiles(table, *query, operation));
  return operation.ParallelFor(runtime::Pool::kCpu, table.num_files(), 0, [&](int64_t file) {
    if (judged.verdicts[file] == prune::Verdict::kAll && !table.files().list.is_inlined(file)) {
      removal.AddAll(file);
      return Status::OK();
    }
    return ReadMatches(table, *query, file, judged.verdicts[file], operation,
                       [&](const arrow::ArrayDataVector&, const Rows& positions) {
                         removal.Add(file, positions);
                         return Status::OK();
                       });
  });
}

struct NewValues {
  std::map<size_t, ArrayPtr> given;        // One value for each of some columns.
  std::map<size_t, std::string> computed;  // SQL for each of some others.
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

// `columns` lacks the given values. No more copies of those are made at once than fit `most_bytes`.
Status WriteAssigned(const TableDefinition& table, const NewValues& values,
                     const arrow::ArrayDataVector& columns, int64_t most_bytes, DataWriter& out) {
  int64_t row_bytes = 1;
  for (const auto& [column, value] : values.given) row_bytes += BytesOf({value});
  const int64_t step = std::max<int64_t>(1, most_bytes / row_bytes);
  for (int64_t first = 0; first < columns.back()->length; first += step) {
    const int64_t rows = std::min(step, columns.back()->length - first);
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
    ARROW_RETURN_NOT_OK(out.Add(edited));
  }
  return Status::OK();
}

// The columns that are overwritten are not read.
Status UpdateMatches(const LakeState& table, const NewValues& values, const Filter& where,
                     TableWrite& write, Removal& removal, RowChanges& changes) {
  Operation& operation = write.operation();
  const table::TableSchema& schema = *table.schema();
  const size_t width = values.overwritten.size();
  std::vector<std::string> names;
  std::vector<size_t> places;
  for (size_t i = 0; i < width; ++i) {
    if (values.overwritten[i]) continue;
    names.push_back(schema.columns()[i].field->name());
    places.push_back(i);
  }
  names.push_back(MetaName(schema, table::MetaColumn::kRowId));
  places.push_back(width);
  ScanOptions options = {where, names};
  for (const auto& [column, sql] : values.computed) {
    options.computed.push_back({schema.columns()[column].field->name(), sql});
    places.push_back(column);
  }
  ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Make(table.schema(), std::move(options)));
  ARROW_ASSIGN_OR_RAISE(const auto judged, plan::JudgeFiles(table, *query, operation));
  DataWriter writer(write, WithRowIds(write.table()));
  for (int64_t file = 0; file < table.num_files(); ++file) {
    const auto visit = [&](const arrow::ArrayDataVector& read, const Rows& positions) {
      arrow::ArrayDataVector columns(width + 1);
      for (size_t i = 0; i < read.size(); ++i) columns[places[i]] = read[i];
      removal.Add(file, positions);
      return WriteAssigned(write.table(), values, columns, BatchBytes(operation), writer);
    };
    ARROW_RETURN_NOT_OK(ReadMatches(table, *query, file, judged.verdicts[file], operation, visit));
  }
  return writer.Finish(changes.added);
}

}  // namespace

Filter AtThisTime(Filter where) {
  expr::FixNow(where.params);
  return where;
}

RowEdit Replacing(const Filter& where, Operation& operation,
                  std::function<Result<RowChanges>(TableWrite&)> add) {
  RowEdit edit = OfMatches(where, operation);
  edit.prepare = [where, add = std::move(add)](const LakeState& seen, TableWrite& write,
                                               Removal& removal, RowChanges& changes) {
    ARROW_RETURN_NOT_OK(RemoveMatches(seen, where, removal, write.operation()));
    return add ? add(write).Value(&changes) : Status::OK();
  };
  return edit;
}

Result<Written> Delete(const LakeState& table, const Filter& where, const WriteOptions& options,
                       Operation& operation) {
  return EditRows(table, Replacing(AtThisTime(where), operation), options, operation);
}

Result<Written> Overwrite(const LakeState& table, arrow::RecordBatchReader& data,
                          const Filter& where, std::optional<Layout> layout,
                          const WriteOptions& options, Operation& operation) {
  const Filter rows = AtThisTime(where);
  RowEdit edit =
      Replacing(rows, operation, [&](TableWrite& write) { return WriteRows(write, data, rows); });
  edit.redefine = [&](TableWrite& write, TableDefinition& definition) {
    definition.layout = layout.value_or(definition.layout);
    return PlanNewColumns(write, definition, *data.schema());
  };
  return EditRows(table, edit, options, operation);
}

Result<Written> Update(const LakeState& table, const std::vector<Assignment>& values,
                       const Filter& where, const WriteOptions& options, Operation& operation) {
  if (values.empty()) return Error(ErrorKind::kArgument, "an update needs a column to set");
  const Filter rows = AtThisTime(where);
  RowEdit edit = OfMatches(rows, operation);
  edit.reruns = std::ranges::none_of(values, [](const Assignment& each) { return !!each.value; });
  edit.prepare = [&](const LakeState& seen, TableWrite& write, Removal& removal,
                     RowChanges& changes) -> Status {
    ARROW_ASSIGN_OR_RAISE(const NewValues fitted, FitAssignments(write.table(), values));
    return UpdateMatches(seen, fitted, rows, write, removal, changes);
  };
  return EditRows(table, edit, options, operation);
}

}  // namespace skipstone::ducklake
