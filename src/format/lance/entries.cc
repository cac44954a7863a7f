#include "format/lance/entries.h"

#include <arrow/array/data.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/vectorized.h"
#include "format/lance/size_limits.h"
#include "io/file.h"

namespace skipstone::lance {
namespace {

using format::ValueBuffer;

constexpr int kCodeBytes = sizeof(uint32_t);

Result<ArrayPtr> ItemArray(ValueBuffer& items, const Leaf& leaf) {
  const TypePtr& type = leaf.item_type;
  const int64_t count = items.count();
  if (type->id() == arrow::Type::NA) return types::MakeNulls(type, count);
  if (leaf.item_bits == 0) return arrow::ArrayData::Make(type, count, {nullptr}, 0);
  ARROW_RETURN_NOT_OK(items.Finish());
  std::shared_ptr<arrow::Buffer> data = items.data_buffer();
  if (leaf.item_bits == 1) {
    ARROW_ASSIGN_OR_RAISE(data, format::PackBits(data->span_as<uint8_t>()));
  }
  if (leaf.item_bits > 0) return arrow::ArrayData::Make(type, count, {nullptr, std::move(data)}, 0);
  std::shared_ptr<arrow::Buffer> offsets = items.offsets_buffer();
  if (arrow::is_large_binary_like(type->id())) {
    ARROW_ASSIGN_OR_RAISE(offsets, io::AllocatePadded((count + 1) * int64_t{sizeof(int64_t)}));
    std::copy_n(items.offsets(), count + 1, offsets->mutable_data_as<int64_t>());
  }
  return arrow::ArrayData::Make(type, count, {nullptr, std::move(offsets), std::move(data)}, 0);
}

SKIPSTONE_VECTORIZED uint32_t LargestCode(const uint32_t* codes, int64_t count) {
  uint32_t largest = 0;
  for (int64_t i = 0; i < count; ++i) largest = std::max(largest, codes[i]);
  return largest;
}

void AppendPicked(const uint8_t* from, const Rows& picks, int64_t at, std::vector<uint8_t>& to) {
  to.resize(at + picks.count);
  if (picks.dense()) {
    std::copy_n(from + picks.base, picks.count, to.begin() + at);
    return;
  }
  for (int64_t i = 0; i < picks.count; ++i) to[at + i] = from[picks[i]];
}

}  // namespace

Status TooManyItems() { return Corrupt("one batch of its lists exceeds ", kMaxEntries, " items"); }

Status RowsBuilder::Add(int64_t first, int64_t count) {
  if (count == 0) return Status::OK();
  if (count_ == 0) base_ = end_ = first;
  if (first < end_ || count < 0) return Corrupt("the offsets of its lists do not ascend");
  if (count > kMaxEntries - count_ || first + count - base_ > UINT32_MAX) return TooManyItems();
  if (first > end_ || !offsets_.empty()) {
    const int64_t written = std::ssize(offsets_);
    offsets_.resize(count_ + count);
    std::iota(offsets_.begin() + written, offsets_.begin() + count_, 0);
    std::iota(offsets_.begin() + count_, offsets_.end(), static_cast<uint32_t>(first - base_));
  }
  count_ += count;
  end_ = first + count;
  return Status::OK();
}

Status RowsBuilder::AddMultiplied(const Rows& rows, int64_t factor) {
  if (rows.count > 0 && rows.back() >= kMaxColumnRows / factor) return TooManyItems();
  return ForEachRun(
      rows, [&](int64_t first, int64_t count) { return Add(first * factor, count * factor); });
}

Result<std::shared_ptr<const Dictionary>> Dictionary::Make(ValueBuffer values, const Leaf& leaf) {
  auto dictionary = std::make_shared<Dictionary>(Dictionary{std::move(values)});
  ValueBuffer& kept = dictionary->values;
  ARROW_ASSIGN_OR_RAISE(dictionary->array, ItemArray(kept, leaf));
  dictionary->likely_bytes = kept.bytes() / std::max<int64_t>(kept.count(), 1);
  for (int64_t i = 0; kept.offsets() != nullptr && i < kept.count(); ++i) {
    const int64_t size = kept.offsets()[i + 1] - kept.offsets()[i];
    dictionary->likely_bytes = std::max(dictionary->likely_bytes, size / 8);
  }
  return dictionary;
}

void Levels::Append(const uint8_t* more_repetitions, const uint8_t* more_definitions,
                    const Rows& picks) {
  if (more_repetitions != nullptr) AppendPicked(more_repetitions, picks, count, repetitions);
  if (more_definitions != nullptr) AppendPicked(more_definitions, picks, count, definitions);
  count += picks.count;
}

Status SetValidity(const Levels& levels, const Leaf& leaf, int layer, arrow::ArrayData& array) {
  if (levels.definitions.empty() || array.type->id() == arrow::Type::NA) return Status::OK();
  const auto hidden = static_cast<uint8_t>(leaf.HiddenFrom(layer));
  const auto null = static_cast<uint8_t>((2 * layer) + 1);
  const auto is_valid = [null](uint8_t level) { return level < null || level == null + 1; };
  std::vector<uint8_t> valid(levels.count, 1);
  if (hidden == UINT8_MAX) {
    std::ranges::transform(levels.definitions, valid.begin(), is_valid);
  } else {
    size_t shown = 0;
    for (const uint8_t level : levels.definitions) {
      valid[shown] = is_valid(level);
      shown += level < hidden;
    }
    std::fill(valid.begin() + shown, valid.end(), 1);
    valid.resize(shown + levels.count - levels.definitions.size());
  }
  if (std::ssize(valid) != array.length) return Corrupt("its levels and values differ in number");
  if (std::ranges::find(valid, 0) == valid.end()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(array.buffers[0], format::PackBits(valid));
  array.null_count = arrow::kUnknownNullCount;
  return Status::OK();
}

Entries::Entries(const Leaf& leaf, int64_t expected_values)
    : leaf_(leaf),
      items_(leaf.item_width(), expected_values * leaf.items_per_value),
      codes_(kCodeBytes, expected_values),
      item_validity_(leaf.list_sizes.size()) {}

Result<ValueBuffer*> Entries::Items() {
  if (const int64_t count = codes_.count(); count > 0) {
    const auto* const codes = reinterpret_cast<const uint32_t*>(codes_.data());
    ARROW_RETURN_NOT_OK(
        items_.AppendEntries(dictionary_->values, {codes, static_cast<size_t>(count)}));
    codes_.Commit(-count, -count * kCodeBytes);
  }
  return &items_;
}

Status Entries::AppendBlanks(int64_t count) {
  ARROW_RETURN_NOT_OK(Items());
  const int64_t items = count * leaf_.items_per_value;
  const int64_t bytes = items * items_.width();
  if (items > kMaxEntries || bytes > 2 * kMaxBufferBytes) return TooManyItems();
  ARROW_RETURN_NOT_OK(items_.Reserve(items, bytes));
  std::memset(items_.data() + items_.bytes(), 0, bytes);
  if (items_.width() == ValueBuffer::kVariableWidth) {
    std::fill_n(items_.offsets() + items_.count() + 1, items, static_cast<int32_t>(items_.bytes()));
  }
  items_.Commit(items, bytes);
  return Status::OK();
}

Result<uint32_t*> Entries::RoomForCodes(const std::shared_ptr<const Dictionary>& dictionary,
                                        int64_t count) {
  if (dictionary != dictionary_) {
    ARROW_RETURN_NOT_OK(Items());
    dictionary_ = dictionary;
  }
  ARROW_RETURN_NOT_OK(codes_.Reserve(count, count * kCodeBytes));
  return reinterpret_cast<uint32_t*>(codes_.data()) + codes_.count();
}

Status Entries::CommitCodes(int64_t count, int64_t first_entry) {
  uint32_t* codes = reinterpret_cast<uint32_t*>(codes_.data()) + codes_.count();
  const int64_t size = dictionary_->values.count();
  if (LargestCode(codes, count) >= size) {
    const int hidden = leaf_.HiddenFrom(0);
    const uint32_t* const end = codes + count;
    for (size_t entry = first_entry; codes != end; ++entry) {
      const int level = entry < levels_.definitions.size() ? levels_.definitions[entry] : 0;
      if (level >= hidden) continue;
      if (*codes >= size && level == 0) return Corrupt("an index lies beyond its dictionary");
      if (*codes >= size) *codes = 0;
      ++codes;
    }
  }
  if (size == 0) return AppendBlanks(count);
  codes_.Commit(count, count * kCodeBytes);
  return Status::OK();
}

Status Entries::SetItemValidity(size_t depth, int64_t first, const uint8_t* bits, int64_t offset,
                                int64_t count) {
  arrow::TypedBufferBuilder<bool>& validity = item_validity_[depth];
  ARROW_RETURN_NOT_OK(validity.Append(first - validity.length(), true));
  if (bits == nullptr) return validity.Append(count, false);
  ARROW_RETURN_NOT_OK(validity.Reserve(count));
  validity.UnsafeAppend(bits, offset, count);
  return Status::OK();
}

Result<ArrayPtr> Entries::FinishCodes(const TypePtr& type) {
  ARROW_RETURN_NOT_OK(codes_.Finish());
  ArrayPtr array = arrow::ArrayData::Make(arrow::dictionary(arrow::int32(), type), codes_.count(),
                                          {nullptr, codes_.data_buffer()}, 0);
  array->dictionary = dictionary_->array;
  return array;
}

Result<ArrayPtr> Entries::FinishLists(const TypePtr& type, size_t depth, int64_t length) {
  if (depth == leaf_.list_sizes.size()) return ItemArray(items_, leaf_);
  const int64_t items = length * leaf_.list_sizes[depth];
  ARROW_ASSIGN_OR_RAISE(ArrayPtr child, FinishLists(type->field(0)->type(), depth + 1, items));
  arrow::TypedBufferBuilder<bool>& validity = item_validity_[depth];
  if (validity.false_count() > 0 && child->type->id() != arrow::Type::NA) {
    ARROW_RETURN_NOT_OK(validity.Append(items - validity.length(), true));
    child->null_count = validity.false_count();
    ARROW_ASSIGN_OR_RAISE(child->buffers[0], validity.Finish());
  }
  return arrow::ArrayData::Make(type, length, {nullptr}, {std::move(child)}, 0);
}

Result<ArrayPtr> Entries::Finish(const TypePtr& type, format::Form form) {
  const TypePtr storage = types::WithoutExtension(type);
  const bool categorical = leaf_.categorical;
  const bool as_codes = codes_.count() > 0 && items_.count() == 0 &&
                        (categorical || (form == format::Form::kEncoded && storage == type));
  if (!as_codes) ARROW_RETURN_NOT_OK(Items());
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, as_codes ? FinishCodes(leaf_.item_type)
                                                 : FinishLists(storage, 0, num_values()));
  ARROW_RETURN_NOT_OK(SetValidity(levels_, leaf_, 0, *array));
  if (categorical) {
    if (!as_codes) {
      ARROW_ASSIGN_OR_RAISE(const auto encoded, arrow::compute::DictionaryEncode(array));
      array = encoded.array();
    }
    ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, storage));
  }
  if (categorical || !as_codes) array->type = type;
  return array;
}

}  // namespace skipstone::lance
