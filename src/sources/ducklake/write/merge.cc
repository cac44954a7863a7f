// Merging. The data is set aside in rounds, the table is searched once for all its keys, and then
// each round meets the rows that it matched.
#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/write/column_rewriter.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/key_matcher.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/passing_rows.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/row_edit.h"
#include "types/array_of.h"
#include "types/plain_bytes.h"

namespace skipstone::ducklake {
namespace {

constexpr int64_t kInsertsAtOnce = 16 << 10;

// Unlike in a comparison, the two zeros differ.
bool IsSameCell(const ops::Cells& a, const ops::Cells& b, int64_t row) {
  if (a.IsNull(row) || b.IsNull(row)) return a.IsNull(row) == b.IsNull(row);
  if (a.form == ops::Form::kFloat) return a.words[row] == b.words[row];
  if (a.form == ops::Form::kEncoded) return a.originals[row] == b.originals[row];
  return ops::CompareCells(a, row, b, row) == 0;
}

// Clears the flags of the rows in which the two differ.
Status KeepSame(const ArrayPtr& one, const ArrayPtr& other, std::span<uint8_t> flags) {
  ARROW_ASSIGN_OR_RAISE(const auto both, ops::VectorsOf({one, other}));
  std::vector<ops::CellBuffer> buffers;
  const std::vector<ops::Cells> cells = ops::ReadCells(both, buffers);
  for (int64_t row = 0; row < std::ssize(flags); ++row) {
    if (flags[row] != 0 && !IsSameCell(cells[0], cells[1], row)) flags[row] = 0;
  }
  return Status::OK();
}

// Null pointers stay.
Result<arrow::ArrayDataVector> TakeFromEach(arrow::ArrayDataVector columns,
                                            std::vector<int64_t> rows) {
  const ArrayPtr indices = ArrayOf(arrow::int64(), std::move(rows));
  for (ArrayPtr& column : columns) {
    if (column) ARROW_RETURN_NOT_OK(types::TakeValues(column, indices).Value(&column));
  }
  return columns;
}

// The name by which `keys` mean the row id, or else nothing.
std::string RowIdKey(const table::TableSchema& schema, const std::vector<std::string>& keys) {
  const arrow::Schema& names = schema.name_schema();
  for (int i = 0; keys.size() == 1 && i < names.num_fields(); ++i) {
    if (schema.meta_column(i) == table::MetaColumn::kRowId &&
        SameIgnoringCase(names.field(i)->name(), keys[0])) {
      return names.field(i)->name();
    }
  }
  return {};
}

std::vector<bool> SuppliedColumns(const TableDefinition& table, const BatchFitter& fitter) {
  std::vector<bool> supplied(table.columns.size());
  for (size_t i = 0; i < supplied.size(); ++i) supplied[i] = fitter.supplies(i);
  return supplied;
}

class Merger {
 public:
  // `form` is the fitter's: write.table(), and then the row ids if those are the key.
  // REQUIRES: the arguments outlive this.
  Merger(const LakeState& table, const TableDefinition& form, TableWrite& write, Removal& removal,
         const BatchFitter& fitter, KeyMatcher& matcher, const MergeOptions& options)
      : table_(table),
        form_(form),
        by_row_id_(form.columns.size() > write.table().columns.size()),
        operation_(write.operation()),
        removal_(removal),
        fitter_(fitter),
        matcher_(matcher),
        options_(options),
        updates_(table.files().list, SuppliedColumns(write.table(), fitter), write),
        inserts_(write, write.table()) {
    updates_.HalveRuns();
    inserts_.HalveRuns();
    for (size_t i = 0; i < form_.columns.size(); ++i) {
      if (fitter.supplies(i)) supplied_.push_back(i);
    }
  }

