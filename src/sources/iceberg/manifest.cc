#include "sources/iceberg/manifest.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "table/row_mask.h"
#include "types/value_type.h"

namespace skipstone::iceberg {
namespace {

enum EntryFieldId : uint8_t {
  kStatus = 0,
  kDataFile = 2,
  kSequence = 3,
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kKeyMetadata = 131,
  kContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kFirstRowId = 142,
  kReferencedFile = 143,
  kContentOffset = 144,
  kContentSize = 145,
};
constexpr std::array<int32_t, 5> kStatisticsMaps = {kValueCounts, kNullCounts, kNanCounts,
                                                    kLowerBounds, kUpperBounds};
constexpr int64_t kDeletedStatus = 2;
constexpr int64_t kEqualityContent = 2;

const AvroFile::Ids& EntryFieldIds() {
  static const AvroFile::Ids kIds = {{"status", kStatus},
                                     {"data_file", kDataFile},
                                     {"sequence_number", kSequence},
                                     {"file_path", kFilePath},
                                     {"file_format", kFileFormat},
                                     {"partition", kPartition},
                                     {"record_count", kRecordCount},
                                     {"file_size_in_bytes", kFileSize},
                                     {"key_metadata", kKeyMetadata},
                                     {"content", kContent},
                                     {"equality_ids", kEqualityIds},
                                     {"first_row_id", kFirstRowId},
                                     {"referenced_data_file", kReferencedFile},
                                     {"content_offset", kContentOffset},
                                     {"content_size_in_bytes", kContentSize}};
  return kIds;
}

Storage StorageNamed(std::string_view name) {
  if (SameIgnoringCase(name, "parquet")) return Storage::kParquet;
  if (SameIgnoringCase(name, "puffin")) return Storage::kPuffin;
  if (SameIgnoringCase(name, "orc")) return Storage::kOrc;
  return SameIgnoringCase(name, "avro") ? Storage::kAvro : Storage::kOther;
}

void AppendToKey(const Partition::Value& value, std::string& key) {
  const auto append = [&](types::Int128 number) { key.append(RawBytes(number)); };
  key += static_cast<char>(value.index());
  if (const auto* const integer = std::get_if<types::Int128>(&value)) append(*integer);
  if (const auto* const number = std::get_if<double>(&value)) {
    append(std::isnan(*number) ? types::kNaNKey : std::bit_cast<int64_t>(*number));
  }
  if (const auto* const bytes = std::get_if<std::string>(&value)) {
    AppendVarint(key, bytes->size());
    key += *bytes;
  }
}

// Fields go by id, or by position where a writer gave them none that the spec knows.
Partition DecodePartition(std::string_view bytes, const AvroType* record,
                          const PartitionSpec& spec) {
  Partition partition = {std::vector<Partition::Value>(spec.size())};
  AvroCursor in(bytes);
  size_t position = 0;
  const auto add = [&](int32_t id, const AvroType& type) {
    const std::optional<types::ValueView> value = in.Scalar(type);
    size_t field = std::ranges::find(spec, id, &PartitionField::field_id) - spec.begin();
    if (field == spec.size() && record->parts.size() == spec.size()) field = position;
    ++position;
    if (field >= spec.size() || spec[field].transform == Transform::kVoid) return;
    Partition::Value& out = partition.values[field];
    if (!value) {
      out = Partition::Null();
    } else if (const auto* const text = std::get_if<std::string_view>(&*value)) {
      out = std::string(*text);
    } else if (const auto* const number = std::get_if<double>(&*value)) {
      out = *number;
    } else {
      out = std::get<types::Int128>(*value);
    }
  };
  if (record != nullptr) in.Fields(*record, add);
  if (IsUnpartitioned(spec)) return partition;
  for (const Partition::Value& value : partition.values) AppendToKey(value, partition.key);
  return partition;
}

// One record, which points into its block.
struct RawEntry {
  int64_t status = -1;
  int64_t content = 0;
  Entry entry = {.bytes = -1, .rows = -1, .sequence = -1};
  std::string_view path;
  std::string_view partition;
  std::array<std::string_view, kStatisticsMaps.size()> maps;
  bool is_encrypted = false;
  std::optional<std::string_view> referenced;
  io::ByteRange vector = {-1, -1};
  std::vector<int32_t> equality_ids;
};

class ManifestDecoder {
 public:
  ManifestDecoder(const ListedManifest& listed, const PartitionSpec& spec, Manifest& manifest,
                  logged::StoredStatistics& statistics)
      : listed_(listed),
        spec_(spec),
        manifest_(manifest),
        statistics_(statistics),
        next_row_id_(listed.first_row_id) {}

