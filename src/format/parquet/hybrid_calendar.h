// Spark before 3.0, and since in its LEGACY mode, counts early days by the Julian calendar. Other
// readers show such a value days off, and a timestamp's shift depends on its writer's time zone.
// So these values are refused, and no statistic is believed about them.
#pragma once

#include <memory>
#include <optional>

#include "format/parquet/file_schema.h"
#include "format/parquet/read_column.h"
#include "types/domain.h"

namespace skipstone::parquet {

HybridCalendar HybridCalendarOf(const ::parquet::FileMetaData& metadata);
// What is read is Gregorian, so a file that is written from it must not inherit these keys.
std::shared_ptr<const arrow::KeyValueMetadata> WithoutCalendarKeys(
    const arrow::KeyValueMetadata& keys);

// The least value of `leaf` that means what it says, in the unit of its statistics. Unset if all
// do.
std::optional<types::Int128> LeastGregorian(const FileSchema& schema, const FileField& leaf);

// Makes `reader`, which reads `field`, fail on a value below that. Returns it as it is if the row
// group cannot have one.
Result<std::unique_ptr<ColumnReader>> RefuseJulianValues(std::unique_ptr<ColumnReader> reader,
                                                         const RowGroupInput& input,
                                                         const FileField& field);

}  // namespace skipstone::parquet