  Status Run(arrow::RecordBatchReader& data, RowChanges& changes) {
    ARROW_RETURN_NOT_OK(BindCondition());
    ARROW_RETURN_NOT_OK(PlanReading());
    Spool rounds(operation_, 8);
    ARROW_RETURN_NOT_OK(fitter_.Read(data, operation_, [&](const arrow::ArrayDataVector& columns) {
      ARROW_RETURN_NOT_OK(matcher_.Add(columns));
      arrow::ArrayDataVector given = columns;
      std::erase(given, nullptr);
      return rounds.Add(given);
    }));
    ARROW_RETURN_NOT_OK(rounds.Seal());
    ARROW_RETURN_NOT_OK(matcher_.Seal());
    Spool matches(operation_, 32);
    ARROW_RETURN_NOT_OK(FindMatches(rounds.ChunkRows(0), matches));
    uint32_t round = 0;
    ARROW_RETURN_NOT_OK(rounds.Read(
        0, [&](const arrow::ArrayDataVector& given) { return RunRound(given, matches, round++); }));
    ARROW_RETURN_NOT_OK(updates_.Finish(changes.added));
    return inserts_.Finish(changes.added);
  }

 private:
  enum : uint8_t { kNew, kOld };

  // A column whose old values are read only to tell whether a row changes.
  struct Compared {
    size_t place = 0;
    std::shared_ptr<const plan::Query> query;
    int64_t differed = 0;  // Among the last rows that it was read for.
  };

  bool updates() const { return options_.when_matched == WhenMatched::kUpdate; }

  Status BindCondition() {
    if (options_.condition.empty()) return Status::OK();
    if (options_.when_matched == WhenMatched::kIgnore) {
      return Error(ErrorKind::kArgument,
                   "a condition chooses among the matched rows, but those are to be ignored");
    }
    arrow::FieldVector given;
    for (const size_t place : supplied_) given.push_back(form_.columns[place].field);
    // The old rows have the columns and the struct fields that this merge adds, as nulls.
    arrow::FieldVector old = table_.schema()->arrow_schema()->fields();
    const size_t stored = old.size();
    old.resize(form_.columns.size() - (by_row_id_ ? 1 : 0));
    for (size_t i = 0; i < old.size(); ++i) {
      if (i >= stored || fitter_.supplies(i)) old[i] = form_.columns[i].field;
    }
    const arrow::Schema sides(
        {arrow::field("new", arrow::struct_(given)), arrow::field("old", arrow::struct_(old))});
    ARROW_ASSIGN_OR_RAISE(condition_, filter::Bind(AtThisTime(options_.condition), sides));
    for (const filter::ColumnPath& path : condition_.columns) {
      if (path.indices.size() > 1) continue;
      return Error(ErrorKind::kFilter, "the condition must name a column of ", path.name,
                   ", as in new.version > old.version");
    }
    return Status::OK();
  }

  // A matched row's key is the data's, so it is not read again. Nor are the columns that stay.
  Status PlanReading() {
    if (!updates() && options_.condition.empty()) return Status::OK();
    const table::TableSchema& schema = *table_.schema();
    std::vector<std::string> names;
    for (int i = 0; i < std::ssize(schema.columns()); ++i) {
      const auto is_it = [&](const filter::ColumnPath& path) {
        return path.indices[0] == kOld && path.indices[1] == i;
      };
      if (matcher_.IsKey(i)) continue;
      const std::string& name = schema.columns()[i].field->name();
      if (std::ranges::any_of(condition_.columns, is_it)) {
        names.push_back(name);
        read_places_.push_back(i);
      } else if (updates() && fitter_.supplies(i)) {
        ARROW_ASSIGN_OR_RAISE(auto query,
                              plan::Query::Make(table_.schema(), {.columns = std::vector{name}}));
        compared_.push_back({static_cast<size_t>(i), std::move(query)});
      }
    }
    std::ranges::stable_sort(compared_, {}, [&](const Compared& each) {
      return schema.columns()[each.place].field->type()->bit_width() <= 0;
    });
    // It takes some output to learn positions.
    if (names.empty()) names.push_back(MetaName(schema, table::MetaColumn::kSnapshotId));
    return plan::Query::Make(table_.schema(), {.columns = names}).Value(&old_values_);
  }

  // Each round's go to its bin.
  Status FindMatches(std::vector<int64_t> round_ends, Spool& out) {
    std::partial_sum(round_ends.begin(), round_ends.end(), round_ends.begin());
    const TypePtr type = arrow::fixed_size_binary(sizeof(KeyMatch));
    ARROW_RETURN_NOT_OK(matcher_.Match(table_, -1, [&](std::vector<KeyMatch> matches) {
      std::vector<uint32_t> bins;
      bins.reserve(matches.size());
      for (KeyMatch& match : matches) {
        const auto round = std::ranges::upper_bound(round_ends, match.data_row);
        if (round != round_ends.begin()) match.data_row -= *std::prev(round);
        bins.push_back(round - round_ends.begin());
      }
      return out.Add({ArrayOf(type, std::move(matches))}, bins);
    }));
    return out.Seal();
  }

