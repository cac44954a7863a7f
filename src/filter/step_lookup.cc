#include "filter/step_lookup.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <string>

#include "base/bytes.h"
#include "filter/range_kernel.h"
#include "types/cell_reader.h"
#include "types/exact_number.h"

namespace skipstone::filter {
namespace {

// One vector pass for each range beats a hash lookup up to about here.
constexpr size_t kMaxRangePasses = 16;
constexpr size_t kMaxUnhashedPoints = 4;
// Neighbouring integers of a list form one step. Up to this many still count as lone keys.
constexpr int kMaxPointsPerStep = 8;
constexpr uint64_t kLowHalf = 0xFFFF'FFFF;
constexpr uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;

uint64_t HashOf(std::string_view key) { return std::hash<std::string_view>()(key); }

uint64_t HashOf(types::Int128 key) {
  uint64_t hash = static_cast<uint64_t>(key) + static_cast<uint64_t>(key >> 64) * kOdd;
  hash = (hash ^ (hash >> 32)) * kOdd;
  hash = (hash ^ (hash >> 32)) * kOdd;
  return hash ^ (hash >> 32);
}

uint64_t SieveBit(int64_t key, int shift) { return (static_cast<uint64_t>(key) * kOdd) >> shift; }

// Calls visit(row, key) for the keys whose bit is set. Listing those first takes no branch.
template <typename T, typename Visit>
void Sift(std::span<const T> keys, const uint64_t* sieve, int shift, const Visit& visit) {
  std::array<uint32_t, 1024> passed;  // NOLINT: written before it is read.
  for (size_t first = 0; first < keys.size(); first += passed.size()) {
    const auto block = keys.subspan(first, std::min(passed.size(), keys.size() - first));
    size_t count = 0;
    for (uint32_t i = 0; i < block.size(); ++i) {
      const uint64_t bit = SieveBit(Load<T>(block.data() + i), shift);
      passed[count] = i;
      count += (sieve[bit / 64] >> (bit % 64)) & 1;
    }
    for (const uint32_t i : std::span(passed).first(count)) {
      visit(first + i, Load<T>(block.data() + i));
    }
  }
}

// Each adds the keys of [begin, end) if they are few, and returns whether they were.
bool AddPoints(types::Int128 begin, types::Int128 end, std::vector<types::Int128>& points) {
  if (end - kMaxPointsPerStep > begin) return false;
  for (types::Int128 key = begin; key < end; ++key) points.push_back(key);
  return true;
}

bool AddPoints(const std::string& begin, const std::string& end,
               std::vector<std::string_view>& points) {
  if (!IsSingleKey(begin, end)) return false;
  points.emplace_back(begin);
  return true;
}

std::variant<KeyLookup<types::Int128>, KeyLookup<std::string_view>> MakeKeys(
    const ValueTest& test) {
  if (const auto* steps = std::get_if<IntegerSteps>(&test.steps))
    return KeyLookup<types::Int128>(*steps);
  return KeyLookup<std::string_view>(std::get<ByteSteps>(test.steps));
}

// Gives `code` to the strings that equal `text`. Their length and first bytes rule out nearly all
// others, without a branch to mispredict.
void MarkText(const arrow::ArrayData& strings, std::string_view text, uint8_t code,
              std::span<uint8_t> out) {
  const auto* const starts = strings.GetValues<int32_t>(1);
  const auto* const bytes = strings.GetValues<char>(2, 0);
  const auto at = [=](size_t row) {
    return std::string_view(bytes + starts[row], starts[row + 1] - starts[row]);
  };
  uint64_t head = 0;
  uint64_t mask = 0;
  const size_t in_head = text.copy(reinterpret_cast<char*>(&head), sizeof head);
  std::memset(&mask, 0xFF, in_head);
  uint8_t* __restrict const codes = out.data();
  size_t rows = out.size();
  // A whole word cannot be read from the start of the last few.
  for (; rows > 0 && starts[out.size()] - starts[rows - 1] < int{sizeof head}; --rows) {
    if (at(rows - 1) == text) codes[rows - 1] = code;
  }
  const bool is_longer = text.size() > in_head;
  for (size_t row = 0; row < rows; ++row) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + starts[row], sizeof word);
    bool is_same = (((word & mask) ^ head) | (at(row).size() ^ text.size())) == 0;
    if (is_longer && is_same) is_same = at(row) == text;
    codes[row] ^= (codes[row] ^ code) & -static_cast<int>(is_same);
  }
}

}  // namespace

