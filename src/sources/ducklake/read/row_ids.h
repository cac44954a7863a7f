// Which files hold which row ids: evidence about `rowid`, and the way from an id to its row.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/memo.h"
#include "sources/ducklake/catalog/row_id_record.h"
#include "sources/ducklake/read/file_list.h"
#include "table/table_state.h"

namespace skipstone::ducklake {

// Starts from the catalog's records. A file without one is examined when it matters, and what it
// shows is remembered. Thread-safe, also across fork(). REQUIRES: the file list outlives it.
class RowIds final : public table::EvidenceSource, public table::RowLocator {
 public:
  explicit RowIds(const FileList& files) : files_(files) {}

  // Takes over what `earlier` has learned about files that are in this list too.
  // REQUIRES: nothing else has used this object yet.
  void Inherit(const RowIds& earlier);
  // Makes CheckKept(), and with it every search for an id, fail. REQUIRES: the same.
  void MarkRenumbered() { renumbered_ = true; }
  // An error if ids that the handle has given out may name other rows now.
  Status CheckKept() const;

  std::string evidence_name() const override { return "row id ranges"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& path,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override;
  Status NoteGaps(const filter::ColumnPath& path, std::vector<std::string>& notes,
                  Operation& operation) const override;
  Result<std::vector<table::RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                Operation& operation) const override;

  // What is known of the file's ids, or else what its footer shows.
  Result<RowIdRecord> RecordOf(int64_t file, Operation& operation) const;
  // False only if the two files are known to have no row id in common. Opens no file.
  Result<bool> MayShareIds(int64_t file, int64_t other, Operation& operation) const;
  // The ids of the rows at `positions`. Opens the file only if it may embed them.
  Result<std::vector<int64_t>> IdsAt(int64_t file, std::vector<int64_t> positions,
                                     Operation& operation) const;

  // Gives each data file that lacks one a record in the catalog, and returns how many did.
  Result<int64_t> Record(Operation& operation) const;

 private:
  struct Knowledge;
  using KnowledgePtr = std::shared_ptr<const Knowledge>;

  Result<KnowledgePtr> Known(Operation& operation) const;
  // What is known once those of `files` that were unknown have been examined.
  Result<KnowledgePtr> Learn(std::span<const int64_t> files, Operation& operation) const;
  Result<std::vector<RowIdRecord>> Examine(std::span<const int64_t> files, bool thorough,
                                           Operation& operation) const;
  // Fills in the address of each id that is live in a file which `known` knows.
  Status Search(const Knowledge& known, std::span<const int64_t> row_ids,
                std::span<table::RowAddress> addresses, Operation& operation) const;

  const FileList& files_;
  std::vector<std::pair<int64_t, RowIdRecord>> inherited_;
  bool renumbered_ = false;
  Memo<Knowledge> known_;
};

// The error for a table whose row ids may have gone to other rows.
Status Renumbered(std::string_view table);

}  // namespace skipstone::ducklake
