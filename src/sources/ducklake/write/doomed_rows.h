// Finding the rows that a purge erases, in all of a table's past.
#pragma once

#include <cstdint>
#include <vector>

#include "skipstone/filter.h"
#include "sources/ducklake/read/file_list.h"

namespace skipstone::ducklake {

struct DoomedRows {
  std::vector<std::vector<int64_t>> positions;  // For each file, ascending.
  int64_t rows = 0;                             // Distinct ids.
};

// Each version of a row that matches, live or not, and the versions of that row before it.
// `past` is LoadPast() of the newest snapshot.
Result<DoomedRows> FindDoomedRows(const FileList& past, const Filter& where, Operation& operation);

}  // namespace skipstone::ducklake