template <typename View>
template <typename Key>
KeyLookup<View>::KeyLookup(const Steps<Key>& steps) : outcomes_{steps.outcomes[0]} {
  for (size_t i = 0; i < steps.cuts.size(); ++i) {
    const Outcome outcome = steps.outcomes[i + 1];
    if (outcome == outcomes_.back()) continue;
    if (i + 1 < steps.cuts.size() && AddPoints(steps.cuts[i], steps.cuts[i + 1], points_)) {
      point_outcomes_.resize(points_.size(), outcome);
    } else {
      cuts_.emplace_back(steps.cuts[i]);
      outcomes_.push_back(outcome);
    }
  }
  if (points_.size() > kMaxUnhashedPoints) HashPoints();
}

template <typename View>
void KeyLookup<View>::HashPoints() {
  // A sparse table makes most misses end at the first slot. A large one saves memory instead.
  const size_t slots_per_point = points_.size() < 4096 ? 16 : 2;
  slots_.resize(std::bit_ceil(points_.size() * slots_per_point));
  const uint64_t mask = slots_.size() - 1;
  for (size_t i = 0; i < points_.size(); ++i) {
    const uint64_t hash = HashOf(points_[i]);
    uint64_t slot = hash & mask;
    while (slots_[slot] != 0) slot = (slot + 1) & mask;
    slots_[slot] = (hash & ~kLowHalf) | (i + 1);
  }
}

template <typename View>
inline Outcome KeyLookup<View>::At(View key) const {
  if (slots_.empty()) {
    for (size_t i = 0; i < points_.size(); ++i) {
      if (points_[i] == key) return point_outcomes_[i];
    }
  } else {
    const uint64_t hash = HashOf(key);
    const uint64_t mask = slots_.size() - 1;
    for (uint64_t slot = hash & mask; slots_[slot] != 0; slot = (slot + 1) & mask) {
      if ((slots_[slot] ^ hash) > kLowHalf) continue;
      const size_t point = (slots_[slot] & kLowHalf) - 1;
      if (points_[point] == key) return point_outcomes_[point];
    }
  }
  if (cuts_.size() > 2) return outcomes_[std::ranges::upper_bound(cuts_, key) - cuts_.begin()];
  size_t step = 0;  // Counting has no branch to mispredict.
  for (const View& cut : cuts_) step += cut <= key ? 1 : 0;
  return outcomes_[step];
}

StepLookup::StepLookup(const ValueTest& test)
    : type_(test.column.type), on_null_(test.on_null), keys_(MakeKeys(test)) {
  if (const auto* steps = std::get_if<IntegerSteps>(&test.steps)) {
    FindRanges(*steps);
    const auto& integers = std::get<KeyLookup<types::Int128>>(keys_);
    if (!few_ranges_ && integers.has_only_many_points()) FillSieve(integers.points());
  } else if (const auto& bytes = std::get<ByteSteps>(test.steps); bytes.cuts.empty()) {
    few_ranges_ = true;
    background_ = bytes.outcomes[0];
  }
}

void StepLookup::FindRanges(const IntegerSteps& steps) {
  // The highest key of a float is NaN's, which no range test accepts: it must be the background.
  const size_t first = steps.StepOf(type_.lowest);
  const size_t last = steps.StepOf(type_.highest);
  background_ = steps.outcomes[last];
  for (size_t step = first; step < last; ++step) {
    if (steps.outcomes[step] == background_) continue;
    if (ranges_.size() == kMaxRangePasses) return;
    ranges_.push_back({step == first ? type_.lowest : steps.cuts[step - 1], steps.cuts[step] - 1,
                       steps.outcomes[step]});
  }
  few_ranges_ = true;
}

