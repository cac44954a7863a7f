// Any text either binds or is a filter error, and no verdict on a bound filter contradicts its
// rows.
#include <cstddef>
#include <cstdint>

#include "../../cpp/prune/sample_zones.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace skipstone;
  using namespace skipstone::prune;
  static const filter::BatchPtr batch = [] {
    std::mt19937 random(1);
    return SampleRows(random, 18);
  }();
  static const std::map<std::string, Param> params = {
      {"one", {filter::Json(arrow::float64(), "[0.1]")}},
      {"list", {filter::Json(arrow::int64(), "[7, null, 0]"), true}}};

  const Filter filter{std::string(reinterpret_cast<const char*>(data), size), params};
  const Result<filter::BoundFilter> bound = filter::Bind(filter, *batch->schema());
  if (!bound.ok()) {
    if (KindOf(bound.status()) != ErrorKind::kFilter) bound.status().Abort();
    return 0;
  }
  std::mt19937 random(size);
  const Status checked = CheckedVerdicts(*bound, *batch, random).status();
  if (!checked.ok()) checked.Abort();
  return 0;
}
