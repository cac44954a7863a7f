// Searching many strings at once for one piece of text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace skipstone {

// A search of the buffer that holds the strings takes 32 bytes at a step, whatever their lengths.
// Immutable.
class Needle {
 public:
  // `ignores_case` is about ASCII letters only. REQUIRES: `text` is not empty.
  explicit Needle(std::string_view text, bool ignores_case = false);

  // Where the first occurrence that lies within [begin, end) starts, or `end`. It may also stop at
  // a place that has only the first kLongest bytes of the text, which bounds the work.
  const uint8_t* Find(const uint8_t* begin, const uint8_t* end) const;

  static constexpr size_t kLongest = 32;

 private:
  bool IsAt(const uint8_t* at) const;

  // A byte b matches at i if (b | folds_[i]) == text_[i].
  std::array<uint8_t, kLongest> text_{};
  std::array<uint8_t, kLongest> folds_{};
  size_t size_;
};

}  // namespace skipstone
