// Reading the selected rows of one row group: filter columns first, the rest for survivors only.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/query.h"
#include "prune/row_selection.h"
#include "scan/batch_rows.h"
#include "scan/group_columns.h"
#include "scan/row_filter.h"

namespace skipstone::scan {

struct BatchLimits {
  int64_t rows = INT64_MAX;
  int64_t bytes = 0;      // Roughly. One row is always allowed.
  bool parallel = false;  // Other threads are idle, and may decode columns of this batch.
};

class GroupReader {
 public:
  // `rows` count from the start of the row group. Those not marked as matched are tested with the
  // query's conjuncts at `conjuncts`. REQUIRES: `query` and `file` outlive this.
  GroupReader(const plan::Query& query, const table::OpenedFile& file, int group,
              prune::RowSelection rows, std::vector<int> conjuncts);

  // Does one batch of work. Null if no row of it matched. Errors name the file.
  // REQUIRES: !done(), and limits.rows >= 1.
  Result<std::shared_ptr<arrow::RecordBatch>> Next(const BatchLimits& limits);
  bool done() const { return ranges_.empty() && emitted_ == batch_.rows().count; }

  // The rows of the last batch that Next() returned, if they were tested.
  Rows last_rows() const { return last_rows_; }

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> Step(const BatchLimits& limits);
  Status FindMatches(const BatchLimits& limits);
  Result<bool> MustMeasure(int64_t rows, int64_t most_bytes) const;
  Result<std::shared_ptr<arrow::RecordBatch>> Emit(const BatchLimits& limits);
  Result<arrow::ArrayDataVector> ReadOutput(std::vector<int> unread, const Rows& rows,
                                            bool parallel);
  std::shared_ptr<arrow::RecordBatch> CountMatched(int64_t max_rows);

  const plan::Query& query_;
  prune::RowSelection selection_;
  std::vector<int> conjuncts_;
  GroupColumns columns_;
  std::optional<RowFilter> filter_;
  std::vector<int> output_columns_;  // Each once.
  std::vector<int> coded_columns_;   // Those of them that may stay dictionary codes.
  int64_t group_rows_;
  bool measures_;  // Whether it finds out how large rows are, however few are left.

  // What is left of the selection.
  std::span<const prune::RowRange> ranges_;
  int64_t next_row_ = 0;
  // Matching rows, of which the first `emitted_` have been returned.
  BatchRows batch_;
  int64_t emitted_ = 0;
  std::vector<ArrayPtr> held_;
  Rows last_rows_;
  expr::DictionaryMemo memo_;
};

}  // namespace skipstone::scan
