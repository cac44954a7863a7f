// Proving that each file, or each of its zones, holds one value or one hash bucket of a column.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "table/buckets.h"
#include "table/table_state.h"
#include "types/arrays.h"

namespace skipstone::plan {

// Null, or a value of Domain::kInteger or Domain::kBytes, or a bucket's number.
using ShardKey = std::variant<std::monostate, types::Int128, std::string>;

// The positions in a file of the rows that have each key. None is `matched`.
using KeyedRows = std::map<ShardKey, prune::RowSelection>;

// What must have one key. Zones are those of an index, or else row groups.
enum class KeyUnit : uint8_t { kFile, kZone };

class FileKeys {
 public:
  // For some of a table's files. It asks the table's evidence, and then the footers of the rest.
  static Result<FileKeys> Find(const table::TableState& table, const filter::ColumnPath& column,
                               std::span<const int64_t> files, Operation& operation,
                               KeyUnit unit = KeyUnit::kFile);

  // Why some file has no key. Empty if all have one, and only then may the rest be used.
  const std::string& reason() const { return reason_; }
  // The greatest number of buckets by which all the files can be grouped. 0: by value.
  int32_t buckets() const { return buckets_; }
  // Says that the keys are to be grouped with those of `other`, and so by the same buckets.
  void ShareBuckets(FileKeys& other);
  // Groups by buckets if any file is in one, even if each happens to hold a single value.
  void PreferBuckets();
  // The key of the i-th of the files. Unset if it has no rows. REQUIRES: KeyUnit::kFile.
  Result<std::optional<ShardKey>> KeyOf(size_t i) const;
  // Its rows by key. The last range may go on beyond the end of the file.
  Result<KeyedRows> RowsOf(size_t i) const;

 private:
  struct Entry {
    bool empty = false;
    std::optional<ShardKey> value;
    table::Bucket bucket;
    KeyedRows zones;  // In place of `value`, if there are several.
  };

  Result<ShardKey> GroupOf(const ShardKey& value) const;

  Status AskSources(const table::TableState& table, const filter::ColumnPath& column,
                    std::span<const int64_t> files, Operation& operation, KeyUnit unit);
  // `values` has no rows yet. Its keys are those of the file's zones, if an index knows them.
  static Result<Entry> AskFile(const table::TableState& table, const filter::ColumnPath& column,
                               int64_t file, KeyedRows values, Operation& operation);

  TypePtr type_;
  std::vector<Entry> entries_;
  std::string reason_;
  int32_t buckets_ = 0;
  decltype(table::FileBuckets::bucket_of) bucket_of_ = nullptr;
};

// `keys` as an array of `type`, without its dictionary encoding or extension wrapper.
Result<std::shared_ptr<arrow::Array>> KeysToArray(std::span<const ShardKey> keys,
                                                  const arrow::DataType& type);

}  // namespace skipstone::plan
