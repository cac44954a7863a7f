// Deleting, updating and merging. A changed row leaves its file, and takes its id to a new one.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ducklake/value_text.h"
#include "filter/cell_reader.h"
#include "filter/text.h"
#include "plan/prune_files.h"
#include "write/data_writer.h"
#include "write/fit.h"
#include "write/operations.h"
#include "write/read_rows.h"
#include "write/removal.h"

namespace skipstone {
namespace {

using Preparation = std::function<Status(TableWrite&, Removal&, RowChanges&)>;

Result<Written> Modify(const LakeState& table, Operation& operation, const Preparation& prepare) {
  const FileList& files = table.files().list;
  ARROW_ASSIGN_OR_RAISE(const auto definition, LoadDefinition(table, files.snapshot()));
  TableWrite write(table.rows().catalog, definition, operation);
  Removal removal(files);
  RowChanges changes;
  int64_t removed = 0;
  Status prepared = prepare(write, removal, changes);
  if (prepared.ok()) prepared = removal.Finish(write, changes).Value(&removed);
  ARROW_RETURN_NOT_OK(ExplainFailure(table, prepared, operation));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, write.Commit(changes, &files));
  result.rows_deleted = removed - result.rows_updated;
  return Conclude(table, result, operation);
}

// Gets the table's columns and then the row ids. It changes values, and may leave rows out, of
// which it then narrows `positions`.
using Editor = std::function<Status(arrow::ArrayDataVector& columns, Rows& positions)>;

Status RewriteMatches(const LakeState& table, const Filter& where, TableWrite& write,
                      Removal& removal, RowChanges& changes, const Editor& edit) {
  ScanOptions options = AllColumnsAnd(*table.schema(), std::array{MetaColumn::kRowId});
  options.where = where;
  ARROW_ASSIGN_OR_RAISE(const auto query, Query::Make(table.schema(), std::move(options)));
  ARROW_ASSIGN_OR_RAISE(const FileVerdicts judged, JudgeFiles(table, *query, write.operation()));
  TableDefinition form = write.table();
  form.columns.push_back(EmbeddedColumn(kRowIdFieldId));
  DataWriter writer(write, std::move(form));
  for (int64_t file = 0; file < table.num_files(); ++file) {
    ARROW_RETURN_NOT_OK(ReadMatches(table, *query, file, judged.verdicts[file], write.operation(),
                                    [&](arrow::ArrayDataVector columns, Rows positions) {
                                      ARROW_RETURN_NOT_OK(edit(columns, positions));
                                      removal.Add(file, positions);
                                      return writer.Add(columns);
                                    }));
  }
  return writer.Finish(changes.added);
}

ArrayPtr Indices(std::vector<uint32_t> values) {
  const int64_t length = std::ssize(values);
  return arrow::ArrayData::Make(arrow::uint32(), length,
                                {nullptr, arrow::Buffer::FromVector(std::move(values))}, 0);
}

// The rows to merge, held in memory and found by their keys.
class MergeSource {
 public:
  Status Load(const TableDefinition& table, const BatchFitter& fitter,
              const std::vector<std::string>& names, arrow::RecordBatchReader& data,
              Operation& operation) {
    ARROW_RETURN_NOT_OK(FindKeys(table, fitter, names));
    std::vector<arrow::ArrayDataVector> pieces(table.columns.size());
    ARROW_RETURN_NOT_OK(fitter.Read(data, operation, [&](const arrow::ArrayDataVector& columns) {
      for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i]) pieces[i].push_back(columns[i]);
      }
      return Status::OK();
    }));
    if (pieces[keys_[0]].empty()) return Status::OK();
    columns_.resize(pieces.size());
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].empty()) continue;
      auto joined = Concatenate(std::exchange(pieces[i], {}));
      if (joined.status().IsInvalid()) {
        return Error(ErrorKind::kArgument, "column \"", table.columns[i].field->name(),
                     "\" has more than 2 GiB to merge; merge it in parts");
      }
      ARROW_ASSIGN_OR_RAISE(columns_[i], std::move(joined));
    }
    charge_ = Reservation(operation.runtime().budget, BytesOf(columns_));
    matched_.resize(columns_[keys_[0]]->length);
    return IndexKeys(table);
  }

  bool empty() const { return matched_.empty(); }

  // Holds for every row whose key is here, and lets the scan skip most others.
  Filter Candidates(const TableDefinition& table) const {
    Filter filter;
    for (const size_t key : keys_) {
      const std::string name = Concat("key", key);
      filter.sql += Concat(filter.sql.empty() ? "" : " AND ",
                           QuoteIdentifier(table.columns[key].field->name()), " IN $", name);
      filter.params[name] = {arrow::MakeArray(columns_[key]), true};
    }
    return filter;
  }

  // An Editor. `positions` is valid until the next call.
  Status Apply(arrow::ArrayDataVector& columns, Rows& positions) {
    const arrow::compute::ExecBatch keys = KeysOf(columns);
    ARROW_ASSIGN_OR_RAISE(const auto found, grouper_->Lookup(arrow::compute::ExecSpan(keys)));
    const CellReader groups(*found.array());
    std::vector<uint32_t> targets;
    std::vector<uint32_t> sources;
    offsets_.clear();
    for (int64_t row = 0; row < positions.count; ++row) {
      if (groups.IsNull(row)) continue;
      targets.push_back(row);
      matched_[sources.emplace_back(row_of_group_[groups.Key(row)])] = true;
      offsets_.push_back(positions[row] - positions.base);
    }
    positions = {positions.base, std::ssize(offsets_), offsets_.data()};
    const ArrayPtr kept = Indices(std::move(targets));
    const ArrayPtr given = Indices(std::move(sources));
    for (size_t i = 0; i < columns.size(); ++i) {
      const bool supplied = i < columns_.size() && columns_[i];
      ARROW_ASSIGN_OR_RAISE(
          columns[i], supplied ? TakeValues(columns_[i], given) : TakeValues(columns[i], kept));
    }
    return Status::OK();
  }

  Status WriteUnmatched(const BatchFitter& fitter, TableWrite& write, RowChanges& changes) const {
    constexpr size_t kBatchRows = 16 << 10;
    DataWriter writer(write, write.table());
    for (size_t row = 0; row < matched_.size();) {
      std::vector<uint32_t> rows;
      for (; row < matched_.size() && rows.size() < kBatchRows; ++row) {
        if (!matched_[row]) rows.push_back(row);
      }
      if (rows.empty()) break;
      const ArrayPtr indices = Indices(std::move(rows));
      arrow::ArrayDataVector columns = columns_;
      for (ArrayPtr& column : columns) {
        if (column) ARROW_RETURN_NOT_OK(TakeValues(column, indices).Value(&column));
      }
      ARROW_RETURN_NOT_OK(fitter.Complete(columns));
      ARROW_RETURN_NOT_OK(writer.Add(columns));
    }
    return writer.Finish(changes.added);
  }

 private:
  Status FindKeys(const TableDefinition& table, const BatchFitter& fitter,
                  const std::vector<std::string>& names) {
    if (names.empty()) return Error(ErrorKind::kArgument, "a merge needs a key column");
    for (const std::string& name : names) {
      ARROW_ASSIGN_OR_RAISE(const Column* const column, table.Get(name));
      keys_.push_back(column - table.columns.data());
      const Domain domain = DomainOf(*column->field->type());
      if (domain == Domain::kNone || domain == Domain::kFloat) {
        return Error(ErrorKind::kSchema, "column \"", name, "\" is ", *column->field->type(),
                     ", which cannot be a key");
      }
      if (!fitter.supplies(keys_.back())) {
        return Error(ErrorKind::kSchema, "the data lacks the key column \"", name, "\"");
      }
    }
    return Status::OK();
  }

  arrow::compute::ExecBatch KeysOf(const arrow::ArrayDataVector& columns) const {
    std::vector<arrow::Datum> keys;
    keys.reserve(keys_.size());
    for (const size_t key : keys_) {
      keys.emplace_back(WithType(columns[key], WithoutExtension(columns[key]->type)));
    }
    return {std::move(keys), columns[keys_[0]]->length};
  }

  Status IndexKeys(const TableDefinition& table) {
    for (const size_t key : keys_) {
      if (columns_[key]->GetNullCount() == 0) continue;
      return Error(ErrorKind::kArgument, "the key column \"", table.columns[key].field->name(),
                   "\" holds a null, which would match no row");
    }
    const arrow::compute::ExecBatch keys = KeysOf(columns_);
    ARROW_ASSIGN_OR_RAISE(grouper_, arrow::compute::Grouper::Make(keys.GetTypes()));
    ARROW_ASSIGN_OR_RAISE(const auto grouped, grouper_->Consume(arrow::compute::ExecSpan(keys)));
    const auto* const groups = grouped.array()->GetValues<uint32_t>(1);
    row_of_group_.assign(grouper_->num_groups(), UINT32_MAX);
    for (int64_t row = 0; row < keys.length; ++row) {
      if (std::exchange(row_of_group_[groups[row]], row) == UINT32_MAX) continue;
      std::string text;
      for (const size_t key : keys_) {
        const arrow::DataType& type = *columns_[key]->type;
        const ValueView value = ValueAt(CellReader(*columns_[key]), DomainOf(type), row);
        text += Concat(text.empty() ? "" : ", ", table.columns[key].field->name(), " = ",
                       QuoteExcerpt(FormatValue(value, type, BlobText::kEscaped), '\''));
      }
      return Error(ErrorKind::kArgument, "the data has the key ", text, " more than once");
    }
    return Status::OK();
  }

  std::vector<size_t> keys_;
  arrow::ArrayDataVector columns_;  // Null pointers for those that the data lacks.
  Reservation charge_;
  std::unique_ptr<arrow::compute::Grouper> grouper_;
  std::vector<uint32_t> row_of_group_;
  std::vector<bool> matched_;
  std::vector<uint32_t> offsets_;
};

}  // namespace

