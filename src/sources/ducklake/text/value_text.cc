#include "sources/ducklake/text/value_text.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "base/text.h"
#include "format/parquet/leaf_summary.h"
#include "types/promote.h"
#include "types/value_type.h"

namespace skipstone::ducklake {
namespace {

using arrow::Type;

// Without a sign.
std::string Digits(types::Int128 value, size_t least = 1) {
  std::string text;
  for (; value != 0 || text.size() < least; value /= 10) {
    text += static_cast<char>('0' + std::abs(static_cast<int>(value % 10)));
  }
  std::ranges::reverse(text);
  return text;
}

// A decimal whose digits all follow the point has no zero before it.
std::string ExactText(types::Int128 unscaled, const arrow::DataType& type, int scale) {
  const bool is_fraction = type.id() == Type::DECIMAL128 &&
                           static_cast<const arrow::DecimalType&>(type).precision() == scale;
  std::string text = Digits(unscaled, scale + (is_fraction ? 0 : 1));
  if (scale > 0) text.insert(text.size() - scale, 1, '.');
  return Concat(unscaled < 0 ? "-" : "", text);
}

std::string DateText(int64_t days) {
  const CivilDate date = CivilDateOf(days);
  return Concat(Digits(date.year > 0 ? date.year : 1 - date.year, 4), "-", Digits(date.month, 2),
                "-", Digits(date.day, 2), date.year > 0 ? "" : " (BC)");
}

std::string TimeText(types::Int128 nanos) {
  const types::Int128 seconds = nanos / types::kNanosPerSecond;
  std::string fraction = Concat(".", Digits(nanos % types::kNanosPerSecond, 9));
  fraction.erase(fraction.find_last_not_of("0.") + 1);
  return Concat(Digits(seconds / 3600, 2), ":", Digits(seconds / 60 % 60, 2), ":",
                Digits(seconds % 60, 2), fraction);
}

std::string IntegerText(types::Int128 value, const arrow::DataType& type) {
  const types::ValueType traits = types::ValueTypeOf(type);
  if (traits.kind == types::ValueKind::kBoolean) return value == 0 ? "false" : "true";
  if (traits.kind == types::ValueKind::kTime) return TimeText(value * traits.tick_nanos);
  if (!types::IsInstant(traits.kind)) return ExactText(value, type, traits.scale);
  if (IsInfinite(value, type)) return value > 0 ? "infinity" : "-infinity";
  const types::Int128 nanos = value * traits.tick_nanos;
  const types::Int128 days = types::FloorQuotient(nanos, types::kNanosPerDay);
  std::string date = DateText(static_cast<int64_t>(days));
  if (traits.kind == types::ValueKind::kDate) return date;
  return Concat(date, " ", TimeText(nanos - (days * types::kNanosPerDay)),
                traits.kind == types::ValueKind::kTimestampTz ? "+00" : "");
}

// The fewest digits that give the number back. From 0.0001 up to 1e16 they have a point, and no
// exponent.
std::string FloatText(double value, const arrow::DataType& type) {
  constexpr auto kFormat = std::chars_format::scientific;
  std::array<char, 32> buffer{};
  char* const end =
      type.id() == Type::FLOAT
          ? std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(value), kFormat).ptr
          : std::to_chars(buffer.begin(), buffer.end(), value, kFormat).ptr;
  std::string text(buffer.data(), end);
  if (!std::isfinite(value)) return text;
  const size_t mark = text.find('e');
  const int exponent = std::stoi(text.substr(mark + 1));
  if (exponent < -4 || exponent >= 16) return text;
  std::string digits = text.substr(0, mark);
  std::erase_if(digits, [](char c) { return !IsAsciiDigit(c); });
  if (exponent < 0) digits.insert(0, -exponent, '0');
  const size_t whole = std::max(exponent, 0) + 1;
  digits.resize(std::max(digits.size(), whole + 1), '0');
  return Concat(std::signbit(value) ? "-" : "", digits.insert(whole, 1, '.'));
}

std::string BytesText(std::string_view bytes, const arrow::DataType& type, BlobText blobs) {
  const bool is_uuid = type.id() == Type::FIXED_SIZE_BINARY;
  if (type.id() == Type::STRING || (blobs == BlobText::kRaw && !is_uuid)) return std::string(bytes);
  const std::string_view hex = is_uuid ? "0123456789abcdef" : "0123456789ABCDEF";
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    if (is_uuid) {
      if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    } else if (blobs == BlobText::kEscaped) {
      if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '\'' && byte != '"') {
        text += bytes[i];
        continue;
      }
      text += "\\x";
    }
    text += {hex[byte >> 4], hex[byte & 15]};
  }
  return text;
}

// The part of a bound that a catalog can hold: never all of one that may be a prefix.
std::string_view Storable(std::string_view bytes, const arrow::DataType& type) {
  size_t size = std::min(bytes.size(), parquet::LeafSummary::kLongestBound - 1);
  if (type.id() != Type::STRING) return bytes.substr(0, size);
  size = std::min(size, bytes.find('\0'));
  while (size < bytes.size() && size > 0 && IsUtf8Continuation(bytes[size])) --size;
  return bytes.substr(0, size);
}

}  // namespace

bool IsInfinite(types::Int128 ticks, const arrow::DataType& type) {
  return (ticks < 0 ? -ticks : ticks) ==
         (type.id() == Type::DATE32 ? types::kInfiniteDate : types::kInfiniteTimestamp);
}

CivilDate CivilDateOf(int64_t days_since_1970) {
  const int64_t days = days_since_1970;
  // The calendar repeats every 400 years, and std::chrono knows only years of 16 bits.
  constexpr int64_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerCycle))};
  return {(days / kDaysPerCycle * 400) + static_cast<int>(date.year()),
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
}

types::ValueView ValueAt(const types::CellReader& cells, types::Domain domain, int64_t row) {
  if (domain == types::Domain::kBytes) return cells.Bytes(row);
  return domain == types::Domain::kFloat ? types::ValueView(types::FloatOfKey(cells.Key(row)))
                                         : cells.Key(row);
}

std::string FormatValue(const types::ValueView& value, const arrow::DataType& type,
                        BlobText blobs) {
  if (const auto* integer = std::get_if<types::Int128>(&value)) return IntegerText(*integer, type);
  if (const auto* number = std::get_if<double>(&value)) return FloatText(*number, type);
  return BytesText(std::get<std::string_view>(value), types::StorageOf(type), blobs);
}

std::string FormatMin(const types::ValueView& value, const arrow::DataType& type) {
  if (type.id() == Type::BOOL) return Digits(std::get<types::Int128>(value));
  const auto* bytes = std::get_if<std::string_view>(&value);
  return FormatValue(bytes != nullptr ? Storable(*bytes, types::StorageOf(type)) : value, type,
                     BlobText::kHex);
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
  return FormatValue(std::string_view(kept), type, BlobText::kHex);
}

}  // namespace skipstone::ducklake
