// Stepping over Thrift values quickly. Most of a wide footer is only stepped over.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "format/parquet/thrift.h"

namespace skipstone::parquet {

// Steps over many similar structs, such as a footer's column chunks.
//
// Where a struct ends depends only on its shape: the field headers, the lengths, and which bytes of
// an integer are its last. So a struct that equals an earlier one in just those bits ends after as
// many bytes, and one masked comparison replaces the walk.
class StructSkipper {
 public:
  void Skip(ThriftReader& in);

 private:
  static constexpr size_t kMaxShapeBytes = 320;
  static constexpr size_t kMaxShapes = 8;

  struct Shape {
    size_t size = 0;
    std::array<uint8_t, kMaxShapeBytes> bytes;
    std::array<uint8_t, kMaxShapeBytes> mask;  // The bits that matter.

    bool Fits(const uint8_t* at) const;
  };

  std::vector<Shape> shapes_;
  size_t last_fit_ = 0;
  size_t next_replaced_ = 0;
  // Learning costs more than a plain walk, so it starts late and pauses while it does not pay.
  int credit_ = -32;
};

}  // namespace skipstone::parquet
