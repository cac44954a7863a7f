// What a piece of a Delta log says: some lines of a commit, or some rows of a checkpoint.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "sources/logged/logged_table.h"

namespace skipstone::delta {

// A large file is cut up, so that threads share it and none holds all of it.
struct LogPiece {
  bool is_parquet() const { return file.path.ends_with(".parquet"); }
  bool operator==(const LogPiece&) const = default;

  io::FileIdentity file;
  // Rows of Parquet. Of JSON, the piece is the lines that start within these bytes.
  int64_t begin = 0;
  int64_t end = 0;
  bool is_commit = false;
};

using TextMap = std::map<std::string, std::string, std::less<>>;  // A null value is empty.

struct Protocol {
  int64_t reader_version = 0;
  std::vector<std::string> reader_features;
};

struct Metadata {
  std::string id;
  std::string provider;
  std::string schema;
  std::vector<std::string> partition_columns;
  TextMap configuration;
};

struct DeletionVector {
  std::string_view storage;  // Empty if there is no vector.
  std::string_view place;
  int64_t offset = -1;
  int64_t bytes = -1;
  int64_t cardinality = -1;
};

// What an `add` or a `remove` says. -1 stands for a number that it lacks.
struct FileAction {
  std::string_view path;  // A URI.
  DeletionVector vector;
  int64_t bytes = -1;
  int64_t modified = -1;
  int64_t rows = -1;
  int64_t base_row_id = -1;
  uint32_t partition = 0;  // Into Actions::partitions.
};

// The files of one kind of action, packed, since there may be millions.
class FileActions {
 public:
  Status Add(const FileAction& action);
  void ShrinkToFit();

  size_t size() const { return entries_.size(); }
  // Its path is decoded.
  FileAction operator[](size_t index) const;
  // What actions on the same file and deletion vector have in common.
  std::string_view KeyOf(size_t index) const;
  bool HasSameKeys(const FileActions& other) const { return keys_ == other.keys_; }

  void Write(io::WireWriter& out) const;
  static FileActions Read(io::WireReader& in);

 private:
  struct Entry {
    int64_t bytes;
    int64_t modified;
    int64_t rows;
    int64_t base_row_id;
    int64_t cardinality;
    uint32_t key_end;
    uint32_t path_size;
    uint32_t partition;
    int32_t vector_bytes;
  };

  // Each is the path, and for a vector then its offset in 8 bytes, its storage type and its place.
  std::string keys_;
  std::vector<Entry> entries_;
};

// The least that a commit holds, going by the metrics in the `commitInfo` at its start.
struct Promised {
  int64_t adds = 0;  // Files of change data included.
  int64_t removes = 0;
  int64_t rows = -1;  // If set, `adds` may count empty files that were then left out.
};

struct Actions {
  void Write(io::WireWriter& out) const;
  static Actions Read(io::WireReader& in);

  LogPiece piece;
  std::string cache_key = NewCacheKey();  // Of its statistics.
  FileActions adds;
  FileActions removes;  // Those of a checkpoint are left out: they only serve VACUUM.
  std::vector<TextMap> partitions;
  std::vector<std::string> sidecars;
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  bool has_parsed_statistics = false;  // Some file has them only in `stats_parsed`.
  // These two serve to check a commit when it is read, and do not travel.
  Promised promised;
  int64_t change_files = 0;

  static std::string NewCacheKey();
};

// These read a piece into `actions`, and the text of each added file's `stats` into `statistics`.
// Errors name the file.
Status ReadJsonActions(Actions& actions, logged::StoredStatistics& statistics,
                       Operation& operation);
Status ReadParquetActions(Actions& actions, logged::StoredStatistics& statistics,
                          Operation& operation);
// Whichever the piece needs.
Status ReadActions(Actions& actions, logged::StoredStatistics& statistics, Operation& operation);

// What statistics say about one column of one file.
struct ColumnStatistics {
  std::optional<types::ValueView> min;
  std::optional<types::ValueView> max;
  int64_t nulls = -1;
};

// Calls `visit` for each added file of a Parquet piece, with what `stats_parsed` has on the column
// with these stored names.
Status ReadParsedStatistics(const LogPiece& piece, std::span<const std::string> names,
                            const TypePtr& type, Operation& operation,
                            const std::function<void(const ColumnStatistics&)>& visit);

}  // namespace skipstone::delta
