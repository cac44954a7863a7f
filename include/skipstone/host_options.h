// The engines that take a table as their source.
#pragma once

#include <cstdint>
#include <optional>

#include "skipstone/expr.h"

namespace skipstone {

enum class Host : uint8_t { kDuckDb1, kDuckDb2, kPolars, kSpark };

struct HostFilter {
  // True at least wherever the host's filter is. Unset if nothing could be translated.
  std::optional<Expr> condition;
  bool exact = false;  // And nowhere else, so the host need not test the rows again.
};

}  // namespace skipstone