  Status RunRound(const arrow::ArrayDataVector& given, const Spool& matches, uint32_t round) {
    given_ = given;
    round_.assign(form_.columns.size(), nullptr);
    for (size_t i = 0; i < given.size(); ++i) round_[supplied_[i]] = given[i];
    matched_.assign(given[0]->length, false);
    // The more are sorted together, the fewer pages are read twice.
    std::vector<KeyMatch> gathered;
    const int64_t most = operation_.runtime().budget.limit() / (16 * int64_t{sizeof(KeyMatch)});
    ARROW_RETURN_NOT_OK(matches.Read(round, [&](const arrow::ArrayDataVector& chunk) {
      const auto* const first = chunk[0]->GetValues<KeyMatch>(1);
      gathered.insert(gathered.end(), first, first + chunk[0]->length);
      return std::ssize(gathered) < most ? Status::OK() : Meet(std::exchange(gathered, {}));
    }));
    ARROW_RETURN_NOT_OK(Meet(std::move(gathered)));
    if (options_.when_not_matched == WhenNotMatched::kInsert) ARROW_RETURN_NOT_OK(InsertRest());
    given_.clear();
    round_.clear();
    return Status::OK();
  }

  Status Meet(std::vector<KeyMatch> matches) {
    const runtime::Reservation charge(operation_.runtime().budget,
                                      std::ssize(matches) * int64_t{sizeof(KeyMatch)});
    if (!std::ranges::is_sorted(matches)) std::ranges::sort(matches);
    for (std::span<const KeyMatch> rest = matches; !rest.empty();) {
      const auto end = std::ranges::upper_bound(rest, rest[0].file, {}, &KeyMatch::file);
      ARROW_RETURN_NOT_OK(MeetInFile({rest.begin(), end}));
      rest = {end, rest.end()};
    }
    return Status::OK();
  }

  Status MeetInFile(std::span<const KeyMatch> matches) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    if (!old_values_) {
      for (const KeyMatch& match : matches) {
        matched_[match.data_row] = true;
        Note(match, options_.when_matched == WhenMatched::kDelete);
      }
      return Status::OK();
    }
    prune::RowSelection positions;
    for (const KeyMatch& match : matches) positions.Append({match.position, match.position + 1});
    ARROW_ASSIGN_OR_RAISE(const table::DataFile file, table_.files().list.Stored(matches[0].file));
    const int64_t most_bytes = BatchBytes(operation_);
    const auto visit = [&](const arrow::ArrayDataVector& read, const Rows& rows) -> Status {
      for (int64_t first = 0, end = 0; first < rows.count; first = end) {
        // A key that the table has many times makes that many copies of its row.
        for (int64_t copied_bytes = 0; end < rows.count && copied_bytes < most_bytes; ++end) {
          const int64_t row = matches[end].data_row;
          if (matched_[row]) copied_bytes += types::PlainBytes(given_, row, 1);
          matched_[row] = true;
        }
        arrow::ArrayDataVector old(form_.columns.size());
        for (size_t i = 0; i < read_places_.size(); ++i) {
          old[read_places_[i]] = read[i]->Slice(first, end - first);
        }
        ARROW_RETURN_NOT_OK(Decide(file, matches.subspan(first, end - first), old));
      }
      matches = matches.subspan(rows.count);
      return Status::OK();
    };
    return ReadPositions(*old_values_, file, positions, operation_, visit);
  }

