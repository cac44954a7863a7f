#include "scan/group_reader.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/sort_unique.h"

namespace skipstone::scan {
namespace {

// Enough to hide the cost of a batch, and few enough that its codes and masks stay in cache.
constexpr int64_t kBatchRows = 64 << 10;
// A filter learns the best order of its parts from this many.
constexpr int64_t kTrialRows = 16 << 10;
// Finding out how large rows are may load a dictionary. For this few rows it is not worth that.
constexpr int64_t kFewRows = 16;

format::Reach ReachOf(const prune::RowSelection& rows, const format::RowGroup& group) {
  if (rows.num_matched_rows() == group.num_rows) return format::Reach::kAll;
  return 8 * rows.num_rows() > group.num_rows ? format::Reach::kFiltered : format::Reach::kFew;
}

}  // namespace

GroupReader::GroupReader(const plan::Query& query, const table::OpenedFile& file, int group,
                         prune::RowSelection rows, std::vector<int> conjuncts)
    : query_(query),
      selection_(std::move(rows)),
      conjuncts_(std::move(conjuncts)),
      columns_(file, group, query.options.decoder, ReachOf(selection_, file.row_groups()[group])),
      output_columns_(query.output),
      group_rows_(file.row_groups()[group].num_rows),
      measures_(8 * selection_.num_rows() > group_rows_ && selection_.num_matched_rows() > 1),
      ranges_(selection_.ranges()),
      held_(query.columns.size()) {
  SortUnique(output_columns_);
  if (query.gives_codes || query.convert || query.projection) coded_columns_ = output_columns_;
  for (int input = 0; query.projection && input < std::ssize(query.output); ++input) {
    if (query.projection->Passes(input)) std::erase(coded_columns_, query.output[input]);
  }
}

Result<std::shared_ptr<arrow::RecordBatch>> GroupReader::Next(const BatchLimits& limits) {
  auto batch = CatchExceptions([&] { return Step(limits); });
  // If the file was rewritten meanwhile, that is the cause of whatever else went wrong.
  ARROW_RETURN_NOT_OK(columns_.file().reader().CheckUnchanged());
  return InFile(columns_.file().path(), std::move(batch));
}

Result<std::shared_ptr<arrow::RecordBatch>> GroupReader::Step(const BatchLimits& limits) {
  if (emitted_ == batch_.rows().count) {
    if (output_columns_.empty() && ranges_.front().matched) return CountMatched(limits.rows);
    ARROW_RETURN_NOT_OK(FindMatches(limits));
  }
  if (emitted_ == batch_.rows().count) return nullptr;
  return Emit(limits);
}

std::shared_ptr<arrow::RecordBatch> GroupReader::CountMatched(int64_t max_rows) {
  int64_t rows = 0;
  while (!ranges_.empty() && ranges_.front().matched && rows < max_rows) {
    const int64_t begin = std::max(next_row_, ranges_.front().begin);
    next_row_ = begin + std::min(ranges_.front().end - begin, max_rows - rows);
    rows += next_row_ - begin;
    if (next_row_ == ranges_.front().end) ranges_ = ranges_.subspan(1);
  }
  return arrow::RecordBatch::Make(query_.schema, rows, arrow::ArrayDataVector());
}

Status GroupReader::FindMatches(const BatchLimits& limits) {
  std::ranges::fill(held_, nullptr);
  if (ranges_.front().matched) {
    batch_.CutFrom(ranges_, next_row_, std::min(kBatchRows, limits.rows));
    emitted_ = 0;
    return Status::OK();
  }

  if (!filter_) {
    const int64_t to_test = selection_.num_rows() - selection_.num_matched_rows();
    ARROW_ASSIGN_OR_RAISE(filter_, RowFilter::Make(query_, columns_, conjuncts_, to_test));
    if (query_.options.skip) {
      ARROW_ASSIGN_OR_RAISE(const bool none, filter_->DictionaryRulesOutAll());
      if (none) ranges_ = {};
      if (none) return Status::OK();
    }
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t fit, columns_.RowsThatFit(filter_->columns(), limits.bytes));
  batch_.CutFrom(ranges_, next_row_,
                 std::min(filter_->is_untried() ? kTrialRows : kBatchRows, fit));
  emitted_ = 0;
  return filter_->Apply(batch_, held_);
}

// Even a few rows can be too many, if their values are large.
Result<bool> GroupReader::MustMeasure(int64_t rows, int64_t most_bytes) const {
  if (measures_ || rows > kFewRows) return true;
  if (rows == 1) return false;
  int64_t row_bytes = 0;
  for (const int column : output_columns_) {
    ARROW_ASSIGN_OR_RAISE(const int64_t stored, columns_.StoredBytes(column));
    row_bytes += std::min(stored / group_rows_, most_bytes);
  }
  return row_bytes > most_bytes / rows;
}

Result<std::shared_ptr<arrow::RecordBatch>> GroupReader::Emit(const BatchLimits& limits) {
  std::vector<int> unread = output_columns_;
  std::erase_if(unread, [&](int column) { return held_[column] != nullptr; });
  Rows rows = batch_.rows().Slice(emitted_, std::min(batch_.rows().count - emitted_, limits.rows));
  ARROW_RETURN_NOT_OK(columns_.Expect(unread, rows));
  ARROW_ASSIGN_OR_RAISE(measures_, MustMeasure(rows.count, limits.bytes));
  if (measures_ && !output_columns_.empty()) {
    ARROW_ASSIGN_OR_RAISE(const int64_t fit, columns_.RowsThatFit(output_columns_, limits.bytes));
    // Equal parts, so that no sliver is left for last.
    const int64_t parts = (rows.count + fit - 1) / fit;
    rows.count = (rows.count + parts - 1) / parts;
  }

  ARROW_ASSIGN_OR_RAISE(auto output, ReadOutput(std::move(unread), rows, limits.parallel));
  if (query_.projection) {
    ARROW_ASSIGN_OR_RAISE(output, query_.projection->Apply(output, rows.count, memo_));
  }
  for (int i = 0; query_.convert && i < std::ssize(output); ++i) {
    ARROW_ASSIGN_OR_RAISE(output[i], query_.convert(output[i], *query_.schema->field(i)));
  }
  emitted_ += rows.count;
  last_rows_ = rows;
  return arrow::RecordBatch::Make(query_.schema, rows.count, std::move(output));
}

Result<arrow::ArrayDataVector> GroupReader::ReadOutput(std::vector<int> unread, const Rows& rows,
                                                       bool parallel) {
  const auto is_coded = [&](int column) {
    return std::ranges::binary_search(coded_columns_, column);
  };
  const auto coded = std::ranges::partition(unread, std::not_fn(is_coded));
  const auto plain = std::span(unread.begin(), coded.begin());
  std::vector<ArrayPtr> arrays(held_.size());
  ARROW_RETURN_NOT_OK(columns_.Read(plain, rows, format::Form::kPlain, parallel, arrays));
  const format::Form form = query_.convert ? format::Form::kNarrow : format::Form::kEncoded;
  ARROW_RETURN_NOT_OK(columns_.Read(coded, rows, form, parallel, arrays));
  for (const int column : output_columns_) {
    const TypePtr& type = query_.columns[column].type;
    ArrayPtr& array = arrays[column];
    if (held_[column]) array = held_[column]->Slice(emitted_, rows.count);
    if (query_.convert) continue;
    if (IsEncoded(*array, *type)) {
      if (is_coded(column)) continue;
      ARROW_ASSIGN_OR_RAISE(array, Decoded(array, *type));
    }
    if (array->type != type) array = types::WithType(array, type);
  }
  arrow::ArrayDataVector output;
  output.reserve(query_.output.size());
  for (const int column : query_.output) output.push_back(arrays[column]);
  return output;
}

}  // namespace skipstone::scan
