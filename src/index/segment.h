// The file format of indexes. docs/internals/formats.md describes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bloom_block.h"
#include "base/error.h"
#include "io/file.h"
#include "skipstone/index.h"

namespace skipstone::index {

inline constexpr int64_t kMaxZoneRows = int64_t{1} << 24;
inline constexpr double kLeastFalsePositiveRate = 1e-6;
inline constexpr double kMostFalsePositiveRate = 0.5;

// Evidence is about one column, read in one way.
struct IndexedColumn {
  std::vector<std::string> steps;  // From the top: names in a directory, field ids in a lake.
  std::string reading;             // All else that decides its values: the type and the defaults.

  bool operator==(const IndexedColumn&) const = default;
};

// Every segment of an index repeats this.
struct IndexDefinition {
  std::string name;
  IndexKind kind = IndexKind::kZoneMap;
  IndexedColumn column;
  int64_t zone_rows = 0;
  double false_positive_rate = 0;

  bool operator==(const IndexDefinition&) const = default;
  int64_t ZonesIn(int64_t rows) const { return (rows / zone_rows) + (rows % zone_rows != 0); }
};

using BloomFilter = std::vector<BloomBlock>;

// What an index knows of one file. It describes every stored row, deleted or not.
struct FileRecord {
  io::FileIdentity identity;  // Its path is relative to the table's root, and it has no base.
  int64_t rows = 0;
  // A zone map has `zones`, and a Bloom index has one filter per zone. If they are empty, the
  // record says nothing about the values.
  std::string zones;
  std::vector<BloomFilter> filters;
  std::shared_ptr<const std::string> schema;  // May be null.

  // About what it adds to a segment, apart from the schema.
  int64_t bytes() const;
};

std::string EncodeSegment(const IndexDefinition& definition, std::span<const FileRecord> records);

// A segment is a row of parts, each followed by its checksum.
inline constexpr int64_t kChecksumBytes = 4;
// Takes the checksum off the end of `part`, and fails unless it fits.
Status CheckPart(std::string& part);
// Gives the checked bytes of the part at a range, which leaves out the checksum.
using ReadPart = std::function<Result<std::string>(io::ByteRange)>;

// Whether an error from here means that the bytes are wrong. Otherwise they could not be read, or
// are of another version.
bool IsDamage(const Status& status);

// A segment's list of files. Schemas and Bloom filters stay in the file. Immutable.
class Segment {
 public:
  // As in FileRecord.
  struct Entry {
    io::FileIdentity identity;
    int64_t rows = 0;
    std::string_view zones;
    int64_t first_filter = -1;  // -1: it has none.
    int64_t schema = -1;        // -1: it has none.
  };
  // Filters of one size, stored so that a key takes one read for them all: stripe i holds block i
  // of each.
  struct Band {
    io::ByteRange Stripe(int64_t block) const {
      const int64_t length = width * kBloomBlockBytes;
      return {offset + (block * (length + kChecksumBytes)), length};
    }

    int64_t blocks = 0;
    int64_t width = 0;
    int64_t offset = 0;
  };
  struct FilterPlace {
    int32_t band = 0;
    int32_t slot = 0;
  };

  // `size` is the file's. The definition has a checksum of its own, so it can outlast the rest.
  static Result<IndexDefinition> ReadDefinition(int64_t size, const ReadPart& read);
  static Result<std::shared_ptr<const Segment>> Read(int64_t size, const ReadPart& read);

  const IndexDefinition& definition() const { return definition_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<io::ByteRange>& schemas() const { return schemas_; }
  const std::vector<Band>& bands() const { return bands_; }
  const std::vector<FilterPlace>& filters() const { return filters_; }
  int64_t memory_bytes() const;

  // One for each entry. Reads, and so checks, all the rest of the file.
  Result<std::vector<FileRecord>> ReadRecords(const ReadPart& read) const;

 private:
  Status ParseBody(int64_t offset, int64_t size);

  IndexDefinition definition_;
  std::string body_;
  std::vector<Entry> entries_;
  std::vector<io::ByteRange> schemas_;
  std::vector<Band> bands_;
  std::vector<FilterPlace> filters_;
};

}  // namespace skipstone::index
