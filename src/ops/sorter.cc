#include "ops/sorter.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/key_sort.h"
#include "runtime/polling_order.h"

namespace skipstone::ops {
namespace {

constexpr int64_t kSpareRows = 64;
constexpr int64_t kAdmitRows = 4096;
// Up to this many rows are sorted by comparing them, and more by their keys' digits.
constexpr int64_t kComparedRows = 128;
constexpr int64_t kSortBytesPerRow = 32;

using Table = std::span<const Cells>;

inline int CompareBy(const SortKey& key, const Cells& a, int64_t i, const Cells& b, int64_t j) {
  if (a.IsNull(i) || b.IsNull(j)) return (a.IsNull(i) - b.IsNull(j)) * (key.nulls_first ? -1 : 1);
  return key.descending ? CompareCells(b, j, a, i) : CompareCells(a, i, b, j);
}

int CompareRows(std::span<const SortKey> keys, Table a, int64_t i, Table b, int64_t j) {
  for (const SortKey& key : keys) {
    if (const int order = CompareBy(key, a[key.column], i, b[key.column], j)) return order;
  }
  return 0;
}

// Text takes a word for each seven bytes, and its last has fewer. The low byte says how many.
constexpr int64_t kBytesInWord = 7;

int64_t WordsOfValue(const Cells& cells, int64_t row) {
  if (cells.form < Form::kText) return WordsIn(cells.form);
  return (std::ssize(cells.texts[row]) / kBytesInWord) + 1;
}

uint64_t WordOfValue(const Cells& cells, int64_t row, int64_t depth) {
  if (cells.form < Form::kWide) return cells.Key(row) ^ INT64_MIN;
  if (cells.form == Form::kWide) {
    return depth == 0 ? cells.words[(2 * row) + 1] ^ INT64_MIN : cells.words[2 * row];
  }
  const std::string_view part = cells.texts[row].substr(depth * kBytesInWord, kBytesInWord);
  return runtime::WordOf(part, 0).value_or(0) | part.size();
}

Result<std::vector<int64_t>> SortCells(Table columns, int64_t rows, std::span<const SortKey> keys,
                                       Operation& operation) {
  if (rows <= kComparedRows) {
    std::vector<int64_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, [&](int64_t i, int64_t j) { return CompareRows(keys, columns, i, columns, j) < 0; });
    return order;
  }
  const runtime::KeyWords words = [&](int64_t row, int64_t depth) -> std::optional<uint64_t> {
    for (const SortKey& key : keys) {
      const Cells& cells = columns[key.column];
      if (cells.nulls != nullptr && depth-- == 0) return cells.IsNull(row) != key.nulls_first;
      if (cells.IsNull(row)) continue;
      const int64_t count = WordsOfValue(cells, row);
      if (depth < count) return WordOfValue(cells, row, depth) ^ (key.descending ? UINT64_MAX : 0);
      depth -= count;
    }
    return std::nullopt;
  };
  return runtime::SortByKeys(rows, words, operation);
}

std::vector<uint32_t> Numbers(int64_t begin, int64_t end) {
  std::vector<uint32_t> rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

// Keeps the rows that do not come after row `bound` of `bounds`.
void KeepUpTo(const SortKey key, const Cells cells, const Cells& bounds, int64_t bound,
              std::vector<uint32_t>& rows) {
  if (cells.form >= Form::kWide || cells.nulls != nullptr || bounds.IsNull(bound)) {
    std::erase_if(rows, [&](uint32_t i) { return CompareBy(key, cells, i, bounds, bound) > 0; });
    return;
  }
  const int64_t flip = key.descending ? -1 : 0;
  const int64_t last = bounds.Key(bound) ^ flip;
  std::erase_if(rows, [&](uint32_t i) { return (cells.Key(i) ^ flip) > last; });
}

}  // namespace

Result<std::vector<int64_t>> SortRows(Columns columns, int64_t rows, std::span<const SortKey> keys,
                                      Operation& operation) {
  std::vector<CellBuffer> buffers(columns.size());
  std::vector<Cells> cells(columns.size());
  for (const SortKey& key : keys) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    cells[key.column] = buffers[key.column].Read(columns[key.column]);
  }
  return SortCells(cells, rows, keys, operation);
}

