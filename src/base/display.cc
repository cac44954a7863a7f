#include "base/display.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <iomanip>

#include "base/error.h"
#include "base/text.h"

namespace skipstone {
namespace {

std::string HexEscape(uint32_t code) {
  const bool is_byte = code <= 0xFF;
  return Concat(is_byte ? "\\x" : "\\u", std::hex, std::setfill('0'), std::setw(is_byte ? 2 : 4),
                code);
}

// `character` is a byte and the continuation bytes that follow it.
std::string EscapedCharacter(std::string_view character) {
  if (character == "\t") return "\\t";
  if (character == "\n") return "\\n";
  if (character == "\r") return "\\r";
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(character[i]); };
  const bool is_surrogate = character.size() == 3 && byte(0) == 0xED && byte(1) >= 0xA0;
  if (!is_surrogate && !arrow::util::ValidateUTF8(character)) {
    std::string bytes;
    for (size_t i = 0; i < character.size(); ++i) bytes += HexEscape(byte(i));
    return bytes;
  }
  uint32_t code = byte(0) & (character.size() == 1 ? 0x7F : 0x7F >> character.size());
  for (size_t i = 1; i < character.size(); ++i) code = code << 6 | (byte(i) & 0x3F);
  const auto within = [&](uint32_t first, uint32_t last) { return code >= first && code <= last; };
  const bool is_unsafe = code < ' ' || within(0x7F, 0x9F) || within(0x2028, 0x202E) ||
                         within(0x2066, 0x2069) || is_surrogate;
  return is_unsafe ? HexEscape(code) : std::string(character);
}

size_t CharactersIn(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsUtf8Continuation);
}

}  // namespace

std::string GroupDigits(int64_t number) {
  std::string text = std::to_string(number);
  const size_t first = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > first + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string Counted(int64_t count, std::string_view noun) {
  return Concat(GroupDigits(count), " ", noun, count == 1 ? "" : "s");
}

std::string SizeText(int64_t bytes) {
  if (bytes < 1024) return Concat(bytes, " B");
  auto value = static_cast<double>(bytes);
  const char* unit = "";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (value < 1024) break;
    value /= 1024;
    unit = larger;
  }
  return Concat(std::fixed, std::setprecision(1), value, " ", unit);
}

std::string Escaped(std::string_view text) {
  arrow::util::InitializeUTF8();
  std::string line;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = static_cast<uint8_t>(text[begin]) < 0x80 ? begin + 1 : NextCharacter(text, begin);
    line += EscapedCharacter(text.substr(begin, end - begin));
  }
  return line;
}

std::vector<std::string> Aligned(const std::vector<std::vector<std::string>>& rows,
                                 size_t text_columns) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], CharactersIn(row[i]));
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - CharactersIn(row[i]), ' ');
      line += (i == 0 ? "" : "  ") + (i < text_columns ? row[i] + padding : padding + row[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

}  // namespace skipstone
