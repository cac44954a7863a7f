// A column whose values `key=value` folders give, and when they give way to what a file stores.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "prune/evidence.h"
#include "sources/directory/partitions.h"
#include "table/data_file.h"

namespace skipstone::directory {

class PartitionColumn {
 public:
  // Whether the files store a column of this name, going by those that gave the schema.
  using IsStored = std::function<Result<bool>(const std::string& name)>;

  // The keys that are columns of `schema`. One whose values are not of the column's type is taken
  // for decoration if the files store the column, as `ts=2026-01` over a timestamp is.
  static Result<std::vector<PartitionColumn>> Bind(const std::vector<PathKey>& keys,
                                                   const arrow::Schema& schema,
                                                   const IsStored& is_stored);

  int column() const { return column_; }
  // True if the folders only stand in for a stored column, in files that lack it.
  bool is_shadowed() const { return is_shadowed_; }
  std::optional<table::GivenColumn> ValueFor(int64_t file) const;
  // Whether the folders of `file` say anything else than those of the file before.
  bool Changes(int64_t file) const { return changes_[file] != 0; }
  // One zone for each of `files`.
  prune::Evidence MakeEvidence(std::span<const int64_t> files) const;

  void Write(io::WireWriter& out) const;
  static PartitionColumn Read(io::WireReader& in, int64_t files);

 private:
  // What a file's folder says of its rows.
  enum Claim : char {
    kNone,
    kFinal,     // They have its value, whatever the file stores.
    kFallback,  // They have it unless the file stores the column, which only its footer tells.
    kExpected,  // They have it, and it is an error if the file stores the column.
  };

  int column_ = 0;
  bool is_shadowed_ = false;
  std::string claims_;                    // One per file.
  std::string changes_;                   // One per file.
  std::shared_ptr<arrow::Array> values_;  // One per file.
};

}  // namespace skipstone::directory