Sorter::Sorter(const Ordering& ordering, Operation& operation, runtime::MemoryBudget* share)
    : ordering_(ordering),
      operation_(operation),
      wanted_(ordering.offset +
              std::min(ordering.limit.value_or(INT64_MAX), INT64_MAX - ordering.offset)),
      buffers_(ordering.types.size()),
      allowance_(operation.runtime().budget, "the rows of this query", share) {
  columns_.reserve(ordering.types.size());
  for (const TypePtr& type : ordering.types) columns_.emplace_back(FormOf(*type));
}

bool Sorter::is_full() const { return ordering_.keys.empty() ? size_ >= wanted_ : wanted_ == 0; }

std::vector<Cells> Sorter::Held(int64_t begin) const {
  std::vector<Cells> held(columns_.size());
  for (size_t i = 0; i < held.size(); ++i) held[i] = columns_[i].cells().From(begin);
  return held;
}

std::vector<uint32_t> Sorter::Contenders(const expr::Vector& first_key) {
  if (wanted_ == 0) return {};
  const SortKey& key = ordering_.keys[0];
  const Cells cells = buffers_[key.column].Read(first_key);
  std::vector<uint32_t> rows = Numbers(0, first_key.size());
  if (bound_ >= 0) KeepUpTo(key, cells, columns_[key.column].cells(), bound_, rows);
  // Enough of the rows themselves give a bound, unless some may be repeats.
  if (!ordering_.distinct_on.empty() || (std::ssize(rows) - kSpareRows) / 2 <= wanted_) return rows;
  const auto narrow_by = [&](std::vector<uint32_t> some) {
    std::ranges::nth_element(some, some.begin() + (wanted_ - 1), [&](uint32_t i, uint32_t j) {
      return CompareBy(key, cells, i, cells, j) < 0;
    });
    KeepUpTo(key, cells, cells, some[wanted_ - 1], rows);
  };
  // Those at both ends go first: if the rows are sorted either way, the best are among them.
  if (const int64_t few = wanted_ + kSpareRows; std::ssize(rows) > 8 * few) {
    std::vector<uint32_t> ends(rows.begin(), rows.begin() + few);
    ends.insert(ends.end(), rows.end() - few, rows.end());
    narrow_by(std::move(ends));
  }
  narrow_by(rows);
  return rows;
}

Result<ArrayPtr> Sorter::Cutoff() {
  if (wanted_ == 0 || size_ < wanted_) return nullptr;
  if (size_ > wanted_ || bound_ < 0) ARROW_RETURN_NOT_OK(DropUnwanted());
  const int column = ordering_.keys[0].column;
  return ToArray(columns_[column].cells().From(bound_), 1, ordering_.types[column]);
}

Status Sorter::Consume(Columns columns, int64_t rows) {
  if (is_full()) return Status::OK();
  std::vector<expr::Vector> contenders;
  if (ordering_.limit && !ordering_.keys.empty() && rows > kSpareRows) {
    const std::vector<uint32_t> kept = Contenders(columns[ordering_.keys[0].column]);
    if (kept.empty()) return Status::OK();
    if (std::ssize(kept) < rows / 2) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr selection, expr::MakeSelection(kept));
      for (const expr::Vector& column : columns) {
        ARROW_ASSIGN_OR_RAISE(contenders.emplace_back(), column.Select(selection));
      }
      columns = contenders;
      rows = std::ssize(kept);
    }
  }
  std::vector<Cells> cells(columns.size());
  for (int64_t begin = 0; begin < rows && !is_full(); begin += kAdmitRows) {
    const int64_t count = std::min(kAdmitRows, rows - begin);
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = buffers_[i].Read(columns[i], begin, count);
    ARROW_RETURN_NOT_OK(Admit(cells, count));
  }
  return Status::OK();
}

Status Sorter::Merge(Sink& other) {
  const auto& from = static_cast<const Sorter&>(other);
  for (int64_t begin = 0; begin < from.size_ && !is_full(); begin += kAdmitRows) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    ARROW_RETURN_NOT_OK(Admit(from.Held(begin), std::min(kAdmitRows, from.size_ - begin)));
  }
  return Status::OK();
}

Status Sorter::Account(int64_t more) {
  int64_t bytes = ordering_.distinct_on.empty() ? 0 : seen_.memory_bytes(more);
  for (const HeldCells& column : columns_) bytes += column.memory_bytes(more);
  return allowance_.Hold(bytes + BytesWithRoom(result_, size_ + more));
}

