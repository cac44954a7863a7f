#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "skipstone/text.h"
#include "types/literal.h"
#include "types/type_names.h"

namespace skipstone {
namespace {

constexpr int kDeepestColumn = 100;

// Where the first `mark` is that stands outside quotes and brackets.
size_t FindOutside(std::string_view text, char mark) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '"';
    if (quoted) continue;
    if (text[i] == mark && depth == 0) return i;
    depth += int{std::string_view("<([").find(text[i]) != std::string_view::npos};
    depth -= int{std::string_view(">)]").find(text[i]) != std::string_view::npos};
  }
  return std::string_view::npos;
}

std::vector<std::string_view> SplitAtCommas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (size_t comma = 0; comma != std::string_view::npos; text.remove_prefix(comma + 1)) {
    comma = FindOutside(text, ',');
    parts.push_back(text.substr(0, comma));
  }
  return parts;
}

// The name at the start of NAME:TYPE, and what follows its colon.
std::optional<std::pair<std::string, std::string_view>> SplitColumn(std::string_view text) {
  text = TrimSpaces(text);
  std::string name;
  size_t end = 1;
  if (text.starts_with('"')) {
    while (end < text.size()) {
      const char c = text[end++];
      if (c == '"' && !text.substr(end).starts_with('"')) break;
      name += c;
      if (c == '"') ++end;  // It is doubled.
    }
  } else {
    end = std::min(text.find_first_of("\":<>"), text.size());
    name = TrimSpaces(text.substr(0, end));
  }
  const std::string_view rest = TrimSpaces(text.substr(end));
  if (name.empty() || !rest.starts_with(':')) return std::nullopt;
  return std::pair(std::move(name), rest.substr(1));
}

// Those of the names that Arrow prints which SQL lacks, or gives to another type.
Result<TypePtr> ParseLeafType(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kArrowNames = {{
      {"int8", "tinyint"},
      {"date32[day]", "date"},
      {"time64[us]", "time"},
      {"timestamp[s]", "timestamp_s"},
      {"timestamp[ms]", "timestamp_ms"},
      {"timestamp[us]", "timestamp"},
      {"timestamp[ns]", "timestamp_ns"},
      {"timestamp[us,tz=utc]", "timestamptz"},
      {"extension<arrow.uuid>", "uuid"},
      {"extension<arrow.json>", "json"},
  }};
  std::string name;
  for (const char c : text) name.append(IsAsciiSpace(c) ? 0 : 1, AsciiLower(c));
  for (const auto& [arrows, sqls] : kArrowNames) {
    if (name == arrows) return types::ParseTypeName(sqls);
  }
  if (name == "decimal" || name == "numeric") {
    return Status::Invalid("give its digits, as in decimal(P,S)");
  }
  if (name.starts_with("decimal128(")) return types::ParseTypeName("decimal" + name.substr(10));
  if (name.starts_with("int8[")) return Status::Invalid("write list<int8>, or bigint[]");
  return types::ParseTypeName(text);
}

Result<TypePtr> ParseColumnType(std::string_view text, int depth);

Result<std::shared_ptr<arrow::Field>> ParseField(std::string_view text, int depth) {
  const auto parts = SplitColumn(text);
  if (!parts) return Status::Invalid("write a name and a type as NAME:TYPE, such as id:int64");
  ARROW_ASSIGN_OR_RAISE(TypePtr type, ParseColumnType(parts->second, depth));
  return arrow::field(parts->first, std::move(type));
}

Result<TypePtr> ParseColumnType(std::string_view text, int depth) {
  if (depth > kDeepestColumn) return Status::Invalid("it is nested too deeply");
  text = TrimSpaces(text);
  const size_t open = text.find('<');
  const auto is = [&](std::string_view kind) {
    return SameIgnoringCase(TrimSpaces(text.substr(0, open)), kind);
  };
  if (!is("list") && !is("map") && !is("struct")) return ParseLeafType(text);
  std::vector<std::string_view> parts;
  if (open != std::string_view::npos && text.ends_with('>')) {
    parts = SplitAtCommas(text.substr(open + 1, text.size() - open - 2));
  }
  if (is("list") && parts.size() == 1) {
    const auto named = SplitColumn(parts[0]);
    ARROW_ASSIGN_OR_RAISE(TypePtr item,
                          ParseColumnType(named ? named->second : parts[0], depth + 1));
    return arrow::list(std::move(item));
  }
  if (is("map") && parts.size() == 2) {
    ARROW_ASSIGN_OR_RAISE(TypePtr key, ParseColumnType(parts[0], depth + 1));
    ARROW_ASSIGN_OR_RAISE(TypePtr value, ParseColumnType(parts[1], depth + 1));
    return arrow::map(std::move(key), std::move(value));
  }
  if (!is("struct") || parts.empty()) {
    return Status::Invalid(QuoteExcerpt(text, '\''),
                           " is not a type; write list<TYPE>, map<KEY,VALUE> or "
                           "struct<NAME:TYPE,...>");
  }
  arrow::FieldVector fields;
  for (const std::string_view part : parts) {
    ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), ParseField(part, depth + 1));
  }
  return arrow::struct_(fields);
}

}  // namespace

Result<int64_t> ParseSize(std::string_view text) {
  const Status refusal = Error(ErrorKind::kArgument, QuoteExcerpt(text, '\''),
                               " is not a size such as '512MiB' or '2GB'");
  text = TrimSpaces(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  std::string_view unit = TrimSpaces(text.substr(number.size()));
  if (!unit.empty() && AsciiLower(unit.back()) == 'b') unit.remove_suffix(1);
  const bool is_binary = unit.size() == 2 && AsciiLower(unit[1]) == 'i';
  const size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(AsciiLower(unit[0])) + 1;
  // With more digits, the product below could overflow.
  constexpr size_t kMostDigits = 24;
  if (number.empty() || number.size() > kMostDigits || number.front() == '.' ||
      number.back() == '.' || std::ranges::count(number, '.') > 1 ||
      (!unit.empty() && (power == 0 || (unit.size() > 1 && !is_binary)))) {
    return refusal;
  }
  types::Int128 bytes = 0;
  types::Int128 divisor = 1;
  for (size_t i = 0; i < number.size(); ++i) {
    if (number[i] != '.') bytes = bytes * 10 + (number[i] - '0');
    if (i > number.find('.')) divisor *= 10;
  }
  for (size_t i = 0; i < power; ++i) bytes *= is_binary ? 1024 : 1000;
  if (bytes / divisor > INT64_MAX) return refusal;
  return static_cast<int64_t>(bytes / divisor);
}

Result<std::shared_ptr<arrow::Field>> ParseColumn(std::string_view text) {
  auto field = ParseField(text, 0);
  if (field.ok()) return field;
  return Error(ErrorKind::kArgument, "the column ", QuoteExcerpt(text, '\''), ": ",
               field.status().message());
}

bool IsLakeAddress(std::string_view source) {
  constexpr std::array kSchemes = {"ducklake:", "postgres:", "postgresql:", "sqlite:"};
  return std::ranges::any_of(kSchemes, [&](const char* each) { return source.starts_with(each); });
}

}  // namespace skipstone
