// `order_by`: its syntax, and sort keys as byte strings that compare in that order.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "filter/bound_filter.h"
#include "types/value_type.h"

namespace skipstone::types {
class CellReader;
}

namespace skipstone::prune {
struct Evidence;
}

namespace skipstone::plan {

// As in DuckDB, nulls come last unless asked otherwise, and NaN is above every number.
class SortColumn {
 public:
  // "a DESC, s.x NULLS FIRST". Empty text gives no columns.
  static Result<std::vector<SortColumn>> Parse(std::string_view text, const arrow::Schema& schema);
  // Good only for AppendKey().
  static SortColumn OfType(const arrow::DataType& type, bool descending, bool nulls_first);

  const filter::ColumnPath& path() const { return path_; }

  // No key is a prefix of another, so the keys of several columns can be joined.
  void AppendKey(const types::CellReader& cells, int64_t row, std::string& key) const;
  // A string that is at most the key of every row of `zone`.
  std::string LeastKey(const prune::Evidence& evidence, int64_t zone) const;
  // The condition for the rows that sort before one `value`, or with it if `or_equal`.
  Expr Before(const std::shared_ptr<arrow::Array>& value, bool or_equal) const;

 private:
  std::string LeastKeyOfPart(const prune::Evidence& evidence, int64_t part) const;
  void AppendNumber(types::Int128 number, std::string& key) const;
  void AppendBytes(std::string_view bytes, std::string& key) const;
  void Append(uint8_t byte, std::string& key) const {
    key.push_back(static_cast<char>(descending_ ? ~byte : byte));
  }
  char null_mark() const { return nulls_first_ ? 0 : 2; }

  filter::ColumnPath path_;
  std::vector<std::string> names_;  // As the caller wrote them.
  types::ValueType type_;
  bool descending_ = false;
  bool nulls_first_ = false;
};

}  // namespace skipstone::plan
