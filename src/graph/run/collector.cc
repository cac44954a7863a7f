#include "graph/run/collector.h"

#include <algorithm>
#include <utility>

namespace skipstone::graph {
namespace {

constexpr int64_t kSpareRows = 64;
constexpr int64_t kSortRun = 64 << 10;
constexpr int64_t kAdmitRows = 4096;

int Directed(int order, const ResultOrder& key) {
  return key.descending ? (order < 0) - (order > 0) : order;
}

}  // namespace

Collector::Collector(const Projection& projection, int num_columns, Operation& operation)
    : projection_(projection),
      operation_(operation),
      wanted_(projection.skip +
              std::min(projection.limit.value_or(INT64_MAX), INT64_MAX - projection.skip)),
      ids_(num_columns),
      columns_(projection.columns.size()),
      allowance_(operation.runtime().budget, "the rows of this query") {
  for (const CypherExpression& item : projection.items) variables_ |= item.Variables();
}

int Collector::Compare(Columns a, int64_t i, Columns b, int64_t j) const {
  for (const ResultOrder& key : projection_.order) {
    if (const int order = CompareRows(*a[key.column], i, *b[key.column], j))
      return Directed(order, key);
  }
  return 0;
}

std::vector<const Values*> Collector::HeldColumns() const {
  std::vector<const Values*> held;
  held.reserve(columns_.size());
  for (const HeldValues& column : columns_) held.push_back(&column.values);
  return held;
}

std::vector<uint8_t> Collector::CouldBeWanted(const Values& first_key) const {
  const ResultOrder& key = projection_.order[0];
  const Values* bounds = &columns_[key.column].values;
  int64_t bound = bound_;
  std::vector<uint8_t> flags(first_key.size(), 1);
  if (bound < 0) {
    // Enough rows of the chunk itself give a bound, unless some may be repeats.
    if (first_key.size() <= wanted_ || !projection_.distinct_on.empty()) return flags;
    std::vector<uint32_t> rows = Sequence(0, first_key.size());
    std::ranges::nth_element(rows, rows.begin() + wanted_, [&](uint32_t i, uint32_t j) {
      return Directed(CompareRows(first_key, i, first_key, j), key) < 0;
    });
    bounds = &first_key;
    bound = rows[wanted_];
  }
  for (int64_t i = 0; i < first_key.size(); ++i) {
    flags[i] = Directed(CompareRows(first_key, i, *bounds, bound), key) <= 0;
  }
  return flags;
}

Status Collector::Add(MatchChunk& chunk, const ElementReaders& readers) {
  ChunkEvaluator evaluator(chunk, readers, operation_);
  std::vector<Values> columns(columns_.size());
  // The first sort key is the first column. Most rows lose by it, and need no other.
  size_t next = 0;
  if (!projection_.order.empty() && projection_.limit) {
    ARROW_ASSIGN_OR_RAISE(const Values first, evaluator.Evaluate(projection_.columns[next++]));
    const std::vector<uint8_t> flags = CouldBeWanted(first);
    columns[0] = first.Select(PositionsOf(flags));
    if (columns[0].size() == 0) return Status::OK();
    evaluator.Keep(flags);
  }
  for (; next < columns.size(); ++next) {
    ARROW_ASSIGN_OR_RAISE(columns[next], evaluator.Evaluate(projection_.columns[next]));
  }
  return Admit({chunk.size, std::move(chunk.ids), std::move(columns)});
}

Status Collector::Admit(MatchChunk chunk) {
  if (bound_ >= 0) {
    const std::vector<const Values*> given = PointersTo(chunk.inputs);
    const std::vector<const Values*> held = HeldColumns();
    std::vector<uint8_t> flags(chunk.size);
    for (int64_t i = 0; i < chunk.size; ++i) flags[i] = Compare(given, i, held, bound_) < 0;
    chunk = chunk.Select(PositionsOf(flags));
  }
  if (size_ + chunk.size > kMaxResultRows) {
    return Error(ErrorKind::kQuery, "a result may have at most ", kMaxResultRows, " rows");
  }
  Hold(chunk);
  if (!projection_.order.empty() && wanted_ > 0 && (size_ - kSpareRows) / 2 > wanted_)
    DropUnwanted();
  // With room for the row numbers that Finish() sorts.
  int64_t bytes = seen_.memory_bytes() + (size_ * 2 * int64_t{sizeof(uint32_t)});
  for (const auto& ids : ids_) bytes += static_cast<int64_t>(ids.capacity() * sizeof(ElementId));
  for (const HeldValues& column : columns_) bytes += column.memory_bytes();
  return allowance_.Hold(bytes);
}

void Collector::Hold(const MatchChunk& chunk) {
  std::vector<const Values*> keys;
  keys.reserve(projection_.distinct_on.size());
  for (const int column : projection_.distinct_on) keys.push_back(&chunk.inputs[column]);
  const std::vector<uint32_t> rows = keys.empty() ? Sequence(0, chunk.size) : seen_.InsertNew(keys);
  for (int i = 0; i < std::min<int>(kMaxVariables, static_cast<int>(ids_.size())); ++i) {
    if ((variables_ & Only(i)) == 0) continue;
    for (const uint32_t row : rows) ids_[i].push_back(chunk.ids[i][row]);
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    for (const uint32_t row : rows) columns_[i].Append(chunk.inputs[i], row);
  }
  size_ += std::ssize(rows);
}

// A row that is dropped may be forgotten for DISTINCT too: the bound keeps its repeats out.
void Collector::DropUnwanted() {
  std::vector<uint32_t> rows = Sequence(0, size_);
  const std::vector<const Values*> held = HeldColumns();
  std::ranges::nth_element(rows, rows.begin() + (wanted_ - 1),
                           [&](uint32_t i, uint32_t j) { return Compare(held, i, held, j) < 0; });
  rows.resize(wanted_);
  const MatchChunk kept = Rows(rows);
  const std::vector<HeldValues> old_text =
      std::exchange(columns_, std::vector<HeldValues>(held.size()));
  for (auto& ids : ids_) ids.clear();
  seen_ = KeyTable();
  size_ = 0;
  Hold(kept);
  bound_ = wanted_ - 1;
}

Status Collector::Merge(const Collector& other) {
  for (int64_t begin = 0; begin < other.size_ && !is_full(); begin += kAdmitRows) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    ARROW_RETURN_NOT_OK(
        Admit(other.Rows(Sequence(begin, std::min(other.size_, begin + kAdmitRows)))));
  }
  return Status::OK();
}

