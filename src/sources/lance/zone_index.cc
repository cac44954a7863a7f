#include "sources/lance/zone_index.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/xxhasher.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/bloom_block.h"
#include "base/bytes.h"
#include "runtime/cached.h"
#include "table/live_rows.h"
#include "types/cell_reader.h"

namespace skipstone::lance {

struct ZoneSegment {
  const IndexSegment* listed = nullptr;
  IndexFile file;
  TypePtr type;
  prune::Evidence zones;  // One for each row of the file.
};

namespace {

using prune::Evidence;
using Zones = ZoneIndex::Zones;

Status ReadZoneMap(const expr::ColumnPath& column, std::span<const int64_t> lengths,
                   ZoneSegment& segment, Operation& operation) {
  const IndexFile& file = segment.file;
  Evidence& zones = segment.zones;
  ARROW_ASSIGN_OR_RAISE(const auto nulls, file.ReadNumbers("null_count", {}, operation));
  ARROW_ASSIGN_OR_RAISE(const auto nans, file.ReadNumbers("nan_count", {}, operation));
  for (int64_t zone = 0; zone < zones.size(); ++zone) {
    // The counts leave out the rows that were deleted at the time, and the length does not.
    zones.facts[zone] =
        (nulls[zone] == 0 && CountsAllNulls(column) ? Evidence::kNoNulls : 0) |
        (nans[zone] == 0 ? Evidence::kNoNaNs : 0) |
        (types::Int128{nulls[zone]} + nans[zone] == lengths[zone] ? Evidence::kNoOrdinary : 0);
  }
  if (zones.domain == types::Domain::kNone) return Status::OK();
  // A bound that is null or NaN says nothing: writers have given those to zones with values.
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr mins, file.Read("min", column.type, {}, operation));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr maxes, file.Read("max", column.type, {}, operation));
  SetBounds(*mins, *maxes, zones);
  return Status::OK();
}

Status ReadNullFlags(const expr::ColumnPath& column, ZoneSegment& segment, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto nulls, segment.file.ReadNumbers("has_null", {}, operation));
  for (size_t zone = 0; zone < nulls.size() && CountsAllNulls(column); ++zone) {
    if (nulls[zone] == 0) segment.zones.facts[zone] = Evidence::kNoNulls;
  }
  return Status::OK();
}

// Gives `zones` their first rows. False if they cannot be about this fragment.
Result<bool> PlaceZones(std::span<const int64_t> starts, std::span<const int64_t> lengths,
                        bool has_offsets, const FragmentList& fragments, int64_t fragment,
                        Zones& zones, Operation& operation) {
  const int64_t rows = fragments.manifest().fragments[fragment].rows;
  std::ranges::stable_sort(zones.entries, {}, [&](int64_t entry) { return starts[entry]; });
  int64_t end = 0;
  bool has_gap = false;
  bool overlaps = false;
  for (const int64_t entry : zones.entries) {
    if (starts[entry] < 0 || lengths[entry] <= 0 || lengths[entry] > rows - starts[entry])
      return false;
    has_gap |= starts[entry] > end;
    overlaps |= starts[entry] < end;
    end = std::max(end, starts[entry] + lengths[entry]);
  }
  // Lance 0.38 numbered live rows, so in a fragment with deletions its zones lie too early. Later
  // commits hide who wrote an index, but such zones leave no gap and end before the fragment does.
  if (overlaps || (!has_offsets && !has_gap && end < rows)) return true;

  // Rows in no zone were deleted. Should one be live, nothing is known about it.
  std::shared_ptr<const table::LiveSet> live;
  if (has_gap || end < rows) {
    ARROW_ASSIGN_OR_RAISE(const table::DataFile file, fragments.File(fragment, operation));
    ARROW_ASSIGN_OR_RAISE(live, table::LiveRows(file, operation));
  }
  const std::vector<int64_t> entries = std::exchange(zones.entries, {});
  end = 0;
  const auto add = [&](int64_t entry, int64_t start) {
    zones.first_rows.push_back(zones.entries.empty() ? 0 : start);
    zones.entries.push_back(entry);
  };
  const auto pass_to = [&](int64_t row) {
    if (row > end && !table::LiveRowsIn(live.get(), {end, row - end}, false).empty()) {
      add(Zones::kUnknown, end);
    }
  };
  for (const int64_t entry : entries) {
    pass_to(starts[entry]);
    add(entry, starts[entry]);
    end = starts[entry] + lengths[entry];
  }
  pass_to(rows);
  return true;
}

