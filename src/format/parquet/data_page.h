// One data page, opened: its levels, and the way from its rows to its values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/parquet/chunk_pages.h"
#include "format/parquet/page_body.h"
#include "format/parquet/page_values.h"

namespace skipstone::parquet {

// An entry is a pair of levels: a value, a null, or an empty or null list. Without lists each row
// is one entry. Reused from page to page.
// REQUIRES: the column's levels fit a byte.
class DataPage {
 public:
  DataPage(const ::parquet::ColumnDescriptor& column, int codec, bool always_compressed);

  // `stops_early` is as in PageBody.
  Status Open(StoredPage page, bool stops_early);

  int64_t num_entries() const { return num_entries_; }
  // One per entry, or empty if every entry is a value.
  std::span<const uint8_t> definitions() const { return {definitions_.data(), num_definitions_}; }
  // Inside a list: one per entry.
  const uint8_t* repetitions() const { return repetitions_.data(); }
  // Inside a list: the entry at which each row starts, and then num_entries(). Entries before the
  // first continue the last row of the page before.
  const std::vector<int32_t>& row_starts() const { return row_starts_; }

  // How many values come before `entry`. REQUIRES: entries ascend from call to call.
  int64_t ValuesBefore(int64_t entry);

  PageValues& values() { return values_; }

 private:
  // Decodes levels into `out`, unless they are definitions that are quickly seen to be all values,
  // or the repetitions of the page before, as with vectors of one size. Returns how many it
  // decoded.
  Result<size_t> ReadLevels(const PageHeader& header, bool repetitions, std::vector<uint8_t>& out);
  Status CheckHasNoLevels(const PageHeader& header);

  const ::parquet::ColumnDescriptor& column_;
  int max_definition_;
  int codec_;
  bool always_compressed_;
  std::span<const uint8_t> stored_;  // `body_` keeps it alive.
  PageBody body_;
  PageValues values_;
  int64_t values_start_ = 0;

  int64_t num_entries_ = 0;
  std::vector<uint8_t> definitions_;
  size_t num_definitions_ = 0;
  std::vector<uint8_t> repetitions_;
  std::vector<uint8_t> stored_repetitions_;  // What those were decoded from, if that was short.
  std::vector<int32_t> row_starts_;
  int64_t counted_entries_ = 0;
  int64_t counted_values_ = 0;
};

}  // namespace skipstone::parquet
