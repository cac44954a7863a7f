#include "index/index_evidence.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "index/zones.h"

namespace skipstone::index {
namespace {

// How many zones the index has evidence on in the file.
int64_t ZonesOf(const Coverage::Source& source) {
  if (source.entry == nullptr) return 0;
  const bool speaks = !source.entry->zones.empty() || source.entry->first_filter >= 0;
  return speaks ? source.definition().ZonesIn(source.entry->rows) : 0;
}

// Reads only the stripes that keys fall in, and holds them for the length of one judgement.
class Prober {
 public:
  Prober(IndexView::Ptr view, Operation& operation)
      : view_(std::move(view)), operation_(operation) {}

  bool MayContain(const Coverage::Source& source, int64_t zone, uint64_t hash) {
    const Segment& segment = *source.loaded->segment;
    const Segment::FilterPlace place = segment.filters()[source.entry->first_filter + zone];
    const Segment::Band& band = segment.bands()[place.band];
    const std::string& stripe =
        Stripe(*source.loaded, band, BloomBlock::IndexOf(hash, band.blocks));
    if (stripe.empty()) return true;
    BloomBlock block;
    std::memcpy(block.words.data(), &stripe[place.slot * kBloomBlockBytes], kBloomBlockBytes);
    return block.MayContain(hash);
  }

 private:
  using Stripes = std::unordered_map<int64_t, std::string>;

  // Empty if it cannot be read.
  const std::string& Stripe(const LoadedSegment& loaded, const Segment::Band& band, int64_t block) {
    if (&band == last_band_ && block == last_block_) return *last_stripe_;
    if (held_bytes_ > operation_.runtime().budget.limit() / 16) {
      held_.clear();
      held_bytes_ = 0;
    }
    const auto [stripe, is_new] = held_[&band].try_emplace(block);
    if (is_new) stripe->second = Read(loaded, band.Stripe(block));
    last_band_ = &band;
    last_block_ = block;
    last_stripe_ = &stripe->second;
    return stripe->second;
  }

  std::string Read(const LoadedSegment& loaded, io::ByteRange range) {
    if (&loaded != open_) input_.emplace(loaded.identity, operation_, std::nullopt);
    open_ = &loaded;
    auto bytes = PartsOf(*input_)(range);
    if (!bytes.ok()) view_->Report(loaded, bytes.status(), operation_);
    held_bytes_ += range.length;
    return std::move(bytes).ValueOr("");
  }

  IndexView::Ptr view_;
  Operation& operation_;
  const LoadedSegment* open_ = nullptr;
  std::optional<io::InputFile> input_;
  std::unordered_map<const Segment::Band*, Stripes> held_;
  int64_t held_bytes_ = 0;
  const Segment::Band* last_band_ = nullptr;
  int64_t last_block_ = 0;
  const std::string* last_stripe_ = nullptr;
};

// It will have no bounds, so it needs no room for them.
std::shared_ptr<prune::Evidence> WithoutBounds(types::Domain domain, int64_t zones) {
  auto evidence = std::make_shared<prune::Evidence>(types::Domain::kNone, zones);
  evidence->domain = domain;
  return evidence;
}

}  // namespace

std::shared_ptr<const prune::Evidence> ZoneMapEvidence(const Coverage& coverage,
                                                       types::Domain domain, int64_t files) {
  const auto zones_of = [&](int64_t file) {
    return file < std::ssize(coverage.sources) ? ZonesOf(coverage.sources[file]) : 0;
  };
  std::vector<int64_t> first_part(files + 1);
  for (int64_t file = 0; file < files; ++file) {
    first_part[file + 1] = first_part[file] + std::max<int64_t>(zones_of(file), 1);
  }
  auto evidence = std::make_shared<prune::Evidence>(domain, first_part.back());
  for (int64_t file = 0; file < files; ++file) {
    if (zones_of(file) == 0) continue;
    const Coverage::Source& source = coverage.sources[file];
    ReadZones(source.definition(), *source.entry, *evidence, first_part[file]);
  }
  if (first_part.back() > files) evidence->first_part = std::move(first_part);
  evidence->Summarize();
  return evidence;
}

std::shared_ptr<const prune::Evidence> BloomEvidence(IndexView::Ptr view,
                                                     std::shared_ptr<const Coverage> coverage,
                                                     types::Domain domain, int64_t files,
                                                     Operation& operation) {
  auto evidence = WithoutBounds(domain, files);
  evidence->may_contain = [prober = std::make_shared<Prober>(std::move(view), operation),
                           coverage = std::move(coverage)](int64_t file,
                                                           const types::ValueView& value) {
    if (file >= std::ssize(coverage->sources)) return true;
    const Coverage::Source& source = coverage->sources[file];
    const int64_t zones = ZonesOf(source);
    const uint64_t hash = BloomHash(value);
    for (int64_t zone = 0; zone < zones; ++zone) {
      if (prober->MayContain(source, zone, hash)) return true;
    }
    return zones == 0;
  };
  evidence->Summarize();
  return evidence;
}

std::optional<prune::ZonedEvidence> EvidenceInFile(IndexView::Ptr view,
                                                   const Coverage::Source& source,
                                                   types::Domain domain, Operation& operation) {
  const int64_t zones = ZonesOf(source);
  if (zones == 0) return std::nullopt;
  const IndexDefinition& definition = source.definition();
  const auto evidence = std::make_shared<prune::Evidence>(domain, zones);
  if (definition.kind == IndexKind::kZoneMap) {
    ReadZones(definition, *source.entry, *evidence, 0);
  } else {
    evidence->may_contain = [prober = std::make_shared<Prober>(std::move(view), operation), source](
                                int64_t zone, const types::ValueView& value) {
      return prober->MayContain(source, zone, BloomHash(value));
    };
  }
  prune::ZonedEvidence zoned{.first_rows = std::vector<int64_t>(zones), .evidence = evidence};
  for (int64_t zone = 0; zone < zones; ++zone) zoned.first_rows[zone] = zone * definition.zone_rows;
  return zoned;
}

}  // namespace skipstone::index
