// What an Iceberg table's bounds, counts and partition values prove about a column.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "prune/evidence.h"
#include "sources/iceberg/manifest.h"
#include "table/buckets.h"
#include "table/data_file.h"

namespace skipstone::iceberg {

// A column that the name mapping has lost is null in files without ids, whatever they once held.
inline bool HasTrustedStatistics(const table::Column& column) {
  return !column.stored_names.empty() && column.refusal.empty();
}

// From the statistics of a file with so many rows. `is_nested` tells a field of a struct.
void ApplyStatistics(const FieldStatistics& statistics, int64_t rows, const arrow::DataType& type,
                     bool is_nested, prune::Evidence& out, int64_t zone);

// Adds what a partition says about `column`, and returns the bucket that its files are in.
table::Bucket ApplyPartition(const Partition& partition, const PartitionSpec& spec,
                             const table::Column& column, prune::Evidence& out, int64_t zone);

// The value that every row of the partition has in `column`. Null if the spec does not fix one.
Result<std::shared_ptr<arrow::Array>> IdentityValue(const Partition& partition,
                                                    const PartitionSpec& spec,
                                                    const table::Column& column);

// Adds those values of `column`, or of the fields of its structs, to the given fields of `file`.
Status GiveIdentityValues(const Partition& partition, const PartitionSpec& spec,
                          const table::Column& column, table::DataFile& file);

// One zone for each manifest. Null if none of their specs has the column.
std::shared_ptr<const prune::Evidence> ManifestEvidence(std::span<const ListedManifest> manifests,
                                                        const Metadata& metadata,
                                                        const table::Column& column);

// False only if the two are proven to have no partition in common. REQUIRES: they have one spec.
bool MaySharePartitions(const ListedManifest& a, const ListedManifest& b, const Metadata& metadata);

// Whether the first zones of the two may have a value in common, where null equals null.
bool MayShareValues(const prune::Evidence& a, const prune::Evidence& b);

// For table::FileBuckets.
std::optional<int32_t> BucketOf(const types::ValueView& value, const arrow::DataType& type,
                                int32_t count);

}  // namespace skipstone::iceberg
