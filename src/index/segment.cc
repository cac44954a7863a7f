#include "index/segment.h"

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/bytes.h"
#include "base/checksum.h"
#include "index/coding.h"

namespace skipstone::index {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<char, 8> kMagic = {'S', 'K', 'I', 'P', 'I', 'D', 'X', '\n'};
constexpr uint32_t kVersion = 1;
constexpr int32_t kMaxBandWidth = 256;
constexpr int64_t kMaxFileRows = int64_t{1} << 40;

// Later versions keep its size, the magic and the version.
struct Prefix {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t definition_bytes = 0;
  int64_t body_bytes = 0;

  io::ByteRange definition() const { return {sizeof(Prefix) + kChecksumBytes, definition_bytes}; }
  io::ByteRange body() const { return {definition().end() + kChecksumBytes, body_bytes}; }
};
static_assert(sizeof(Prefix) == 24);

Status Damaged(std::string_view why) { return Status::SerializationError("it is damaged: ", why); }

void PutPart(std::string& out, std::string_view part) {
  out.append(part).append(RawBytes(Crc32(part)));
}

Result<std::string> ReadWithin(int64_t size, const ReadPart& read, io::ByteRange range) {
  if (range.length < 0 || range.length > size - kChecksumBytes - range.offset) {
    return Damaged("it ends early");
  }
  return read(range);
}

Result<Prefix> ReadPrefix(int64_t size, const ReadPart& read) {
  Prefix prefix;
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadWithin(size, read, {0, sizeof prefix}));
  std::memcpy(&prefix, bytes.data(), sizeof prefix);
  if (prefix.magic != kMagic) return Damaged("it does not start as a segment does");
  if (prefix.version != kVersion) {
    return Status::NotImplemented("it has format version ", prefix.version,
                                  ", and this release reads version ", kVersion);
  }
  return prefix;
}

std::string EncodeDefinition(const IndexDefinition& definition) {
  std::string out;
  PutText(out, definition.name);
  PutNumber(out, definition.kind == IndexKind::kBloom ? 2 : 1);
  PutNumber(out, definition.column.steps.size());
  for (const std::string& step : definition.column.steps) PutText(out, step);
  PutText(out, definition.column.reading);
  PutNumber(out, definition.zone_rows);
  PutNumber(out, std::bit_cast<int64_t>(definition.false_positive_rate));
  return out;
}

Result<IndexDefinition> DefinitionAfter(const Prefix& prefix, int64_t size, const ReadPart& read) {
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadWithin(size, read, prefix.definition()));
  CodeReader in(bytes);
  IndexDefinition definition{.name = std::string(in.Text())};
  definition.kind = in.Within(1, 2) == 2 ? IndexKind::kBloom : IndexKind::kZoneMap;
  definition.column.steps.resize(in.Count());
  for (std::string& step : definition.column.steps) step = in.Text();
  definition.column.reading = in.Text();
  definition.zone_rows = in.Within(1, kMaxZoneRows);
  const double rate = definition.false_positive_rate = std::bit_cast<double>(in.Int());
  const bool rate_fits = definition.kind == IndexKind::kBloom
                             ? rate >= kLeastFalsePositiveRate && rate <= kMostFalsePositiveRate
                             : rate == 0;
  if (!in.finished() || !rate_fits || definition.column.steps.empty()) {
    return Damaged("its definition is malformed");
  }
  return definition;
}

// Gives filters their places in the order in which they come. Writer and reader both use it, so the
// places are not stored.
class BandLayout {
 public:
  Segment::FilterPlace Add(int64_t blocks) {
    const auto [open, is_new] = open_.try_emplace(blocks);
    if (is_new || bands[open->second].width == kMaxBandWidth) {
      open->second = static_cast<int32_t>(bands.size());
      bands.push_back({.blocks = blocks});
    }
    return {open->second, static_cast<int32_t>(bands[open->second].width++)};
  }

