#include "base/needle.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"

namespace skipstone {

Needle::Needle(std::string_view text, bool ignores_case) : size_(std::min(text.size(), kLongest)) {
  constexpr uint8_t kCaseBit = 'a' ^ 'A';
  for (size_t i = 0; i < size_; ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const bool is_letter = (byte | kCaseBit) >= 'a' && (byte | kCaseBit) <= 'z';
    folds_[i] = ignores_case && is_letter ? kCaseBit : 0;
    text_[i] = byte | folds_[i];
  }
}

bool Needle::IsAt(const uint8_t* at) const {
  for (size_t i = 0; i < size_; ++i) {
    if ((at[i] | folds_[i]) != text_[i]) return false;
  }
  return true;
}

// Three of its bytes are compared at 32 places at once, and the rest only where those match.
const uint8_t* Needle::Find(const uint8_t* begin, const uint8_t* end) const {
  using Words = std::array<uint64_t, 2>;
  const auto probe_of = [this](size_t i) {
    return [i, text = Vector16{} + text_[i], fold = Vector16{} + folds_[i]](const uint8_t* at) {
      return (Load<Vector16>(at + i) | fold) == text;
    };
  };
  const auto probe = [first = probe_of(0), middle = probe_of(size_ / 2),
                      last = probe_of(size_ - 1)](const uint8_t* at) {
    return first(at) & middle(at) & last(at);
  };

  const auto size = static_cast<ptrdiff_t>(size_);
  for (; end - begin >= 31 + size; begin += 32) {
    const auto low = probe(begin);
    const auto high = probe(begin + 16);
    if (const auto any = std::bit_cast<Words>(low | high); (any[0] | any[1]) == 0) continue;
    const uint8_t* word_start = begin;
    for (const Words half : {std::bit_cast<Words>(low), std::bit_cast<Words>(high)}) {
      for (const uint64_t word : half) {
        for (uint64_t hits = word & 0x0101010101010101ULL; hits != 0; hits &= hits - 1) {
          const uint8_t* const at = word_start + (std::countr_zero(hits) / 8);
          if (IsAt(at)) return at;
        }
        word_start += 8;
      }
    }
  }
  for (; end - begin >= size; ++begin) {
    if (IsAt(begin)) return begin;
  }
  return end;
}

}  // namespace skipstone
