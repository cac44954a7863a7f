// The indexes that Lance keeps with a dataset, as evidence. docs/reference/lance.md says what each
// covers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/memo.h"
#include "sources/lance/value_index.h"
#include "sources/lance/zone_index.h"
#include "table/foreign_indexes.h"

namespace skipstone::lance {

// Loads the indexes of a column when a filter first names it, and keeps them.
class Indexes final : public table::ForeignIndexes {
 public:
  // REQUIRES: both outlive this.
  Indexes(const FragmentList& fragments, const table::RowLocator& locator);

  std::vector<const table::EvidenceSource*> evidence() const override {
    return {&zone_maps_, &bloom_filters_, &lookups_};
  }
  Result<std::optional<prune::RowSelection>> SelectRows(const filter::BoundFilter& filter,
                                                        int64_t file,
                                                        Operation& operation) const override;
  Result<std::vector<bool>> Coverage(IndexKind kind, const filter::ColumnPath& column,
                                     Operation& operation) const override;
  std::vector<filter::ColumnPath> columns() const override;

 private:
  // kBTree stands for bitmap indexes too.
  class Source final : public table::EvidenceSource {
   public:
    Source(const Indexes& indexes, IndexKind kind) : indexes_(indexes), kind_(kind) {}

    std::string evidence_name() const override;
    Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
        const filter::ColumnPath& column, std::span<const int64_t> undecided,
        Operation& operation) const override;
    Result<std::vector<bool>> RuleOutFiles(const filter::BoundFilter& filter,
                                           Operation& operation) const override;
    Status NoteGaps(const filter::ColumnPath& column, std::vector<std::string>& notes,
                    Operation& operation) const override;

   private:
    const Indexes& indexes_;
    IndexKind kind_;
  };

  using ValueIndexes = std::vector<std::shared_ptr<const ValueIndex>>;
  struct Matches;

  std::vector<const IndexSegment*> SegmentsOn(const filter::ColumnPath& column,
                                              std::initializer_list<IndexKind> kinds) const;
  // These three give null if the column has no such index.
  Result<std::shared_ptr<const ZoneIndex>> ZonesOn(const filter::ColumnPath& column, IndexKind kind,
                                                   Operation& operation) const;
  Result<std::shared_ptr<const ValueIndexes>> ValuesOn(const filter::ColumnPath& column,
                                                       Operation& operation) const;
  Result<std::shared_ptr<const Matches>> LookUp(const filter::BoundFilter& filter,
                                                const filter::Conjunct& conjunct,
                                                Operation& operation) const;
  Status AddMatches(const ValueIndex& index, const filter::Conjunct& conjunct, Matches& matches,
                    Operation& operation) const;

  const FragmentList& fragments_;
  const table::RowLocator& locator_;
  std::vector<IndexSegment> segments_;
  Memos<ZoneIndex, std::pair<int64_t, IndexKind>> zones_;  // By field id.
  Memos<ValueIndexes> values_;
  Source zone_maps_{*this, IndexKind::kZoneMap};
  Source bloom_filters_{*this, IndexKind::kBloom};
  Source lookups_{*this, IndexKind::kBTree};
};

}  // namespace skipstone::lance