  std::vector<Segment::Band> bands;

 private:
  std::map<int64_t, int32_t> open_;  // By size.
};

void PutBands(std::string& out, std::span<const FileRecord> records) {
  BandLayout layout;
  std::vector<std::vector<const BloomFilter*>> bands;
  for (const FileRecord& record : records) {
    for (const BloomFilter& filter : record.filters) {
      const int32_t band = layout.Add(std::ssize(filter)).band;
      bands.resize(layout.bands.size());
      bands[band].push_back(&filter);
    }
  }
  std::string stripe;
  for (const auto& band : bands) {
    for (size_t block = 0; block < band.front()->size(); ++block) {
      stripe.clear();
      for (const BloomFilter* filter : band) stripe.append(RawBytes((*filter)[block]));
      PutPart(out, stripe);
    }
  }
}

}  // namespace

int64_t FileRecord::bytes() const {
  constexpr int64_t kNumbers = 32;
  int64_t total = kNumbers + std::ssize(identity.path) + std::ssize(zones);
  for (const BloomFilter& filter : filters) total += std::ssize(filter) * kBloomBlockBytes;
  return total;
}

std::string EncodeSegment(const IndexDefinition& definition, std::span<const FileRecord> records) {
  std::vector<std::string_view> schemas;
  std::unordered_map<std::string_view, int64_t> schema_numbers;
  std::string entries;
  for (const FileRecord& record : records) {
    int64_t schema = -1;
    if (record.schema) {
      const auto [known, is_new] = schema_numbers.emplace(*record.schema, schemas.size());
      if (is_new) schemas.push_back(known->first);
      schema = known->second;
    }
    const io::FileIdentity& file = record.identity;
    PutText(entries, file.path);
    for (const int64_t number : {file.size, static_cast<int64_t>(file.inode), file.change_time_ns,
                                 file.catalog_id, record.rows, schema}) {
      PutNumber(entries, number);
    }
    std::string zones = record.zones;
    for (const BloomFilter& filter : record.filters) PutNumber(zones, filter.size());
    PutText(entries, zones);
  }
  std::string body;
  PutNumber(body, schemas.size());
  for (const std::string_view schema : schemas) PutNumber(body, schema.size());
  PutNumber(body, records.size());
  body += entries;

  const std::string head = EncodeDefinition(definition);
  std::string out;
  PutPart(out, RawBytes(Prefix{.definition_bytes = static_cast<uint32_t>(head.size()),
                               .body_bytes = std::ssize(body)}));
  PutPart(out, head);
  PutPart(out, body);
  for (const std::string_view schema : schemas) PutPart(out, schema);
  PutBands(out, records);
  return out;
}

Status CheckPart(std::string& part) {
  if (std::ssize(part) < kChecksumBytes) return Damaged("it ends early");
  const size_t length = part.size() - kChecksumBytes;
  if (!part.ends_with(RawBytes(Crc32(std::string_view(part.data(), length))))) {
    return Damaged("a checksum does not match");
  }
  part.resize(length);
  return Status::OK();
}

bool IsDamage(const Status& status) { return status.IsSerializationError(); }

Result<IndexDefinition> Segment::ReadDefinition(int64_t size, const ReadPart& read) {
  ARROW_ASSIGN_OR_RAISE(const Prefix prefix, ReadPrefix(size, read));
  return DefinitionAfter(prefix, size, read);
}

Result<std::shared_ptr<const Segment>> Segment::Read(int64_t size, const ReadPart& read) {
  ARROW_ASSIGN_OR_RAISE(const Prefix prefix, ReadPrefix(size, read));
  auto segment = std::make_shared<Segment>();
  ARROW_ASSIGN_OR_RAISE(segment->definition_, DefinitionAfter(prefix, size, read));
  ARROW_ASSIGN_OR_RAISE(segment->body_, ReadWithin(size, read, prefix.body()));
  ARROW_RETURN_NOT_OK(segment->ParseBody(prefix.body().end() + kChecksumBytes, size));
  return segment;
}

