#include "graph/run/accumulator.h"

#include <algorithm>
#include <cmath>

#include "graph/run/chunk.h"
#include "graph/run/operators.h"

namespace skipstone::graph {
namespace {

using enum AggregateKind;

constexpr int64_t kMergeRows = 4096;

}  // namespace

Accumulator::Accumulator(const CypherExpression& call, bool wide_ids)
    : call_(&call),
      argument_(call.operands.empty() ? call.type : call.operands[0].type),
      packed_(argument_.is_element() && !wide_ids) {}

int64_t Accumulator::memory_bytes() const {
  const auto bytes = [](const auto& list) {
    return static_cast<int64_t>(list.capacity() * sizeof(list[0]));
  };
  return bytes(counts_) + bytes(sums_) + bytes(float_sums_) + bytes(extreme_words_) +
         bytes(extreme_texts_) + text_bytes_ + seen_.memory_bytes();
}

void Accumulator::Resize(int64_t groups) {
  counts_.resize(groups);
  if (call_->aggregate >= kMinimum) {
    argument_.is_text() ? extreme_texts_.resize(groups) : extreme_words_.resize(groups);
  } else if (call_->aggregate != kCount) {
    argument_.is_floating() ? float_sums_.resize(groups) : sums_.resize(groups);
  }
}

void Accumulator::Add(std::span<const uint64_t> groups, const Values* argument) {
  if (argument == nullptr) {
    for (const uint64_t group : groups) ++counts_[group];
  } else if (call_->distinct) {
    AddDistinct(groups, *argument);
  } else {
    AddEach(groups, *argument);
  }
}

void Accumulator::AddDistinct(std::span<const uint64_t> groups, const Values& argument) {
  Values keys = Values::OfIds(groups);
  std::vector<const Values*> columns = {&keys};
  if (packed_) {
    for (int64_t i = 0; i < keys.size(); ++i)
      keys.words[i] = (keys.words[i] << 32) | argument.words[i];
  } else {
    columns.push_back(&argument);
  }
  const std::vector<uint32_t> fresh = seen_.InsertNew(columns);
  AddEach(Pick(groups, fresh), argument.Select(fresh));
}

void Accumulator::AddEach(std::span<const uint64_t> groups, const Values& argument) {
  // add(group, row, whether it is the group's first value)
  const auto each_value = [&](const auto& add) {
    const uint8_t* const nulls = argument.nulls.data();
    int64_t* const counts = counts_.data();
    for (size_t i = 0; i < groups.size(); ++i) {
      if (nulls[i] == 0) add(groups[i], i, counts[groups[i]]++ == 0);
    }
  };
  const bool least = call_->aggregate == kMinimum;
  const int64_t* const words = argument.words.data();
  if (call_->aggregate == kCount) {
    each_value([](uint64_t, size_t, bool) {});
  } else if (!sums_.empty()) {
    each_value([&](uint64_t group, size_t i, bool) { sums_[group] += words[i]; });
  } else if (!float_sums_.empty()) {
    each_value(
        [&](uint64_t group, size_t i, bool) { float_sums_[group] += types::FloatOfKey(words[i]); });
  } else if (!argument.is_text) {
    each_value([&](uint64_t group, size_t i, bool first) {
      int64_t& best = extreme_words_[group];
      if (first || (least ? words[i] < best : words[i] > best)) best = words[i];
    });
  } else {
    each_value([&](uint64_t group, size_t i, bool first) {
      std::string& best = extreme_texts_[group];
      const std::string_view text = argument.texts[i];
      if (!first && (least ? text >= best : text <= best)) return;
      text_bytes_ += std::ssize(text) - std::ssize(best);
      best = text;
    });
  }
}

void Accumulator::Merge(const Accumulator& other, std::span<const uint64_t> groups) {
  if (call_->aggregate >= kMinimum) {
    AddEach(groups, other.Extremes(0, std::ssize(groups)));
    return;
  }
  for (int64_t begin = 0; begin < other.seen_.size(); begin += kMergeRows) {
    const int64_t end = std::min(other.seen_.size(), begin + kMergeRows);
    Values values = other.seen_.column(packed_ ? 0 : 1).Slice(begin, end);
    std::vector<uint64_t> owners(end - begin);
    for (size_t i = 0; i < owners.size(); ++i) {
      owners[i] = groups[other.seen_.column(0).words[begin + i] >> (packed_ ? 32 : 0)];
      if (packed_) values.words[i] &= UINT32_MAX;
    }
    AddDistinct(owners, values);
  }
  for (size_t i = 0; i < groups.size() && !call_->distinct; ++i) {
    counts_[groups[i]] += other.counts_[i];
    if (!sums_.empty()) sums_[groups[i]] += other.sums_[i];
    if (!float_sums_.empty()) float_sums_[groups[i]] += other.float_sums_[i];
  }
}

Values Accumulator::Extremes(int64_t begin, int64_t end) const {
  Values out(end - begin, argument_.is_text());
  for (int64_t group = begin; group < end; ++group) {
    out.nulls[group - begin] = counts_[group] == 0;
    if (out.is_text) {
      out.texts[group - begin] = extreme_texts_[group];
    } else {
      out.words[group - begin] = extreme_words_[group];
    }
  }
  return out;
}

Result<Values> Accumulator::Results(int64_t begin, int64_t end) const {
  if (call_->aggregate >= kMinimum) return Extremes(begin, end);
  Values out(end - begin, false);
  const long double unit = std::pow(10.0L, argument_.value.scale);
  for (int64_t group = begin; group < end; ++group) {
    int64_t& word = out.words[group - begin];
    if (call_->aggregate == kCount) {
      word = counts_[group];
    } else if (call_->aggregate == kAverage) {
      out.nulls[group - begin] = counts_[group] == 0;
      const long double sum = sums_.empty() ? float_sums_[group] : sums_[group] / unit;
      word = types::FloatKey(static_cast<double>(sum / std::max<int64_t>(counts_[group], 1)));
    } else if (sums_.empty()) {
      word = types::FloatKey(static_cast<double>(float_sums_[group]));
    } else {
      word = static_cast<int64_t>(sums_[group]);
      if (word != sums_[group]) return IntegerOverflow();
    }
  }
  return out;
}

}  // namespace skipstone::graph
