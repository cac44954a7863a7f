#include "plan/sort_order.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "expr/sql/parser.h"
#include "expr/tokens.h"
#include "prune/evidence.h"
#include "types/cell_reader.h"

namespace skipstone::plan {
namespace {

std::optional<Expr> AliasOf(const Expr& value, const SortColumn::Aliases& aliases) {
  return value.path().size() == 1 ? aliases(value.path()[0]) : std::nullopt;
}

Expr WithoutAliases(const Expr& value, const arrow::Schema& schema,
                    const SortColumn::Aliases& aliases) {
  if (const auto alias = AliasOf(value, aliases)) {
    expr::ColumnPath column;
    return expr::DescendByName(schema, value.path()[0], column).ok() ? value : *alias;
  }
  if (value.kind() != Expr::Kind::kCall || value.height() > Expr::kMaxHeight) return value;
  std::vector<Expr> args;
  for (const Expr& arg : value.args()) args.push_back(WithoutAliases(arg, schema, aliases));
  return Expr::Call(value.name(), std::move(args)).At(value.source(), value.position());
}

}  // namespace

std::strong_ordering SortPlace::operator<=>(const SortPlace& other) const {
  if (region != other.region) return region <=> other.region;
  const auto order = std::tie(number, bytes) <=> std::tie(other.number, other.bytes);
  return descending ? 0 <=> order : order;
}

Result<std::vector<SortColumn>> SortColumn::Parse(std::string_view text,
                                                  const arrow::Schema& schema,
                                                  const Aliases& aliases) {
  std::vector<SortColumn> columns;
  ARROW_ASSIGN_OR_RAISE(const std::vector<expr::OrderTerm> terms, expr::ParseOrderBy(text));
  for (const expr::OrderTerm& term : terms) {
    // SQL would take a number for the place of a column.
    if (term.value.kind() == Expr::Kind::kLiteral)
      return expr::ErrorAt(term.value, "expected a column");
    SortColumn& column = columns.emplace_back();
    column.descending_ = term.descending;
    column.nulls_first_ = term.nulls_first;
    const auto alias = AliasOf(term.value, aliases);
    column.value_ = alias ? *alias : WithoutAliases(term.value, schema, aliases);
    if (column.value_.kind() != Expr::Kind::kColumn) continue;
    for (const std::string& name : column.value_.path()) {
      ARROW_RETURN_NOT_OK(expr::DescendByName(schema, name, column.path_));
    }
    column.type_ = types::ValueTypeOf(*column.path_.type);
  }
  return columns;
}

SortPlace SortColumn::PlaceOfNull() const {
  return {nulls_first_ ? SortPlace::Region::kFirstNulls : SortPlace::Region::kLastNulls};
}

// Wide decimals have no bounds, so all of them can share one place.
SortPlace SortColumn::PlaceOf(const arrow::ArrayData& value) const {
  const types::CellReader cells(value);
  if (cells.IsNull(0)) return PlaceOfNull();
  SortPlace place{SortPlace::Region::kValues, descending_};
  if (type_.domain == types::Domain::kBytes) {
    place.bytes = cells.Bytes(0);
  } else if (type_.domain != types::Domain::kNone) {
    place.number = cells.Key(0);
  }
  return place;
}

SortPlace SortColumn::FirstPlace(const prune::Evidence& evidence, int64_t zone) const {
  if (evidence.domain != type_.domain) return {};
  SortPlace first = FirstPlaceInPart(evidence, evidence.FirstPart(zone));
  for (int64_t part = evidence.FirstPart(zone) + 1; part < evidence.FirstPart(zone + 1); ++part) {
    first = std::min(first, FirstPlaceInPart(evidence, part));
  }
  return first;
}

SortPlace SortColumn::FirstPlaceInPart(const prune::Evidence& evidence, int64_t part) const {
  using prune::Evidence;
  const auto has = [&](uint8_t fact) { return (evidence.facts[part] & fact) != 0; };
  const bool may_hold_nan = type_.domain == types::Domain::kFloat && !has(Evidence::kNoNaNs);
  if ((nulls_first_ && !has(Evidence::kNoNulls)) || (has(Evidence::kNoOrdinary) && !may_hold_nan)) {
    return PlaceOfNull();
  }
  SortPlace place{SortPlace::Region::kValues, descending_};
  const auto best = [&](const auto& bounds) -> const auto& {
    return descending_ ? bounds.max[part] : bounds.min[part];
  };
  if (may_hold_nan && (descending_ || has(Evidence::kNoOrdinary))) {
    place.number = types::kNaNKey;
  } else if (type_.domain == types::Domain::kNone ||
             !has(descending_ ? Evidence::kHasMax : Evidence::kHasMin)) {
    return {SortPlace::Region::kBeforeValues};
  } else if (type_.domain == types::Domain::kBytes) {
    place.bytes = best(evidence.bytes);
  } else if (type_.domain == types::Domain::kFloat) {
    place.number = types::FloatKey(best(evidence.floats));
  } else {
    place.number = best(evidence.integers);
  }
  return place;
}

Expr SortColumn::Before(const std::shared_ptr<arrow::Array>& value, bool or_equal) const {
  const Expr& column = value_;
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
