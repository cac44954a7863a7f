#include "expr/like_pattern.h"

#include "base/text.h"

namespace skipstone::expr {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

bool IsEmptyRun(const std::vector<std::string>& run) { return run.size() == 1 && run[0].empty(); }

}  // namespace

Result<LikePattern> LikePattern::Make(std::string_view pattern, std::string_view escape) {
  if (!escape.empty() && NextCharacter(escape, 0) != escape.size()) {
    return Error(ErrorKind::kFilter, "ESCAPE takes one character, not ",
                 QuoteExcerpt(escape, '\''));
  }
  LikePattern like;
  like.runs_.emplace_back(1);
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    Run& run = like.runs_.back();
    if (!escape.empty() && pattern.starts_with(escape)) {
      pattern.remove_prefix(escape.size());
      if (pattern.empty()) {
        return Error(ErrorKind::kFilter, "the pattern ends with its escape character");
      }
      run.back() += pattern[0];
    } else if (pattern[0] == '_') {
      run.emplace_back();
    } else if (pattern[0] != '%') {
      run.back() += pattern[0];
    } else if (like.runs_.size() == 1 || !IsEmptyRun(run)) {
      like.runs_.emplace_back(1);
    }
  }
  return like;
}

std::string_view LikePattern::longest_text() const {
  std::string_view longest;
  for (const Run& run : runs_) {
    for (const std::string& text : run) {
      if (text.size() > longest.size()) longest = text;
    }
  }
  return longest;
}

bool LikePattern::is_prefix() const {
  return runs_.size() == 2 && runs_[0].size() == 1 && IsEmptyRun(runs_[1]);
}

size_t LikePattern::MatchAt(const Run& run, std::string_view text, size_t position) {
  for (size_t i = 0; i < run.size(); ++i) {
    if (i > 0) {
      if (position == text.size()) return kNoMatch;
      position = NextCharacter(text, position);
    }
    if (!text.substr(position).starts_with(run[i])) return kNoMatch;
    position += run[i].size();
  }
  return position;
}

size_t LikePattern::MatchFrom(const Run& run, std::string_view text, size_t position, bool to_end) {
  if (to_end && run.size() == 1) {
    return text.substr(position).ends_with(run[0]) ? text.size() : kNoMatch;
  }
  while ((position = text.find(run[0], position)) < text.size()) {
    const size_t end = MatchAt(run, text, position);
    if (to_end ? end == text.size() : end != kNoMatch) return end;
    position = NextCharacter(text, position);
  }
  return kNoMatch;
}

bool LikePattern::Matches(std::string_view text) const {
  // The earliest match of each run leaves the most room for those after it.
  size_t position = MatchAt(runs_[0], text, 0);
  for (size_t i = 1; i < runs_.size() && position != kNoMatch; ++i) {
    position = MatchFrom(runs_[i], text, position, i + 1 == runs_.size());
  }
  return position == text.size();
}

}  // namespace skipstone::expr
