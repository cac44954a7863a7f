#include "sources/iceberg/evidence.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "sources/iceberg/schema.h"
#include "sources/logged/columns.h"
#include "types/calendar.h"
#include "types/keys.h"
#include "types/value_type.h"

namespace skipstone::iceberg {
namespace {

using prune::Evidence;
using types::Domain;
using types::Int128;
using types::ValueKind;
using types::ValueView;

// A bound keeps the width that its column had before a promotion.
std::optional<ValueView> DecodeBound(std::optional<std::string_view> bytes,
                                     const arrow::DataType& type, const types::ValueType& traits) {
  if (!bytes) return std::nullopt;
  // Java has compared UUIDs as signed numbers.
  if (traits.kind == ValueKind::kUuid || traits.domain == Domain::kNone) return std::nullopt;
  if (traits.domain == Domain::kBytes) return *bytes;
  if (arrow::is_decimal(type.id())) return DecodeUnscaled(*bytes);
  const bool is_float = traits.domain == Domain::kFloat;
  if (bytes->size() == 8) {
    return is_float ? ValueView(Load<double>(bytes->data())) : Int128{Load<int64_t>(bytes->data())};
  }
  if (bytes->size() == 4) {
    if (is_float) return double{Load<float>(bytes->data())};
    const Int128 ticks =
        types::IsInstant(traits.kind) ? types::kNanosPerDay / traits.tick_nanos : 1;
    return Load<int32_t>(bytes->data()) * ticks;
  }
  if (bytes->size() == 1 && traits.kind == ValueKind::kBoolean) return Int128{(*bytes)[0] != 0};
  return std::nullopt;
}

// Both ends are inside.
struct ValueRange {
  std::optional<ValueView> lower;
  std::optional<ValueView> upper;
};

// A writer that lets a NaN become one bound has lost track of the other too.
ValueRange DecodeRange(std::optional<std::string_view> lower, std::optional<std::string_view> upper,
                       const arrow::DataType& type) {
  const types::ValueType traits = types::ValueTypeOf(type);
  const ValueRange range = {DecodeBound(lower, type, traits), DecodeBound(upper, type, traits)};
  const auto is_nan = [](const std::optional<ValueView>& bound) {
    return bound && bound->index() == 1 && std::isnan(std::get<double>(*bound));
  };
  return is_nan(range.lower) || is_nan(range.upper) ? ValueRange() : range;
}

std::optional<ValueView> BoundIn(const Evidence& evidence, int64_t zone, bool upper) {
  if ((evidence.facts[zone] & (upper ? Evidence::kHasMax : Evidence::kHasMin)) == 0) return {};
  const auto side = [&](const auto& bounds) -> const auto& {
    return (upper ? bounds.max : bounds.min)[zone];
  };
  if (evidence.domain == Domain::kInteger) return side(evidence.integers);
  if (evidence.domain == Domain::kFloat) return side(evidence.floats);
  return std::string_view(side(evidence.bytes));
}

void Tighten(const ValueRange& range, Evidence& out, int64_t zone) {
  const auto fits = [&](const std::optional<ValueView>& bound) {
    return bound && bound->index() == static_cast<size_t>(out.domain);
  };
  const auto min = BoundIn(out, zone, false);
  const auto max = BoundIn(out, zone, true);
  if (fits(range.lower) && (!min || *min < *range.lower)) out.SetMin(zone, *range.lower);
  if (fits(range.upper) && (!max || *range.upper < *max)) out.SetMax(zone, *range.upper);
}

// In nanoseconds.
Int128 StartOfPeriod(Transform transform, int64_t period) {
  constexpr int64_t kEpochYear = 1970;
  if (transform == Transform::kHour) return Int128{period} * types::kNanosPerHour;
  int64_t days = period;
  if (transform == Transform::kYear) days = types::DaysSince1970({kEpochYear + period});
  if (transform == Transform::kMonth) days = types::AddMonths(0, period);
  return Int128{days} * types::kNanosPerDay;
}

ValueRange RangeOfPeriods(Transform transform, Int128 first, Int128 last,
                          const types::ValueType& type) {
  if (!types::IsInstant(type.kind) || first < INT32_MIN || last > INT32_MAX || first > last) {
    return {};
  }
  // Writers up to 0.10 stored one too many for what lies before 1970.
  if (first <= 0) --first;
  const Int128 begin = StartOfPeriod(transform, static_cast<int64_t>(first));
  Int128 end = StartOfPeriod(transform, static_cast<int64_t>(last) + 1);
  // Before 1970, Java puts the last tick of a period's first second in the period before.
  if (end < 0 && type.kind != ValueKind::kDate) end += types::kNanosPerSecond;
  return {types::FloorQuotient(begin, type.tick_nanos),
          types::FloorQuotient(end - 1, type.tick_nanos)};
}

ValueRange RangeOfTruncated(int32_t width, Int128 first, Int128 last) {
  // Java takes the least integers round to the greatest, and overflows with a huge width.
  const auto may_have_wrapped = [&](Int128 most) { return last <= most && last > most - width; };
  if (may_have_wrapped(INT32_MAX) || may_have_wrapped(INT64_MAX) || width > INT32_MAX / 2 ||
      last >= types::kHugeKey) {
    return {};
  }
  return {first, last + width - 1};
}

// Adds the bounds of the values whose transforms lie in `range`.
void AddSourceRange(const PartitionField& field, const ValueRange& range,
                    const arrow::DataType& type, Evidence& out, int64_t zone) {
  if (!range.lower || !range.upper || field.transform == Transform::kBucket) return;
  if (field.transform == Transform::kIdentity) return Tighten(range, out, zone);
  const auto* const first = std::get_if<Int128>(&*range.lower);
  const auto* const last = std::get_if<Int128>(&*range.upper);
  if (first != nullptr && last != nullptr) {
    Tighten(field.transform == Transform::kTruncate
                ? RangeOfTruncated(field.parameter, *first, *last)
                : RangeOfPeriods(field.transform, *first, *last, types::ValueTypeOf(type)),
            out, zone);
  } else if (const auto* const prefix = std::get_if<std::string_view>(&*range.upper);
             prefix != nullptr && field.transform == Transform::kTruncate) {
    const std::string past = types::PastPrefix(std::string(*prefix));
    Tighten({range.lower, past.empty() ? std::optional<ValueView>() : std::string_view(past)}, out,
            zone);
  }
}

bool Describes(const PartitionField& field, const table::Column& column) {
  return field.source_id == column.field_id && field.transform < Transform::kVoid;
}

ValueRange RangeOfSummary(const PartitionSummary& summary, const PartitionField& field,
                          const arrow::DataType& source) {
  const bool keeps_type =
      field.transform == Transform::kIdentity || field.transform == Transform::kTruncate;
  return DecodeRange(summary.lower, summary.upper, keeps_type ? source : *arrow::int32());
}

bool AreApart(const ValueRange& a, const ValueRange& b) {
  return (a.upper && b.lower && *a.upper < *b.lower) || (b.upper && a.lower && *b.upper < *a.lower);
}

}  // namespace

void ApplyStatistics(const FieldStatistics& statistics, int64_t rows, const arrow::DataType& type,
                     bool is_nested, Evidence& out, int64_t zone) {
  Tighten(DecodeRange(statistics.lower, statistics.upper, type), out, zone);
  // Writers differ on whether a field counts where its struct is null.
  if (statistics.nulls == 0 && (!is_nested || statistics.values == rows)) {
    out.facts[zone] |= Evidence::kNoNulls;
  } else if (statistics.nulls == rows) {
    out.facts[zone] |= Evidence::kAllNull;
  }
  if (statistics.nans == 0) out.facts[zone] |= Evidence::kNoNaNs;
  out.DropIfContradictory(zone);
}

Result<std::shared_ptr<arrow::Array>> IdentityValue(const Partition& partition,
                                                    const PartitionSpec& spec,
                                                    const table::Column& column) {
  for (size_t i = 0; i < spec.size(); ++i) {
    if (spec[i].source_id == column.field_id && spec[i].transform == Transform::kIdentity &&
        !std::holds_alternative<Partition::Unknown>(partition.values[i])) {
      return logged::ConstantOf(column.field->type(), partition[i]);
    }
  }
  return nullptr;
}

Status GiveIdentityValues(const Partition& partition, const PartitionSpec& spec,
                          const table::Column& column, table::DataFile& file) {
  if (!column.refusal.empty()) return Status::OK();
  if (column.field->type()->id() == arrow::Type::STRUCT) {
    for (const table::Column& field : column.children) {
      ARROW_RETURN_NOT_OK(GiveIdentityValues(partition, spec, field, file));
    }
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(auto value,
                        InFile(file.identity.path, IdentityValue(partition, spec, column)));
  if (value) file.given_fields.push_back({column.field_id, std::move(value)});
  return Status::OK();
}

table::Bucket ApplyPartition(const Partition& partition, const PartitionSpec& spec,
                             const table::Column& column, Evidence& out, int64_t zone) {
  if (const auto value = IdentityValue(partition, spec, column).ValueOr(nullptr)) {
    out.SetConstant(zone, *value, 0);
    return {};
  }
  table::Bucket bucket;
  for (size_t i = 0; i < spec.size(); ++i) {
    if (!Describes(spec[i], column) || spec[i].transform == Transform::kIdentity) continue;
    if (std::holds_alternative<Partition::Null>(partition.values[i])) {
      out.facts[zone] |= Evidence::kAllNull;
    }
    const std::optional<ValueView> value = partition[i];
    if (!value) continue;
    out.facts[zone] |= Evidence::kNoNulls;
    AddSourceRange(spec[i], {value, value}, *column.field->type(), out, zone);
    const auto* const number = std::get_if<Int128>(&*value);
    if (spec[i].transform == Transform::kBucket && number != nullptr && *number >= 0 &&
        *number < spec[i].parameter) {
      bucket = {static_cast<int32_t>(*number), spec[i].parameter};
    }
  }
  out.DropIfContradictory(zone);
  return bucket;
}

std::shared_ptr<const Evidence> ManifestEvidence(std::span<const ListedManifest> manifests,
                                                 const Metadata& metadata,
                                                 const table::Column& column) {
  const TypePtr& type = column.field->type();
  const auto out = std::make_shared<Evidence>(types::DomainOf(*type), std::ssize(manifests));
  struct Buckets {
    ValueRange numbers;
    int32_t count = 0;
  };
  std::vector<Buckets> buckets;
  bool is_known = false;
  for (int64_t zone = 0; zone < out->size(); ++zone) {
    const std::vector<PartitionSummary>& summaries = manifests[zone].partitions;
    const PartitionSpec& spec = metadata.specs.at(manifests[zone].spec_id);
    for (size_t i = 0; i < spec.size() && summaries.size() == spec.size(); ++i) {
      if (!Describes(spec[i], column)) continue;
      is_known = true;
      const ValueRange range = RangeOfSummary(summaries[i], spec[i], *type);
      AddSourceRange(spec[i], range, *type, *out, zone);
      if (!summaries[i].may_be_null) out->facts[zone] |= Evidence::kNoNulls;
      if (spec[i].transform == Transform::kBucket) {
        buckets.resize(manifests.size());
        buckets[zone] = {range, spec[i].parameter};
      } else if (!summaries[i].may_be_nan && range.lower) {
        out->facts[zone] |= Evidence::kNoNaNs;
      }
    }
    out->DropIfContradictory(zone);
  }
  if (!buckets.empty()) {
    out->may_contain = [buckets = std::move(buckets), type](int64_t zone, const ValueView& value) {
      const auto& [numbers, count] = buckets[zone];
      const std::optional<int32_t> own = count > 0 ? BucketOf(value, *type, count) : std::nullopt;
      return !own || !AreApart(numbers, {Int128{*own}, Int128{*own}});
    };
  }
  return is_known ? out : nullptr;
}

bool MaySharePartitions(const ListedManifest& a, const ListedManifest& b,
                        const Metadata& metadata) {
  const PartitionSpec& spec = metadata.specs.at(a.spec_id);
  if (a.partitions.size() != spec.size() || b.partitions.size() != spec.size()) return true;
  for (size_t i = 0; i < spec.size(); ++i) {
    const auto source = IsolateField(metadata.columns, static_cast<int32_t>(spec[i].source_id));
    if (!source || !Describes(spec[i], InnermostField(*source))) continue;
    const arrow::DataType& type = *InnermostField(*source).field->type();
    if ((a.partitions[i].may_be_null && b.partitions[i].may_be_null) ||
        types::DomainOf(type) == Domain::kFloat) {
      continue;
    }
    if (AreApart(RangeOfSummary(a.partitions[i], spec[i], type),
                 RangeOfSummary(b.partitions[i], spec[i], type))) {
      return false;
    }
  }
  return true;
}

bool MayShareValues(const Evidence& a, const Evidence& b) {
  if (((a.facts[0] | b.facts[0]) & Evidence::kNoNulls) == 0 || a.domain == Domain::kFloat)
    return true;
  return !AreApart({BoundIn(a, 0, false), BoundIn(a, 0, true)},
                   {BoundIn(b, 0, false), BoundIn(b, 0, true)});
}

std::optional<int32_t> BucketOf(const ValueView& value, const arrow::DataType& type,
                                int32_t count) {
  if (const auto* const bytes = std::get_if<std::string_view>(&value)) {
    return table::HashBucket(*bytes, count);
  }
  const auto* const key = std::get_if<Int128>(&value);
  if (key == nullptr || type.id() == arrow::Type::BOOL) return std::nullopt;
  if (arrow::is_decimal(type.id())) {
    std::string shortest;
    for (Int128 rest = *key;; rest >>= 8) {
      shortest.insert(0, 1, static_cast<char>(rest));
      if (rest >= INT8_MIN && rest <= INT8_MAX) return table::HashBucket(shortest, count);
    }
  }
  const bool is_nanos =
      type.id() == arrow::Type::TIMESTAMP && types::ValueTypeOf(type).tick_nanos == 1;
  const auto word = static_cast<int64_t>(is_nanos ? types::FloorQuotient(*key, 1000) : *key);
  return table::HashBucket(RawBytes(word), count);
}

}  // namespace skipstone::iceberg
