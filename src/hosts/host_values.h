// Spells the values of a host's filter in our functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "hosts/host_columns.h"

namespace skipstone::hosts {

// Some of a host's functions agree with ours only on ordinary rows: those that do not overflow, or
// that are in ASCII, or in the usual years. A doubt is a condition that finds the other rows.
class ValueTranslator {
 public:
  explicit ValueTranslator(const HostColumns& columns) : columns_(columns) {}

  // Has the host's value on every row for which no doubt is true. Unset if there is none such.
  std::optional<Expr> Translate(const Expr& value);
  const std::vector<Expr>& doubts() const { return doubts_; }

 private:
  std::optional<Expr> TranslateCall(const Expr& call);
  std::optional<Expr> Wrapping(std::string_view function, std::vector<Expr> args);
  bool DoubtOddTimes(const HostColumn& column);
  void DoubtOutside(const Expr& value, Expr least, Expr most);

  const HostColumns& columns_;
  std::vector<Expr> doubts_;
  double magnitude_ = 0;  // No integer that has been computed is further from zero.
};

// A literal of a time, a date or an integer type, from its stored number.
Expr StoredLiteral(const TypePtr& type, int64_t value);

}  // namespace skipstone::hosts
