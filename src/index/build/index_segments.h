// The segments of one index: finding them, adding to them and merging them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "index/index_view.h"
#include "table/table_state.h"

namespace skipstone::index {

struct StoredIndex {
  // The files of the view that `current` covers.
  Coverage Cover() const;

  IndexView::Ptr view;
  IndexDefinition definition;  // For the column's present type, if it is in the table.
  std::optional<filter::ColumnPath> column;  // Unset if it is not.
  std::vector<const LoadedSegment*> current;
  std::vector<const LoadedSegment*> obsolete;  // Damaged, or of another definition.
  bool is_shared_work = false;                 // Other machines build parts of it.
};

struct StoredIndexes {
  IndexView::Ptr view;
  std::vector<StoredIndex> indexes;            // By name.
  std::vector<const LoadedSegment*> nameless;  // Too damaged to tell their index.
};

// Lists the folder anew. If `check_all`, damage to schemas and filters shows too.
StoredIndexes FindIndexes(const table::TableState& table, bool check_all, Operation& operation);

// One for each entry. REQUIRES: `loaded` has a segment.
Result<std::vector<FileRecord>> ReadRecords(const LoadedSegment& loaded, Operation& operation);

// Moves the segments that lie among a directory's data to their place beside it, if it may.
Status LeaveFormerPlace(const table::TableState& table, Operation& operation);

// Reads `files` and adds segments that cover them, or one empty segment if there are none.
// `file_done` is called on any thread. REQUIRES: index.column is set.
Status CoverFiles(const table::TableState& table, const StoredIndex& index,
                  std::span<const int64_t> files, const std::function<Status()>& file_done,
                  Operation& operation);

// Joins the small segments if there are at least `least_small`, and rewrites those with entries
// that are repeated, that are dated by an expired snapshot, or whose files are gone.
Status MergeSegments(const StoredIndex& index, int64_t least_small, Operation& operation);

}  // namespace skipstone::index
