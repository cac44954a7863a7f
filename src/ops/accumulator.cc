#include "ops/accumulator.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ops/distinct.h"
#include "ops/sink.h"
#include "types/numbers.h"

namespace skipstone::ops {
namespace {

using enum AggregateKind;
using types::Int128;

// Calls add(group, row) for each value that is not null.
template <typename Add>
void EachValue(Groups groups, const uint8_t* nulls, const Add& add) {
  if (groups.numbers != nullptr && nulls == nullptr) {
    for (int64_t row = 0; row < groups.rows; ++row) add(groups.numbers[row], row);
    return;
  }
  for (int64_t row = 0; row < groups.rows; ++row) {
    if (nulls == nullptr || nulls[row] == 0) add(groups[row], row);
  }
}

// It counts the nulls, since most columns have none and the grouper counts the rows.
class Counter : public Accumulator {
 public:
  Counter(TypePtr argument, Allowance allowance)
      : Accumulator(std::move(argument), std::move(allowance)) {}

  Status Resize(int64_t groups) override { return ResizeBeside(groups, 0); }

  Status Add(Groups groups, const Cells& values) override {
    for (int64_t row = 0; values.nulls != nullptr && row < groups.rows; ++row) {
      nulls_[groups[row]] += values.nulls[row] * (groups.repeats ? groups.repeats[row] : 1);
    }
    return Status::OK();
  }

  Status Merge(const Accumulator& other, Groups groups) override {
    const std::vector<int64_t>& nulls = static_cast<const Counter&>(other).nulls_;
    for (int64_t i = 0; i < groups.rows; ++i) {
      if (nulls[i] != 0) nulls_[groups[i]] += nulls[i];
    }
    return Status::OK();
  }

  Result<ArrayPtr> Results(AggregateKind /*kind*/, int64_t begin,
                           std::span<const int64_t> rows) const override {
    const std::vector<int64_t> counts = Counts(begin, rows);
    return ToArray({.words = counts.data()}, std::ssize(rows), arrow::int64());
  }

 protected:
  Status ResizeBeside(int64_t groups, int64_t other_bytes) {
    ARROW_RETURN_NOT_OK(allowance_.Hold(BytesWithRoom(nulls_, groups) + other_bytes));
    nulls_.resize(groups);
    return Status::OK();
  }

  std::vector<int64_t> Counts(int64_t begin, std::span<const int64_t> rows) const {
    std::vector<int64_t> counts(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) counts[i] = rows[i] - nulls_[begin + i];
    return counts;
  }

 private:
  std::vector<int64_t> nulls_;
};

constexpr size_t kFewGroups = 64;

// Sums a block in 64 bits, and alternate rows apart so that an addition need not wait for the last.
// False, with nothing added, if the values are too large for that. REQUIRES: few groups, no nulls.
bool SumFewGroups(Groups groups, const int64_t* words, std::span<Int128> totals) {
  constexpr uint64_t kLargest = uint64_t{INT64_MAX / kBlockRows} + 1;
  std::array<std::array<uint64_t, 2>, kFewGroups> sums;  // NOLINT: those in use are cleared.
  std::fill_n(sums.begin(), totals.size(), std::array<uint64_t, 2>{});
  uint64_t bits = 0;
  const auto add = [&, numbers = groups.numbers](int64_t row, size_t lane) {
    const auto word = static_cast<uint64_t>(words[row]);
    sums[numbers[row]][lane] += word;
    bits |= word + kLargest;
  };
#pragma GCC unroll 2
  for (int64_t row = 0; row + 1 < groups.rows; row += 2) {
    add(row, 0);
    add(row + 1, 1);
  }
  if (groups.rows % 2 != 0) add(groups.rows - 1, 0);
  if (bits >= 2 * kLargest) return false;
  for (size_t i = 0; i < totals.size(); ++i) {
    totals[i] += static_cast<int64_t>(sums[i][0] + sums[i][1]);
  }
  return true;
}

// `Total` is double or Int128, which no number of 64-bit values can overflow.
template <typename Total>
class Summer final : public Counter {
 public:
  using Counter::Counter;

  Status Resize(int64_t groups) override {
    ARROW_RETURN_NOT_OK(ResizeBeside(groups, BytesWithRoom(totals_, groups)));
    totals_.resize(groups);
    return Status::OK();
  }

