// A container is a word with its kind and count, a word with the kind and size of each entry, and
// then their bytes. An object has all its keys before its values. Numbers are big-endian.
#include "format/lance/jsonb.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/data.h>
#include <arrow/util/utf8.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/byte_cursor.h"
#include "format/lance/encoding.h"
#include "types/cell_reader.h"

namespace skipstone::lance {
namespace {

// The top 3 bits of a container's word, and the top 4 of an entry's and of a number's first byte.
enum class JsonbContainer : uint8_t { kScalar = 1, kObject = 2, kArray = 4 };
enum class JsonbEntry : uint8_t { kNull, kString, kNumber, kFalse, kTrue, kContainer };
enum class JsonbNumber : uint8_t { kZero, kNaN, kHighest, kLowest, kSigned, kUnsigned, kDouble };

constexpr int kMaxJsonDepth = 256;
constexpr uint32_t kJsonbSizeMask = (1U << 28) - 1;

Status MalformedJsonb() { return Corrupt("a JSON value is malformed"); }

uint32_t NextJsonbWord(ByteCursor& in) { return __builtin_bswap32(in.Fixed<uint32_t>()); }

Status PutJsonString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (!arrow::util::ValidateUTF8(text)) return MalformedJsonb();
  out += '"';
  for (const char c : text) {
    if (static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t escape = kEscaped.find(c); escape != std::string_view::npos) {
      out.append({'\\', kLetters[escape]});
    } else {
      out.append({'\\', 'u', '0', '0', kDigits[c >> 4], kDigits[c & 15]});
    }
  }
  out += '"';
  return Status::OK();
}

std::string JsonDouble(double value) {
  if (!std::isfinite(value)) return "null";
  const bool fixed = value == 0 || (std::abs(value) >= 1e-5 && std::abs(value) < 1e16);
  std::array<char, 32> room{};
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(room.data(),
                   std::to_chars(room.data(), room.data() + room.size(), value, format).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  if (const size_t zero = text.find("e-0"); zero != std::string::npos) text.erase(zero + 2, 1);
  return text;
}

Result<std::string> JsonNumber(std::string_view bytes) {
  if (bytes.empty()) return MalformedJsonb();
  const auto kind = static_cast<JsonbNumber>(static_cast<uint8_t>(bytes[0]) >> 4);
  bytes.remove_prefix(1);
  if (kind == JsonbNumber::kZero) return std::string("0");
  if (kind < JsonbNumber::kSigned) return std::string("null");
  if (kind > JsonbNumber::kDouble) return Unsupported("a decimal inside JSON");
  if (bytes.empty() || bytes.size() > 8) return MalformedJsonb();
  const bool negative = kind == JsonbNumber::kSigned && static_cast<int8_t>(bytes[0]) < 0;
  uint64_t bits = negative ? UINT64_MAX : 0;
  for (const char byte : bytes) bits = (bits << 8) | static_cast<uint8_t>(byte);
  if (kind == JsonbNumber::kDouble) return JsonDouble(std::bit_cast<double>(bits));
  return negative ? std::to_string(static_cast<int64_t>(bits)) : std::to_string(bits);
}

Status PutJsonContainer(std::string_view bytes, int depth, std::string& out);

// Takes the entry's bytes from `in`.
Status PutJsonEntry(uint32_t word, ByteCursor& in, int depth, std::string& out) {
  const std::string_view bytes = in.Bytes(word & kJsonbSizeMask);
  if (!in.ok()) return MalformedJsonb();
  const auto kind = static_cast<JsonbEntry>(word >> 28);
  if (kind == JsonbEntry::kString) return PutJsonString(bytes, out);
  if (kind == JsonbEntry::kContainer) return PutJsonContainer(bytes, depth + 1, out);
  if (kind > JsonbEntry::kContainer) return Unsupported("a value inside JSON that JSON lacks");
  if (kind == JsonbEntry::kNumber) {
    ARROW_ASSIGN_OR_RAISE(const std::string number, JsonNumber(bytes));
    out += number;
  } else {
    out += kind == JsonbEntry::kNull ? "null" : kind == JsonbEntry::kTrue ? "true" : "false";
  }
  return Status::OK();
}

Status PutJsonContainer(std::string_view bytes, int depth, std::string& out) {
  if (depth >= kMaxJsonDepth) return Corrupt("a JSON value nests over ", kMaxJsonDepth, " deep");
  ByteCursor in(bytes);
  const uint32_t header = NextJsonbWord(in);
  const auto kind = static_cast<JsonbContainer>(header >> 29);
  if (kind == JsonbContainer::kScalar) return PutJsonEntry(NextJsonbWord(in), in, depth, out);
  const bool is_object = kind == JsonbContainer::kObject;
  const uint64_t count = header & ((1U << 29) - 1);
  ByteCursor key_words(in.Bytes(is_object ? 4 * count : 0));
  ByteCursor words(in.Bytes(4 * count));
  uint64_t key_bytes = 0;
  for (ByteCursor sizes = key_words; sizes.left() > 0;) {
    key_bytes += NextJsonbWord(sizes) & kJsonbSizeMask;
  }
  ByteCursor keys(in.Bytes(key_bytes));
  if (!in.ok() || (!is_object && kind != JsonbContainer::kArray)) return MalformedJsonb();

  out += is_object ? '{' : '[';
  for (uint64_t i = 0; i < count; ++i) {
    if (i > 0) out += ',';
    if (is_object) {
      ARROW_RETURN_NOT_OK(
          PutJsonString(keys.Bytes(NextJsonbWord(key_words) & kJsonbSizeMask), out));
      out += ':';
    }
    ARROW_RETURN_NOT_OK(PutJsonEntry(NextJsonbWord(words), in, depth, out));
  }
  out += is_object ? '}' : ']';
  return Status::OK();
}

}  // namespace

Result<ArrayPtr> JsonbToText(const arrow::ArrayData& documents, const TypePtr& type) {
  const types::CellReader cells(documents);
  arrow::StringBuilder texts;
  std::string text;
  for (int64_t row = 0; row < documents.length; ++row) {
    if (cells.IsNull(row)) {
      ARROW_RETURN_NOT_OK(texts.AppendNull());
      continue;
    }
    text.clear();
    ARROW_RETURN_NOT_OK(PutJsonContainer(cells.Bytes(row), 0, text));
    ARROW_RETURN_NOT_OK(texts.Append(text));
  }
  ArrayPtr array;
  ARROW_RETURN_NOT_OK(texts.FinishInternal(&array));
  array->type = type;
  return array;
}

}  // namespace skipstone::lance
