// Proving that each file holds one value, or one hash bucket, of a column.
#pragma once

#include <cstdint>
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

class FileKeys {
 public:
  // For some of a table's files. It asks the table's evidence, and then the footers of the rest.
  static Result<FileKeys> Find(const table::TableState& table, const filter::ColumnPath& column,
                               std::span<const int64_t> files, Operation& operation);

  // Why some file has no key. Empty if all have one, and only then may the rest be used.
  const std::string& reason() const { return reason_; }
  // The greatest number of buckets by which all the files can be grouped. 0: by value.
  int32_t buckets() const { return buckets_; }
  // Says that the keys are to be grouped with those of `other`, and so by the same buckets.
  void ShareBuckets(FileKeys& other);
  // The key of the i-th of the files. Unset if it has no rows.
  Result<std::optional<ShardKey>> KeyOf(size_t i) const;

 private:
  struct Entry {
    bool empty = false;
    std::optional<ShardKey> value;
    table::Bucket bucket;
  };

  Status AskSources(const table::TableState& table, const filter::ColumnPath& column,
                    std::span<const int64_t> files, Operation& operation);
  static Result<Entry> AskFile(const table::TableState& table, const filter::ColumnPath& column,
                               int64_t file, Operation& operation);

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
