#include "ops/grouper.h"

#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "ops/accumulator.h"
#include "ops/key_table.h"

namespace skipstone::ops {
namespace {

constexpr uint32_t kUnseenCode = UINT32_MAX;
constexpr int64_t kUnpolledRows = 512 * kBlockRows;

// Keys that are all constants or dictionaries have few combinations of entries. Each has a code,
// and only its first row is hashed. Zero if there are too many codes for that to pay.
int64_t CountCodes(Columns keys, int64_t rows) {
  constexpr int64_t kRowsPerCode = 8;
  int64_t codes = 1;
  for (const expr::Vector& key : keys) {
    if (key.is_flat()) return 0;
    if (key.is_selected()) codes *= key.values()->length + 1;
    if (codes > 1 && codes > rows / kRowsPerCode) return 0;
  }
  return codes;
}

// A digit for each dictionary, whose highest value stands for a null index.
void ComputeCodes(Columns keys, int64_t begin, std::span<uint64_t> codes) {
  std::ranges::fill(codes, 0);
  for (const expr::Vector& key : keys) {
    if (!key.is_selected()) continue;
    const arrow::ArrayData& indices = *key.indices();
    const int32_t* const entries = indices.GetValues<int32_t>(1) + begin;
    const auto null = static_cast<uint32_t>(key.values()->length);
    const auto add_digit = [&](const auto& digit) {
      for (size_t i = 0; i < codes.size(); ++i) {
        codes[i] = (static_cast<uint32_t>(codes[i]) * (null + 1)) + digit(i);
      }
    };
    if (indices.MayHaveNulls()) {
      add_digit(
          [&](size_t i) -> uint32_t { return indices.IsNull(begin + i) ? null : entries[i]; });
    } else {
      add_digit([=](size_t i) -> uint32_t { return entries[i]; });
    }
  }
}

class HashGrouper final : public Grouper {
 public:
  HashGrouper(const Grouping& grouping, Operation& operation, runtime::MemoryBudget* share)
      : grouping_(grouping),
        operation_(operation),
        allowance_(operation.runtime().budget, "the groups of this query", share),
        buffers_(grouping.types.size()),
        cells_(grouping.types.size()) {
    for (Aggregate aggregate : grouping.aggregates) {
      aggregate.kind = Accumulator::FamilyOf(aggregate.kind);
      const auto found = std::ranges::find(states_, aggregate, &State::aggregate);
      state_of_.push_back(found - states_.begin());
      if (found != states_.end() || aggregate.kind == AggregateKind::kCountRows) continue;
      states_.push_back({aggregate, Accumulator::Make(aggregate, grouping.types[aggregate.column],
                                                      allowance_.Another())});
    }
  }

  Status Consume(Columns columns, int64_t rows) override { return Add(columns, rows, nullptr); }
  Status ConsumeRepeated(Columns columns, std::span<const int64_t> repeats) override {
    return Add(columns, std::ssize(repeats), repeats.data());
  }

  Status Merge(Sink& sink) override {
    const auto& other = static_cast<const HashGrouper&>(sink);
    Groups groups{nullptr, std::ssize(other.rows_)};
    if (groups.rows == 0) return Status::OK();
    Allowance scratch = allowance_.Another();
    std::vector<uint64_t> numbers;
    if (grouping_.num_keys > 0) {
      ARROW_RETURN_NOT_OK(scratch.Hold(BytesWithRoom(numbers, groups.rows)));
      numbers.resize(groups.rows);
      groups.numbers = numbers.data();
    }
    for (int64_t begin = 0; begin < std::ssize(numbers); begin += kBlockRows) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      for (int i = 0; i < grouping_.num_keys; ++i) cells_[i] = other.keys_.column(i).From(begin);
      ARROW_RETURN_NOT_OK(
          Insert(std::span(numbers).subspan(begin, std::min(kBlockRows, groups.rows - begin))));
    }
    ARROW_RETURN_NOT_OK(Resize());
    for (int64_t i = 0; i < groups.rows; ++i) rows_[groups[i]] += other.rows_[i];
    return EachState(other.memory_bytes(), [&](int64_t i) {
      return states_[i].accumulator->Merge(*other.states_[i].accumulator, groups);
    });
  }

  Result<int64_t> Finish() override {
    ARROW_RETURN_NOT_OK(Resize());
    ARROW_RETURN_NOT_OK(Account(0));
    ARROW_RETURN_NOT_OK(
        EachState(memory_bytes(), [&](int64_t i) { return states_[i].accumulator->Finish(); }));
    return num_groups();
  }

  Result<std::vector<expr::Vector>> Read(int64_t begin, int64_t end) const override {
    std::vector<expr::Vector> columns;
    const auto add = [&](Result<ArrayPtr> array) -> Status {
      ARROW_RETURN_NOT_OK(array);
      columns.push_back(expr::Vector::Flat(*std::move(array)));
      return Status::OK();
    };
    for (int i = 0; i < grouping_.num_keys; ++i) {
      const TypePtr& type = grouping_.types[i];
      ARROW_RETURN_NOT_OK(add(begin == end
                                  ? types::MakeNulls(type, 0)
                                  : ToArray(keys_.column(i).From(begin), end - begin, type)));
    }
    const auto rows = std::span(rows_).subspan(begin, end - begin);
    for (size_t i = 0; i < state_of_.size(); ++i) {
      const AggregateKind kind = grouping_.aggregates[i].kind;
      ARROW_RETURN_NOT_OK(add(kind == AggregateKind::kCountRows
                                  ? ToArray({.words = rows.data()}, end - begin, arrow::int64())
                                  : states_[state_of_[i]].accumulator->Results(kind, begin, rows)));
    }
    return columns;
  }

