#include "ops/sink.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace skipstone::ops {

Result<std::vector<expr::Vector>> VectorsOf(const arrow::ArrayDataVector& arrays) {
  std::vector<expr::Vector> vectors(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(vectors[i], expr::Vector::Of(arrays[i]));
  }
  return vectors;
}

Result<std::unique_ptr<Sink>> MergeAll(std::vector<std::unique_ptr<Sink>> sinks,
                                       Operation& operation) {
  std::erase(sinks, nullptr);
  while (sinks.size() > 1) {
    // The smaller of each pair goes into the larger.
    std::ranges::sort(sinks, std::greater(), &Sink::memory_bytes);
    const int64_t pairs = std::ssize(sinks) / 2;
    ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kCpu, pairs, 0, [&](int64_t i) {
      return sinks[i]->Merge(*sinks[sinks.size() - 1 - i]);
    }));
    sinks.resize(sinks.size() - pairs);
  }
  return std::move(sinks[0]);
}

}  // namespace skipstone::ops
