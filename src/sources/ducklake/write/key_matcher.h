// Finding the rows of a table that have the keys of some data, however many there are.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ops/key_table.h"
#include "skipstone/filter.h"
#include "sources/ducklake/read/lake_state.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/spool.h"

namespace skipstone::ducklake {

// Trivial, so that a list of them can be an Arrow buffer.
struct KeyMatch {
  int64_t file;
  int64_t position;
  int64_t data_row;

  auto operator<=>(const KeyMatch&) const = default;
};

// The places in `table` of the columns of a key. Refuses those that cannot be one.
Result<std::vector<size_t>> KeyColumns(const TableDefinition& table,
                                       const std::vector<std::string>& names);

// Keys that fit a share of the budget make one hash table, and a filter that lets the search skip.
// More are spread over bins by their hash, as the table's then are, and are matched bin by bin.
// Either way the table is read once.
class KeyMatcher {
 public:
  using Visitor = std::function<Status(std::vector<KeyMatch> matches)>;

  // REQUIRES: `operation` outlives this.
  explicit KeyMatcher(Operation& operation)
      : operation_(operation), keys_(operation, kSpoolParts), spread_(operation, kSpoolParts) {}

  Status SetKeys(const TableDefinition& table, const BatchFitter& fitter,
                 const std::vector<std::string>& names);
  bool IsKey(size_t column) const;

  // Takes the data's next rows, as the fitter gives them. Refuses a null key.
  Status Add(const arrow::ArrayDataVector& columns);
  // Ends the adding. Refuses a repeated key.
  Status Seal();

  // Among the rows that were written after the snapshot `since`. Threads call `visit` at once, and
  // never with nothing.
  Status Match(const LakeState& table, int64_t since, const Visitor& visit) const;

 private:
  static constexpr int64_t kSpoolParts = 32;

  struct Bin {
    ops::KeyTable keys;
    std::vector<int64_t> data_rows;  // By a key's number.
    runtime::Reservation charge;
  };

  Result<Bin> Build(const Spool& from, uint32_t bin) const;
  Result<std::vector<uint32_t>> BinsOf(const arrow::ArrayDataVector& columns) const;
  Result<std::vector<expr::Vector>> KeysOf(const arrow::ArrayDataVector& columns, int64_t first,
                                           int64_t rows) const;
  Status RepeatedKey(const arrow::ArrayDataVector& columns, int64_t row) const;
  Status ListKeys();
  Status Spread();
  // `columns` start with the keys, and `address` gives a row's file and position.
  Status Probe(const Bin& bin, const arrow::ArrayDataVector& columns,
               const std::function<KeyMatch(int64_t row)>& address, const Visitor& visit) const;

  Operation& operation_;
  std::vector<size_t> places_;
  std::vector<std::string> names_;
  int64_t rows_ = 0;
  // Both have the keys, and then the rows' numbers.
  Spool keys_;
  Spool spread_;
  uint32_t bins_ = 1;
  std::optional<Bin> only_bin_;
  Filter candidates_;  // Holds for every row whose key is here.
};

}  // namespace skipstone::ducklake
