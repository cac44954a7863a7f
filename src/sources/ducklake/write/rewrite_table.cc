#include "sources/ducklake/write/rewrite_table.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/write/column_rewriter.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/fit_values.h"
#include "sources/ducklake/write/removal.h"
#include "sources/ducklake/write/row_edit.h"
#include "table/live_rows.h"
#include "table/opened_file.h"

namespace skipstone::ducklake {
namespace {

// What is read for the formula. Without one, it is the cheapest column, for the rows' positions.
Result<std::shared_ptr<const plan::Query>> FormulaQuery(const LakeState& table,
                                                        const std::string& name,
                                                        const ColumnFormula* formula) {
  ScanOptions options = {.columns = std::vector<std::string>()};
  if (formula == nullptr) {
    options.columns->push_back(MetaName(*table.schema(), table::MetaColumn::kSnapshotId));
  } else if (formula->sql.empty() == !formula->function) {
    return Error(ErrorKind::kArgument, "a computed column needs either SQL or a function");
  } else if (formula->batch_size.value_or(1) < 1) {
    return Error(ErrorKind::kArgument, "batch_size must be at least 1");
  } else if (!formula->function) {
    options.where.params = formula->params;
    options.computed = {{name, formula->sql}};
  } else if (options.columns = formula->columns; options.columns && options.columns->empty()) {
    return Error(ErrorKind::kArgument, "the function needs at least one column");
  }
  return plan::Query::Make(table.schema(), std::move(options));
}

// The live rows in those row groups of `file` that start from position `first` to before `end`.
Result<prune::RowSelection> LiveRowsOfGroups(const table::DataFile& file, int64_t first,
                                             int64_t end, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, table::OpenReader(file, operation));
  ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(file, operation));
  prune::RowSelection rows;
  for (const format::RowGroup& group : reader->groups()) {
    if (group.first_row < first || group.first_row >= end) continue;
    const prune::RowSelection in_group = table::LiveRowsIn(live.get(), group, /*matched=*/false);
    for (const prune::RowRange& range : in_group.ranges()) {
      rows.Append({group.first_row + range.begin, group.first_row + range.end});
    }
  }
  return rows;
}

Result<ArrayPtr> ValuesOfFormula(const ColumnFormula& formula,
                                 const std::shared_ptr<arrow::RecordBatch>& read,
                                 const table::Column& column) {
  if (!formula.function) return FitLiterals(read->column_data(0), column);
  ARROW_ASSIGN_OR_RAISE(const auto values, formula.function(read));
  if (values && values->length() == read->num_rows()) return FitLiterals(values->data(), column);
  return Misfit("column \"", column.field->name(), "\": the function gave ",
                values ? values->length() : 0, " values for ", read->num_rows(), " rows");
}

// The formula computes the column at `place`.
Status RewritePart(const LakeState& table, TableWrite& write, const ColumnFormula* formula,
                   size_t place, TablePart part, std::vector<NewDataFile>& out) {
  Operation& operation = write.operation();
  const FileList& files = table.files().list;
  ARROW_RETURN_NOT_OK(CheckWritable(write.table()));
  const table::Column& added = write.table().columns[place];
  ARROW_ASSIGN_OR_RAISE(const auto query, FormulaQuery(table, added.field->name(), formula));
  std::vector<bool> replaced(write.table().columns.size());
  replaced[place] = formula != nullptr;
  ColumnRewriter rewriter(files, replaced, write);
  // A few bytes of text may each give a long vector, so what the formula has given sizes its
  // batches.
  constexpr int64_t kFirstRows = 64;
  int64_t step = kFirstRows;

  int64_t file = 0;
  const auto visit = [&](const arrow::ArrayDataVector& read, const Rows& positions) -> Status {
    arrow::ArrayDataVector columns(replaced.size());
    if (formula == nullptr) return rewriter.Add(file, positions, columns);
    const auto batch = arrow::RecordBatch::Make(query->schema, positions.count, read);
    for (int64_t first = 0; first < positions.count;) {
      ARROW_RETURN_NOT_OK(operation.Poll());
      const int64_t rows = std::min(formula->batch_size.value_or(step), positions.count - first);
      ARROW_ASSIGN_OR_RAISE(columns[place],
                            ValuesOfFormula(*formula, batch->Slice(first, rows), added));
      ARROW_RETURN_NOT_OK(rewriter.Add(file, positions.Slice(first, rows), columns));
      step = 1 + (BatchBytes(operation) / (1 + (BytesOf({columns[place]}) / rows)));
      first += rows;
    }
    return Status::OK();
  };

  const auto rows_of = [&](int64_t index) {
    return files.is_inlined(index) ? files.inlined_rows(index).size()
                                   : files.Int(index, FileRow::kRecords);
  };
  types::Int128 total = 0;
  for (int64_t index = 0; index < files.size(); ++index) total += rows_of(index);
  // The part's stored rows, counted from the start of `file`.
  auto first = static_cast<int64_t>(total * part.index / part.count);
  auto end = static_cast<int64_t>(total * (part.index + 1) / part.count);
  for (; end > 0; first -= rows_of(file), end -= rows_of(file), ++file) {
    if (first >= rows_of(file)) continue;
    ARROW_ASSIGN_OR_RAISE(const table::DataFile data, files.Visible(file));
    ARROW_ASSIGN_OR_RAISE(const auto rows, LiveRowsOfGroups(data, first, end, operation));
    ARROW_RETURN_NOT_OK(ReadPositions(*query, data, rows, operation, visit));
  }
  return rewriter.Finish(out);
}