Result<Written> Delete(const LakeState& table, const Filter& where, Operation& operation) {
  // It takes some output to learn positions, and this one costs no read.
  const std::vector<std::string> cheapest = {MetaName(*table.schema(), MetaColumn::kSnapshotId)};
  ARROW_ASSIGN_OR_RAISE(const auto query, Query::Make(table.schema(), {where, cheapest}));
  return Modify(table, operation, [&](TableWrite&, Removal& removal, RowChanges&) -> Status {
    ARROW_ASSIGN_OR_RAISE(const FileVerdicts judged, JudgeFiles(table, *query, operation));
    return operation.ParallelFor(Pool::kCpu, table.num_files(), 0, [&](int64_t file) {
      if (judged.verdicts[file] == Verdict::kAll && !table.files().list.is_inlined(file)) {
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
                       const Filter& where, Operation& operation) {
  if (values.empty()) return Error(ErrorKind::kArgument, "an update needs a column to set");
  return Modify(table, operation, [&](TableWrite& write, Removal& removal, RowChanges& changes) {
    const TableDefinition& definition = write.table();
    ARROW_RETURN_NOT_OK(CheckWritable(definition));
    std::map<size_t, ArrayPtr> fitted;
    for (const Assignment& assignment : values) {
      ARROW_ASSIGN_OR_RAISE(const Column* const column, definition.Get(assignment.column));
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr value, FitLiteral(assignment.value, *column));
      ARROW_RETURN_NOT_OK(CheckNulls(*value, definition.rules.at(column->field_id)));
      if (!fitted.emplace(column - definition.columns.data(), value).second) {
        return Error(ErrorKind::kArgument, "the column \"", assignment.column, "\" is set twice");
      }
    }
    return RewriteMatches(table, where, write, removal, changes,
                          [&](arrow::ArrayDataVector& columns, Rows& positions) {
                            for (const auto& [column, value] : fitted) {
                              ARROW_ASSIGN_OR_RAISE(columns[column],
                                                    Repeat(value, positions.count));
                            }
                            return Status::OK();
                          });
  });
}

Result<RowChanges> WriteUniqueRows(TableWrite& write, arrow::RecordBatchReader& data,
                                   const std::vector<std::string>& keys) {
  ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(write.table(), *data.schema()));
  MergeSource source;
  ARROW_RETURN_NOT_OK(source.Load(write.table(), fitter, keys, data, write.operation()));
  RowChanges changes;
  ARROW_RETURN_NOT_OK(source.WriteUnmatched(fitter, write, changes));
  return changes;
}

Result<Written> Merge(const LakeState& table, arrow::RecordBatchReader& data,
                      const std::vector<std::string>& keys, Operation& operation) {
  return Modify(table, operation, [&](TableWrite& write, Removal& removal, RowChanges& changes) {
    const TableDefinition& definition = write.table();
    ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(definition, *data.schema()));
    MergeSource source;
    ARROW_RETURN_NOT_OK(source.Load(definition, fitter, keys, data, operation));
    if (source.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(RewriteMatches(table, source.Candidates(definition), write, removal,
                                       changes, std::bind_front(&MergeSource::Apply, &source)));
    return source.WriteUnmatched(fitter, write, changes);
  });
}

}  // namespace skipstone
