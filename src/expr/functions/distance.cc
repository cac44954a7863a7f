// Distances between vectors, which are lists of numbers of any of Arrow's kinds.

#include <arrow/type_traits.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/vectorized.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

enum class Metric : uint8_t {
  kEuclidean,
  kInnerProduct,
  kNegativeInnerProduct,
  kCosineSimilarity,
  kCosineDistance,
};

// Floats add up in the order written, so only sums that are kept apart fill the vector registers.
template <typename Float, typename Term>
[[gnu::always_inline]] inline Float SumInLanes(int64_t size, const Term& term) {
  constexpr int64_t kLanes = 128 / sizeof(Float);
  Float sum = 0;
  int64_t i = 0;
  if (size >= kLanes) {
    std::array<Float, kLanes> lanes{};
    for (; i + kLanes <= size; i += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
    }
    for (int64_t lane = 0; lane < kLanes / 4; ++lane) {
      sum += (lanes[lane] + lanes[lane + kLanes / 4]) +
             (lanes[lane + kLanes / 2] + lanes[lane + 3 * kLanes / 4]);
    }
  }
  for (; i < size; ++i) sum += term(i);
  return sum;
}

// The sum of the products, or of the squared differences, in the type of `b`.
template <typename A, typename B>
[[gnu::always_inline]] inline B SumOfPairs(const A* a, const B* b, int64_t size, bool differences) {
  if (!differences) return SumInLanes<B>(size, [=](int64_t i) { return a[i] * b[i]; });
  return SumInLanes<B>(size, [=](int64_t i) { return (a[i] - b[i]) * (a[i] - b[i]); });
}

SKIPSTONE_VECTORIZED float SumFloatPairs(const float* a, const float* b, int64_t size,
                                         bool differences) {
  return SumOfPairs(a, b, size, differences);
}
SKIPSTONE_VECTORIZED double SumDoublePairs(const double* a, const double* b, int64_t size,
                                           bool differences) {
  return SumOfPairs(a, b, size, differences);
}

template <typename Float>
Float SumPairs(const Float* a, const Float* b, int64_t size, bool differences = false) {
  if constexpr (std::is_same_v<Float, float>) {
    return SumFloatPairs(a, b, size, differences);
  } else {
    return SumDoublePairs(a, b, size, differences);
  }
}

// The vectors of one argument, whose elements are floats or doubles.
template <typename Float>
class VectorReader {
 public:
  explicit VectorReader(const Vector& arg)
      : lists_(arg), elements_(*lists_.elements()), is_constant_(arg.is_constant()) {}

  // Makes the vector of `row` the current one. False if it holds a null.
  bool Seek(int64_t row) {
    if (is_constant_ && data_ != nullptr) return true;
    const auto range = lists_[row];
    size_ = range.size();
    square_.reset();
    if (elements_.type->byte_width() == sizeof(Float)) {
      data_ = elements_.GetValues<Float>(1) + range.begin;
    } else {
      const float* const narrow = elements_.GetValues<float>(1) + range.begin;
      widened_.assign(narrow, narrow + size_);
      data_ = widened_.data();
    }
    return !elements_.MayHaveNulls() ||
           arrow::internal::CountSetBits(elements_.buffers[0]->data(),
                                         elements_.offset + range.begin, size_) == size_;
  }

  const Float* data() const { return data_; }
  int64_t size() const { return size_; }
  Float SquaredLength() {
    if (!square_) square_ = SumPairs(data_, data_, size_);
    return *square_;
  }

 private:
  Lists lists_;
  const arrow::ArrayData& elements_;
  bool is_constant_;
  const Float* data_ = nullptr;
  int64_t size_ = 0;
  std::optional<Float> square_;
  std::vector<Float> widened_;
};