// The zones of each fragment that is both claimed by the segment and described by its file.
Result<std::map<int64_t, Zones>> LoadZones(const IndexSegment& listed,
                                           const expr::ColumnPath& column,
                                           const FragmentList& fragments, Operation& operation) {
  std::map<int64_t, Zones> found;
  ARROW_ASSIGN_OR_RAISE(const auto claimed, ClaimedFragments(listed, fragments, operation));
  if (claimed.empty()) return found;
  const bool is_bloom = listed.kind == IndexKind::kBloom;
  ARROW_ASSIGN_OR_RAISE(const IndexFile file,
                        IndexFile::Open(listed, is_bloom ? "bloomfilter.lance" : "zonemap.lance",
                                        fragments, operation));
  ARROW_ASSIGN_OR_RAISE(const auto ids, file.ReadNumbers("fragment_id", {}, operation));
  ARROW_ASSIGN_OR_RAISE(const auto starts, file.ReadNumbers("zone_start", {}, operation));
  ARROW_ASSIGN_OR_RAISE(const auto lengths, file.ReadNumbers("zone_length", {}, operation));
  const auto segment = std::make_shared<ZoneSegment>(ZoneSegment{
      &listed, file, column.type, Evidence(types::DomainOf(*column.type), std::ssize(ids))});
  ARROW_RETURN_NOT_OK(is_bloom ? ReadNullFlags(column, *segment, operation)
                               : ReadZoneMap(column, lengths, *segment, operation));

  for (int64_t entry = 0; entry < std::ssize(ids); ++entry) {
    const int64_t fragment = fragments.manifest().FindFragment(ids[entry]);
    if (std::ranges::binary_search(claimed, fragment)) found[fragment].entries.push_back(entry);
  }
  const bool has_offsets = file.Setting("null_bitmap").has_value();
  for (auto next = found.begin(); next != found.end();) {
    auto& [fragment, zones] = *next;
    zones.segment = segment;
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(const bool fits, PlaceZones(starts, lengths, has_offsets, fragments,
                                                      fragment, zones, operation));
    next = fits ? std::next(next) : found.erase(next);
  }
  return found;
}

// Sets as many entries of `out` as there are zones, from `first` on.
void CopyZones(const Zones& zones, int64_t first, Evidence& out) {
  for (const int64_t entry : zones.entries) {
    if (entry != Zones::kUnknown) out.Enclose(first, zones.segment->zones, entry, entry + 1);
    ++first;
  }
}

// The hashes of every way in which Lance could have put `value` into a filter: by the bytes that
// Arrow has for it. None if we cannot list them.
std::vector<uint64_t> LanceHashes(const arrow::DataType& type, const types::ValueView& value) {
  const auto hash = [](const void* bytes, size_t size) {
    return ::parquet::XxHasher().Hash(std::string_view(static_cast<const char*>(bytes), size));
  };
  const auto both_zeros = [&](auto number) -> std::vector<uint64_t> {
    const auto twin = number == 0 ? -number : number;
    return {hash(&number, sizeof number), hash(&twin, sizeof twin)};
  };
  if (arrow::is_base_binary_like(type.id())) {
    const auto bytes = std::get<std::string_view>(value);
    return {hash(bytes.data(), bytes.size())};
  }
  if (type.id() == arrow::Type::DOUBLE) return both_zeros(std::get<double>(value));
  if (type.id() == arrow::Type::FLOAT)
    return both_zeros(static_cast<float>(std::get<double>(value)));
  if (!arrow::is_integer(type.id()) && !arrow::is_temporal(type.id())) return {};
  return {hash(&std::get<types::Int128>(value), type.byte_width())};
}

// Reads Bloom filters in batches, which the context caches.
class FilterReader {
 public:
  explicit FilterReader(Operation& operation) : operation_(operation) {}

  bool MayContain(const Zones& zones, std::span<const int64_t> entries,
                  const types::ValueView& value) {
    const std::vector<uint64_t> hashes = LanceHashes(*zones.segment->type, value);
    return hashes.empty() || std::ranges::any_of(entries, [&](int64_t entry) {
             const std::string_view filter =
                 entry == Zones::kUnknown ? "" : Filter(*zones.segment, entry);
             const int64_t blocks = std::ssize(filter) / kBloomBlockBytes;
             if (blocks == 0 || filter.size() % kBloomBlockBytes != 0) return true;
             return std::ranges::any_of(hashes, [&](uint64_t hash) {
               return Load<BloomBlock>(
                          &filter[BloomBlock::IndexOf(hash, blocks) * kBloomBlockBytes])
                   .MayContain(hash);
             });
           });
  }

 private:
  struct Batch {
    ArrayPtr filters;
    int64_t memory_bytes = 0;
  };

