// Files that hold one hash bucket of a column.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "types/domain.h"

namespace skipstone::table {

// Every value in the file has a hash that leaves `number` when divided by `count`. None is null.
struct Bucket {
  int32_t number = 0;
  int32_t count = 0;  // 0: the file is in no bucket.
};

// The bucket of a value that is hashed as these bytes, as Iceberg defines it and DuckLake has too.
int32_t HashBucket(std::string_view bytes, int32_t count);

struct FileBuckets {
  // The number of a value's bucket, or nothing for a type whose hash is not known.
  using Function = std::optional<int32_t> (*)(const types::ValueView& value,
                                              const arrow::DataType& type, int32_t count);

  std::vector<Bucket> files;
  Function bucket_of = nullptr;
  std::shared_ptr<arrow::DataType> type;

  // A source makes its buckets known by setting them as its Evidence::may_contain.
  bool operator()(int64_t file, const types::ValueView& value) const {
    const Bucket& bucket = files[file];
    return bucket.count == 0 ||
           bucket_of(value, *type, bucket.count).value_or(bucket.number) == bucket.number;
  }
};

}  // namespace skipstone::table