void RemoveEveryRow(const FileList& files, Removal& removal) {
  for (int64_t file = 0; file < files.size(); ++file) {
    if (files.is_inlined(file)) {
      removal.Add(file, {0, files.inlined_rows(file).size()});
    } else {
      removal.AddAll(file);
    }
  }
}

}  // namespace

Result<std::shared_ptr<arrow::Field>> FieldOfFormula(const LakeState& table,
                                                     const arrow::Field& field,
                                                     const ColumnFormula& formula) {
  ARROW_ASSIGN_OR_RAISE(const auto query, FormulaQuery(table, field.name(), &formula));
  const bool infers = field.type()->id() == arrow::Type::NA && !formula.function;
  return field.WithType(infers ? query->schema->field(0)->type() : field.type());
}

Status RewriteRows(const LakeState& table, TableWrite& write, const ColumnFormula* formula,
                   TablePart part, std::vector<NewDataFile>& out) {
  if (part.index < 0 || part.index >= part.count) {
    return Error(ErrorKind::kArgument, "there is no part ", part.index, " among ", part.count);
  }
  const size_t last = write.table().columns.size() - 1;
  return ExplainFailure(table, RewritePart(table, write, formula, last, part, out),
                        write.operation());
}

Result<WriteResult> CommitRewrite(const LakeState& table, TableWrite& write,
                                  std::vector<NewDataFile> files) {
  const FileList& seen = table.files().list;
  Removal removal(seen);
  RemoveEveryRow(seen, removal);
  RowChanges changes = {.added = std::move(files)};
  const Result<int64_t> removed = removal.Finish(write, changes);
  ARROW_RETURN_NOT_OK(ExplainFailure(table, removed.status(), write.operation()));
  int64_t written = 0;
  for (const NewDataFile& file : changes.added) written += file.file.rows;
  if (written != *removed) {
    return Error(ErrorKind::kArgument, "the new files hold ", written, " rows, and the table has ",
                 *removed);
  }
  return write.Commit(changes, &seen);
}

Result<Written> ComputeColumn(const LakeState& table, const arrow::Field& field,
                              const ColumnFormula& formula, const WriteOptions& options,
                              Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto typed, FieldOfFormula(table, field, formula));
  ARROW_ASSIGN_OR_RAISE(auto definition, LoadDefinition(table, table.files().list.snapshot()));
  TableWrite write(table.rows().catalog, definition, operation, options);
  ARROW_RETURN_NOT_OK(PlanColumn(write, definition, *typed));
  std::vector<NewDataFile> files;
  ARROW_RETURN_NOT_OK(RewriteRows(table, write, &formula, {}, files));
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, CommitRewrite(table, write, std::move(files)));
  return Conclude(table, result, operation);
}

Result<Written> RewriteTable(const LakeState& table,
                             std::function<Status(TableWrite&, TableDefinition&)> redefine,
                             const std::optional<std::string>& widened, const WriteOptions& options,
                             Operation& operation) {
  RowEdit edit = {.redefine = std::move(redefine), .reruns = true};
  edit.prepare = [&](const LakeState& now, TableWrite& write, Removal& removal,
                     RowChanges& changes) -> Status {
    const FileList& files = now.files().list;
    if (files.size() == 0) return Status::OK();
    RemoveEveryRow(files, removal);
    if (!widened) return RewritePart(now, write, nullptr, 0, {}, changes.added);
    ARROW_ASSIGN_OR_RAISE(const table::Column* const column, write.table().Get(*widened));
    ColumnFormula same_values;
    same_values.columns = std::vector{column->field->name()};
    same_values.function = [](const auto& batch) { return batch->column(0); };
    return RewritePart(now, write, &same_values, column - write.table().columns.data(), {},
                       changes.added);
  };
  edit.check_later = [](const LakeState& then, const LakeState& now) {
    return HaveSameRows(then.files().list, now.files().list) ? Status::OK() : LaterRowsMatch(then);
  };
  ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr newest, table.Follow(std::nullopt, operation));
  return EditRows(*newest, edit, options, operation);
}

}  // namespace skipstone::ducklake