  Status Add(Groups groups, const Cells& values) override {
    const int64_t* const words = values.words;
    bool overflows = false;
    if constexpr (kFloating) {
      Sum(groups, values, [=](double& sum, int64_t i) { sum += std::bit_cast<double>(words[i]); });
    } else if (values.form == Form::kSigned) {
      const bool is_plain = groups.numbers != nullptr && values.nulls == nullptr &&
                            groups.rows <= kBlockRows && totals_.size() <= kFewGroups;
      if (is_plain && SumFewGroups(groups, words, totals_)) return Status::OK();
      Sum(groups, values, [=](Int128& sum, int64_t i) { sum += words[i]; });
    } else if (values.form == Form::kUnsigned) {
      Sum(groups, values, [=](Int128& sum, int64_t i) { sum += static_cast<uint64_t>(words[i]); });
    } else {
      Sum(groups, values, [&overflows, values](Int128& sum, int64_t i) {
        overflows |= __builtin_add_overflow(sum, values.Wide(i), &sum);
      });
    }
    return overflows ? Overflow() : Counter::Add(groups, values);
  }

  Status Merge(const Accumulator& other, Groups groups) override {
    const std::vector<Total>& totals = static_cast<const Summer&>(other).totals_;
    for (int64_t i = 0; i < groups.rows; ++i) {
      Total& total = totals_[groups[i]];
      if constexpr (kFloating) {
        total += totals[i];
      } else if (__builtin_add_overflow(total, totals[i], &total)) {
        return Overflow();
      }
    }
    return Counter::Merge(other, groups);
  }

  Result<ArrayPtr> Results(AggregateKind kind, int64_t begin,
                           std::span<const int64_t> rows) const override {
    ARROW_ASSIGN_OR_RAISE(const TypePtr type, ResultTypeOf(kind, argument_));
    const Form form = FormOf(*type);
    const std::vector<int64_t> counts = Counts(begin, rows);
    const long double unit = std::pow(10.0L, types::ValueTypeOf(*argument_).scale);
    std::vector<uint8_t> nulls(rows.size());
    std::vector<int64_t> words(rows.size() * WordsIn(form));
    for (size_t i = 0; i < rows.size(); ++i) {
      nulls[i] = counts[i] == 0 && kind != kTotal;
      if (counts[i] == 0) continue;
      const Total total = totals_[begin + i];
      if constexpr (kFloating) {
        words[i] = std::bit_cast<int64_t>(kind == kAverage ? total / counts[i] : total);
      } else if (kind == kAverage) {
        words[i] = std::bit_cast<int64_t>(static_cast<double>(total / (unit * counts[i])));
      } else if (kind == kAverageTime) {
        words[i] = static_cast<int64_t>((total / counts[i]) + (total % counts[i] > counts[i] / 2));
      } else if (form == Form::kSigned) {
        words[i] = static_cast<int64_t>(total);
        if (words[i] != total) return Overflow("64 bits");
      } else {
        const arrow::Decimal128 decimal(static_cast<int64_t>(total >> 64), total);
        if (!decimal.FitsInPrecision(types::kMostDigits)) return Overflow();
        std::memcpy(&words[2 * i], &total, sizeof(total));
      }
    }
    return ToArray({form, nulls.data(), words.data()}, std::ssize(rows), type);
  }

 private:
  static constexpr bool kFloating = std::is_same_v<Total, double>;

  static Status Overflow(std::string_view room = "38 digits") {
    return Error(ErrorKind::kFilter, "overflow: a sum does not fit ", room);
  }

  // add(total, row)
  template <typename Add>
  void Sum(Groups groups, const Cells& values, const Add& add) {
    Total* const totals = totals_.data();
    if (groups.numbers != nullptr) {
      return EachValue(groups, values.nulls, [&](uint64_t g, int64_t row) { add(totals[g], row); });
    }
    Total total = totals[0];  // In registers.
    EachValue(groups, values.nulls, [&](uint64_t, int64_t row) { add(total, row); });
    totals[0] = total;
  }

  std::vector<Total> totals_;
};

class Extreme final : public Accumulator {
 public:
  Extreme(TypePtr argument, Allowance allowance, bool least)
      : Accumulator(std::move(argument), std::move(allowance)),
        form_(FormOf(*argument_)),
        worse_(least ? 1 : -1) {}

  Status Resize(int64_t groups) override {
    ARROW_RETURN_NOT_OK(Account(groups));
    unset_.resize(groups, 1);
    words_.resize(groups * WordsIn(form_));
    if (form_ < Form::kText) return Status::OK();
    owned_.resize(groups);
    texts_.resize(groups);
    originals_.resize(groups);
    return Status::OK();
  }