  int64_t bytes() const { return bytes_; }

  Status Add(AvroCursor& in) {
    RawEntry raw;
    const size_t before = in.left();
    in.Fields(*manifest_.schema, [&](int32_t id, const AvroType& type) {
      if (id == kDataFile) {
        in.Fields(type, [&](int32_t inner, const AvroType& of) { TakeField(in, inner, of, raw); });
      } else if (const int64_t number = in.Int(type); id == kStatus || id == kSequence) {
        (id == kStatus ? raw.status : raw.entry.sequence) = number;
      }
    });
    if (raw.status == kDeletedStatus || !in.ok()) return Status::OK();
    bytes_ += static_cast<int64_t>(before - in.left() + sizeof(Entry));
    Entry& entry = raw.entry;
    if (raw.status < 0 || raw.status > kDeletedStatus || entry.bytes < 0 || entry.rows < 0 ||
        raw.path.empty() || raw.path.find('\0') != raw.path.npos) {
      return Corrupt("an entry lacks a valid status, path, size or row count");
    }
    if (raw.content < 0 || raw.content > kEqualityContent ||
        (raw.content > 0) != listed_.has_deletes) {
      return Corrupt("it lists a file with the content ", raw.content, " among its ",
                     listed_.has_deletes ? "delete" : "data", " files");
    }
    if (raw.is_encrypted) entry.storage = Storage::kEncrypted;
    if (entry.sequence < 0) entry.sequence = listed_.sequence;
    if (entry.first_row_id < 0 && next_row_id_ >= 0 && !listed_.has_deletes) {
      if (next_row_id_ > INT64_MAX - entry.rows) return Corrupt("its row ids are out of range");
      entry.first_row_id = std::exchange(next_row_id_, next_row_id_ + entry.rows);
    }
    entry.partition = PartitionOf(raw.partition);
    ARROW_RETURN_NOT_OK(AddPath(raw.path, entry));
    manifest_.entries.push_back(entry);
    if (listed_.has_deletes) return AddDelete(raw);
    AppendMaps(raw, statistics_.bytes);
    statistics_.EndFile();
    return Status::OK();
  }

 private:
  void TakeField(AvroCursor& in, int32_t id, const AvroType& type, RawEntry& raw) {
    switch (id) {
      case kFilePath:
        raw.path = in.Text(type).value_or("");
        break;
      case kFileFormat:
        raw.entry.storage = StorageNamed(in.Text(type).value_or(""));
        break;
      case kPartition:
        partition_type_ = &type;
        raw.partition = in.Skip(type);
        break;
      case kRecordCount:
        raw.entry.rows = in.Int(type);
        break;
      case kFileSize:
        raw.entry.bytes = in.Int(type);
        break;
      case kKeyMetadata:
        raw.is_encrypted = !in.Text(type).value_or("").empty();
        break;
      case kContent:
        raw.content = in.Int(type, 0);
        break;
      case kEqualityIds:
        in.Items(type, [&](const AvroType& item) {
          raw.equality_ids.push_back(static_cast<int32_t>(in.Int(item)));
        });
        break;
      case kFirstRowId:
        raw.entry.first_row_id = in.Int(type);
        break;
      case kReferencedFile:
        raw.referenced = in.Text(type);
        break;
      case kContentOffset:
        raw.vector.offset = in.Int(type);
        break;
      case kContentSize:
        raw.vector.length = in.Int(type);
        break;
      default:
        const std::string_view bytes = in.Skip(type);
        const size_t map = std::ranges::find(kStatisticsMaps, id) - kStatisticsMaps.begin();
        if (map == kStatisticsMaps.size()) break;
        manifest_.maps[map] = &type;
        raw.maps[map] = bytes;
    }
  }

