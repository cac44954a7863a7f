// Looking up a stream of row ids: by takes while they are cheap, and after one scan once not.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/filter.h"

namespace skipstone::scan {
class AdaptiveGather;
}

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

// From Table::Gather(). Sees the state that the table had then. Thread-safe: all threads count
// toward one switch. Scanned rows are held until the last copy is destroyed.
class Gather {
 public:
  Gather(std::shared_ptr<scan::AdaptiveGather> gather, std::shared_ptr<Context> context);

  std::shared_ptr<arrow::Schema> schema() const;
  // The matching rows with these ids, in the order asked and as often as asked. An id that names
  // no row is an ErrorKind::kRowId.
  arrow::Result<std::shared_ptr<arrow::Table>> Take(std::span<const int64_t> row_ids) const;
  GatherReport report() const;

 private:
  std::shared_ptr<Context> context_;  // Outlives the reservations in gather_.
  std::shared_ptr<scan::AdaptiveGather> gather_;
};

}  // namespace skipstone