  // Clears the flags in `same` of the matches that differ from `fresh` in one of `columns`.
  Status Compare(const table::DataFile& file, std::span<const KeyMatch> matches,
                 const arrow::ArrayDataVector& fresh, std::span<Compared> columns,
                 std::vector<uint8_t>& same) {
    std::vector<int64_t> rows;
    prune::RowSelection positions;
    for (int64_t i = 0; i < std::ssize(same); ++i) {
      if (same[i] == 0) continue;
      rows.push_back(i);
      positions.Append({matches[i].position, matches[i].position + 1});
    }
    const ArrayPtr indices = ArrayOf(arrow::int64(), rows);
    std::mutex mutex;
    return operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(columns), 0, [&](int64_t i) {
      Compared& column = columns[i];
      std::vector<uint8_t> flags(rows.size(), 1);
      int64_t done = 0;
      const auto visit = [&](const arrow::ArrayDataVector& read, const Rows& some) -> Status {
        const int64_t first = std::exchange(done, done + some.count);
        ARROW_ASSIGN_OR_RAISE(
            const ArrayPtr given,
            types::TakeValues(fresh[column.place], indices->Slice(first, some.count)));
        return KeepSame(read[0], given, std::span(flags).subspan(first, some.count));
      };
      ARROW_RETURN_NOT_OK(ReadPositions(*column.query, file, positions, operation_, visit));
      column.differed = std::ranges::count(flags, 0);
      const std::scoped_lock lock(mutex);
      for (size_t row = 0; row < rows.size(); ++row) same[rows[row]] &= flags[row];
      return Status::OK();
    });
  }

  // One difference is enough, so the column that showed the most last time is read first, and the
  // others only for the rows that it leaves.
  Status KeepUnchanged(const table::DataFile& file, std::span<const KeyMatch> matches,
                       const arrow::ArrayDataVector& fresh, const arrow::ArrayDataVector& old,
                       std::vector<uint8_t>& same) {
    const std::vector<table::Column>& stored = table_.schema()->columns();
    for (const size_t place : supplied_) {
      if (matcher_.IsKey(place)) continue;
      if (place >= stored.size() || !stored[place].field->type()->Equals(fresh[place]->type)) {
        std::ranges::fill(same, 0);  // The column is new, or has new fields.
        return Status::OK();
      }
      if (old[place]) ARROW_RETURN_NOT_OK(KeepSame(old[place], fresh[place], same));
    }
    if (compared_.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(Compare(file, matches, fresh, std::span(compared_).first(1), same));
    ARROW_RETURN_NOT_OK(Compare(file, matches, fresh, std::span(compared_).subspan(1), same));
    std::ranges::stable_sort(compared_, std::greater(), &Compared::differed);
    return Status::OK();
  }

  // Gives the `old` values of so many rows the columns and fields that the merge adds, as far as
  // the condition names them.
  Result<arrow::ArrayDataVector> WithAddedNulls(arrow::ArrayDataVector old, int64_t rows) const {
    for (const filter::ColumnPath& path : condition_.columns) {
      const int place = path.indices[1];
      if (path.indices[0] != kOld || matcher_.IsKey(place)) continue;
      const table::Column& column = form_.columns[place];
      if (!old[place]) {
        ARROW_ASSIGN_OR_RAISE(old[place], types::MakeNulls(column.field->type(), rows));
      } else if (fitter_.supplies(place) && !old[place]->type->Equals(column.field->type())) {
        ARROW_ASSIGN_OR_RAISE(old[place], FitLiterals(old[place], column));
      }
    }
    return old;
  }

  // `old` has the columns that the condition needs. The matches are of one row group.
  Status Decide(const table::DataFile& file, std::span<const KeyMatch> matches,
                const arrow::ArrayDataVector& old) {
    std::vector<int64_t> rows;
    for (const KeyMatch& match : matches) rows.push_back(match.data_row);
    ARROW_ASSIGN_OR_RAISE(auto fresh, TakeFromEach(round_, std::move(rows)));
    ARROW_ASSIGN_OR_RAISE(const auto evolved, WithAddedNulls(old, std::ssize(matches)));
    const auto column = [&](std::span<const int> path) {
      if (path[0] == kNew) return fresh[supplied_[path[1]]];
      return matcher_.IsKey(path[1]) ? fresh[path[1]] : evolved[path[1]];
    };
    ARROW_ASSIGN_OR_RAISE(const auto chosen,
                          PassingRows(condition_, std::ssize(matches), 2, column));
    std::vector<uint8_t> same = updates() ? chosen : std::vector<uint8_t>(chosen.size());
    if (updates()) ARROW_RETURN_NOT_OK(KeepUnchanged(file, matches, fresh, old, same));
    std::vector<int64_t> changed;
    for (int64_t i = 0; i < std::ssize(matches); ++i) {
      const bool changes = chosen[i] != 0 && same[i] == 0;
      Note(matches[i], changes);
      if (changes) changed.push_back(i);
    }
    if (!updates() || changed.empty()) return Status::OK();
    std::vector<uint32_t> offsets;
    offsets.reserve(changed.size());
    for (const int64_t i : changed) offsets.push_back(matches[i].position - matches[0].position);
    if (changed.size() < matches.size()) {
      ARROW_ASSIGN_OR_RAISE(fresh, TakeFromEach(std::move(fresh), std::move(changed)));
    }
    return updates_.Add(matches[0].file, {matches[0].position, std::ssize(offsets), offsets.data()},
                        fresh);
  }

  void Note(const KeyMatch& match, bool leaves) {
    if (leaves) {
      removal_.Add(match.file, {match.position, 1});
    } else {
      removal_.Keep(match.file, {match.position, 1});
    }
  }

  Status InsertRest() {
    for (int64_t row = 0; row < std::ssize(matched_);) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      std::vector<int64_t> rows;
      for (; row < std::ssize(matched_) && std::ssize(rows) < kInsertsAtOnce; ++row) {
        if (!matched_[row]) rows.push_back(row);
      }
      if (rows.empty()) break;
      if (by_row_id_) {
        return Error(ErrorKind::kRowId, "the table has no row with id ",
                     round_.back()->GetValues<int64_t>(1)[rows[0]],
                     "; to leave such ids out, set when_not_matched to \"ignore\"");
      }
      ARROW_ASSIGN_OR_RAISE(auto columns, TakeFromEach(round_, std::move(rows)));
      ARROW_RETURN_NOT_OK(fitter_.Complete(columns));
      ARROW_RETURN_NOT_OK(inserts_.Add(columns));
    }
    return Status::OK();
  }

