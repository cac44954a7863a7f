// A hash join of two tables in memory.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "ops/sink.h"
#include "skipstone/join_options.h"

namespace skipstone::ops {

// See GroupJoin in skipstone/shards.h for the meaning. Immutable.
class Join {
 public:
  static Result<Join> Make(std::shared_ptr<arrow::Schema> left,
                           std::shared_ptr<arrow::Schema> right, const JoinOptions& options);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  // Whether rows of that side are in the result though they match none.
  bool keeps_left() const;
  bool keeps_right() const;

  Result<std::shared_ptr<arrow::Table>> Run(const arrow::Table& left, const arrow::Table& right,
                                            Operation& operation) const;

 private:
  struct Key {
    int left;
    int right;
    TypePtr type;  // Both sides are cast to it.
    bool merged;   // The left column gives the key of either side, and the right one is left out.
  };
  struct Side;
  struct Pairs;

  Result<Side> Prepare(const arrow::RecordBatch& rows, int Key::* column) const;
  Result<std::shared_ptr<arrow::RecordBatch>> Output(const Side& left, const Side& right,
                                                     const Pairs& pairs) const;

  JoinKind kind_ = JoinKind::kInner;
  std::shared_ptr<arrow::Schema> left_;
  std::shared_ptr<arrow::Schema> right_;
  std::vector<Key> keys_;
  std::vector<int> right_columns_;  // Those in the result.
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace skipstone::ops
