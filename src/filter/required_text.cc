#include "filter/required_text.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "expr/bound_expr.h"
#include "expr/functions/signature.h"
#include "expr/regex_text.h"
#include "filter/node.h"
#include "filter/run_node.h"

namespace skipstone::filter {
namespace {

struct Required {
  std::string text;
  bool ignores_case = false;
};

// The longest part of `text` that lower() can make only from the same ASCII in either case. It also
// makes `i` from a dotted capital I, and `k` from the Kelvin sign.
std::string_view LongestAsciiPart(std::string_view text) {
  std::string_view longest;
  for (size_t start = 0, end = 0; end < text.size(); ++end) {
    if (static_cast<uint8_t>(text[end]) >= 0x80 || text[end] == 'i' || text[end] == 'k') {
      start = end + 1;
    } else if (end + 1 - start > longest.size()) {
      longest = text.substr(start, end + 1 - start);
    }
  }
  return longest;
}

// Whether the test passes only where its one operand, a boolean, is true.
bool NeedsTrue(const ExprTest& test) {
  const auto bits = arrow::Buffer::FromVector<uint8_t>({0});
  const auto valid = arrow::Buffer::FromVector<uint8_t>({1});
  const ArrayPtr false_and_null = arrow::ArrayData::Make(arrow::boolean(), 2, {valid, bits}, 1);
  std::array<uint8_t, 2> passes = {1, 1};
  return RunNode(*test.on_operands, {&false_and_null, 1}, {}, {{0, 0, 1}}, passes).ok() &&
         passes[0] + passes[1] == 0;
}

std::string RequiredByRegex(const ExprTest& test) {
  if (test.operands.size() != 1) return {};
  const expr::BoundExpr& call = *test.operands[0];
  if (call.args.size() != 2 ||
      !(call.is_call("regexp_matches") || call.is_call("regexp_full_match"))) {
    return {};
  }
  const expr::BoundExpr& subject =
      call.args[0]->is_call("cast") ? *call.args[0]->args[0] : *call.args[0];
  const auto pattern = expr::ConstantText(*call.args[1]);
  if (!subject.is_column() || !expr::IsText(subject) || !pattern || !NeedsTrue(test)) return {};
  return expr::LongestRequiredText(*pattern);
}

Required RequiredBy(const Node& node) {
  if (const auto* like = std::get_if<LikeTest>(&node.shape)) {
    return {std::string(like->pattern.longest_text())};
  }
  if (const auto* test = std::get_if<ExprTest>(&node.shape)) {
    // That is what ILIKE is.
    const auto* const like = std::get_if<LikeTest>(&test->on_operands->shape);
    if (like == nullptr) return {RequiredByRegex(*test)};
    const expr::BoundExpr& subject = *test->operands[like->column.index];
    if (!subject.is_call("lower") || !subject.args[0]->is_column()) return {};
    return {std::string(LongestAsciiPart(like->pattern.longest_text())), /*ignores_case=*/true};
  }
  Required longest;
  const auto* const junction = std::get_if<Junction>(&node.shape);
  if (junction == nullptr || junction->table != kLogicalAnd) return longest;
  for (const Node& operand : junction->operands) {
    const Required required = RequiredBy(operand);
    if (required.text.size() > longest.text.size()) longest = required;
  }
  return longest;
}

template <typename Offset>
std::optional<std::vector<uint32_t>> SearchStrings(const arrow::ArrayData& strings,
                                                   const Needle& needle) {
  constexpr int64_t kSample = 64;
  const Offset* const starts = strings.GetValues<Offset>(1);
  const auto* const bytes = strings.GetValues<uint8_t>(2, 0);
  const uint8_t* const end = bytes + starts[strings.length];
  std::vector<uint32_t> rows;
  for (int64_t row = 0; row < strings.length; ++row) {
    const uint8_t* const hit = needle.Find(bytes + starts[row], end);
    if (hit == end) break;
    while (starts[row + 1] <= hit - bytes) ++row;
    rows.push_back(static_cast<uint32_t>(row));
    if (3 * std::ssize(rows) > std::max(row, kSample)) return std::nullopt;
  }
  return rows;
}

}  // namespace

std::optional<Needle> RequiredText(const Node& node) {
  const auto [text, ignores_case] = RequiredBy(node);
  if (text.empty()) return std::nullopt;
  return Needle(text, ignores_case);
}

std::optional<std::vector<uint32_t>> RowsContaining(const arrow::ArrayData& strings,
                                                    const Needle& needle) {
  const arrow::Type::type type = strings.type->id();
  if (arrow::is_binary_like(type)) return SearchStrings<int32_t>(strings, needle);
  if (arrow::is_large_binary_like(type)) return SearchStrings<int64_t>(strings, needle);
  return std::nullopt;
}

}  // namespace skipstone::filter