  Status Add(Groups groups, const Cells& values) override {
    if (form_ == Form::kSigned) {
      AddSigned(groups, values);
      return Status::OK();
    }
    const Cells best = cells();
    EachValue(groups, values.nulls, [&](uint64_t group, int64_t row) {
      if (unset_[group] != 0 || CompareCells(best, group, values, row) == worse_) {
        Set(group, values, row);
      }
    });
    return Account(std::ssize(unset_));
  }

  Status Merge(const Accumulator& other, Groups groups) override {
    return Add(groups, static_cast<const Extreme&>(other).cells());
  }

  Result<ArrayPtr> Results(AggregateKind /*kind*/, int64_t begin,
                           std::span<const int64_t> rows) const override {
    return ToArray(cells().From(begin), std::ssize(rows), argument_);
  }

 private:
  Cells cells() const {
    return {form_, unset_.data(), words_.data(), texts_.data(), originals_.data()};
  }

  Status Account(int64_t groups) {
    const int64_t texts = form_ < Form::kText ? 0 : groups;
    return allowance_.Hold(BytesWithRoom(unset_, groups) +
                           BytesWithRoom(words_, groups * WordsIn(form_)) + text_bytes_ +
                           BytesWithRoom(owned_, texts) + (2 * BytesWithRoom(texts_, texts)));
  }

  void AddSigned(Groups groups, const Cells& values) {
    // Flipping every bit reverses the order.
    const int64_t flip = worse_ > 0 ? 0 : -1;
    const auto offer = [flip, best = words_.data(), unset = unset_.data()](uint64_t group,
                                                                           int64_t word) {
      if (unset[group] == 0 && (word ^ flip) >= (best[group] ^ flip)) return;
      best[group] = word;
      unset[group] = 0;
    };
    const int64_t* const words = values.words;
    if (groups.numbers != nullptr || values.nulls != nullptr || groups.rows == 0) {
      return EachValue(groups, values.nulls, [&](uint64_t g, int64_t i) { offer(g, words[i]); });
    }
    int64_t least = INT64_MAX;
    for (int64_t row = 0; row < groups.rows; ++row) least = std::min(least, words[row] ^ flip);
    offer(0, least ^ flip);
  }

  void Set(uint64_t group, const Cells& values, int64_t row) {
    unset_[group] = 0;
    const int words = WordsIn(form_);
    for (int i = 0; i < words; ++i) words_[(group * words) + i] = values.words[(row * words) + i];
    if (words > 0) return;
    const std::string_view text = values.texts[row];
    const std::string_view original = form_ == Form::kEncoded ? values.originals[row] : "";
    std::vector<char>& bytes = owned_[group];
    text_bytes_ -= static_cast<int64_t>(bytes.capacity());
    bytes.assign(text.begin(), text.end());
    bytes.insert(bytes.end(), original.begin(), original.end());
    text_bytes_ += static_cast<int64_t>(bytes.capacity());
    texts_[group] = {bytes.data(), text.size()};
    originals_[group] = {bytes.data() + text.size(), original.size()};
  }

  Form form_;
  int worse_;  // What CompareCells() gives for a value and a better one.
  std::vector<uint8_t> unset_;
  std::vector<int64_t> words_;
  std::vector<std::vector<char>> owned_;  // What the next two point to.
  std::vector<std::string_view> texts_;
  std::vector<std::string_view> originals_;
  int64_t text_bytes_ = 0;
};

class Collector final : public Accumulator {
 public:
  Collector(TypePtr argument, Allowance allowance)
      : Accumulator(std::move(argument), std::move(allowance)), values_(FormOf(*argument_)) {}

  Status Resize(int64_t groups) override {
    groups_ = groups;
    return Status::OK();
  }

  Status Add(Groups groups, const Cells& values) override {
    const int64_t size = values_.size() + groups.rows;
    if (size > kMostRows) {
      return Error(ErrorKind::kQuery, "at most ", kMostRows, " values can be collected");
    }
    // With room for what Finish() makes.
    ARROW_RETURN_NOT_OK(allowance_.Hold(values_.memory_bytes(groups.rows) +
                                        (2 * BytesWithRoom(owners_, size)) +
                                        BytesWithRoom(starts_, groups_)));
    values_.MakeRoom(groups.rows, /*for_nulls=*/false);
    EachValue(groups, values.nulls, [&](uint64_t group, int64_t row) {
      values_.Append(values, row);
      owners_.push_back(group);
    });
    return Status::OK();
  }