  static void AppendMaps(const RawEntry& raw, std::string& out) {
    for (const std::string_view map : raw.maps) {
      AppendVarint(out, map.size());
      out += map;
    }
  }

  uint32_t PartitionOf(std::string_view bytes) {
    if (!manifest_.entries.empty() && bytes == spelled_) return manifest_.entries.back().partition;
    spelled_ = bytes;
    const auto [known, is_new] = partitions_.try_emplace(spelled_, manifest_.partitions.size());
    if (is_new) {
      manifest_.partitions.push_back(DecodePartition(bytes, partition_type_, spec_));
      bytes_ += static_cast<int64_t>(2 * spec_.size() * sizeof(Partition::Value));
    }
    return known->second;
  }

  Status AddPath(std::string_view path, Entry& entry) {
    std::string& paths = manifest_.paths;
    const std::string_view first(paths.data(),
                                 manifest_.entries.empty() ? 0 : manifest_.entries[0].path_end);
    // Paths mostly part from the first one at the same place, and comparing at once is quicker.
    size_t shared = manifest_.entries.empty() ? 0 : manifest_.entries.back().path_shared;
    if (!path.starts_with(first.substr(0, shared))) shared = 0;
    while (shared < std::min(path.size(), first.size()) && path[shared] == first[shared]) ++shared;
    entry.path_shared = shared;
    paths += path.substr(entry.path_shared);
    entry.path_end = paths.size();
    return paths.size() <= UINT32_MAX ? Status::OK() : Corrupt("its paths are too long");
  }

  Status AddDelete(RawEntry& raw) {
    const auto index = static_cast<uint32_t>(manifest_.deletes.size());
    DeleteEntry& deletes = manifest_.deletes.emplace_back();
    bytes_ += int64_t{sizeof(DeleteEntry)};
    AppendMaps(raw, deletes.statistics);
    if (raw.content == kEqualityContent) {
      if (raw.equality_ids.empty()) return Corrupt("it lists equality deletes without columns");
      deletes.equality_ids = std::move(raw.equality_ids);
      std::ranges::sort(deletes.equality_ids);
    } else {
      const FieldStatistics paths = manifest_.Find(deletes.statistics, table::kDeletedPathFieldId);
      deletes.least_path = raw.referenced.value_or(paths.lower.value_or(""));
      deletes.greatest_path = raw.referenced ? raw.referenced : paths.upper;
      deletes.vector = raw.vector;
      std::string().swap(deletes.statistics);
      if (raw.entry.storage == Storage::kPuffin &&
          (!raw.referenced || raw.vector.offset < 0 || raw.vector.length < 0)) {
        return Corrupt("it lists a deletion vector without its place or its data file");
      }
    }
    if (deletes.greatest_path == deletes.least_path) {
      manifest_.deletes_by_path.emplace(deletes.least_path, index);
    } else {
      manifest_.deletes_by_partition.emplace(manifest_.partitions[raw.entry.partition].key, index);
    }
    return Status::OK();
  }

