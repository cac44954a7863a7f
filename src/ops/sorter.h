// ORDER BY, with DISTINCT, OFFSET and LIMIT. With a limit it is the top-k operator.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ops/allowance.h"
#include "ops/key_table.h"
#include "ops/sink.h"

namespace skipstone::ops {

// NaN is above every number. Inside a list or a struct, null is above every value.
struct SortKey {
  int column = 0;
  bool descending = false;
  bool nulls_first = false;  // Whatever the direction. In Cypher it equals `descending`.
};

struct Ordering {
  std::vector<TypePtr> types;  // Of the columns that the sink is given. None is a dictionary type.
  std::vector<SortKey> keys;   // Without any, rows stay in the order in which they came.
  // Keeps one of the rows that are equal in these columns. REQUIRES: such rows tie in `keys`.
  std::vector<int> distinct_on;
  int64_t offset = 0;
  std::optional<int64_t> limit;
};

// The numbers from 0 to `rows` - 1 in the order of the keys. Those that tie keep their order.
// Only the columns that the keys name are read.
Result<std::vector<int64_t>> SortRows(Columns columns, int64_t rows, std::span<const SortKey> keys,
                                      Operation& operation);

// Its result has the columns that it was given. Under a limit it holds about twice as many rows as
// are wanted. To fetch columns only for the winners, give it the rows' ids or addresses instead.
class Sorter final : public Sink {
 public:
  // REQUIRES: the arguments outlive it, and the types are holdable. For `share`, see Allowance.
  Sorter(const Ordering& ordering, Operation& operation, runtime::MemoryBudget* share = nullptr);

  // The rows that may be wanted, judged by their first key alone, in ascending order. Most rows
  // lose by it, and need no other column. REQUIRES: there are keys.
  std::vector<uint32_t> Contenders(const expr::Vector& first_key);
  // The first key of a row that later rows must come before, as an array of one value. Null until
  // there are enough rows. REQUIRES: there are keys.
  Result<ArrayPtr> Cutoff();

  Status Consume(Columns columns, int64_t rows) override;
  bool is_full() const override;
  Status Merge(Sink& other) override;
  Result<int64_t> Finish() override;
  Result<std::vector<expr::Vector>> Read(int64_t begin, int64_t end) const override;
  Result<ArrayPtr> ReadColumn(size_t column, int64_t begin, int64_t end) const;
  int64_t memory_bytes() const override { return allowance_.bytes(); }

 private:
  std::vector<uint32_t> NewRows(std::span<const Cells> columns, int64_t count);
  Status Admit(std::span<const Cells> columns, int64_t count);
  Status DropUnwanted();
  Status Account(int64_t more);
  std::vector<Cells> Held(int64_t begin = 0) const;

  const Ordering& ordering_;
  Operation& operation_;
  int64_t wanted_;  // With those to be skipped.
  int64_t size_ = 0;
  std::vector<CellBuffer> buffers_;
  std::vector<HeldCells> columns_;
  KeyTable seen_;
  int64_t bound_ = -1;  // A held row that a new one must come before, once there are enough.
  std::vector<uint32_t> result_;
  Allowance allowance_;
};

}  // namespace skipstone::ops
