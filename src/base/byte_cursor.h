// Reading untrusted bytes from front to back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/varint.h"

namespace skipstone {

// A read past the end, or Fail(), makes ok() false for good. Every read after that gives zero or
// empty, so callers check once, at the end.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes = {})
      : next_(reinterpret_cast<const uint8_t*>(bytes.data())), end_(next_ + bytes.size()) {}

  bool ok() const { return ok_; }
  // Whether exactly all the bytes were read.
  bool finished() const { return ok_ && next_ == end_; }
  size_t left() const { return end_ - next_; }
  const char* position() const { return reinterpret_cast<const char*>(next_); }
  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  // A view of the input.
  std::string_view Bytes(uint64_t count) {
    const char* const start = position();
    if (count > left()) {
      Fail();
      return {};
    }
    next_ += count;
    return {start, count};
  }

  // Little-endian.
  template <typename T>
  T Fixed() {
    const std::string_view bytes = Bytes(sizeof(T));
    return bytes.empty() ? T() : Load<T>(bytes.data());
  }

  template <typename Unsigned = uint64_t>
  Unsigned Varint() {
    Unsigned value = 0;
    const uint8_t* const after = ReadVarint(next_, end_, value);
    if (after == nullptr) {
      Fail();
      return 0;
    }
    next_ = after;
    return value;
  }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
  bool ok_ = true;
};

}  // namespace skipstone
