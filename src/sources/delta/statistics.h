// What a Delta log's statistics and partition values prove about a column.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prune/evidence.h"
#include "sources/delta/actions.h"
#include "sources/logged/json.h"
#include "types/cast_text.h"

namespace skipstone::delta {

// Writers cut and round bounds, so these are loosened until they hold whoever wrote them.
class StatisticsReader {
 public:
  // `names` are the stored names on the way to the column.
  StatisticsReader(std::vector<std::string> names, const arrow::DataType& type, bool was_float);

  const std::vector<std::string>& names() const { return names_; }
  // From the text of a file's `stats`. Valid until the next call.
  ColumnStatistics Parse(std::string_view statistics);
  // `rows` counts deleted ones too, and is -1 if unknown.
  void Apply(const ColumnStatistics& statistics, int64_t rows, prune::Evidence& out,
             int64_t zone) const;

 private:
  std::optional<types::ValueView> ParseBound(const logged::Json& bound, std::string& text);
  std::optional<types::ValueView> Loosened(types::ValueView bound, bool upward,
                                           std::string& bytes) const;

  std::vector<std::string> names_;
  types::ValueType type_;
  bool is_decimal_;
  bool was_float_;
  std::optional<types::TextCaster> caster_;  // For integers and floats.
  std::string min_;
  std::string max_;
};

// The one value that a partition has in `column`.
Result<std::shared_ptr<arrow::Array>> PartitionValue(const TextMap& partition,
                                                     const table::Column& column);

}  // namespace skipstone::delta