template <typename Float>
Result<ArrayPtr> MeasureVectors(Metric metric, const TypePtr& type, Args args, int64_t rows) {
  VectorReader<Float> a(args[0]);
  VectorReader<Float> b(args[1]);
  return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
    if (!a.Seek(row) || !b.Seek(row)) return BadValue("a vector cannot hold a null");
    if (a.size() != b.size()) {
      return BadValue("the vectors differ in length: ", a.size(), " and ", b.size());
    }
    Float result = SumPairs(a.data(), b.data(), a.size(), metric == Metric::kEuclidean);
    if (metric == Metric::kEuclidean) result = std::sqrt(result);
    if (metric == Metric::kNegativeInnerProduct) result = -result;
    if (metric >= Metric::kCosineSimilarity) {
      result /= std::sqrt(a.SquaredLength() * b.SquaredLength());
      // As in DuckDB, a vector of zeros is the least similar to any other.
      result = std::isnan(result) ? -1 : std::clamp<Float>(result, -1, 1);
      if (metric == Metric::kCosineDistance) result = 1 - result;
      if (a.size() == 0) out.SetNull(row);
    }
    out.values<Float>()[row] = result;
    return Status::OK();
  });
}

// DuckDB's array_ functions want two arrays of one type. Here a constant takes the other's, so that
// a list from Python does not turn a search among floats into one among doubles.
Result<Overload> ResolveMetric(const BoundExprs& args, Metric metric, bool constants_adapt) {
  bool has_float = false;
  bool has_double = false;
  std::vector<TypePtr> elements;
  for (const BoundExprPtr& arg : args) {
    const arrow::DataType& list = types::StorageOf(*arg->type);
    if (!types::IsList(list)) return Overload();
    const TypePtr& element = elements.emplace_back(list.field(0)->type());
    if (!IsNumber(*element) && element->id() != arrow::Type::NA) return Overload();
    if (constants_adapt && arg->is_constant() && args[0]->kind != args[1]->kind) continue;
    has_double |= element->id() == arrow::Type::DOUBLE;
    has_float |= arrow::is_floating(element->id());
  }
  const bool is_single = has_float && !has_double;
  const TypePtr& type = is_single ? arrow::float32() : arrow::float64();
  Overload overload{.type = type, .can_fail = true};
  for (const TypePtr& element : elements) {
    const bool stays = element->Equals(*type) || element->id() == arrow::Type::FLOAT;
    overload.casts.push_back(stays ? nullptr : arrow::list(type));
  }
  overload.kernel = [=](Args in, int64_t rows) {
    return is_single ? MeasureVectors<float>(metric, type, in, rows)
                     : MeasureVectors<double>(metric, type, in, rows);
  };
  return overload;
}

template <Metric kMetric>
Result<Overload> ResolveOfArrays(const BoundExprs& args) {
  return ResolveMetric(args, kMetric, /*constants_adapt=*/true);
}
template <Metric kMetric>
Result<Overload> ResolveOfLists(const BoundExprs& args) {
  return ResolveMetric(args, kMetric, /*constants_adapt=*/false);
}

}  // namespace

std::span<const Function> DistanceFunctions() {
  using enum Metric;
  static constexpr Function kFunctions[] = {
      {"array_distance", 2, 2, ResolveOfArrays<kEuclidean>},
      {"array_inner_product array_dot_product", 2, 2, ResolveOfArrays<kInnerProduct>},
      {"array_negative_inner_product array_negative_dot_product", 2, 2,
       ResolveOfArrays<kNegativeInnerProduct>},
      {"array_cosine_similarity", 2, 2, ResolveOfArrays<kCosineSimilarity>},
      {"array_cosine_distance", 2, 2, ResolveOfArrays<kCosineDistance>},
      {"list_distance", 2, 2, ResolveOfLists<kEuclidean>},
      {"list_inner_product list_dot_product", 2, 2, ResolveOfLists<kInnerProduct>},
      {"list_negative_inner_product list_negative_dot_product", 2, 2,
       ResolveOfLists<kNegativeInnerProduct>},
      {"list_cosine_similarity", 2, 2, ResolveOfLists<kCosineSimilarity>},
      {"list_cosine_distance", 2, 2, ResolveOfLists<kCosineDistance>},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
