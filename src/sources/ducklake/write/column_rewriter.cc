#include "sources/ducklake/write/column_rewriter.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/write/fit.h"
#include "types/fixed_lists.h"

namespace skipstone::ducklake {

ColumnRewriter::ColumnRewriter(const FileList& files, std::vector<bool> replaced, TableWrite& write)
    : files_(files),
      write_(write),
      form_(WithRowIds(write.table())),
      kept_(std::move(replaced)),
      // Larger new values would make a row group too large, and outweigh the pages that it has.
      most_held_bytes_(
          std::min<int64_t>(write.operation().runtime().budget.limit() / 8, 128 << 20)),
      decoded_(write, form_),
      held_(form_.columns.size()) {
  kept_.flip();
  kept_.push_back(true);
}

// Whether the file's rows stay in their partition, and in their order.
bool ColumnRewriter::StaysArranged(int64_t file) const {
  for (size_t i = 0; i < kept_.size(); ++i) {
    const table::Column& column = form_.columns[i];
    const auto sorts_by_it = [&](const SortKey& key) {
      return SameIgnoringCase(key.column().value_or(""), column.field->name());
    };
    if (!kept_[i] &&
        (std::ranges::count(form_.partition_keys, column.field_id, &PartitionKey::field_id) > 0 ||
         std::ranges::any_of(form_.sort_keys, sorts_by_it))) {
      return false;
    }
  }
  return form_.partition_keys.empty() ||
         (form_.partition_id >= 0 && files_.Int(file, FileRow::kPartitionId) == form_.partition_id);
}

Status ColumnRewriter::Open(int64_t file) {
  ARROW_RETURN_NOT_OK(CloseFile());
  file_ = file;
  ARROW_ASSIGN_OR_RAISE(data_, files_.Stored(file));
  // With no other column than the row ids, there is nothing to copy.
  if (std::ranges::count(kept_, true) == 1 || files_.is_inlined(file) || data_.mapping ||
      !StaysArranged(file))
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto schema, decoded_.EncodedSchema());
  return parquet::PageSource::Open(data_.identity, data_.footer_size, schema, write_.operation())
      .Value(&source_);
}

// Each file's copies get a file of their own, so its bounds stay as narrow as they were.
Status ColumnRewriter::CloseFile() {
  ARROW_RETURN_NOT_OK(WriteHeld());
  if (copies_) ARROW_RETURN_NOT_OK(copies_->Finish(copied_files_));
  copies_.reset();
  source_.reset();
  return Status::OK();
}

Status ColumnRewriter::Add(int64_t file, const Rows& positions,
                           const arrow::ArrayDataVector& columns) {
  if (file != file_) ARROW_RETURN_NOT_OK(Open(file));
  for (int64_t done = 0; done < positions.count;) {
    Rows rows = positions.Slice(done, positions.count - done);
    format::RowGroup group = {0, data_.num_rows};
    int index = -1;
    if (source_) {
      const auto& groups = source_->groups();
      const auto next = std::ranges::upper_bound(groups, rows[0], {}, &format::RowGroup::first_row);
      index = static_cast<int>(next - groups.begin()) - 1;
      if (index >= 0) group = groups[index];
    }
    rows.count = rows.CountBelow(group.first_row + group.num_rows);
    if (rows.count == 0) return Corrupt(data_.identity.path, ": it has too few rows");
    if (!held_rows_.empty() && (held_rows_.ranges()[0].begin < group.first_row ||
                                held_rows_.ranges().back().end > rows[0])) {
      ARROW_RETURN_NOT_OK(WriteHeld());
    }
    held_group_ = index;
    ARROW_RETURN_NOT_OK(Hold(rows, columns, done));
    done += rows.count;
    const std::vector<prune::RowRange>& held = held_rows_.ranges();
    const bool may_copy = index >= 0 && held[0].begin <= group.first_row + (group.num_rows / 2);
    if (may_copy && held[0].size() == group.num_rows) {
      ARROW_RETURN_NOT_OK(WriteHeld());
    } else if (held_bytes_.bytes() > most_held_bytes_ / (may_copy ? 1 : 4)) {
      ARROW_RETURN_NOT_OK(DecodeHeld());
    }
  }
  return Status::OK();
}

Status ColumnRewriter::Hold(const Rows& positions, const arrow::ArrayDataVector& columns,
                            int64_t first) {
  const size_t ranges = held_rows_.ranges().size();
  for (int64_t i = 0; i < positions.count; ++i) held_rows_.Append({positions[i], positions[i] + 1});
  int64_t bytes =
      std::exchange(held_bytes_, {}).bytes() +
      static_cast<int64_t>((held_rows_.ranges().size() - ranges) * sizeof(prune::RowRange));
  for (size_t i = 0; i < kept_.size(); ++i) {
    if (kept_[i]) continue;
    bytes += BytesOf({held_[i].emplace_back(columns[i]->Slice(first, positions.count))});
  }
  held_bytes_ = runtime::Reservation(write_.operation().runtime().budget, bytes);
  return Status::OK();
}

