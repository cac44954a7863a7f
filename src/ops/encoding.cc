#include "ops/encoding.h"

#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_builders.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"

namespace skipstone::ops {
namespace {

using arrow::Type;

// In a key. The end of a list sorts before any further item.
constexpr char kEndMark = 0;
constexpr char kValueMark = 1;
constexpr char kNullMark = 2;

template <typename T>
T LoadAs(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

// For a little-endian number with a sign.
void AppendNumberKey(std::string_view number, std::string& key) {
  key.push_back(static_cast<char>(number.back() ^ 0x80));
  key.append(number.rbegin() + 1, number.rend());
}

// An original is a byte that says whether there is a value, and then the value: a leaf's stored
// bytes or a struct's fields. Text and lists have their length in front.
class Decoder {
 public:
  explicit Decoder(TypePtr type) : type_(std::move(type)), storage_(&types::StorageOf(*type_)) {
    for (const auto& field : storage_->fields()) children_.emplace_back(field->type());
  }

  // Takes one value off the front of `in`, or a null if that is empty.
  void Read(std::string_view& in) {
    const auto take = [&in](size_t size) {
      return std::exchange(in, in.substr(size)).substr(0, size);
    };
    const bool valid = !in.empty() && take(1)[0] != 0;
    valid_.push_back(valid);
    const auto length = [&] { return valid ? LoadAs<int64_t>(take(sizeof(int64_t))) : 0; };
    std::string_view nothing;
    if (storage_->id() == Type::STRUCT) {
      for (Decoder& child : children_) child.Read(valid ? in : nothing);
    } else if (!children_.empty()) {
      int64_t items = length();
      if (storage_->id() == Type::FIXED_SIZE_LIST) {
        items = static_cast<const arrow::FixedSizeListType*>(storage_)->list_size();
      }
      for (int64_t i = 0; i < items; ++i) children_[0].Read(valid ? in : nothing);
      sizes_.push_back(items);
    } else if (FormOf(*storage_) == Form::kText) {
      texts_.push_back(take(length()));
    } else {
      const size_t width = std::max(1, storage_->byte_width());
      valid ? stored_.append(take(width)) : stored_.append(width, 0);
    }
  }

  Result<ArrayPtr> Finish() {
    if (type_->id() != Type::DICTIONARY) return Values(type_);
    const auto& dictionary = static_cast<const arrow::DictionaryType&>(*type_);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, Values(dictionary.value_type()));
    ARROW_ASSIGN_OR_RAISE(const auto encoded, arrow::compute::DictionaryEncode(values));
    return types::CastExactly(encoded.array(), type_);
  }

 private:
  Result<ArrayPtr> Values(const TypePtr& type) {
    const int64_t count = std::ssize(valid_);
    const Type::type id = storage_->id();
    if (id == Type::NA) return types::MakeNulls(type, count);
    if (FormOf(*storage_) == Form::kText) {
      for (uint8_t& flag : valid_) flag ^= 1;
      return ToArray({.form = Form::kText, .nulls = valid_.data(), .texts = texts_.data()}, count,
                     type);
    }
    arrow::BufferVector buffers(1);
    ARROW_ASSIGN_OR_RAISE(buffers[0], arrow::internal::BytesToBits(valid_));
    if (id == Type::BOOL) {
      const std::vector<uint8_t> flags(stored_.begin(), stored_.end());
      ARROW_ASSIGN_OR_RAISE(buffers.emplace_back(), arrow::internal::BytesToBits(flags));
    } else if (id == Type::LARGE_LIST || id == Type::LARGE_LIST_VIEW) {
      AddOffsets<int64_t>(buffers);
    } else if (id == Type::LIST || id == Type::MAP || id == Type::LIST_VIEW) {
      if (std::ssize(children_[0].valid_) > INT32_MAX) {
        return Error(ErrorKind::kOther, "too many list items for one array of ", *type);
      }
      AddOffsets<int32_t>(buffers);
    } else if (!arrow::is_nested(id)) {
      ARROW_ASSIGN_OR_RAISE(buffers.emplace_back(),
                            arrow::Buffer(stored_).CopySlice(0, std::ssize(stored_)));
    }
    ArrayPtr array = arrow::ArrayData::Make(type, count, std::move(buffers));
    array->GetNullCount();
    for (Decoder& child : children_) {
      ARROW_ASSIGN_OR_RAISE(array->child_data.emplace_back(), child.Finish());
    }
    return array;
  }

  template <typename Offset>
  void AddOffsets(arrow::BufferVector& buffers) const {
    std::vector<Offset> offsets = {0};
    for (const int64_t size : sizes_) offsets.push_back(offsets.back() + size);
    buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
    if (!arrow::is_list_view(storage_->id())) return;
    buffers.push_back(arrow::Buffer::FromVector(std::vector<Offset>(sizes_.begin(), sizes_.end())));
  }

  TypePtr type_;
  const arrow::DataType* storage_;
  std::vector<Decoder> children_;
  std::vector<uint8_t> valid_;
  std::vector<int64_t> sizes_;
  std::vector<std::string_view> texts_;
  std::string stored_;
};

}  // namespace

types::Int128 NanosOfInterval(Type::type id, std::string_view bytes) {
  const auto days = [](int64_t count) { return types::Int128{count} * types::kNanosPerDay; };
  const int64_t first = LoadAs<int32_t>(bytes);
  if (id == Type::INTERVAL_MONTHS) return days(first * 30);
  const int64_t second = LoadAs<int32_t>(bytes.substr(4));
  if (id == Type::INTERVAL_DAY_TIME) return days(first) + (second * 1'000'000);
  return days((first * 30) + second) + LoadAs<int64_t>(bytes.substr(8));
}

Encoder::Encoder(const arrow::ArrayData& array)
    : values_(array.dictionary ? array.dictionary.get() : &array),
      type_(&types::StorageOf(*array.type)),
      form_(FormOf(*type_)),
      cells_(array) {
  for (const ArrayPtr& child : values_->child_data) children_.emplace_back(*child);
}

Encoder::Items Encoder::ItemsOf(int64_t row) const {
  const int64_t entry = cells_.Entry(row);
  const auto items = [&]<typename Offset>(Offset) -> Items {
    const Offset* const offsets = values_->GetValues<Offset>(1) + entry;
    if (!arrow::is_list_view(type_->id())) return {offsets[0], offsets[1]};
    return {offsets[0], offsets[0] + values_->GetValues<Offset>(2)[entry]};
  };
  const int64_t position = values_->offset + entry;
  switch (type_->id()) {
    case Type::STRUCT:
      return {position, position + 1};
    case Type::FIXED_SIZE_LIST: {
      const int64_t size = static_cast<const arrow::FixedSizeListType*>(type_)->list_size();
      return {position * size, (position + 1) * size};
    }
    case Type::LARGE_LIST:
    case Type::LARGE_LIST_VIEW:
      return items(int64_t{});
    default:
      return items(int32_t{});
  }
}

void Encoder::AppendLeafKey(int64_t row, std::string& key) const {
  if (form_ == Form::kText) {
    // Two zeros end the text, and a zero inside it is followed by 0xFF.
    for (const char byte : cells_.Bytes(row)) {
      key.push_back(byte);
      if (byte == 0) key.push_back('\xFF');
    }
    key.append(2, 0);
  } else if (form_ == Form::kSigned || form_ == Form::kFloat) {
    AppendNumberKey(RawBytes(static_cast<int64_t>(cells_.Key(row))), key);
  } else if (form_ != Form::kEncoded) {
    AppendNumberKey(RawBytes(cells_.Key(row)), key);
  } else if (type_->id() == Type::DECIMAL256) {
    AppendNumberKey(cells_.Bytes(row), key);
  } else {
    AppendNumberKey(RawBytes(NanosOfInterval(type_->id(), cells_.Bytes(row))), key);
  }
}

void Encoder::AppendKey(int64_t row, std::string& key) const {
  if (cells_.IsNull(row)) return key.push_back(kNullMark);
  key.push_back(kValueMark);
  if (!arrow::is_nested(type_->id())) return AppendLeafKey(row, key);
  const Items items = ItemsOf(row);
  for (int64_t item = items.begin; item < items.end; ++item) {
    for (const Encoder& child : children_) child.AppendKey(item, key);
  }
  key.push_back(kEndMark);
}

void Encoder::AppendOriginal(int64_t row, std::string& out) const {
  const bool valid = !cells_.IsNull(row);
  out.push_back(static_cast<char>(valid));
  if (!valid) return;
  if (type_->id() == Type::BOOL) return out.push_back(static_cast<char>(cells_.Key(row)));
  if (!arrow::is_nested(type_->id())) {
    const std::string_view bytes = cells_.Bytes(row);
    if (form_ == Form::kText) out.append(RawBytes(bytes.size()));
    out.append(bytes);
    return;
  }
  const Items items = ItemsOf(row);
  if (type_->id() != Type::STRUCT) out.append(RawBytes(items.end - items.begin));
  for (int64_t item = items.begin; item < items.end; ++item) {
    for (const Encoder& child : children_) child.AppendOriginal(item, out);
  }
}

Result<ArrayPtr> Decode(std::span<const std::string_view> originals, const TypePtr& type) {
  Decoder decoder(type);
  for (std::string_view original : originals) decoder.Read(original);
  return decoder.Finish();
}

}  // namespace skipstone::ops