  // Empty if it cannot be read.
  std::string_view Filter(const ZoneSegment& segment, int64_t entry) {
    constexpr int64_t kBatchBytes = 512 << 10;
    const IndexFile& file = segment.file;
    const int64_t count =
        std::max<int64_t>(kBatchBytes * file.num_rows() / file.identity().size, 1);
    const int64_t first = entry / count * count;
    if (&segment != segment_ || first != first_) {
      segment_ = &segment;
      first_ = first;
      const auto batch = runtime::Cached<Batch>(
          operation_, file.identity().Key('b', first),
          [&]() -> Result<std::shared_ptr<const Batch>> {
            const Rows rows = {first, std::min(count, file.num_rows() - first)};
            ARROW_ASSIGN_OR_RAISE(
                const ArrayPtr filters,
                file.Read("bloom_filter_data", arrow::binary(), rows, operation_));
            return std::make_shared<Batch>(Batch{filters, filters->buffers[2]->capacity()});
          });
      std::ignore = DoWithout(*segment.listed, batch.status(), operation_);
      batch_ = batch.ValueOr(nullptr);
    }
    if (!batch_) return {};
    const types::CellReader cells(*batch_->filters);
    return cells.IsNull(entry - first) ? std::string_view() : cells.Bytes(entry - first);
  }

  Operation& operation_;
  const ZoneSegment* segment_ = nullptr;
  int64_t first_ = 0;
  std::shared_ptr<const Batch> batch_;
};

}  // namespace

Result<std::shared_ptr<const ZoneIndex>> ZoneIndex::Load(
    std::span<const IndexSegment* const> segments, const expr::ColumnPath& column,
    const FragmentList& fragments, Operation& operation) {
  auto index = std::make_shared<ZoneIndex>();
  index->of_fragment_.resize(fragments.size());
  bool covers_any = false;
  for (const IndexSegment* const segment : segments) {
    auto loaded = LoadZones(*segment, column, fragments, operation);
    ARROW_RETURN_NOT_OK(DoWithout(*segment, loaded.status(), operation));
    if (!loaded.ok()) continue;
    index->is_bloom_ = segment->kind == IndexKind::kBloom;
    covers_any |= !loaded->empty();
    for (auto& [fragment, zones] : *loaded) {
      // The finest goes first, since it alone speaks for the fragment as a whole.
      std::vector<Zones>& all = index->of_fragment_[fragment];
      const bool finest = all.empty() || zones.entries.size() > all[0].entries.size();
      all.insert(finest ? all.begin() : all.end(), std::move(zones));
    }
  }
  if (covers_any) index->Summarize(types::DomainOf(*column.type));
  return index;
}

void ZoneIndex::Summarize(types::Domain domain) {
  std::vector<int64_t> first_part = {0};
  for (const std::vector<Zones>& all : of_fragment_) {
    first_part.push_back(first_part.back() + (all.empty() ? 1 : std::ssize(all[0].entries)));
  }
  // Bloom filters have no bounds, so they need no room for them.
  auto evidence =
      std::make_shared<Evidence>(is_bloom_ ? types::Domain::kNone : domain, first_part.back());
  evidence->domain = domain;
  for (size_t fragment = 0; fragment < of_fragment_.size(); ++fragment) {
    if (Covers(fragment)) CopyZones(of_fragment_[fragment][0], first_part[fragment], *evidence);
  }
  if (first_part.back() > std::ssize(of_fragment_)) evidence->first_part = std::move(first_part);
  evidence->Summarize();
  of_files_ = std::move(evidence);
}

std::shared_ptr<const Evidence> ZoneIndex::FileEvidence(Operation& operation) const {
  if (!of_files_ || !is_bloom_) return of_files_;
  auto evidence = std::make_shared<Evidence>(*of_files_);
  evidence->may_contain = [this, reader = std::make_shared<FilterReader>(operation)](
                              int64_t fragment, const types::ValueView& value) {
    return std::ranges::all_of(of_fragment_[fragment], [&](const Zones& zones) {
      return reader->MayContain(zones, zones.entries, value);
    });
  };
  return evidence;
}

void ZoneIndex::AddZones(int64_t fragment, int column, Operation& operation,
                         std::vector<prune::ZonedEvidence>& out) const {
  for (const Zones& zones : of_fragment_[fragment]) {
    const bool placed = !zones.first_rows.empty();
    auto evidence = std::make_shared<Evidence>(of_files_->domain, std::ssize(zones.entries));
    CopyZones(zones, 0, *evidence);
    if (!placed) evidence->first_part = {0, evidence->size()};
    if (is_bloom_) {
      evidence->may_contain = [&zones, placed, reader = std::make_shared<FilterReader>(operation)](
                                  int64_t zone, const types::ValueView& value) {
        const std::span<const int64_t> entries = zones.entries;
        return reader->MayContain(zones, placed ? entries.subspan(zone, 1) : entries, value);
      };
    }
    out.push_back(
        {column, placed ? zones.first_rows : std::vector<int64_t>{0}, std::move(evidence)});
  }
}

}  // namespace skipstone::lance
