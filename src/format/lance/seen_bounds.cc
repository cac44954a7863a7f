#include "format/lance/seen_bounds.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/vectorized.h"
#include "types/cell_reader.h"

namespace skipstone::lance {
namespace {

using prune::Evidence;
using types::Domain;
using types::Int128;

constexpr int64_t kZoneRows = 4096;
constexpr size_t kLongestBound = 128;

std::string SeenKey(const ColumnPlace& place, const Leaf& leaf, format::RowGroup group) {
  std::string key =
      place.file->identity().Key('Z', (int64_t{place.column->index} << 32) + group.first_row);
  return std::move(
      key.append(1, '\0').append(std::to_string(group.num_rows)).append(leaf.signature));
}

template <typename T>
struct Range {
  T min{};
  T max{};
};
using KeyRange = Range<Int128>;

// With kIsFloat, T holds a float's bits, and they are turned so that they order as the floats do.
template <typename T, bool kIsFloat = false>
[[gnu::always_inline]] inline KeyRange Extremes(const uint8_t* data, Rows rows) {
  constexpr T kGreatest = std::numeric_limits<T>::max();
  constexpr T kLeast = std::numeric_limits<T>::min();
  const T* const values = reinterpret_cast<const T*>(data) + rows.base;
  T min = kGreatest;
  T max = kLeast;
  for (int64_t i = 0; i < rows.count; ++i) {
    T value = values[i];
    if constexpr (kIsFloat) value ^= value < 0 ? kGreatest : 0;
    min = value < min ? value : min;
    max = value > max ? value : max;
  }
  if constexpr (kIsFloat) {
    using Float = std::conditional_t<sizeof(T) == 4, float, double>;
    return {types::FloatKey(__builtin_bit_cast(Float, min < 0 ? min ^ kGreatest : min)),
            types::FloatKey(__builtin_bit_cast(Float, max < 0 ? max ^ kGreatest : max))};
  }
  return {min, max};
}

// The least and greatest key of the dense `rows`, whether they are null or not. A NaN lies at one
// end or the other. False if there is no vector loop for the layout.
SKIPSTONE_VECTORIZED bool KeyExtremes(const uint8_t* data, arrow::Type::type layout, Rows rows,
                                      KeyRange& out) {
  switch (layout) {
    case arrow::Type::INT64:
      out = Extremes<int64_t>(data, rows);
      return true;
    case arrow::Type::UINT64:
      out = Extremes<uint64_t>(data, rows);
      return true;
    case arrow::Type::INT32:
      out = Extremes<int32_t>(data, rows);
      return true;
    case arrow::Type::UINT32:
      out = Extremes<uint32_t>(data, rows);
      return true;
    case arrow::Type::DOUBLE:
      out = Extremes<int64_t, true>(data, rows);
      return true;
    case arrow::Type::FLOAT:
      out = Extremes<int32_t, true>(data, rows);
      return true;
    default:
      return false;
  }
}

// This and the next two set the first zone of `out`.
void SetKeys(Int128 min, Int128 max, Evidence& out) {
  const bool floating = out.domain == Domain::kFloat;
  out.SetMin(0, floating ? types::ValueView(types::FloatOfKey(min)) : types::ValueView(min));
  out.SetMax(0, floating ? types::ValueView(types::FloatOfKey(max)) : types::ValueView(max));
}

bool EncloseQuickly(const arrow::ArrayData& values, const Rows& rows, Evidence& out) {
  KeyRange keys;
  if (values.MayHaveNulls() ||
      !KeyExtremes(values.buffers[1]->data(), types::LayoutOf(*values.type), rows, keys) ||
      (out.domain == Domain::kFloat && std::max(keys.min, keys.max) == types::kNaNKey)) {
    return false;
  }
  out.facts[0] = Evidence::kNoNulls | Evidence::kNoNaNs;
  SetKeys(keys.min, keys.max, out);
  return true;
}

void EncloseEach(const arrow::ArrayData& values, const Rows& rows, Evidence& out) {
  const types::CellReader cells(values);
  uint8_t facts = Evidence::kNoNulls | Evidence::kAllNull;
  KeyRange keys;
  Range<std::string_view> texts;
  const auto add = [&facts](auto value, auto& bounds) {
    if ((facts & Evidence::kNoOrdinary) != 0) bounds = {value, value};
    facts &= ~Evidence::kNoOrdinary;
    if (value > bounds.max) {
      bounds.max = value;
    } else if (value < bounds.min) {
      bounds.min = value;
    }
  };
  for (int64_t row = rows.base; row < rows.base + rows.count; ++row) {
    if (cells.IsNull(row)) {
      facts &= ~Evidence::kNoNulls;
    } else if (out.domain == Domain::kBytes) {
      add(cells.Bytes(row), texts);
    } else if (const Int128 key = cells.Key(row);
               out.domain == Domain::kFloat && key == types::kNaNKey) {
      facts &= ~Evidence::kNoNaNs;
    } else {
      add(key, keys);
    }
  }
  out.facts[0] = facts;
  if ((facts & Evidence::kNoOrdinary) != 0) return;
  if (out.domain != Domain::kBytes) return SetKeys(keys.min, keys.max, out);
  out.SetMin(0, texts.min.substr(0, kLongestBound));
  if (texts.max.size() <= kLongestBound) out.SetMax(0, texts.max);
}

}  // namespace

bool SeenBounds::Suits(const Leaf& leaf) {
  return leaf.num_lists() == 0 && leaf.list_sizes.empty() && leaf.item_bits != 0 &&
         types::DomainOf(*leaf.item_type) != Domain::kNone;
}

std::shared_ptr<const format::PageEvidence> SeenBounds::Find(const ColumnPlace& place,
                                                             const Leaf& leaf,
                                                             format::RowGroup group) {
  runtime::Cache& cache = place.file->operation().runtime().cache;
  return cache.Find<format::PageEvidence>(SeenKey(place, leaf, group));
}

SeenBounds::SeenBounds(const ColumnPlace& place, const Leaf& leaf, format::RowGroup group)
    : cache_(place.file->operation().runtime().cache),
      key_(SeenKey(place, leaf, group)),
      num_rows_(group.num_rows),
      zones_(types::DomainOf(*leaf.item_type), 0),
      of_entries_(zones_.domain, 1) {}

std::optional<Rows> SeenBounds::Widen(const Rows& rows) {
  // The last rows of the group may be deleted, and then no later call asks for them.
  int64_t end = rows.back() + 1;
  if (num_rows_ - end <= rows.count / 8) end = num_rows_;
  if (rows[0] < next_row_ || end - next_row_ > rows.count * 3 / 2) active_ = false;
  if (active_ && next_row_ == 0) {
    active_ = !cache_.Find<format::PageEvidence>(key_);
    if (active_) zones_ = Evidence(zones_.domain, (num_rows_ + kZoneRows - 1) / kZoneRows);
  }
  return active_ ? std::optional(Rows{next_row_, end - next_row_}) : std::nullopt;
}

// Looking at each value can cost as much as decoding it. Most scans are never repeated, so the
// first one only leaves a mark.
bool SeenBounds::IsWorthEachValue() {
  if (!read_before_) {
    std::string mark = "z" + key_;
    read_before_ = cache_.Find<bool>(mark) != nullptr;
    if (!read_before_) cache_.Insert(std::move(mark), std::make_shared<bool>(), 0);
  }
  return read_before_;
}

// A dictionary lists values in the order in which they first occur, so where they are clustered the
// codes of a zone lie close together.
void SeenBounds::EncloseCodes(const arrow::ArrayData& codes, const Rows& rows, Evidence& out) {
  constexpr int64_t kFewEntries = 256;
  Rows entries = {0, codes.dictionary->length};
  KeyRange used;
  if (codes.type->byte_width() == sizeof(uint32_t) &&
      KeyExtremes(codes.buffers[1]->data(), arrow::Type::UINT32, rows, used) &&
      used.max - used.min < kFewEntries && used.max < entries.count) {
    entries = {static_cast<int64_t>(used.min), static_cast<int64_t>(used.max - used.min) + 1};
  }
  if (codes.dictionary != dictionary_ || entries.base != entries_.base ||
      entries.count != entries_.count) {
    dictionary_ = codes.dictionary;
    entries_ = entries;
    EncloseEach(*dictionary_, entries, of_entries_);
  }
  out.Enclose(0, of_entries_, 0, 1);
  if (codes.MayHaveNulls()) out.facts[0] &= ~Evidence::kNoNulls;
}

void SeenBounds::Add(const ArrayPtr& values) {
  // The first entry describes what is new of a zone, and the second what came before.
  Evidence parts(zones_.domain, 2);
  for (int64_t done = 0; done < values->length;) {
    const int64_t zone = next_row_ / kZoneRows;
    const bool goes_on = next_row_ % kZoneRows != 0;
    const Rows rows = {done, std::min(values->length - done, ((zone + 1) * kZoneRows) - next_row_)};
    if (values->dictionary) {
      EncloseCodes(*values, rows, parts);
    } else if (!EncloseQuickly(*values, rows, parts)) {
      active_ = IsWorthEachValue();
      if (!active_) return;
      EncloseEach(*values, rows, parts);
    }
    if (goes_on) parts.Enclose(1, zones_, zone, zone + 1);
    zones_.Enclose(zone, parts, 0, goes_on ? 2 : 1);
    done += rows.count;
    next_row_ += rows.count;
  }
  if (next_row_ < num_rows_) return;

  auto seen = std::make_shared<format::PageEvidence>();
  for (int64_t row = 0; row < num_rows_; row += kZoneRows) seen->first_rows.push_back(row);
  const int64_t bytes = 256 + (zones_.size() * (zones_.domain == Domain::kBytes ? 256 : 48));
  seen->evidence = std::make_shared<Evidence>(std::move(zones_));
  cache_.Insert(key_, std::move(seen), bytes);
}

}  // namespace skipstone::lance