  const ListedManifest& listed_;
  const PartitionSpec& spec_;
  Manifest& manifest_;
  logged::StoredStatistics& statistics_;
  int64_t next_row_id_;
  int64_t bytes_ = 0;
  const AvroType* partition_type_ = nullptr;
  std::unordered_map<std::string, uint32_t> partitions_;  // By their bytes.
  std::string spelled_;
};

std::optional<types::ValueView> LookUp(std::string_view bytes, const AvroType* map, int32_t key) {
  if (map == nullptr) return std::nullopt;
  AvroCursor in(bytes);
  const std::optional<types::ValueView> found = in.LookUp(*map, key);
  return in.ok() ? found : std::nullopt;
}

}  // namespace

std::optional<types::ValueView> Partition::operator[](size_t field) const {
  if (const auto* const integer = std::get_if<types::Int128>(&values[field])) return *integer;
  if (const auto* const number = std::get_if<double>(&values[field])) return *number;
  if (const auto* const bytes = std::get_if<std::string>(&values[field])) {
    return std::string_view(*bytes);
  }
  return std::nullopt;
}

Result<Manifest> Manifest::Decode(std::string_view bytes, const ListedManifest& listed,
                                  const std::map<int64_t, PartitionSpec>& specs, int64_t most_bytes,
                                  logged::StoredStatistics& statistics) {
  ARROW_ASSIGN_OR_RAISE(const AvroFile file, AvroFile::Open(bytes, EntryFieldIds()));
  Manifest manifest = {.spec_id = std::max<int64_t>(listed.spec_id, 0), .schema = file.type()};
  if (const std::string_view own = file.Property("partition-spec-id"); listed.spec_id < 0) {
    std::from_chars(own.begin(), own.end(), manifest.spec_id);
  }
  const auto spec = specs.find(manifest.spec_id);
  if (spec == specs.end()) return Corrupt("the table lacks its partition spec ", manifest.spec_id);
  ManifestDecoder decoder(listed, spec->second, manifest, statistics);
  ARROW_RETURN_NOT_OK(file.ForEachRecord(most_bytes, [&](AvroCursor& in) {
    ARROW_RETURN_NOT_OK(decoder.Add(in));
    return decoder.bytes() <= most_bytes ? Status::OK()
                                         : Corrupt("it does not fit the memory budget");
  }));
  // One that is cut between two blocks is a sound Avro file.
  if (listed.files >= 0 && listed.files != std::ssize(manifest.entries)) {
    return Corrupt("it has ", manifest.entries.size(), " live files but the manifest list records ",
                   listed.files, "; it is corrupt or cut short");
  }
  if (listed.files < 0 && listed.bytes > std::ssize(bytes)) {
    return Corrupt("it has ", bytes.size(), " bytes but the manifest list records ", listed.bytes);
  }
  manifest.entries.shrink_to_fit();
  manifest.paths.shrink_to_fit();
  statistics.bytes.shrink_to_fit();
  return manifest;
}

std::string Manifest::Path(size_t entry) const {
  const size_t begin = entry == 0 ? 0 : entries[entry - 1].path_end;
  return paths.substr(0, entries[entry].path_shared)
      .append(paths, begin, entries[entry].path_end - begin);
}

FieldStatistics Manifest::Find(std::string_view statistics, int32_t field_id) const {
  FieldStatistics found;
  ByteCursor in(statistics);
  size_t map = 0;
  for (int64_t* const count : {&found.values, &found.nulls, &found.nans}) {
    const auto value = LookUp(in.Bytes(in.Varint()), maps[map++], field_id);
    if (const auto* const number = value ? std::get_if<types::Int128>(&*value) : nullptr) {
      *count = static_cast<int64_t>(*number);
    }
  }
  for (auto* const bound : {&found.lower, &found.upper}) {
    const auto value = LookUp(in.Bytes(in.Varint()), maps[map++], field_id);
    if (const auto* const bytes = value ? std::get_if<std::string_view>(&*value) : nullptr) {
      *bound = *bytes;
    }
  }
  return found;
}

int64_t Manifest::memory_bytes() const {
  constexpr size_t kTypicalDelete = 768;
  constexpr size_t kTypicalPartition = 192;
  return sizeof(Manifest) + (schema->weight * sizeof(AvroType)) + paths.size() +
         (entries.size() * sizeof(Entry)) + (partitions.size() * kTypicalPartition) +
         (deletes.size() * kTypicalDelete);
}

Status CheckStorage(Storage storage, Storage wanted, const std::string& path) {
  if (storage == wanted) return Status::OK();
  if (storage == Storage::kEncrypted) {
    return Corrupt(path, ": it uses Iceberg's encryption, which Skipstone lacks");
  }
  return Corrupt(path, ": it is ",
                 storage == Storage::kOrc    ? "an ORC file"
                 : storage == Storage::kAvro ? "an Avro file"
                                             : "in another format",
                 ", and Skipstone reads only the Parquet files of an Iceberg table");
}

}  // namespace skipstone::iceberg
