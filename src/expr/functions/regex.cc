// Regular expressions. Arrow's kernels run them with RE2, as DuckDB does.

#include <arrow/compute/api_scalar.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/functions/arrow_kernel.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "expr/functions/text_room.h"

namespace skipstone::expr {
namespace {

struct RegexOptions {
  std::string flags;  // As the start of a pattern.
  bool literal = false;
  bool global = false;
};

Result<RegexOptions> ReadRegexOptions(const BoundExprs& args, size_t index, bool may_be_global) {
  RegexOptions options;
  if (index >= args.size()) return options;
  const auto letters = ConstantText(*args[index]);
  if (!letters) return BadValue("the options of a regular expression must be a constant string");
  for (const char letter : *letters) {
    if (letter == 'i' || letter == 's') {
      options.flags += {'(', '?', letter, ')'};
    } else if (letter == 'c' || letter == 'm' || letter == 'n' || letter == 'p') {
      options.flags += letter == 'c' ? "(?-i)" : "(?-s)";
    } else if (letter == 'l' || (letter == 'g' && may_be_global)) {
      (letter == 'l' ? options.literal : options.global) = true;
    } else if (!IsAsciiSpace(letter)) {
      return BadValue("the regular expression has no option ", QuoteExcerpt({&letter, 1}, '\''));
    }
  }
  return options;
}

std::string EscapeRegex(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\^$.|?*+()[]{}").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

// Where the element of a valid pattern that starts at `start` ends: an escape, a class in brackets,
// or one byte.
size_t EndOfRegexElement(std::string_view pattern, size_t start) {
  if (pattern[start] == '\\') return start + 2;
  if (pattern[start] != '[') return start + 1;
  size_t end = start + (pattern.substr(start).starts_with("[^") ? 2 : 1);
  do {
    const size_t close = pattern.substr(end).starts_with("[:") ? pattern.find(":]", end + 2)
                                                               : std::string_view::npos;
    end = close != std::string_view::npos ? close + 2 : end + (pattern[end] == '\\' ? 2 : 1);
  } while (end < pattern.size() && pattern[end] != ']');
  return end + 1;
}

// A valid pattern as one group, which is how DuckDB counts it. Arrow extracts only named groups.
std::string AsNamedGroups(std::string_view pattern) {
  std::string named = "(?P<g>";
  for (size_t start = 0, end = 0; start < pattern.size(); start = end) {
    const std::string_view rest = pattern.substr(start);
    if (rest.starts_with("\\Q")) {
      const size_t size = std::min(rest.find("\\E", 2), rest.size());
      named += EscapeRegex(rest.substr(2, size - 2));
      end = start + size + 2;
      continue;
    }
    end = EndOfRegexElement(pattern, start);
    named += rest.substr(0, end - start);
    if (rest.starts_with('(') && !rest.starts_with("(?")) named += "?P<g>";
  }
  return named + ")";
}

Result<ArrayPtr> MatchRegex(const ArrayPtr& texts, const std::string& pattern) {
  const arrow::compute::MatchSubstringOptions options(pattern);
  return CallArrow("match_substring_regex", texts, &options);
}

// The first match in each text.
class RegexMatches {
 public:
  static Result<RegexMatches> Find(const ArrayPtr& texts, const std::string& pattern) {
    const arrow::compute::ExtractRegexSpanOptions options(AsNamedGroups(pattern));
    ARROW_ASSIGN_OR_RAISE(ArrayPtr spans, CallArrow("extract_regex_span", texts, &options));
    return RegexMatches(texts, std::move(spans));
  }

  bool found(int64_t row) const { return !spans_->IsNull(row); }
  int64_t groups() const { return std::ssize(spans_->child_data); }
  std::string_view Text(int64_t row) const { return texts_.Bytes(row); }
  // A part of Text(), which is empty if the group took no part in a match.
  std::string_view Group(int64_t row, int64_t group) const {
    if (!found(row) || group >= groups() || spans_->child_data[group]->IsNull(row)) {
      return Text(row).substr(0, 0);
    }
    const auto* const span =
        spans_->child_data[group]->child_data[0]->GetValues<int32_t>(1) + 2 * row;
    return span[1] == 0 && group > 0 ? "" : Text(row).substr(span[0], span[1]);
  }

 private:
  RegexMatches(const ArrayPtr& texts, ArrayPtr spans) : texts_(*texts), spans_(std::move(spans)) {}

  types::CellReader texts_;
  ArrayPtr spans_;
};

Result<ArrayPtr> ReplaceFirstMatch(const ArrayPtr& texts, const std::string& pattern,
                                   std::string_view replacement) {
  ARROW_ASSIGN_OR_RAISE(const RegexMatches matches, RegexMatches::Find(texts, pattern));
  const Vector strict[] = {Vector::Flat(texts)};
  TextRoom room;
  return MapText(strict, texts->length, [&](int64_t row, BytesWriter& out) {
    const std::string_view text = matches.Text(row);
    const std::string_view match = matches.Group(row, 0);
    const auto add = [&](std::string_view piece) {
      if (room.Take(std::ssize(piece))) out.Append(piece);
    };
    room.Take(-std::ssize(match));
    out.Append({text.begin(), match.begin()});
    for (size_t i = 0; i < replacement.size() && matches.found(row); ++i) {
      const bool escapes = replacement[i] == '\\';
      if (escapes) ++i;
      if (!escapes || replacement.substr(i).starts_with('\\')) {
        add(replacement.substr(i, 1));
      } else if (i < replacement.size() && IsAsciiDigit(replacement[i]) &&
                 replacement[i] - '0' < matches.groups()) {
        add(matches.Group(row, replacement[i] - '0'));
      } else {
        return BadValue(
            "in a replacement, a backslash must come before another, or a group's number");
      }
    }
    out.Append({match.end(), text.end()});
    return room.status();
  });
}

// Is given texts, a valid pattern, and the third argument if it is text.
using RegexStep =
    std::function<Result<ArrayPtr>(const ArrayPtr&, const std::string&, std::string_view)>;

Result<std::string> CheckedPattern(std::string_view pattern, const RegexOptions& options) {
  std::string whole =
      options.flags + (options.literal ? EscapeRegex(pattern) : std::string(pattern));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr sample, types::MakeValue(arrow::utf8(), ""));
  ARROW_RETURN_NOT_OK(MatchRegex(sample, whole));
  return whole;
}

// Runs `step` once for each run of rows that share a pattern and the argument `extra`.
Result<Overload> WithRegex(const BoundExprs& args, const TypePtr& type, const RegexOptions& options,
                           size_t extra, const RegexStep& step) {
  for (const size_t i : {size_t{0}, size_t{1}, extra}) {
    if (!IsText(*args[i]) && !IsUntypedNull(*args[i])) return Overload();
  }
  std::optional<std::string> fixed;
  if (const auto pattern = ConstantText(*args[1])) {
    ARROW_ASSIGN_OR_RAISE(fixed, CheckedPattern(*pattern, options));
  }
  const auto kernel = [=](Args in, int64_t rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr texts, in[0].Flatten());
    const Cells patterns(in[1]);
    const Cells extras(in[extra]);
    const auto key_at = [&](int64_t row) {
      const bool is_null = patterns.IsNull(row) || extras.IsNull(row);
      return is_null ? std::nullopt
                     : std::optional(std::pair(patterns.Bytes(row), extras.Bytes(row)));
    };
    arrow::ArrayDataVector pieces;
    for (int64_t start = 0, end = 0; start < rows; start = end) {
      const auto key = key_at(start);
      end = in[1].is_constant() && in[extra].is_constant() ? rows : start + 1;
      while (end < rows && key_at(end) == key) ++end;
      const ArrayPtr run = texts->Slice(start, end - start);
      if (!key || run->GetNullCount() == run->length) {
        ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), types::MakeNulls(type, end - start));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const std::string pattern,
                            fixed ? *fixed : CheckedPattern(key->first, options));
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), step(run, pattern, key->second));
    }
    return types::Concatenate(pieces);
  };
  return Overload{
      .type = type, .casts = {arrow::utf8()}, .kernel = kernel, .can_fail = !fixed || extra > 1};
}

