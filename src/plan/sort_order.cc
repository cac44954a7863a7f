#include "plan/sort_order.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "expr/sql/parser.h"
#include "expr/tokens.h"
#include "prune/evidence.h"
#include "types/cell_reader.h"

namespace skipstone::plan {
namespace {

// Each key starts with a mark, and this one lies between the two places for null.
constexpr char kValueMark = 1;

}  // namespace

Result<std::vector<SortColumn>> SortColumn::Parse(std::string_view text,
                                                  const arrow::Schema& schema) {
  std::vector<SortColumn> columns;
  ARROW_ASSIGN_OR_RAISE(const std::vector<expr::OrderTerm> terms, expr::ParseOrderBy(text));
  for (const expr::OrderTerm& term : terms) {
    if (term.value.kind() != Expr::Kind::kColumn)
      return expr::ErrorAt(term.value, "expected a column");
    SortColumn& column = columns.emplace_back();
    column.names_ = term.value.path();
    for (const std::string& name : column.names_) {
      ARROW_RETURN_NOT_OK(expr::DescendByName(schema, name, column.path_));
    }
    column.type_ = types::ValueTypeOf(*column.path_.type);
    if (column.type_.kind == types::ValueKind::kOther) {
      return Error(ErrorKind::kArgument, "order_by: column \"", column.path_.name, "\" is ",
                   *column.path_.type, ", which has no order");
    }
    column.descending_ = term.descending;
    column.nulls_first_ = term.nulls_first;
  }
  return columns;
}

SortColumn SortColumn::OfType(const arrow::DataType& type, bool descending, bool nulls_first) {
  SortColumn column;
  column.type_ = types::ValueTypeOf(type);
  column.descending_ = descending;
  column.nulls_first_ = nulls_first;
  return column;
}

void SortColumn::AppendNumber(types::Int128 number, std::string& key) const {
  using Unsigned = unsigned __int128;
  const auto above_lowest = [&](types::Int128 n) { return Unsigned(n) - Unsigned(type_.lowest); };
  const Unsigned offset = above_lowest(std::clamp(number, type_.lowest, type_.highest));
  // Eight bytes where they are enough, so that the key fits a string without an allocation.
  for (int shift = above_lowest(type_.highest) >> 64 == 0 ? 56 : 120; shift >= 0; shift -= 8) {
    Append(static_cast<uint8_t>(offset >> shift), key);
  }
}

// Two zeros end the value, and a zero inside it is followed by 0xFF.
void SortColumn::AppendBytes(std::string_view bytes, std::string& key) const {
  for (const char byte : bytes) {
    Append(byte, key);
    if (byte == 0) Append(0xFF, key);
  }
  Append(0, key);
  Append(0, key);
}

void SortColumn::AppendKey(const types::CellReader& cells, int64_t row, std::string& key) const {
  if (cells.IsNull(row)) return key.push_back(null_mark());
  key.push_back(kValueMark);
  if (type_.domain == types::Domain::kBytes) return AppendBytes(cells.Bytes(row), key);
  if (type_.domain != types::Domain::kNone) return AppendNumber(cells.Key(row), key);
  const std::string_view wide_decimal = cells.Bytes(row);  // Little-endian, with a sign.
  for (size_t i = wide_decimal.size(); i-- > 0;) {
    Append(wide_decimal[i] ^ (i + 1 == wide_decimal.size() ? 0x80 : 0), key);
  }
}

std::string SortColumn::LeastKey(const prune::Evidence& evidence, int64_t zone) const {
  if (evidence.domain != type_.domain) return "";
  if (evidence.first_part.empty()) return LeastKeyOfPart(evidence, zone);
  std::string least = LeastKeyOfPart(evidence, evidence.first_part[zone]);
  for (int64_t part = evidence.first_part[zone] + 1; part < evidence.first_part[zone + 1]; ++part) {
    least = std::min(least, LeastKeyOfPart(evidence, part));
  }
  return least;
}

std::string SortColumn::LeastKeyOfPart(const prune::Evidence& evidence, int64_t part) const {
  const uint8_t facts = evidence.facts[part];
  const bool no_ordinary = (facts & prune::Evidence::kNoOrdinary) != 0;
  const bool may_hold_nan =
      type_.domain == types::Domain::kFloat && (facts & prune::Evidence::kNoNaNs) == 0;
  if ((nulls_first_ && (facts & prune::Evidence::kNoNulls) == 0) ||
      (no_ordinary && !may_hold_nan)) {
    return {null_mark()};
  }
  std::string key = {kValueMark};
  if (may_hold_nan && (descending_ || no_ordinary)) {
    AppendNumber(types::kNaNKey, key);
  } else if ((facts & (descending_ ? prune::Evidence::kHasMax : prune::Evidence::kHasMin)) != 0) {
    const auto best = [&](const auto& bounds) -> const auto& {
      return descending_ ? bounds.max[part] : bounds.min[part];
    };
    if (type_.domain == types::Domain::kBytes) AppendBytes(best(evidence.bytes), key);
    if (type_.domain == types::Domain::kFloat)
      AppendNumber(types::FloatKey(best(evidence.floats)), key);
    if (type_.domain == types::Domain::kInteger) AppendNumber(best(evidence.integers), key);
  }
  return key;
}

Expr SortColumn::Before(const std::shared_ptr<arrow::Array>& value, bool or_equal) const {
  const Expr column = Expr::Column(names_);
  Expr is_null = Expr::Call("is_null", {column});
  if (types::CellReader(*value->data()).IsNull(0)) {
    if (nulls_first_) return or_equal ? is_null : Expr::Boolean(false);
    return or_equal ? Expr::Boolean(true) : Expr::Call("is_not_null", {column});
  }
  Expr before = Expr::Call(Concat(descending_ ? "greater" : "less", or_equal ? "_equal" : ""),
                           {column, Expr::Literal(value)});
  return nulls_first_ ? Expr::Call("or", {std::move(before), std::move(is_null)}) : before;
}

}  // namespace skipstone::plan