MatchChunk Collector::Rows(std::span<const uint32_t> rows) const {
  MatchChunk chunk{std::ssize(rows), std::vector<std::vector<ElementId>>(ids_.size())};
  for (size_t i = 0; i < ids_.size(); ++i) {
    if (!ids_[i].empty()) chunk.ids[i] = Pick(ids_[i], rows);
  }
  for (const HeldValues& column : columns_) chunk.inputs.push_back(column.values.Select(rows));
  return chunk;
}

// Runs are sorted and then merged in pairs, which lets all threads work and Ctrl-C come between.
Status Collector::Sort(std::vector<uint32_t>& rows) const {
  const std::vector<const Values*> held = HeldColumns();
  const auto before = [&](uint32_t i, uint32_t j) { return Compare(held, i, held, j) < 0; };
  const auto at = [&](int64_t position) { return rows.begin() + std::min(position, size_); };
  for (int64_t width = kSortRun; width == kSortRun || width / 2 < size_; width *= 2) {
    const int64_t runs = (size_ + width - 1) / width;
    ARROW_RETURN_NOT_OK(operation_.ParallelFor(runtime::Pool::kCpu, runs, runs, [&](int64_t run) {
      const int64_t begin = run * width;
      if (width == kSortRun) {
        std::sort(at(begin), at(begin + width), before);
      } else {
        std::inplace_merge(at(begin), at(begin + (width / 2)), at(begin + width), before);
      }
      return Status::OK();
    }));
  }
  return Status::OK();
}

Result<std::vector<uint32_t>> Collector::Finish() {
  std::vector<uint32_t> rows = Sequence(0, size_);
  if (!projection_.order.empty()) ARROW_RETURN_NOT_OK(Sort(rows));
  rows.resize(std::min(size_, wanted_));
  rows.erase(rows.begin(), rows.begin() + std::min(projection_.skip, std::ssize(rows)));
  return rows;
}

}  // namespace skipstone::graph
