#include "index/zones.h"

#include <parquet/xxhasher.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/bytes.h"
#include "base/sort_unique.h"
#include "index/coding.h"
#include "types/cell_reader.h"

namespace skipstone::index {
namespace {

constexpr size_t kMaxBoundBytes = 128;

// The least short text that is not below `max`. Long runs of 0xFF have none, and stay long.
std::string ShortUpperBound(std::string max) {
  if (max.size() <= kMaxBoundBytes) return max;
  const size_t last = max.find_last_not_of('\xFF', kMaxBoundBytes - 1);
  if (last == std::string::npos) return max;
  max.resize(last + 1);
  max.back() = static_cast<char>(static_cast<uint8_t>(max.back()) + 1);
  return max;
}

// The keys in a block follow a Poisson law, and a miss gets through if all 8 of its bits are set.
double FalsePositiveRate(double keys_per_block) {
  constexpr int kMostKeys = 256;
  double rate = 0;
  double chance = std::exp(-keys_per_block);
  double bit_clear = 1;
  for (int keys = 1; keys <= kMostKeys; ++keys) {
    chance *= keys_per_block / keys;
    bit_clear *= 31.0 / 32;
    const double two_set = (1 - bit_clear) * (1 - bit_clear);
    rate += chance * two_set * two_set * two_set * two_set;
  }
  return rate;
}

double KeysPerBlock(double rate) {
  double keys = 0;
  for (int halvings = 0; halvings < 12; ++halvings) {
    const double more = keys + std::ldexp(64, -halvings);
    if (FalsePositiveRate(more) <= rate) keys = more;
  }
  return keys;
}

BloomFilter MakeFilter(std::vector<uint64_t>& hashes, double keys_per_block) {
  SortUnique(hashes);
  const auto least = static_cast<uint64_t>(static_cast<double>(hashes.size()) / keys_per_block) + 1;
  // Eight sizes to each doubling, so that most filters can share a band.
  const uint64_t step = std::max<uint64_t>(std::bit_floor(least) / 8, 1);
  BloomFilter filter((least + step - 1) / step * step);
  for (const uint64_t hash : hashes) {
    filter[BloomBlock::IndexOf(hash, std::ssize(filter))].Insert(hash);
  }
  return filter;
}

types::ValueView ReadBound(CodeReader& in, types::Domain domain) {
  if (domain == types::Domain::kBytes) return in.Text();
  if (domain == types::Domain::kFloat)
    return types::FloatOfKey(in.Within(-types::kInfinityKey, types::kInfinityKey));
  return in.Number();
}

}  // namespace

RecordBuilder::RecordBuilder(const IndexDefinition& definition, types::Domain domain)
    : is_bloom_(definition.kind == IndexKind::kBloom),
      zone_rows_(definition.zone_rows),
      keys_per_block_(is_bloom_ ? KeysPerBlock(definition.false_positive_rate) : 0),
      domain_(domain) {}

void RecordBuilder::Add(const arrow::ArrayData& values) {
  const types::CellReader cells(values);
  for (int64_t row = 0; row < values.length; ++row) {
    if (cells.IsNull(row)) {
      ++zone_.nulls;
    } else {
      AddValue(cells, row);
    }
    if (++zone_.rows == zone_rows_) EndZone();
  }
}

void RecordBuilder::AddValue(const types::CellReader& cells, int64_t row) {
  const auto add = [&](auto value, auto& min, auto& max) {
    if (is_bloom_) {
      hashes_.push_back(BloomHash(value));
      return;
    }
    if (zone_.ordinary == 0 || value < min) min = value;
    if (zone_.ordinary == 0 || value > max) max = value;
    ++zone_.ordinary;
  };
  if (domain_ == types::Domain::kBytes) {
    add(cells.Bytes(row), zone_.min_bytes, zone_.max_bytes);
  } else if (const types::Int128 key = cells.Key(row);
             domain_ == types::Domain::kFloat && key == types::kNaNKey) {
    ++zone_.nans;
  } else {
    add(key, zone_.min_key, zone_.max_key);
  }
}

void RecordBuilder::EndZone() {
  Zone zone = std::exchange(zone_, {});
  record_.rows += zone.rows;
  if (is_bloom_) {
    record_.filters.push_back(MakeFilter(hashes_, keys_per_block_));
    hashes_.clear();
    return;
  }
  std::string& out = record_.zones;
  PutNumber(out, zone.nulls);
  PutNumber(out, zone.nans);
  if (zone.ordinary == 0) return;
  if (domain_ == types::Domain::kBytes) {
    PutText(out, std::string_view(zone.min_bytes).substr(0, kMaxBoundBytes));
    PutText(out, ShortUpperBound(std::move(zone.max_bytes)));
  } else {
    PutNumber(out, zone.min_key);
    PutNumber(out, zone.max_key);
  }
}

FileRecord RecordBuilder::Finish() {
  if (zone_.rows > 0) EndZone();
  return std::move(record_);
}

void ReadZones(const IndexDefinition& definition, const Segment::Entry& entry, prune::Evidence& out,
               int64_t first) {
  CodeReader in(entry.zones);
  int64_t zone = first;
  for (int64_t row = 0; row < entry.rows; row += definition.zone_rows, ++zone) {
    const int64_t rows = std::min(definition.zone_rows, entry.rows - row);
    const int64_t nulls = in.Within(0, rows);
    const int64_t nans = in.Within(0, out.domain == types::Domain::kFloat ? rows - nulls : 0);
    out.facts[zone] =
        (nulls == 0 ? prune::Evidence::kNoNulls : 0) | (nans == 0 ? prune::Evidence::kNoNaNs : 0);
    if (nulls + nans == rows) {
      out.facts[zone] |= prune::Evidence::kNoOrdinary;
      continue;
    }
    out.SetMin(zone, ReadBound(in, out.domain));
    out.SetMax(zone, ReadBound(in, out.domain));
    out.DropIfContradictory(zone);
  }
  if (!in.finished()) std::fill(out.facts.begin() + first, out.facts.begin() + zone, 0);
}

uint64_t BloomHash(const types::ValueView& value) {
  const ::parquet::XxHasher hasher;
  if (const auto* bytes = std::get_if<std::string_view>(&value)) return hasher.Hash(*bytes);
  const auto* const number = std::get_if<double>(&value);
  const types::Int128 key =
      number != nullptr ? types::FloatKey(*number) : std::get<types::Int128>(value);
  return hasher.Hash(RawBytes(key));
}

}  // namespace skipstone::index
