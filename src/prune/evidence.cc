#include "prune/evidence.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "types/cell_reader.h"
#include "types/value_type.h"

namespace skipstone::prune {
namespace {

template <typename T>
void Resize(Bounds<T>& bounds, int64_t zones) {
  bounds.min.resize(zones);
  bounds.max.resize(zones);
}

void SetBound(Evidence& evidence, int64_t zone, const types::ValueView& value, uint8_t fact) {
  const auto side = [&](auto& bounds) -> auto& {
    return (fact == Evidence::kHasMin ? bounds.min : bounds.max)[zone];
  };
  evidence.facts[zone] &= ~(fact | Evidence::kExactBounds);
  if (value.index() != static_cast<size_t>(evidence.domain)) return;
  if (const auto* integer = std::get_if<types::Int128>(&value)) {
    side(evidence.integers) = *integer;
  } else if (const auto* floating = std::get_if<double>(&value)) {
    if (std::isnan(*floating)) return;
    side(evidence.floats) = *floating;
  } else {
    side(evidence.bytes) = std::get<std::string_view>(value);
  }
  evidence.facts[zone] |= fact;
}

bool IsReversed(const Evidence& evidence, int64_t zone) {
  switch (evidence.domain) {
    case types::Domain::kInteger:
      return evidence.integers.min[zone] > evidence.integers.max[zone];
    case types::Domain::kFloat:
      return evidence.floats.min[zone] > evidence.floats.max[zone];
    case types::Domain::kBytes:
      return evidence.bytes.min[zone] > evidence.bytes.max[zone];
    default:
      return false;
  }
}

template <typename T>
void Widen(Bounds<T>& bounds, int64_t zone, const Bounds<T>& parts, int64_t part, bool is_first) {
  if (is_first || parts.min[part] < bounds.min[zone]) bounds.min[zone] = parts.min[part];
  if (is_first || parts.max[part] > bounds.max[zone]) bounds.max[zone] = parts.max[part];
}

bool IsAllNull(const Evidence& evidence, int64_t zone) {
  const uint8_t given = evidence.domain == types::Domain::kFloat ? 0 : Evidence::kNoNaNs;
  return ((evidence.facts[zone] | given) & Evidence::kAllNull) == Evidence::kAllNull;
}

// What any cast keeps: the parts, and which of them have no nulls or nothing else.
Evidence NullFacts(const Evidence& evidence, types::Domain domain) {
  Evidence cast(domain, evidence.size());
  cast.first_part = evidence.first_part;
  for (int64_t zone = 0; zone < evidence.size(); ++zone) {
    cast.facts[zone] = evidence.facts[zone] & Evidence::kNoNulls;
    if (IsAllNull(evidence, zone)) cast.facts[zone] |= Evidence::kAllNull;
  }
  return cast;
}

// Carries integer bounds over. `convert(bound, upward)` must not return a tighter bound than the
// cast of the value would be, and may return nothing.
template <typename Convert>
Evidence ConvertBounds(const Evidence& evidence, types::Domain domain, const Convert& convert) {
  Evidence cast = NullFacts(evidence, domain);
  for (int64_t zone = 0; zone < evidence.size(); ++zone) {
    cast.facts[zone] |= Evidence::kNoNaNs;
    if ((evidence.facts[zone] & Evidence::kHasMin) != 0) {
      if (const auto min = convert(evidence.integers.min[zone], false)) cast.SetMin(zone, *min);
    }
    if ((evidence.facts[zone] & Evidence::kHasMax) != 0) {
      if (const auto max = convert(evidence.integers.max[zone], true)) cast.SetMax(zone, *max);
    }
  }
  return cast;
}

Evidence ChangeUnit(Evidence evidence, const types::ValueType& from, const types::ValueType& to) {
  const std::optional<types::Int128> factor = types::UnitRatio(from, to);
  const std::optional<types::Int128> divisor = types::UnitRatio(to, from);
  if (factor == 1) return evidence;
  return ConvertBounds(evidence, to.domain, [&](types::Int128 bound, bool upward) {
    std::optional<types::Int128> cast;
    // The ends of the range stand for the infinities, which a cast may keep infinite.
    if (types::IsInstant(from.kind) && (bound >= from.highest || bound <= -from.highest))
      return cast;
    if (factor) {
      cast = types::SaturatingProduct(bound, *factor);
    } else if (divisor) {
      // Rounding outward holds whether the cast truncates, floors or rounds.
      cast = upward ? types::CeilQuotient(bound, *divisor) : types::FloorQuotient(bound, *divisor);
    }
    return cast && *cast > to.lowest && *cast < to.highest ? cast : std::nullopt;
  });
}

template <typename Floating>
Evidence ToFloats(const Evidence& evidence, const types::ValueType& from) {
  using Limits = std::numeric_limits<Floating>;
  const double unit = std::pow(10.0, from.scale);
  return ConvertBounds(evidence, types::Domain::kFloat, [&](types::Int128 bound, bool upward) {
    const double value = static_cast<double>(bound) / unit;
    const bool exact = from.scale == 0 && std::abs(value) < std::ldexp(1.0, Limits::digits);
    // Casts from decimals are not always correctly rounded, so leave room for a few last places.
    const double slack = exact ? 0 : std::abs(value) * 8 * Limits::epsilon() + Limits::min();
    const bool in_range = std::isnormal(unit) && std::abs(value) + slack < Limits::max();
    return in_range ? std::optional(upward ? value + slack : value - slack) : std::nullopt;
  });
}

}  // namespace

Evidence::Evidence(types::Domain domain, int64_t zones) : domain(domain), facts(zones) {
  if (domain == types::Domain::kInteger) Resize(integers, zones);
  if (domain == types::Domain::kFloat) Resize(floats, zones);
  if (domain == types::Domain::kBytes) Resize(bytes, zones);
}

void Evidence::SetMin(int64_t zone, const types::ValueView& value) {
  SetBound(*this, zone, value, kHasMin);
}

void Evidence::SetMax(int64_t zone, const types::ValueView& value) {
  SetBound(*this, zone, value, kHasMax);
}

void Evidence::SetConstant(int64_t zone, const arrow::Array& values, int64_t row) {
  const types::CellReader reader(*values.data());
  if (reader.IsNull(row)) {
    facts[zone] = kAllNull;
    return;
  }
  facts[zone] = kNoNulls;
  if (domain == types::Domain::kNone || types::DomainOf(*values.type()) != domain) return;
  types::ValueView value;
  if (domain == types::Domain::kBytes) {
    value = reader.Bytes(row);
  } else if (domain == types::Domain::kInteger) {
    value = reader.Key(row);
  } else if (reader.Key(row) != types::kNaNKey) {
    value = types::FloatOfKey(reader.Key(row));
  } else {
    facts[zone] |= kNoOrdinary;
    return;
  }
  facts[zone] |= kNoNaNs;
  SetMin(zone, value);
  SetMax(zone, value);
}

void Evidence::DropIfContradictory(int64_t zone) {
  const bool reversed = (facts[zone] & kHasBounds) == kHasBounds && IsReversed(*this, zone);
  const bool no_value_fits = IsAllNull(*this, zone) && (facts[zone] & kNoNulls) != 0;
  const bool bounds_of_nothing =
      (facts[zone] & kNoOrdinary) != 0 && (facts[zone] & kHasBounds) != 0;
  if (reversed || no_value_fits || bounds_of_nothing) facts[zone] = 0;
}

void Evidence::Enclose(int64_t zone, const Evidence& parts, int64_t begin, int64_t end) {
  uint8_t common = begin == end ? 0 : kNoNulls | kAllNull | kHasBounds;
  bool is_first = true;
  for (int64_t part = begin; part < end && common != 0; ++part) {
    const uint8_t known = parts.facts[part];
    if ((known & kNoOrdinary) != 0) {
      common &= known | kHasBounds;
      continue;
    }
    const bool reversed = (known & kHasBounds) == kHasBounds && IsReversed(parts, part);
    common &= reversed ? 0 : known;
    if ((common & kHasBounds) == 0) continue;
    if (domain == types::Domain::kInteger) Widen(integers, zone, parts.integers, part, is_first);
    if (domain == types::Domain::kFloat) Widen(floats, zone, parts.floats, part, is_first);
    if (domain == types::Domain::kBytes) Widen(bytes, zone, parts.bytes, part, is_first);
    is_first = false;
  }
  facts[zone] = is_first ? common & ~kHasBounds : common;
}

void Evidence::Summarize() {
  const int64_t zones = first_part.empty() ? size() : std::ssize(first_part) - 1;
  if (zones <= kZonesPerSummary) return;
  const auto end_of = [zones](int64_t run) {
    return std::min((run + 1) * kZonesPerSummary, zones);
  };
  auto runs = std::make_shared<Evidence>(domain, types::CeilQuotient(zones, kZonesPerSummary));
  for (int64_t run = 0; run < runs->size(); ++run) {
    runs->Enclose(run, *this, FirstPart(run * kZonesPerSummary), FirstPart(end_of(run)));
  }
  if (may_contain) {
    runs->may_contain = [end_of, probe = may_contain](int64_t run, const types::ValueView& value) {
      for (int64_t zone = run * kZonesPerSummary; zone < end_of(run); ++zone) {
        if (probe(zone, value)) return true;
      }
      return false;
    };
  }
  summary = std::move(runs);
}

Evidence CastEvidence(Evidence evidence, const arrow::DataType& from, const arrow::DataType& to) {
  const types::ValueType source = types::ValueTypeOf(from);
  const types::ValueType target = types::ValueTypeOf(to);
  if (source.kind == types::ValueKind::kNull) {
    Evidence cast = NullFacts(evidence, target.domain);
    cast.facts.assign(cast.facts.size(), Evidence::kAllNull);
    return cast;
  }
  if (evidence.domain != source.domain || !types::AreComparable(source.kind, target.kind)) {
    return NullFacts(evidence, target.domain);
  }
  const int target_width = types::StorageOf(to).byte_width();
  if (source.domain == types::Domain::kInteger) {
    const bool keeps_order =
        target.kind != types::ValueKind::kBoolean || source.kind == target.kind;
    if (target.domain == types::Domain::kInteger && keeps_order) {
      return ChangeUnit(std::move(evidence), source, target);
    }
    if (target.kind == types::ValueKind::kDouble) return ToFloats<double>(evidence, source);
    if (target.kind == types::ValueKind::kFloat && target_width == 4) {
      return ToFloats<float>(evidence, source);
    }
  } else if (source.domain == target.domain &&
             (source.domain != types::Domain::kFloat ||
              types::StorageOf(from).byte_width() <= target_width)) {
    return evidence;
  }
  return NullFacts(evidence, target.domain);
}

}  // namespace skipstone::prune