  int64_t memory_bytes() const override {
    int64_t bytes = allowance_.bytes();
    for (const State& state : states_) bytes += state.accumulator->memory_bytes();
    return bytes;
  }

 private:
  struct State {
    Aggregate aggregate;  // With its family as its kind.
    std::unique_ptr<Accumulator> accumulator;
  };

  int64_t num_groups() const { return grouping_.num_keys == 0 ? 1 : keys_.size(); }

  Status Add(Columns columns, int64_t rows, const int64_t* repeats) {
    const Columns keys = columns.first(grouping_.num_keys);
    group_of_code_.assign(keys.empty() ? 0 : CountCodes(keys, rows), kUnseenCode);
    // Without keys or arguments there is nothing to do for each row.
    const int64_t block = keys.empty() && states_.empty() ? rows : kBlockRows;
    for (int64_t begin = 0; begin < rows; begin += block) {
      // Rows that were only counted come by the billion.
      if (begin > 0 && begin % kUnpolledRows == 0) ARROW_RETURN_NOT_OK(operation_.Poll());
      Groups groups{nullptr, std::min(block, rows - begin), repeats ? repeats + begin : nullptr};
      if (!keys.empty()) {
        numbers_.resize(groups.rows);
        groups.numbers = numbers_.data();
        ARROW_RETURN_NOT_OK(NumberGroups(keys, begin));
      }
      ARROW_RETURN_NOT_OK(Resize());
      CountRows(groups, rows_);
      int last = -1;
      for (const State& state : states_) {
        const int column = state.aggregate.column;
        if (std::exchange(last, column) != column) {
          cells_[column] = buffers_[column].Read(columns[column], begin, groups.rows);
        }
        ARROW_RETURN_NOT_OK(state.accumulator->Add(groups, cells_[column]));
      }
    }
    return Status::OK();
  }

  Status Account(int64_t more) {
    return allowance_.Hold(keys_.memory_bytes(more) + BytesWithRoom(rows_, num_groups() + more));
  }

  // Of the keys in cells_.
  Status Insert(std::span<uint64_t> numbers) {
    ARROW_RETURN_NOT_OK(Account(std::ssize(numbers)));
    keys_.Insert(std::span(cells_).first(grouping_.num_keys), numbers);
    if (keys_.size() <= kMostRows) return Status::OK();
    return Error(ErrorKind::kQuery, "a query may have at most ", kMostRows, " groups");
  }

  // Fills numbers_ for the rows from `begin` on.
  Status NumberGroups(Columns keys, int64_t begin) {
    const auto insert = [&](int64_t first, std::span<uint64_t> numbers) {
      for (size_t i = 0; i < keys.size(); ++i) {
        cells_[i] = buffers_[i].Read(keys[i], first, std::ssize(numbers));
      }
      return Insert(numbers);
    };
    const std::span numbers(numbers_);
    if (group_of_code_.empty()) return insert(begin, numbers);
    ComputeCodes(keys, begin, numbers);
    uint32_t* const group_of_code = group_of_code_.data();
    for (size_t i = 0; i < numbers.size(); ++i) {
      uint32_t& group = group_of_code[numbers[i]];
      if (group == kUnseenCode) [[unlikely]] {
        ARROW_RETURN_NOT_OK(insert(begin + i, numbers.subspan(i, 1)));
        group = numbers[i];
      }
      numbers[i] = group;
    }
    return Status::OK();
  }

  Status Resize() {
    if (std::ssize(rows_) == num_groups()) return Status::OK();
    rows_.resize(num_groups());
    for (const State& state : states_) ARROW_RETURN_NOT_OK(state.accumulator->Resize(num_groups()));
    return Status::OK();
  }

  // On several threads, if the states take many `bytes`.
  Status EachState(int64_t bytes, const std::function<Status(int64_t)>& body) {
    return operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(states_), bytes >> 20, body);
  }

  const Grouping& grouping_;
  Operation& operation_;
  Allowance allowance_;
  KeyTable keys_;
  std::vector<int64_t> rows_;  // Of each group.
  std::vector<State> states_;
  std::vector<size_t> state_of_;  // For each aggregate that has an argument.

  // For the block at hand.
  std::vector<CellBuffer> buffers_;
  std::vector<Cells> cells_;
  std::vector<uint64_t> numbers_;
  std::vector<uint32_t> group_of_code_;
};

}  // namespace

std::unique_ptr<Grouper> MakeGrouper(const Grouping& grouping, Operation& operation,
                                     runtime::MemoryBudget* share) {
  return std::make_unique<HashGrouper>(grouping, operation, share);
}

}  // namespace skipstone::ops
