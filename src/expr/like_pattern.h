// The patterns of LIKE.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::expr {

class LikePattern {
 public:
  // `escape` is one character, or empty for none.
  static Result<LikePattern> Make(std::string_view pattern, std::string_view escape);

  // Never goes back past a `%`, so the time is at most the product of the two lengths.
  bool Matches(std::string_view text) const;

  // What every match starts with.
  const std::string& prefix() const { return runs_.front().front(); }
  // The longest plain text that every match contains.
  std::string_view longest_text() const;
  // Only the prefix itself matches.
  bool is_exact() const { return runs_.size() == 1 && runs_.front().size() == 1; }
  // Whatever starts with the prefix matches.
  bool is_prefix() const;

 private:
  // What stands between two `%`: at least one piece of plain text, with a `_` between each two.
  using Run = std::vector<std::string>;

  // Each returns where the match ends, or npos.
  static size_t MatchAt(const Run& run, std::string_view text, size_t position);
  static size_t MatchFrom(const Run& run, std::string_view text, size_t position, bool to_end);

  std::vector<Run> runs_;
};

}  // namespace skipstone::expr
