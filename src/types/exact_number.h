// Decimal numbers of any size, which move into a column's scale without rounding.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "types/domain.h"

namespace skipstone::types {

// Where a literal falls among the values that a column can hold.
template <typename Key>
struct Placement {
  Key ceiling;  // The lowest key that is not below the literal.
  bool exact;   // That key equals the literal.
};

class ExactNumber {
 public:
  ExactNumber() = default;

  // Reads a sign, digits with single underscores between them, a point and an exponent.
  static std::optional<ExactNumber> Parse(std::string_view text);
  static ExactNumber FromUnscaled(Int128 unscaled, int32_t scale);
  // From the 32 bytes that Arrow stores for a decimal of 256 bits.
  static ExactNumber FromWide(std::string_view stored, int32_t scale);
  // The shortest decimal that reads back as `value`, so that 7.4e0 equals the decimal 7.40.
  // An infinity becomes a number beyond every column's range, and a NaN becomes positive infinity.
  static ExactNumber FromFloating(double value, bool single_precision);

  bool is_zero() const { return digits_.empty(); }
  // To `scale` digits after the point, with halves away from zero.
  ExactNumber Rounded(int32_t scale) const;

  // Correctly rounded, and infinite if out of range.
  double ToFloating(bool single_precision) const;
  // Among the unscaled values of a decimal. Beyond 38 digits the key is kHugeKey or its negation.
  Placement<Int128> Place(int32_t scale) const;
  // The same for a decimal of 256 bits, as a WideDecimalKey().
  Placement<std::string> PlaceWide(int32_t scale) const;

  std::strong_ordering operator<=>(const ExactNumber& other) const;

 private:
  void Normalize();
  // How many digits stand before the point once the number is multiplied by 10^scale.
  int64_t WholeDigits(int32_t scale) const;
  template <typename Integer>
  Placement<Integer> PlaceAs(int32_t scale, int64_t max_digits, const Integer& beyond) const;

  std::string digits_;    // Without leading or trailing zeros.
  int64_t exponent_ = 0;  // The number is digits_ * 10^exponent_.
  bool negative_ = false;
};

// Turns the stored bytes of a decimal of 256 bits into bytes that sort as the numbers do.
void WideDecimalKey(std::string_view stored, std::string& key);

}  // namespace skipstone::types
