#include "table/row_numbering.h"

#include <algorithm>
#include <utility>

#include "base/short_lock.h"

namespace skipstone::table {

RowNumbering::RowNumbering(int64_t files, const TableSchema& schema, CountRows count_rows)
    : files_(files),
      schema_(schema),
      count_rows_(std::move(count_rows)),
      starts_(std::make_shared<std::vector<int64_t>>(1)) {}

RowNumbering::Starts RowNumbering::starts() const {
  const ShortLock lock(&starts_);
  return starts_;
}

std::optional<prune::RowRange> RowNumbering::RowsOf(int64_t file) const {
  const ShortLock lock(&starts_);
  if (file + 1 >= std::ssize(*starts_)) return std::nullopt;
  return prune::RowRange{(*starts_)[file], (*starts_)[file + 1]};
}

Result<bool> RowNumbering::Learn(int64_t files, Operation& operation) const {
  const Starts before = starts();
  const int64_t known = std::ssize(*before) - 1;
  if (files <= known) return false;

  const auto after = std::make_shared<std::vector<int64_t>>(*before);
  after->resize(files + 1);
  ARROW_RETURN_NOT_OK(count_rows_(known, std::span(*after).subspan(known + 1), operation));
  for (int64_t file = known; file < files; ++file) {
    if (__builtin_add_overflow((*after)[file], (*after)[file + 1], &(*after)[file + 1])) {
      return Corrupt("the table's files claim more rows than row ids can number");
    }
  }

  const ShortLock lock(&starts_);
  if (after->size() > starts_->size()) starts_ = after;
  return true;
}

Result<std::shared_ptr<const prune::Evidence>> RowNumbering::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> undecided,
    Operation& /*operation*/) const {
  if (schema_.meta_column(column.indices[0]) != MetaColumn::kRowId) return nullptr;
  const Starts known = starts();
  auto evidence = std::make_shared<prune::Evidence>(types::Domain::kInteger, files_);
  for (const int64_t file : undecided) {
    evidence->facts[file] = prune::Evidence::kNoNulls;
    if (file + 1 >= std::ssize(*known)) {
      evidence->SetMin(file, types::Int128{known->back()});
      continue;
    }
    // Any bounds are true of an empty file, as long as they are in order.
    evidence->SetMin(file, types::Int128{(*known)[file]});
    evidence->SetMax(file, types::Int128{std::max((*known)[file], (*known)[file + 1] - 1)});
  }
  return evidence;
}

Result<std::vector<RowAddress>> RowNumbering::Locate(std::span<const int64_t> row_ids,
                                                     Operation& operation) const {
  Starts known = starts();
  while (!row_ids.empty() && row_ids.back() >= known->back() && std::ssize(*known) <= files_) {
    // Expect the next files to be like those seen, but at most double the number read.
    const int64_t seen = std::ssize(*known) - 1;
    const int64_t typical = std::max<int64_t>(known->back() / std::max<int64_t>(seen, 1), 1);
    const int64_t more = std::min(seen, (row_ids.back() - known->back()) / typical) + 1;
    ARROW_RETURN_NOT_OK(Learn(std::min(seen + more, files_), operation));
    known = starts();
  }

  std::vector<RowAddress> addresses(row_ids.size());
  auto next_start = known->begin();
  for (size_t i = 0; i < row_ids.size(); ++i) {
    const int64_t id = row_ids[i];
    if (id < 0 || id >= known->back()) continue;
    if (id >= *next_start) next_start = std::upper_bound(next_start, known->end(), id);
    addresses[i] = {next_start - known->begin() - 1, id - *(next_start - 1)};
  }
  return addresses;
}

}  // namespace skipstone::table