template <bool kWhole>
Result<Overload> ResolveRegexMatch(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const RegexOptions options, ReadRegexOptions(args, 2, false));
  return WithRegex(args, arrow::boolean(), options, 1,
                   [](const ArrayPtr& texts, const std::string& pattern, std::string_view) {
                     return MatchRegex(texts,
                                       kWhole ? "\\A" + AsNamedGroups(pattern) + "\\z" : pattern);
                   });
}

Result<Overload> ResolveRegexExtract(const BoundExprs& args) {
  const std::optional<Int128> group = args.size() > 2 ? ConstantInteger(*args[2]) : 0;
  if (!group || *group < 0 || *group > 9) {
    return BadValue("the group of regexp_extract must be a constant from 0 to 9");
  }
  ARROW_ASSIGN_OR_RAISE(const RegexOptions options, ReadRegexOptions(args, 3, false));
  const auto step = [wanted = static_cast<int64_t>(*group)](const ArrayPtr& texts,
                                                            const std::string& pattern,
                                                            std::string_view) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(const RegexMatches matches, RegexMatches::Find(texts, pattern));
    const Vector strict[] = {Vector::Flat(texts)};
    return MapText(strict, texts->length,
                   [&](int64_t row, BytesWriter& out) { out.Append(matches.Group(row, wanted)); });
  };
  return WithRegex(args, arrow::utf8(), options, 1, step);
}