  Status Merge(const Accumulator& other, Groups groups) override {
    const auto& from = static_cast<const Collector&>(other);
    std::vector<uint64_t> owners;
    for (int64_t begin = 0; begin < from.values_.size(); begin += kBlockRows) {
      ARROW_RETURN_NOT_OK(runtime::PollThisThread());
      owners.resize(std::min(kBlockRows, from.values_.size() - begin));
      for (size_t i = 0; i < owners.size(); ++i) owners[i] = groups[from.owners_[begin + i]];
      ARROW_RETURN_NOT_OK(
          Add({owners.data(), std::ssize(owners)}, from.values_.cells().From(begin)));
    }
    return Status::OK();
  }

  // A counting sort, from the back so that it is stable.
  Status Finish() override {
    starts_.assign(groups_ + 1, 0);
    for (const uint32_t owner : owners_) ++starts_[owner];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    by_group_.resize(owners_.size());
    for (size_t i = owners_.size(); i-- > 0;) by_group_[--starts_[owners_[i]]] = i;
    return Status::OK();
  }

  Result<ArrayPtr> Results(AggregateKind /*kind*/, int64_t begin,
                           std::span<const int64_t> rows) const override {
    std::vector<int32_t> offsets(rows.size() + 1);
    for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = starts_[begin + i] - starts_[begin];
    ARROW_ASSIGN_OR_RAISE(
        ArrayPtr items,
        ToArray(values_.cells(), std::span(by_group_).subspan(starts_[begin], offsets.back()),
                argument_));
    return arrow::ArrayData::Make(arrow::list(argument_), std::ssize(rows),
                                  {nullptr, arrow::Buffer::FromVector(std::move(offsets))},
                                  {std::move(items)}, 0);
  }

 private:
  int64_t groups_ = 0;
  HeldCells values_;
  std::vector<uint32_t> owners_;
  std::vector<int32_t> starts_;  // Of each group, in by_group_.
  std::vector<uint32_t> by_group_;
};

}  // namespace

Result<TypePtr> ResultTypeOf(AggregateKind kind, const TypePtr& argument) {
  if (kind == kCountRows) return arrow::int64();
  ARROW_RETURN_NOT_OK(CheckHoldable(*argument));
  if (kind == kCount) return arrow::int64();
  if (kind == kMinimum || kind == kMaximum || kind == kAverageTime) return argument;
  if (kind == kCollect) return arrow::list(argument);
  const types::ValueType value = types::ValueTypeOf(*argument);
  const bool adds = value.kind == types::ValueKind::kBoolean
                        ? kind == kSum
                        : types::IsNumeric(value.kind) || value.kind == types::ValueKind::kNull;
  if (!adds || value.is_wide_decimal()) {
    return Error(ErrorKind::kFilter, kind == kAverage ? "avg" : "sum", " takes numbers, not ",
                 *argument);
  }
  if (kind == kAverage || types::IsFloating(value.kind)) return arrow::float64();
  if (kind == kTotal && !arrow::is_decimal(types::StorageOf(*argument).id())) return arrow::int64();
  return arrow::decimal128(types::kMostDigits, value.scale);
}

AggregateKind Accumulator::FamilyOf(AggregateKind kind) {
  return kind == kTotal || kind == kAverage || kind == kAverageTime ? kSum : kind;
}

std::unique_ptr<Accumulator> Accumulator::Make(const Aggregate& aggregate, const TypePtr& argument,
                                               Allowance allowance) {
  const AggregateKind family = FamilyOf(aggregate.kind);
  const Form form = FormOf(*argument);
  if (family == kMinimum || family == kMaximum) {
    return std::make_unique<Extreme>(argument, std::move(allowance), family == kMinimum);
  }
  if (aggregate.distinct) {
    // Packing loses the sign, which a count does not need.
    const bool packed = aggregate.narrow || (family == kCount && form == Form::kSigned &&
                                             types::StorageOf(*argument).bit_width() <= 32);
    auto inner = Make({.kind = family}, argument, allowance.Another());
    return MakeDistinct(argument, std::move(allowance), std::move(inner), packed);
  }
  if (family == kCount) return std::make_unique<Counter>(argument, std::move(allowance));
  if (family == kCollect) return std::make_unique<Collector>(argument, std::move(allowance));
  if (form == Form::kFloat) return std::make_unique<Summer<double>>(argument, std::move(allowance));
  return std::make_unique<Summer<Int128>>(argument, std::move(allowance));
}

void CountRows(Groups groups, std::span<int64_t> counts) {
  if (groups.repeats != nullptr) {
    for (int64_t row = 0; row < groups.rows; ++row) counts[groups[row]] += groups.repeats[row];
  } else if (groups.numbers == nullptr) {
    counts[0] += groups.rows;
  } else {
    for (int64_t row = 0; row < groups.rows; ++row) ++counts[groups.numbers[row]];
  }
}

}  // namespace skipstone::ops
