// Any text either binds or is a filter error, no verdict on a bound filter contradicts its rows,
// and the compiled filter keeps the rows that the evaluator alone keeps.
#include <cstddef>
#include <cstdint>

#include "../../cpp/prune/sample_zones.h"
#include "expr/bind.h"
#include "expr/sql/parser.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace skipstone;
  using namespace skipstone::prune;
  static const filter::BatchPtr batch = [] {
    std::mt19937 random(1);
    return SampleRows(random, 18);
  }();
  static const expr::Params params = [] {
    expr::Params made = {{"one", {filter::Json(arrow::float64(), "[0.1]")}},
                         {"list", {filter::Json(arrow::int64(), "[7, null, 0]"), true}}};
    expr::FixNow(made);
    return made;
  }();

  const Filter filter{std::string(reinterpret_cast<const char*>(data), size), params};
  if (const Status order = expr::ParseOrderBy(filter.sql).status();
      !order.ok() && KindOf(order) != ErrorKind::kArgument) {
    order.Abort();
  }
  const Result<filter::BoundFilter> bound = filter::Bind(filter, *batch->schema());
  if (!bound.ok()) {
    if (KindOf(bound.status()) != ErrorKind::kFilter) bound.status().Abort();
    return 0;
  }
  const Result<std::string> matches = filter::MatchRows(*bound, *batch);
  if (!matches.ok()) {
    if (KindOf(matches.status()) != ErrorKind::kFilter) matches.status().Abort();
    return 0;
  }
  if (filter::EvaluatedRows(filter, *batch).ValueOr(*matches) != *matches) {
    Status::Invalid("the compiled filter and the evaluator keep different rows").Abort();
  }
  std::mt19937 random(size);
  const Status checked = CheckedVerdicts(*bound, *batch, random).status();
  if (!checked.ok()) checked.Abort();
  return 0;
}