bool StepLookup::RunRanges(const arrow::ArrayData& array, const OutcomeCodes& codes,
                           std::span<uint8_t> out) const {
  const arrow::Type::type layout = types::LayoutOf(types::StorageOf(*array.type));
  if (!few_ranges_ || array.dictionary || layout == arrow::Type::NA) return false;
  if (!ranges_.empty() && !CanMarkRange(layout)) return false;
  std::ranges::fill(out, codes[background_]);
  for (const Range& range : ranges_) {
    MarkRange(array, layout, range.first, range.last, codes[range.outcome], out);
  }
  if (array.MayHaveNulls())
    MarkBits(array.buffers[0]->data(), array.offset, false, codes[on_null_], out);
  return true;
}

void StepLookup::FillSieve(std::span<const types::Int128> points) {
  constexpr size_t kBitsPerPoint = 32;
  const size_t bits = std::bit_ceil(points.size() * kBitsPerPoint);
  sieve_.resize(bits / 64);
  sieve_shift_ = 64 - std::countr_zero(bits);
  for (const types::Int128 point : points) {
    const uint64_t bit = SieveBit(static_cast<int64_t>(point), sieve_shift_);
    sieve_[bit / 64] |= uint64_t{1} << (bit % 64);
  }
}

bool StepLookup::RunSieve(const arrow::ArrayData& array, const OutcomeCodes& codes,
                          std::span<uint8_t> out) const {
  if (sieve_.empty() || array.dictionary) return false;
  const arrow::Type::type layout = types::LayoutOf(types::StorageOf(*array.type));
  if (layout != arrow::Type::INT32 && layout != arrow::Type::INT64) return false;
  const auto& integers = std::get<KeyLookup<types::Int128>>(keys_);
  std::ranges::fill(out, codes[integers.first_outcome()]);
  const auto look_up = [&](size_t row, int64_t key) { out[row] = codes[integers.At(key)]; };
  if (layout == arrow::Type::INT32) {
    Sift(std::span(array.GetValues<int32_t>(1), out.size()), sieve_.data(), sieve_shift_, look_up);
  } else {
    Sift(std::span(array.GetValues<int64_t>(1), out.size()), sieve_.data(), sieve_shift_, look_up);
  }
  if (array.MayHaveNulls())
    MarkBits(array.buffers[0]->data(), array.offset, false, codes[on_null_], out);
  return true;
}

bool StepLookup::RunTexts(const arrow::ArrayData& array, const OutcomeCodes& codes,
                          std::span<uint8_t> out) const {
  const auto* const texts = std::get_if<KeyLookup<std::string_view>>(&keys_);
  if (texts == nullptr || !texts->has_only_few_points() ||
      !arrow::is_binary_like(array.type->id())) {
    return false;
  }
  std::ranges::fill(out, codes[texts->first_outcome()]);
  for (const std::string_view text : texts->points()) {
    MarkText(array, text, codes[texts->At(text)], out);
  }
  if (array.MayHaveNulls())
    MarkBits(array.buffers[0]->data(), array.offset, false, codes[on_null_], out);
  return true;
}

void StepLookup::Run(const arrow::ArrayData& array, const OutcomeCodes& codes,
                     std::span<uint8_t> out) const {
  if (RunRanges(array, codes, out) || RunSieve(array, codes, out) || RunTexts(array, codes, out)) {
    return;
  }
  const types::CellReader reader(array);
  const auto each_row = [&](const auto& outcome_of) {
    for (int64_t row = 0; row < std::ssize(out); ++row) {
      out[row] = codes[reader.IsNull(row) ? on_null_ : outcome_of(row)];
    }
  };
  if (few_ranges_ && ranges_.empty()) {
    each_row([&](int64_t) { return background_; });  // The column may have no keys to read.
  } else if (const auto* integers = std::get_if<KeyLookup<types::Int128>>(&keys_)) {
    each_row([&](int64_t row) { return integers->At(reader.Key(row)); });
  } else if (const auto& bytes = std::get<1>(keys_); type_.is_wide_decimal()) {
    std::string key;
    each_row([&](int64_t row) {
      types::WideDecimalKey(reader.Bytes(row), key);
      return bytes.At(key);
    });
  } else {
    each_row([&](int64_t row) { return bytes.At(reader.Bytes(row)); });
  }
}

}  // namespace skipstone::filter