  const LakeState& table_;
  const TableDefinition& form_;
  bool by_row_id_;
  Operation& operation_;
  Removal& removal_;
  const BatchFitter& fitter_;
  KeyMatcher& matcher_;
  const MergeOptions& options_;
  ColumnRewriter updates_;
  DataWriter inserts_;
  std::vector<size_t> supplied_;  // The places of the data's columns in the table.
  filter::BoundFilter condition_;
  std::shared_ptr<const plan::Query> old_values_;  // Null if none are needed.
  std::vector<size_t> read_places_;
  std::vector<Compared> compared_;

  // The round's columns alone, and in their places among null pointers.
  arrow::ArrayDataVector given_;
  arrow::ArrayDataVector round_;
  std::vector<bool> matched_;
};

}  // namespace

Result<Written> Merge(const LakeState& table, arrow::RecordBatchReader& data,
                      const std::vector<std::string>& keys, const MergeOptions& options,
                      Operation& operation) {
  if (options.when_matched == WhenMatched::kIgnore &&
      options.when_not_matched == WhenNotMatched::kIgnore) {
    return Error(ErrorKind::kArgument, "a merge that ignores both kinds of rows does nothing");
  }
  KeyMatcher matcher(operation);
  const std::string row_id = RowIdKey(*table.schema(), keys);
  RowEdit edit;
  edit.redefine = [&](TableWrite& write, TableDefinition& definition) {
    arrow::FieldVector fields = data.schema()->fields();
    std::erase_if(fields, [&](const auto& field) {
      return !row_id.empty() && SameIgnoringCase(field->name(), row_id);
    });
    return PlanNewColumns(write, definition, arrow::Schema(std::move(fields)));
  };
  edit.prepare = [&](const LakeState& seen, TableWrite& write, Removal& removal,
                     RowChanges& changes) -> Status {
    TableDefinition form = write.table();
    if (!row_id.empty()) {
      form.columns.push_back({arrow::field(row_id, arrow::int64()), table::kRowIdFieldId});
      form.rules[table::kRowIdFieldId] = {row_id, "int64"};
    }
    ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(form, *data.schema()));
    ARROW_RETURN_NOT_OK(matcher.SetKeys(form, fitter, keys));
    return Merger(seen, form, write, removal, fitter, matcher, options).Run(data, changes);
  };
  edit.check_later = [&](const LakeState& then, const LakeState& now) {
    return matcher.Match(now, then.files().list.snapshot(),
                         [&](const std::vector<KeyMatch>&) { return LaterRowsMatch(then); });
  };
  return EditRows(table, edit, options.write, operation);
}

}  // namespace skipstone::ducklake
