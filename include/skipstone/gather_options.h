// What a gather is asked for, and what it reports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/filter.h"

namespace skipstone {

enum class Lookup : uint8_t {
  kAuto,  // Take until a scan is cheaper.
  kTake,  // Never scan.
  kScan,  // Scan at the first request, if the memory budget allows.
};

struct GatherOptions {
  std::optional<std::vector<std::string>> columns;  // As in ScanOptions.
  Filter where;                                     // Rows that do not match are left out.
  Lookup lookup = Lookup::kAuto;
  int64_t expected_rows = 0;  // How many ids will be asked for in all, if that is known.
};

struct GatherReport {
  int64_t takes = 0;
  int64_t rows_taken = 0;     // Distinct within each take.
  int64_t rows_scanned = -1;  // Those that the scan kept. -1: there was no scan.
  int64_t bytes_held = 0;     // Of the memory budget, by the scanned rows.
  bool scan_refused = false;  // A scan was due, and did not fit the budget.
};

}  // namespace skipstone
