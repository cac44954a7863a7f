// What one file of a directory has that its table lacks, and what it lacks values for.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "format/file_reader.h"
#include "table/table_schema.h"

namespace skipstone::table {

// The name of a column or nested field that the file has and the table lacks. Empty if none.
std::string FindExtraColumn(const TableSchema& table, const format::FileSchema& file);
// The same, within the table's real column or struct field at `path`.
std::string FindExtraField(const TableSchema& table, std::span<const int> path,
                           const format::FileSchema& file);

// The file's name for the column or struct field at `path`, if that differs from the table's only
// by case and is not another of the table's. Otherwise empty.
std::string FindOtherCase(const TableSchema& table, std::span<const int> path,
                          const format::FileSchema& file);

// Whether statistics prove that the top-level column `name` has nothing but nulls, or no rows. Its
// type is then the writer's guess: pandas takes such a column for floats.
bool HoldsNoValues(const format::FileReader& file, std::string_view name);

}  // namespace skipstone::table
