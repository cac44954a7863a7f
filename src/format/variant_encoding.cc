#include "format/variant_encoding.h"

#include <cstring>

namespace skipstone::format {

Status MalformedVariant() { return Corrupt("a variant is malformed"); }

size_t UnsignedAt(std::string_view bytes, size_t start, size_t width, size_t index) {
  const size_t at = start + (index * width);
  if (at + width > bytes.size()) return size_t{1} << 32;
  size_t value = 0;
  std::memcpy(&value, bytes.data() + at, width);
  return value;
}

Result<size_t> ReadVariantNames(std::string_view metadata, std::vector<std::string_view>& names) {
  if (metadata.empty() || (metadata[0] & 15) != 1) return MalformedVariant();
  names.clear();
  const size_t width = (static_cast<uint8_t>(metadata[0]) >> 6) + 1;
  const size_t count = UnsignedAt(metadata, 1, width);
  const size_t start = 1 + ((count + 2) * width);
  if (start > metadata.size()) return MalformedVariant();
  size_t end = start;
  for (size_t id = 0; id < count; ++id) {
    const size_t begin = start + UnsignedAt(metadata, 1, width, id + 1);
    end = start + UnsignedAt(metadata, 1, width, id + 2);
    if (begin > end || end > metadata.size()) return MalformedVariant();
    names.push_back(metadata.substr(begin, end - begin));
  }
  return end;
}

Result<VariantContainer> VariantContainer::Parse(std::string_view value, size_t num_names) {
  if (value.empty() || KindOfVariant(value) < VariantKind::kObject) return MalformedVariant();
  const bool is_object = KindOfVariant(value) == VariantKind::kObject;
  VariantContainer own;
  own.bytes_ = value;
  own.offset_width_ = ((value[0] >> 2) & 3) + 1;
  own.id_width_ = is_object ? ((value[0] >> 4) & 3) + 1 : 0;
  own.ids_ = (value[0] & (is_object ? 64 : 16)) != 0 ? 5 : 2;
  own.size_ = UnsignedAt(value, 1, own.ids_ - 1);
  own.offsets_ = own.ids_ + (own.size_ * own.id_width_);
  const size_t start = own.offsets_ + ((own.size_ + 1) * own.offset_width_);
  const size_t bytes = own.offset(own.size_);
  if (start + bytes > value.size()) return MalformedVariant();
  own.data_ = value.substr(start, bytes);
  for (size_t i = 0; i < own.size_; ++i) {
    if (own.offset(i) >= bytes || (is_object && own.id(i) >= num_names)) return MalformedVariant();
  }
  return own;
}

}  // namespace skipstone::format