// `offset` is where the parts after the body start.
Status Segment::ParseBody(int64_t offset, int64_t size) {
  CodeReader in(body_);
  schemas_.resize(in.Count());
  for (io::ByteRange& schema : schemas_) {
    schema = {offset, in.Within(0, size - offset - kChecksumBytes)};
    offset = schema.end() + kChecksumBytes;
  }

  constexpr int64_t kLeastEntryBytes = 8;
  BandLayout layout;
  int64_t blocks_left = (size - offset) / kBloomBlockBytes;
  entries_.resize(in.Count(kLeastEntryBytes));
  for (Entry& entry : entries_) {
    entry.identity = {std::string(in.Text()), in.Int(), static_cast<uint64_t>(in.Int()), in.Int(),
                      in.Int()};
    entry.rows = in.Within(0, kMaxFileRows);
    entry.schema = in.Within(-1, std::ssize(schemas_) - 1);
    entry.zones = in.Text();
    if (entry.zones.empty()) continue;
    const int64_t zones = definition_.ZonesIn(entry.rows);
    if (zones == 0 || zones > std::ssize(entry.zones)) in.Fail();
    if (!in.ok() || definition_.kind != IndexKind::kBloom) continue;

    CodeReader sizes(std::exchange(entry.zones, {}));
    entry.first_filter = std::ssize(filters_);
    for (int64_t zone = 0; zone < zones; ++zone) {
      const int64_t blocks = sizes.Within(1, std::min<int64_t>(blocks_left, INT32_MAX));
      blocks_left -= blocks;
      filters_.push_back(layout.Add(blocks));
    }
    if (!sizes.finished()) in.Fail();
  }
  if (!in.finished()) return Damaged("its list of files is malformed, or it ends early");

  bands_ = std::move(layout.bands);
  for (Band& band : bands_) {
    band.offset = offset;
    offset = band.Stripe(band.blocks).offset;
  }
  return offset == size ? Status::OK() : Damaged("its parts do not add up to its size");
}

int64_t Segment::memory_bytes() const {
  // The paths are held twice.
  return static_cast<int64_t>((2 * body_.size()) + (entries_.size() * sizeof(Entry)) +
                              (filters_.size() * sizeof(FilterPlace)));
}

Result<std::vector<FileRecord>> Segment::ReadRecords(const ReadPart& read) const {
  std::vector<std::shared_ptr<const std::string>> schemas;
  for (const io::ByteRange range : schemas_) {
    ARROW_ASSIGN_OR_RAISE(std::string schema, read(range));
    schemas.push_back(std::make_shared<std::string>(std::move(schema)));
  }
  std::vector<std::vector<BloomFilter>> bands;
  for (const Band& band : bands_) {
    auto& filters = bands.emplace_back(band.width, BloomFilter(band.blocks));
    for (int64_t block = 0; block < band.blocks; ++block) {
      ARROW_ASSIGN_OR_RAISE(const std::string stripe, read(band.Stripe(block)));
      for (int64_t slot = 0; slot < band.width; ++slot) {
        std::memcpy(filters[slot][block].words.data(), &stripe[slot * kBloomBlockBytes],
                    kBloomBlockBytes);
      }
    }
  }

  std::vector<FileRecord> records;
  records.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    FileRecord& record =
        records.emplace_back(FileRecord{entry.identity, entry.rows, std::string(entry.zones)});
    if (entry.schema >= 0) record.schema = schemas[entry.schema];
    const int64_t zones = entry.first_filter < 0 ? 0 : definition_.ZonesIn(entry.rows);
    for (int64_t zone = 0; zone < zones; ++zone) {
      const FilterPlace place = filters_[entry.first_filter + zone];
      record.filters.push_back(std::move(bands[place.band][place.slot]));
    }
  }
  return records;
}

}  // namespace skipstone::index
