// The indexes of one state of a table, of any kind of table.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/index_view.h"
#include "prune/row_selection.h"
#include "skipstone/index.h"
#include "table/table_state.h"

namespace skipstone::table {

// REQUIRES: `column` is not a meta column.
index::IndexedColumn IdentifyColumn(const TableSchema& schema, const filter::ColumnPath& column);
// The column at these steps, whatever its type is now. Unset if there is none that can be indexed.
std::optional<filter::ColumnPath> FindIndexedColumn(const TableSchema& schema,
                                                    const std::vector<std::string>& steps);

// Lists the index folder at first need, and keeps what it loads. Nothing here fails: trouble with
// an index is a warning. Thread-safe, also across fork().
class TableIndexes {
 public:
  // REQUIRES: `table` outlives this.
  explicit TableIndexes(const TableState& table) : table_(table) {}

  const EvidenceSource& zone_maps() const { return zone_maps_; }
  const EvidenceSource& bloom_filters() const { return bloom_filters_; }

  index::IndexView::Ptr view(Operation& operation) const { return known(operation)->view; }
  // Starts from a listing that was made for the table's files.
  void Adopt(index::IndexView::Ptr view) const;
  // Makes the next use list the folder again, even if a listing is under way.
  void Forget() const { ++generation_; }

  // The rows of a file that the indexes, ours or foreign, leave possible. May be null if they tell
  // no more than they do about the file as a whole.
  std::shared_ptr<const prune::RowSelection> SelectRows(const filter::BoundFilter& filter,
                                                        int64_t file, Operation& operation) const;

  // An item for each kind of index, ours or foreign, that one of `columns` has.
  std::vector<IndexCoverage> CoverageOf(std::span<const filter::ColumnPath> columns,
                                        Operation& operation) const;
  // The same for every indexed column.
  std::vector<IndexCoverage> CoverageOfAll(Operation& operation) const;
  // Logs those of `columns` on which our own indexes leave files uncovered.
  void LogGaps(std::span<const filter::ColumnPath> columns, Operation& operation) const;

 private:
  class Source final : public EvidenceSource {
   public:
    Source(const TableIndexes& indexes, IndexKind kind) : indexes_(indexes), kind_(kind) {}

    std::string evidence_name() const override;
    Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
        const filter::ColumnPath& column, std::span<const int64_t> undecided,
        Operation& operation) const override;

   private:
    const TableIndexes& indexes_;
    IndexKind kind_;
  };

  // What the indexes of one kind say about one column.
  struct Covered {
    index::IndexView::Ptr view;
    std::optional<index::Coverage> coverage;
    types::Domain domain = types::Domain::kNone;
    bool speaks = false;  // Its entries may be used as evidence.
    Memo<prune::Evidence> of_files;
  };
  struct Known {
    int64_t generation = 0;  // When the listing began.
    index::IndexView::Ptr view;
    Memos<Covered, std::pair<IndexKind, std::vector<int>>> columns;
  };

  std::shared_ptr<const Known> known(Operation& operation) const;
  std::optional<prune::RowSelection> SelectOwnRows(const filter::BoundFilter& filter, int64_t file,
                                                   Operation& operation) const;
  // Null if the column has no index of that kind.
  std::shared_ptr<const Covered> Cover(IndexKind kind, const filter::ColumnPath& column,
                                       Operation& operation) const;

  const TableState& table_;
  Source zone_maps_{*this, IndexKind::kZoneMap};
  Source bloom_filters_{*this, IndexKind::kBloom};
  Memo<Known> known_;
  mutable std::atomic<int64_t> generation_ = 0;
};

}  // namespace skipstone::table
