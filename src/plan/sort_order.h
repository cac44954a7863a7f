// `order_by`: its syntax, and what evidence says about where a zone's rows sort.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "filter/bound_filter.h"
#include "ops/sorter.h"
#include "types/value_type.h"

namespace skipstone::prune {
struct Evidence;
}

namespace skipstone::plan {

// A place in the order of one sort column. The default lies before all rows.
struct SortPlace {
  enum class Region : uint8_t { kStart, kFirstNulls, kBeforeValues, kValues, kLastNulls };

  bool operator==(const SortPlace&) const = default;
  std::strong_ordering operator<=>(const SortPlace& other) const;

  Region region = Region::kStart;
  // The rest is for kValues.
  bool descending = false;
  types::Int128 number = 0;
  std::string bytes;
};

// As in DuckDB, nulls come last unless asked otherwise, and NaN is above every number.
class SortColumn {
 public:
  // The expression of the computed column with this name, if there is one.
  using Aliases = std::function<std::optional<Expr>(std::string_view name)>;

  // "a DESC, lower(s.x) NULLS FIRST". Empty text gives no columns. As in DuckDB, an alias hides a
  // column where it stands alone, and a column hides an alias within an expression.
  static Result<std::vector<SortColumn>> Parse(std::string_view text, const arrow::Schema& schema,
                                               const Aliases& aliases);

  const Expr& value() const { return value_; }  // It names no alias.
  // Null unless it is a column or a field as it is stored.
  const filter::ColumnPath* path() const { return path_.indices.empty() ? nullptr : &path_; }
  // For a sorter that is given it as its `column`.
  ops::SortKey AsKey(int column) const { return {column, descending_, nulls_first_}; }

  // The rest REQUIRE a path().

  // No row of `zone` comes before it.
  SortPlace FirstPlace(const prune::Evidence& evidence, int64_t zone) const;
  // Of the first value.
  SortPlace PlaceOf(const arrow::ArrayData& value) const;
  // The condition for the rows that sort before one `value`, or with it if `or_equal`.
  Expr Before(const std::shared_ptr<arrow::Array>& value, bool or_equal) const;

 private:
  SortPlace FirstPlaceInPart(const prune::Evidence& evidence, int64_t part) const;
  SortPlace PlaceOfNull() const;

  Expr value_ = Expr::Null();
  filter::ColumnPath path_;
  types::ValueType type_;
  bool descending_ = false;
  bool nulls_first_ = false;
};

}  // namespace skipstone::plan