Status ColumnRewriter::Read(const std::vector<bool>& wanted, const prune::RowSelection& rows,
                            const RowVisitor& visit) {
  if (wanted != queried_) {
    std::vector<std::string> names;
    for (size_t i = 0; i + 1 < wanted.size(); ++i) {
      if (wanted[i]) names.push_back(form_.columns[i].field->name());
    }
    if (wanted.back()) names.push_back(MetaName(*files_.schema(), table::MetaColumn::kRowId));
    ARROW_ASSIGN_OR_RAISE(query_, plan::Query::Make(files_.schema(), {.columns = names}));
    queried_ = wanted;
  }
  const auto spread = [&](const arrow::ArrayDataVector& read, const Rows& positions) {
    arrow::ArrayDataVector columns(wanted.size());
    for (size_t i = 0, next = 0; i < wanted.size(); ++i) {
      if (wanted[i]) columns[i] = read[next++];
    }
    return visit(columns, positions);
  };
  return ReadPositions(*query_, data_, rows, write_.operation(), spread);
}

Status ColumnRewriter::WriteHeld() {
  if (held_rows_.empty() || held_group_ < 0) return DecodeHeld();
  const format::RowGroup group = source_->groups()[held_group_];
  const int64_t rows = held_rows_.num_rows();
  // Copies are a row group of their own, and a few rows are better off among others.
  if (2 * rows < group.num_rows) return DecodeHeld();
  // Of only some rows, most columns are decoded all at once, which may be a row group's size.
  constexpr int64_t kUsualGroupBytes = 32 << 20;
  if (rows < group.num_rows && most_held_bytes_ < kUsualGroupBytes) return DecodeHeld();
  const prune::RowSelection in_group =
      prune::Slice(held_rows_, group.first_row, group.first_row + group.num_rows);
  std::vector<DataWriter::GroupColumn> columns(kept_.size());
  std::vector<bool> wanted = kept_;
  int64_t row_bytes = 0;  // Of the columns that may be far larger than they are in the file.
  // The row ids are always encoded, for the sake of their summary.
  for (size_t i = 0; i + 1 < kept_.size(); ++i) {
    if (!kept_[i]) continue;
    ARROW_ASSIGN_OR_RAISE(columns[i].copied,
                          source_->Take(static_cast<int>(i), held_group_, in_group));
    wanted[i] = !columns[i].copied;
    if (!wanted[i]) continue;
    const table::Column& column = form_.columns[i];
    row_bytes += types::FixedListBytes(*column.field->type()) +
                 std::ssize(form_.rules.at(column.field_id).default_text.value_or(""));
  }
  if (row_bytes > most_held_bytes_ / rows || (rows < group.num_rows && wanted == kept_)) {
    return DecodeHeld();
  }

  if (!copies_) {
    std::vector<bool> keys(kept_.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      keys[i] = std::ranges::count(form_.partition_keys, form_.columns[i].field_id,
                                   &PartitionKey::field_id) > 0;
    }
    const auto find_partition = [&](arrow::ArrayDataVector row, const Rows&) -> Status {
      if (!row[0]) row[0] = *std::ranges::find_if(row, [](const ArrayPtr& each) { return !!each; });
      ARROW_ASSIGN_OR_RAISE(const Arrangement arranged, Arrange(form_, row));
      partition_ = arranged.partitions[0];
      return Status::OK();
    };
    if (!form_.partition_keys.empty()) {
      ARROW_RETURN_NOT_OK(Read(keys, prune::RowSelection({0, 1}), find_partition));
    }
    TableDefinition one_file = form_;
    one_file.target_file_bytes = INT64_MAX;
    one_file.layout = source_->layout();
    copies_.emplace(write_, std::move(one_file));
  }
  ARROW_RETURN_NOT_OK(Read(wanted, held_rows_, [&](const auto& read, const Rows&) {
    for (size_t i = 0; i < read.size(); ++i) {
      if (read[i]) columns[i].values.push_back(read[i]);
    }
    return Status::OK();
  }));
  for (size_t i = 0; i < kept_.size(); ++i) {
    if (!kept_[i]) columns[i].values = std::exchange(held_[i], {});
  }
  held_rows_ = {};
  const runtime::Reservation charge = std::move(held_bytes_);
  return copies_->AddGroup(partition_, rows, std::move(columns));
}

Status ColumnRewriter::DecodeHeld() {
  if (held_rows_.empty()) return Status::OK();
  held_bytes_ = {};  // The writer charges them as it takes them.
  const auto first_replaced = std::ranges::find(kept_, false);
  const arrow::ArrayDataVector* const pieces =
      first_replaced == kept_.end() ? nullptr : &held_[first_replaced - kept_.begin()];
  size_t piece = 0;
  int64_t used = 0;  // Of that piece.
  const auto join = [&](const arrow::ArrayDataVector& read, const Rows& positions) -> Status {
    if (pieces == nullptr) return decoded_.Add(read);
    for (int64_t done = 0; done < positions.count;) {
      const int64_t count = std::min(positions.count - done, (*pieces)[piece]->length - used);
      arrow::ArrayDataVector columns(kept_.size());
      for (size_t i = 0; i < kept_.size(); ++i) {
        columns[i] = kept_[i] ? read[i]->Slice(done, count) : held_[i][piece]->Slice(used, count);
      }
      ARROW_RETURN_NOT_OK(decoded_.Add(columns));
      done += count;
      used += count;
      if (used < (*pieces)[piece]->length) continue;
      ++piece;
      used = 0;
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(Read(kept_, held_rows_, join));
  held_rows_ = {};
  held_.assign(kept_.size(), {});
  return Status::OK();
}

Status ColumnRewriter::Finish(std::vector<NewDataFile>& out) {
  ARROW_RETURN_NOT_OK(CloseFile());
  std::ranges::move(copied_files_, std::back_inserter(out));
  return decoded_.Finish(out);
}

}  // namespace skipstone::ducklake