// Arrow cannot be stopped halfway, so this goes by the most that the replacements could add.
Status CheckRoomToReplace(const ArrayPtr& texts, const std::string& pattern,
                          std::string_view replacement) {
  if (texts->length == 0) return Status::OK();
  const auto* const offsets = texts->GetValues<int32_t>(1);
  const double bytes = offsets[texts->length] - offsets[0];
  const auto groups = static_cast<double>(std::ranges::count(replacement, '\\'));
  const auto fits = [&, room = TextRoom()](double matches) {
    return room.Fits((matches * static_cast<double>(replacement.size())) + (groups * bytes));
  };
  if (fits(bytes + static_cast<double>(texts->length))) return Status::OK();
  const arrow::compute::ReplaceSubstringOptions mark(pattern, R"(\0.)");
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr marked, CallArrow("replace_substring_regex", texts, &mark));
  const auto* const ends = marked->GetValues<int32_t>(1);
  return fits(ends[texts->length] - ends[0] - bytes) ? Status::OK() : TextRoom::Exceeded();
}

Result<ArrayPtr> ReplaceEveryMatch(const ArrayPtr& texts, const std::string& pattern,
                                   std::string_view replacement) {
  ARROW_RETURN_NOT_OK(CheckRoomToReplace(texts, pattern, replacement));
  const arrow::compute::ReplaceSubstringOptions options(pattern, std::string(replacement));
  return CallArrow("replace_substring_regex", texts, &options);
}

Result<Overload> ResolveRegexReplace(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const RegexOptions options, ReadRegexOptions(args, 3, true));
  // Asked for one match, Arrow looks for it again outside its text, where anchors mean other
  // things.
  return WithRegex(args, arrow::utf8(), options, 2,
                   options.global ? ReplaceEveryMatch : ReplaceFirstMatch);
}

}  // namespace

std::span<const Function> RegexFunctions() {
  static constexpr Function kFunctions[] = {
      {"regexp_matches", 2, 3, ResolveRegexMatch<false>},
      {"regexp_full_match", 2, 3, ResolveRegexMatch<true>},
      {"regexp_extract", 2, 4, ResolveRegexExtract},
      {"regexp_replace", 3, 4, ResolveRegexReplace},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
