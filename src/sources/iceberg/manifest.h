// The live entries of one manifest, of data files or of delete files.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/file.h"
#include "sources/iceberg/avro.h"
#include "sources/iceberg/manifest_list.h"
#include "sources/iceberg/metadata.h"
#include "sources/logged/logged_table.h"

namespace skipstone::iceberg {

struct Partition {
  struct Unknown {};
  struct Null {};
  using Value = std::variant<Unknown, Null, types::Int128, double, std::string>;

  // Nothing if it is unknown or null.
  std::optional<types::ValueView> operator[](size_t field) const;

  std::vector<Value> values;  // Parallel to the spec's fields.
  std::string key;            // Equal for equal values, and empty if the spec has no real field.
};

enum class Storage : uint8_t { kParquet, kPuffin, kOrc, kAvro, kOther, kEncrypted };

struct Entry {
  int64_t bytes = 0;
  int64_t rows = 0;
  int64_t sequence = 0;
  int64_t first_row_id = -1;
  uint32_t path_end = 0;     // Of its part of Manifest::paths.
  uint32_t path_shared = 0;  // So many first bytes are those of the first entry's path.
  uint32_t partition = 0;
  Storage storage = Storage::kParquet;
};

// What the entry of a delete file has besides.
struct DeleteEntry {
  std::vector<int32_t> equality_ids;  // Empty for deletes by position.
  // Those delete only from data files whose paths lie within these.
  std::string least_path;
  std::optional<std::string> greatest_path;
  io::ByteRange vector;    // In a Puffin file.
  std::string statistics;  // Of equality deletes.
};

// What an entry's statistics say about one field. -1 stands for a count that they lack.
struct FieldStatistics {
  int64_t values = -1;
  int64_t nulls = -1;
  int64_t nans = -1;
  std::optional<std::string_view> lower;
  std::optional<std::string_view> upper;
};

struct Manifest {
  // Also fills `statistics`, for a manifest of data files. Refuses one that needs more than
  // `most_bytes`. Errors do not name the file.
  static Result<Manifest> Decode(std::string_view bytes, const ListedManifest& listed,
                                 const std::map<int64_t, PartitionSpec>& specs, int64_t most_bytes,
                                 logged::StoredStatistics& statistics);

  // As it was written.
  std::string Path(size_t entry) const;
  // `statistics` are those of one of the entries, and the result points into them.
  FieldStatistics Find(std::string_view statistics, int32_t field_id) const;
  int64_t memory_bytes() const;

  int64_t spec_id = 0;
  std::vector<Entry> entries;
  std::string paths;
  std::vector<Partition> partitions;

  std::vector<DeleteEntry> deletes;  // Parallel to `entries`, in a manifest of delete files.
  // Each delete file is in one of these: by the only data file that it names, or by Partition::key.
  using Index = std::multimap<std::string, uint32_t, std::less<>>;
  Index deletes_by_path;
  Index deletes_by_partition;

  // Statistics stay in Avro. These are the types of the maps, in the order of FieldStatistics.
  std::shared_ptr<const AvroType> schema;
  std::array<const AvroType*, 5> maps{};
};

// An error, by name, unless the file is stored in the way `wanted`.
Status CheckStorage(Storage storage, Storage wanted, const std::string& path);

}  // namespace skipstone::iceberg
