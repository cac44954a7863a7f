// Applying a filter inside one row group: one conjunct at a time, each on the rows still standing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/query.h"
#include "scan/batch_rows.h"
#include "scan/group_columns.h"

namespace skipstone::scan {

class RowFilter {
 public:
  // Applies the query's conjuncts at `conjuncts` to about `rows` rows in all.
  // REQUIRES: `query` and `columns` outlive this.
  static Result<RowFilter> Make(const plan::Query& query, GroupColumns& columns,
                                std::span<const int> conjuncts, int64_t rows);

  // Every column that it may read.
  const std::vector<int>& columns() const { return all_columns_; }
  // Whether it has several parts, and has yet to see how they fare.
  bool is_untried() const { return untried_ && steps_.size() > 1; }

  // Whether a dictionary that holds all of a column's values shows that no row matches.
  Result<bool> DictionaryRulesOutAll();

  // Narrows `batch` to the rows that match. `held` is parallel to Query::columns and starts empty.
  // It ends with the surviving rows of the output columns that were read on the way, maybe encoded.
  Status Apply(BatchRows& batch, std::span<ArrayPtr> held);

 private:
  struct Step {
    const filter::Conjunct* conjunct = nullptr;
    double bytes = 0;  // That its columns store for a row.
    int64_t tested = 0;
    int64_t passed = 0;
    int64_t nanoseconds = 0;  // Spent on computing, once the rows were read.
    // The outcome for each entry of the column's dictionary, and for null.
    ArrayPtr dictionary;
    std::vector<uint8_t> by_code;
    uint8_t of_null = 0;
    bool entry_failed = false;  // Then only rows are tested, since no live one may use that entry.
  };

  RowFilter(const plan::Query& query, GroupColumns& columns, int64_t rows)
      : query_(&query), columns_(&columns), rows_(rows) {}

  void OrderSteps();
  // Reads the step's one column into `held`, and narrows `batch` to the rows that may hold its
  // needle, or lie in its range. False if that would not pay, and nothing was read.
  Result<bool> Search(const Step& step, BatchRows& batch, std::span<ArrayPtr> held);
  // Narrows `batch`, and the columns that are in hand, to the rows of `mask_`.
  Status Narrow(BatchRows& batch, std::span<ArrayPtr> held);
  Status Test(Step& step, std::span<ArrayPtr> held);
  // False if the dictionary is too large for testing its entries to pay, or one of them fails.
  Result<bool> TestDictionary(Step& step, const ArrayPtr& dictionary);

  const plan::Query* query_;
  GroupColumns* columns_;
  int64_t rows_;
  bool untried_ = true;
  std::vector<Step> steps_;
  std::vector<int> all_columns_;
  // Both are parallel to BoundFilter::columns.
  std::vector<int> uses_;  // By steps and by the output.
  std::vector<ArrayPtr> arguments_;
  std::vector<uint8_t> mask_;
  std::vector<int> in_hand_;  // The columns of the batch that were read.
};

}  // namespace skipstone::scan
