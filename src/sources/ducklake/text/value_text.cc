#include "sources/ducklake/text/value_text.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "format/parquet/leaf_summary.h"

#include "types/value_type.h"

namespace skipstone::ducklake {
namespace {

using arrow::Type;

// The part of a bound that a catalog can hold: never all of one that may be a prefix.
std::string_view Storable(std::string_view bytes, const arrow::DataType& type) {
  size_t size = std::min(bytes.size(), parquet::LeafSummary::kLongestBound - 1);
  if (type.id() != Type::STRING) return bytes.substr(0, size);
  size = std::min(size, bytes.find('\0'));
  while (size < bytes.size() && size > 0 && IsUtf8Continuation(bytes[size])) --size;
  return bytes.substr(0, size);
}

}  // namespace

std::string FormatMin(const types::ValueView& value, const arrow::DataType& type) {
  if (type.id() == Type::BOOL) return std::get<types::Int128>(value) != 0 ? "1" : "0";
  const auto* bytes = std::get_if<std::string_view>(&value);
  return types::FormatValue(bytes != nullptr ? Storable(*bytes, types::StorageOf(type)) : value,
                            type, BlobText::kHex);
}

std::optional<std::string> FormatMax(const types::ValueView& value, const arrow::DataType& type) {
  const auto* bytes = std::get_if<std::string_view>(&value);
  if (bytes == nullptr) return FormatMin(value, type);
  std::string kept(Storable(*bytes, types::StorageOf(type)));
  if (kept.size() < bytes->size()) {
    // Raising an ASCII byte, or a NUL, keeps text valid.
    const uint8_t greatest = types::StorageOf(type).id() == Type::STRING ? 0x7F : 0xFF;
    if ((*bytes)[kept.size()] == '\0') kept += '\0';
    while (!kept.empty() && static_cast<uint8_t>(kept.back()) >= greatest) kept.pop_back();
    if (kept.empty()) return std::nullopt;
    ++kept.back();
  }
  return types::FormatValue(std::string_view(kept), type, BlobText::kHex);
}

}  // namespace skipstone::ducklake
