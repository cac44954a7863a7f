// How two sets of rows are joined.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace skipstone {

enum class JoinKind : uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };

struct JoinOptions {
  // The columns of the key: at least one, and as many on both sides.
  std::vector<std::string> left_on;
  std::vector<std::string> right_on;
  JoinKind kind = JoinKind::kInner;
};

}  // namespace skipstone
