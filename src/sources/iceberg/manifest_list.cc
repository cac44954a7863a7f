#include "sources/iceberg/manifest_list.h"

#include <algorithm>
#include <map>
#include <utility>

#include "sources/iceberg/avro.h"

namespace skipstone::iceberg {
namespace {

enum ListFieldId : uint16_t {
  kManifestPath = 500,
  kManifestLength = 501,
  kSpecId = 502,
  kAddedSnapshot = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kRemovedFiles = 506,
  kPartitions = 507,
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kAddedRows = 512,
  kExistingRows = 513,
  kListSequence = 515,
  kLeastSequence = 516,
  kListContent = 517,
  kContainsNan = 518,
  kListKeyMetadata = 519,
  kListFirstRowId = 520,
};

// More than a spec can have fields, so summaries that are cut off here fit none, and prove nothing.
constexpr size_t kMostSummaries = 4096;

const AvroFile::Ids& ListFieldIds() {
  static const AvroFile::Ids kIds = {
      {"manifest_path", kManifestPath}, {"manifest_length", kManifestLength},
      {"partition_spec_id", kSpecId},   {"sequence_number", kListSequence},
      {"content", kListContent},        {"key_metadata", kListKeyMetadata},
      {"first_row_id", kListFirstRowId}};
  return kIds;
}

PartitionSummary DecodeSummary(AvroCursor& in, const AvroType& record) {
  PartitionSummary summary;
  in.Fields(record, [&](int32_t id, const AvroType& type) {
    if (id == kContainsNull || id == kContainsNan) {
      (id == kContainsNull ? summary.may_be_null : summary.may_be_nan) = in.Int(type) != 0;
    } else if (const auto bytes = in.Text(type); id == kLowerBound || id == kUpperBound) {
      (id == kLowerBound ? summary.lower : summary.upper) = bytes;
    }
  });
  return summary;
}

Result<ListedManifest> DecodeListed(AvroCursor& in, const AvroType& record) {
  ListedManifest listed;
  std::map<int32_t, int64_t> numbers;
  bool is_encrypted = false;
  in.Fields(record, [&](int32_t id, const AvroType& type) {
    if (id == kManifestPath) {
      listed.path = in.Text(type).value_or("");
    } else if (id == kListKeyMetadata) {
      is_encrypted = !in.Text(type).value_or("").empty();
    } else if (id == kPartitions) {
      in.Items(type, [&](const AvroType& item) {
        PartitionSummary summary = DecodeSummary(in, item);
        if (listed.partitions.size() < kMostSummaries)
          listed.partitions.push_back(std::move(summary));
      });
    } else if (const int64_t number = in.Int(type); number >= 0) {
      numbers[id] = number;
    }
  });
  if (is_encrypted) return Corrupt("this Iceberg table uses encryption, which Skipstone lacks");
  if (listed.path.empty() || listed.path.find('\0') != std::string::npos) {
    return Corrupt("it lists a manifest without a valid path");
  }
  const auto number = [&](int32_t id) { return numbers.contains(id) ? numbers[id] : -1; };
  const auto sum = [&](int32_t a, int32_t b) {
    const bool known = number(a) >= 0 && number(b) >= 0 && number(a) <= INT64_MAX - number(b);
    return known ? number(a) + number(b) : -1;
  };
  if (number(kListContent) > 1) {
    return Corrupt("Skipstone lacks manifests with the content ", number(kListContent));
  }
  listed.bytes = number(kManifestLength);
  listed.spec_id = number(kSpecId);
  listed.has_deletes = number(kListContent) == 1;
  listed.sequence = std::max<int64_t>(number(kListSequence), 0);
  listed.least_sequence = std::max<int64_t>(number(kLeastSequence), 0);
  listed.files = sum(kAddedFiles, kExistingFiles);
  listed.rows = sum(kAddedRows, kExistingRows);
  listed.first_row_id = number(kListFirstRowId);
  listed.snapshot_id = number(kAddedSnapshot);
  listed.removed_files = number(kRemovedFiles);
  return listed;
}

void WriteBound(const std::optional<std::string>& bound, io::WireWriter& out) {
  out.Int(bound.has_value());
  if (bound) out.String(*bound);
}

std::optional<std::string> ReadBound(io::WireReader& in) {
  return in.Int() != 0 ? std::optional(in.String()) : std::nullopt;
}

}  // namespace

void ListedManifest::Write(io::WireWriter& out) const {
  out.String(path);
  for (const int64_t number : {bytes, spec_id, int64_t{has_deletes}, sequence, least_sequence,
                               files, rows, first_row_id, int64_t{std::ssize(partitions)}}) {
    out.Int(number);
  }
  for (const PartitionSummary& summary : partitions) {
    out.Int(summary.may_be_null);
    out.Int(summary.may_be_nan);
    WriteBound(summary.lower, out);
    WriteBound(summary.upper, out);
  }
}

ListedManifest ListedManifest::Read(io::WireReader& in) {
  ListedManifest listed = {in.String(), in.Int(), in.Int(), in.Int() != 0, in.Int(),
                           in.Int(),    in.Int(), in.Int(), in.Int()};
  listed.partitions.resize(in.Count());
  for (PartitionSummary& summary : listed.partitions) {
    summary = {in.Int() != 0, in.Int() != 0, ReadBound(in), ReadBound(in)};
  }
  return listed;
}

Result<std::vector<ListedManifest>> DecodeManifestList(std::string_view bytes, int64_t most_bytes) {
  ARROW_ASSIGN_OR_RAISE(const AvroFile file, AvroFile::Open(bytes, ListFieldIds()));
  std::vector<ListedManifest> manifests;
  int64_t size = 0;
  ARROW_RETURN_NOT_OK(file.ForEachRecord(most_bytes, [&](AvroCursor& in) {
    ARROW_ASSIGN_OR_RAISE(manifests.emplace_back(), DecodeListed(in, *file.type()));
    size += sizeof(ListedManifest) + manifests.back().path.size() +
            (manifests.back().partitions.size() * sizeof(PartitionSummary));
    return size <= most_bytes ? Status::OK() : Corrupt("it does not fit the memory budget");
  }));
  return manifests;
}

}  // namespace skipstone::iceberg
