#include "sources/delta/statistics.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/hex.h"
#include "base/text.h"
#include "sources/logged/columns.h"
#include "types/keys.h"

namespace skipstone::delta {
namespace {

using types::Int128;
using types::ValueKind;

// A maximum may be only a prefix. Spark ends one with a character that is high in UTF-16, and
// before that may have cut a surrogate pair, which leaves a question mark.
std::string PastMaximum(std::string_view text) {
  constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
  while (text.ends_with(kReplacement) || text.ends_with('?')) {
    text.remove_suffix(text.ends_with('?') ? 1 : kReplacement.size());
  }
  return types::PastPrefix(std::string(text));
}

// Timestamps are cut to milliseconds. Until 1972 some zones were odd seconds off UTC, and Spark
// leaves those seconds out of the offset.
Int128 TimestampSlack(Int128 micros, bool upward) {
  constexpr Int128 kStartOf1973 = 94'694'400'000'000;
  if (micros < kStartOf1973) return 60'001'000;
  return upward ? 1000 : 0;
}

// Java and Rust put a plus before a year of more than four digits.
std::string_view WithoutPlus(std::string_view text) {
  return text.starts_with('+') ? text.substr(1) : text;
}

// deltalake spells each byte as \u00XX. Spark takes the bytes for text.
std::string BinaryPartitionValue(std::string_view text) {
  constexpr std::string_view kEscape = "\\u00";
  constexpr size_t kEscapeSize = kEscape.size() + 2;
  std::string bytes;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(kEscapeSize)) {
    if (rest.size() < kEscapeSize || !rest.starts_with(kEscape) ||
        !AppendHex(rest.substr(kEscape.size(), 2), bytes)) {
      return std::string(text);
    }
  }
  return bytes;
}

}  // namespace

StatisticsReader::StatisticsReader(std::vector<std::string> names, const arrow::DataType& type,
                                   bool was_float)
    : names_(std::move(names)),
      type_(types::ValueTypeOf(type)),
      is_decimal_(arrow::is_decimal(type.id())),
      was_float_(was_float) {
  if (type_.domain == types::Domain::kInteger || type_.domain == types::Domain::kFloat) {
    caster_.emplace(type);
  }
}

std::optional<types::ValueView> StatisticsReader::ParseBound(const logged::Json& bound,
                                                             std::string& text) {
  if (bound.is_null()) return std::nullopt;
  text.clear();
  bound.AppendText(text);
  if (caster_) return caster_->Cast(WithoutPlus(text));
  if (bound.is_string()) return std::string_view(text);
  return std::nullopt;
}

ColumnStatistics StatisticsReader::Parse(std::string_view statistics) {
  ColumnStatistics found;
  logged::JsonCursor in(statistics);
  in.Members([&](std::string_view key) {
    const logged::Json value = in.Pick(names_);
    if (key == "minValues") found.min = ParseBound(value, min_);
    if (key == "maxValues") found.max = ParseBound(value, max_);
    if (key == "nullCount") found.nulls = value.Int().value_or(-1);
  });
  return in.ok() ? found : ColumnStatistics();
}

std::optional<types::ValueView> StatisticsReader::Loosened(types::ValueView bound, bool upward,
                                                           std::string& bytes) const {
  if (const auto* const text = std::get_if<std::string_view>(&bound)) {
    // No two writers spell the bounds of a binary alike.
    if (type_.kind != ValueKind::kString) return std::nullopt;
    if (!upward) return bound;
    bytes = PastMaximum(*text);
    return bytes.empty() ? std::nullopt : std::optional<types::ValueView>(std::string_view(bytes));
  }
  if (const auto* const number = std::get_if<double>(&bound)) {
    using Limits = std::numeric_limits<float>;
    if (!was_float_) return bound;
    // The shortest text of a float is another number as a double.
    if (!(std::abs(*number) < Limits::max())) return std::nullopt;
    return double{
        std::nextafter(static_cast<float>(*number), upward ? Limits::max() : Limits::lowest())};
  }
  const Int128 key = std::get<Int128>(bound);
  Int128 slack = 0;
  if (type_.kind == ValueKind::kTimestamp || type_.kind == ValueKind::kTimestampTz) {
    slack = TimestampSlack(key, upward);
  } else if (is_decimal_) {
    // deltalake takes a decimal through a double, and a whole one then through a 64-bit integer.
    constexpr int kSureBits = 47;
    const auto whole = static_cast<double>(key) / std::pow(10.0, type_.scale);
    if (std::abs(std::abs(whole) / std::ldexp(1.0, 63) - 1) < std::ldexp(1.0, -kSureBits))
      return {};
    slack = (key < 0 ? -key : key) >> kSureBits;
  }
  return std::clamp(upward ? key + slack : key - slack, type_.lowest, type_.highest);
}

void StatisticsReader::Apply(const ColumnStatistics& statistics, int64_t rows, prune::Evidence& out,
                             int64_t zone) const {
  std::string bytes;
  if (const auto min = statistics.min ? Loosened(*statistics.min, false, bytes) : std::nullopt) {
    out.SetMin(zone, *min);
  }
  if (const auto max = statistics.max ? Loosened(*statistics.max, true, bytes) : std::nullopt) {
    out.SetMax(zone, *max);
  }
  // Nothing tells whether there is a NaN. Under a deletion vector only these two counts hold.
  if (statistics.nulls == 0) {
    out.facts[zone] |= prune::Evidence::kNoNulls;
  } else if (statistics.nulls > 0 && statistics.nulls == rows) {
    out.facts[zone] |= prune::Evidence::kAllNull;
  }
  out.DropIfContradictory(zone);
}

Result<std::shared_ptr<arrow::Array>> PartitionValue(const TextMap& partition,
                                                     const table::Column& column) {
  const TypePtr& type = column.field->type();
  auto found = partition.find(column.stored_names[0]);
  if (found == partition.end()) {
    found = std::ranges::find_if(partition, [&](const auto& entry) {
      return SameIgnoringCase(entry.first, column.stored_names[0]);
    });
  }
  if (found == partition.end() || found->second.empty() ||
      types::DomainOf(*type) == types::Domain::kNone) {
    return logged::ConstantOf(type, std::nullopt);
  }
  const std::string_view text = found->second;
  if (type->id() == arrow::Type::STRING) return logged::ConstantOf(type, text);
  if (type->id() == arrow::Type::BINARY) {
    return logged::ConstantOf(type, std::string_view(BinaryPartitionValue(text)));
  }
  if (types::DomainOf(*type) != types::Domain::kBytes) {  // A variant is no partition value.
    types::TextCaster caster(*type);
    if (const auto value = caster.Cast(WithoutPlus(text))) return logged::ConstantOf(type, value);
  }
  return Corrupt("the partition value ", QuoteExcerpt(text, '"'), " of column ",
                 QuoteExcerpt(column.field->name(), '"'), " is no ", *type);
}

}  // namespace skipstone::delta
