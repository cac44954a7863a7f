#include "types/exact_number.h"

#include <arrow/util/decimal.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "types/value_type.h"

namespace skipstone::types {
namespace {

// Larger exponents are held at this one, which no scale can bring back into range.
constexpr int64_t kMaxExponent = 1'000'000'000'000;

// Removes a leading sign, and returns whether it was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// Moves leading digits from `text` to `digits`, and returns how many.
int64_t TakeDigits(std::string_view& text, std::string& digits) {
  int64_t count = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (IsAsciiDigit(text[0])) {
      digits += text[0];
      ++count;
    } else if (text[0] != '_' || count == 0 || text.size() < 2 || !IsAsciiDigit(text[1])) {
      break;
    }
  }
  return count;
}

template <typename Floating>
double ReadFloating(const std::string& text, bool large) {
  Floating value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{}) {
    return value;
  }
  return large ? std::numeric_limits<double>::infinity() : 0;
}

}  // namespace

std::optional<ExactNumber> ExactNumber::Parse(std::string_view text) {
  ExactNumber number;
  number.negative_ = TakeSign(text);
  TakeDigits(text, number.digits_);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.exponent_ = -TakeDigits(text, number.digits_);
  }
  if (number.digits_.empty()) return std::nullopt;
  if (!text.empty() && AsciiLower(text[0]) == 'e') {
    text.remove_prefix(1);
    const bool negative = TakeSign(text);
    std::string digits;
    if (TakeDigits(text, digits) == 0) return std::nullopt;
    int64_t exponent = 0;
    for (const char digit : digits) exponent = std::min(exponent * 10 + digit - '0', kMaxExponent);
    number.exponent_ += negative ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;
  number.Normalize();
  return number;
}

ExactNumber ExactNumber::FromUnscaled(Int128 unscaled, int32_t scale) {
  ExactNumber number;
  number.negative_ = unscaled < 0;
  const auto low = static_cast<int64_t>(unscaled);
  number.digits_ =
      low == unscaled
          ? std::to_string(low)
          : arrow::Decimal128(static_cast<int64_t>(unscaled >> 64), low).ToIntegerString();
  if (number.negative_) number.digits_.erase(0, 1);
  number.exponent_ = -int64_t{scale};
  number.Normalize();
  return number;
}

ExactNumber ExactNumber::FromWide(std::string_view stored, int32_t scale) {
  const arrow::Decimal256 unscaled(reinterpret_cast<const uint8_t*>(stored.data()));
  ExactNumber number = Parse(unscaled.ToIntegerString()).value_or(ExactNumber());
  number.exponent_ -= scale;
  number.Normalize();
  return number;
}

ExactNumber ExactNumber::FromFloating(double value, bool single_precision) {
  if (!std::isfinite(value)) {
    ExactNumber beyond = FromUnscaled(value < 0 ? -1 : 1, 0);
    beyond.exponent_ = kMaxExponent;
    return beyond;
  }
  // Fixed notation gives every digit of a large whole number, where scientific would give zeros.
  std::array<char, 400> text{};
  char* const end = text.data() + text.size();
  const auto written =
      single_precision
          ? std::to_chars(text.data(), end, static_cast<float>(value), std::chars_format::fixed)
          : std::to_chars(text.data(), end, value, std::chars_format::fixed);
  return Parse({text.data(), written.ptr}).value_or(ExactNumber());
}

void ExactNumber::Normalize() {
  const size_t last = digits_.find_last_not_of('0');
  if (last == std::string::npos) {
    *this = {};
    return;
  }
  exponent_ += static_cast<int64_t>(digits_.size() - last - 1);
  digits_.resize(last + 1);
  digits_.erase(0, digits_.find_first_not_of('0'));
}

int64_t ExactNumber::WholeDigits(int32_t scale) const {
  return is_zero() ? 0 : std::ssize(digits_) + exponent_ + scale;
}

ExactNumber ExactNumber::Rounded(int32_t scale) const {
  const int64_t kept = WholeDigits(scale);
  if (kept >= std::ssize(digits_)) return *this;
  if (kept < 0) return {};
  ExactNumber rounded = *this;
  rounded.digits_ = '0' + digits_.substr(0, kept);  // The zero takes the last carry.
  rounded.exponent_ = -int64_t{scale};
  if (digits_[kept] >= '5') {
    auto digit = rounded.digits_.rbegin();
    for (; *digit == '9'; ++digit) *digit = '0';
    ++*digit;
  }
  rounded.Normalize();
  return rounded;
}

double ExactNumber::ToFloating(bool single_precision) const {
  if (is_zero()) return 0;
  const std::string text = digits_ + 'e' + std::to_string(exponent_);
  const bool large = WholeDigits(0) > 0;
  const double magnitude =
      single_precision ? ReadFloating<float>(text, large) : ReadFloating<double>(text, large);
  return negative_ ? -magnitude : magnitude;
}

template <typename Integer>
Placement<Integer> ExactNumber::PlaceAs(int32_t scale, int64_t max_digits,
                                        const Integer& beyond) const {
  const int64_t whole = WholeDigits(scale);
  if (whole > max_digits) return {negative_ ? Integer(-beyond) : beyond, false};
  Integer magnitude = 0;
  for (int64_t i = 0; i < whole; ++i) {
    magnitude *= 10;
    if (i < std::ssize(digits_)) magnitude += digits_[i] - '0';
  }
  const bool exact = whole >= std::ssize(digits_);
  if (negative_) return {-magnitude, exact};
  if (!exact) magnitude += 1;
  return {magnitude, exact};
}

Placement<Int128> ExactNumber::Place(int32_t scale) const { return PlaceAs(scale, 38, kHugeKey); }

Placement<std::string> ExactNumber::PlaceWide(int32_t scale) const {
  const auto [ceiling, exact] =
      PlaceAs<arrow::BasicDecimal256>(scale, 76, arrow::BasicDecimal256::GetMaxSentinel());
  std::string key;
  WideDecimalKey({reinterpret_cast<const char*>(ceiling.native_endian_bytes()), 32}, key);
  return {std::move(key), exact};
}

std::strong_ordering ExactNumber::operator<=>(const ExactNumber& other) const {
  if (negative_ != other.negative_) return other.negative_ <=> negative_;
  if (is_zero() || other.is_zero()) return other.is_zero() <=> is_zero();
  auto order = WholeDigits(0) <=> other.WholeDigits(0);
  if (order == 0) order = digits_ <=> other.digits_;
  return negative_ ? 0 <=> order : order;
}

void WideDecimalKey(std::string_view stored, std::string& key) {
  key.assign(stored.rbegin(), stored.rend());
  key[0] = static_cast<char>(key[0] ^ 0x80);
}

}  // namespace skipstone::types