Status Sorter::Admit(std::span<const Cells> columns, int64_t count) {
  if (size_ + count > kMostRows) {
    return Error(ErrorKind::kQuery, "a result may have at most ", kMostRows, " rows");
  }
  std::vector<uint32_t> rows;
  if (ordering_.distinct_on.empty()) {
    rows = Numbers(0, ordering_.keys.empty() ? std::min(count, wanted_ - size_) : count);
  } else {
    ARROW_RETURN_NOT_OK(Account(count));
    rows = NewRows(columns, count);
  }
  if (bound_ >= 0) {
    std::erase_if(rows, [&, held = Held()](uint32_t row) {
      return CompareRows(ordering_.keys, columns, row, held, bound_) >= 0;
    });
  }
  ARROW_RETURN_NOT_OK(Account(std::ssize(rows)));
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].AppendRows(columns[i], rows);
  size_ += std::ssize(rows);
  const bool crowded = (std::max(size_, seen_.size()) - kSpareRows) / 2 > wanted_;
  return crowded && !ordering_.keys.empty() ? DropUnwanted() : Status::OK();
}

std::vector<uint32_t> Sorter::NewRows(std::span<const Cells> columns, int64_t count) {
  std::vector<Cells> keys;
  keys.reserve(ordering_.distinct_on.size());
  for (const int column : ordering_.distinct_on) keys.push_back(columns[column]);
  return seen_.InsertNew(keys, count);
}

// A row that is dropped may be forgotten for DISTINCT too: the bound keeps its repeats out.
Status Sorter::DropUnwanted() {
  std::vector<uint32_t> rows = Numbers(0, size_);
  const std::vector<Cells> held = Held();
  const Operation::Scope scope(operation_);
  ARROW_RETURN_NOT_OK(runtime::WithPollingLess([&](auto less) {
    std::ranges::nth_element(rows, rows.begin() + (wanted_ - 1), [&](uint32_t i, uint32_t j) {
      const int order = CompareRows(ordering_.keys, held, i, held, j);
      return order == 0 ? less(i, j) : less(order, 0);
    });
  }));
  // The rest keep their order, so that the sort is stable.
  const uint32_t last = rows[wanted_ - 1];
  std::vector<bool> wanted(size_);
  for (int64_t i = 0; i < wanted_; ++i) wanted[rows[i]] = true;
  rows = Numbers(0, size_);
  std::erase_if(rows, [&](uint32_t row) { return !wanted[row]; });
  for (size_t i = 0; i < columns_.size(); ++i) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    HeldCells kept(held[i].form);
    kept.AppendRows(held[i], rows);
    columns_[i] = std::move(kept);
  }
  size_ = wanted_;
  bound_ = std::ranges::lower_bound(rows, last) - rows.begin();
  if (!ordering_.distinct_on.empty()) {
    seen_ = KeyTable();
    NewRows(Held(), size_);
  }
  return Account(0);
}

Result<int64_t> Sorter::Finish() {
  seen_ = KeyTable();
  ARROW_RETURN_NOT_OK(Account(0));
  const int64_t end = std::min(size_, wanted_);
  const int64_t begin = std::min(end, ordering_.offset);
  if (ordering_.keys.empty()) {
    result_ = Numbers(begin, end);
    return end - begin;
  }
  Allowance scratch = allowance_.Another();
  ARROW_RETURN_NOT_OK(scratch.Hold(size_ * kSortBytesPerRow));
  ARROW_ASSIGN_OR_RAISE(const auto order, SortCells(Held(), size_, ordering_.keys, operation_));
  result_.assign(order.begin() + begin, order.begin() + end);
  return end - begin;
}

Result<ArrayPtr> Sorter::ReadColumn(size_t column, int64_t begin, int64_t end) const {
  return ToArray(columns_[column].cells(), std::span(result_).subspan(begin, end - begin),
                 ordering_.types[column]);
}

Result<std::vector<expr::Vector>> Sorter::Read(int64_t begin, int64_t end) const {
  std::vector<expr::Vector> columns(columns_.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr array, ReadColumn(i, begin, end));
    columns[i] = expr::Vector::Flat(std::move(array));
  }
  return columns;
}

}  // namespace skipstone::ops
