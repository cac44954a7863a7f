// What a table is at one moment: a schema, files, evidence about them, and row ids.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "filter/bound_filter.h"
#include "prune/evidence.h"
#include "prune/row_selection.h"
#include "runtime/operation.h"
#include "skipstone/report.h"
#include "table/data_file.h"
#include "table/table_schema.h"

namespace skipstone::index {
struct IndexPlace;
}

namespace skipstone::table {

class FooterMemory;
class ForeignIndexes;
class TableIndexes;

// Knows something about a table's whole files.
class EvidenceSource {
 public:
  virtual ~EvidenceSource() = default;

  // What Explain and Verify call this evidence, such as "path".
  virtual std::string evidence_name() const = 0;
  // One zone per file of the table, or null if nothing is known about the column.
  // `column` is a path into TableSchema::name_schema(), without `keys`. Only the files in
  // `undecided` matter, so a source that pays per file may leave the others unknown.
  virtual Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
      const filter::ColumnPath& column, std::span<const int64_t> undecided,
      Operation& operation) const = 0;
  // The same for a `column` with `keys`: about the text that those find in a variant.
  virtual Result<std::shared_ptr<const prune::Evidence>> VariantEvidence(
      const filter::ColumnPath& /*column*/, Operation& /*operation*/) const {
    return nullptr;
  }
  // For a source that finds rows by their values: for each file, whether no row of it passes.
  // Empty if it cannot tell. Such a source has no FileEvidence().
  virtual Result<std::vector<bool>> RuleOutFiles(const filter::BoundFilter& /*filter*/,
                                                 Operation& /*operation*/) const {
    return std::vector<bool>();
  }
  // For Explain: adds a sentence if files lack this source's evidence on the column.
  virtual Status NoteGaps(const filter::ColumnPath& /*column*/, std::vector<std::string>& /*notes*/,
                          Operation& /*operation*/) const {
    return Status::OK();
  }
};

// What the paths of so many files prove about the column `filename`.
prune::Evidence FilenameEvidence(int64_t files, const std::function<std::string(int64_t)>& path_of);

struct RowAddress {
  int64_t file = -1;  // -1: there is no such row.
  int64_t position = 0;
};

class RowLocator {
 public:
  virtual ~RowLocator() = default;

  // One address per id, of a live row. REQUIRES: `row_ids` ascend strictly.
  virtual Result<std::vector<RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                 Operation& operation) const = 0;
};

// What only the source can tell of the work that compact() would do.
struct CompactionNeeds {
  int64_t small_files = 0;  // Each could be joined with another.
  int64_t inlined_deletes = 0;
};

// What a source gives: one listing of a directory, or one version of a table. It never changes,
// though it may remember what it learns. Thread-safe, also across fork().
class TableState {
 public:
  using Ptr = std::shared_ptr<const TableState>;

  TableState();
  virtual ~TableState();

  // The source's name in sources/registry.cc.
  virtual std::string_view format() const = 0;
  // It grows with each change. Unset if the source keeps no history.
  virtual std::optional<int64_t> version() const { return std::nullopt; }
  // What users call this version.
  virtual std::optional<int64_t> snapshot_id() const { return version(); }
  // Names the history whose versions this table shares with others, as those of a lake do, if any.
  virtual std::string shared_history() const { return {}; }

  virtual const std::shared_ptr<const TableSchema>& schema() const = 0;
  virtual int64_t num_files() const = 0;
  // Those that come first and are real files, not inlined rows.
  virtual int64_t num_stored_files() const { return num_files(); }
  // For a source that reads its list of files only at need: reads what it takes for these, all at
  // once.
  virtual Status LoadFiles(std::span<const int64_t> /*files*/, Operation& /*operation*/) const {
    return Status::OK();
  }
  virtual Status LoadAllFiles(Operation& /*operation*/) const { return Status::OK(); }
  // Such a source gives an empty one until one of those, or File(), has covered the file.
  virtual io::FileIdentity identity(int64_t index) const = 0;
  // Asked only about files that survive pruning, from many threads, so it may read.
  virtual Result<DataFile> File(int64_t index, Operation& operation) const = 0;

  // Rules out whole runs of files, such as a folder's, before any evidence is asked for: the files
  // that `filter` leaves, `matched` where all their rows pass. Unset if it cannot tell. Files keep
  // their numbers, and FileEvidence() is told which are left, so a source need never load what it
  // knows of the others. Reports credit this to the first of own_evidence().
  virtual Result<std::optional<prune::RowSelection>> Narrow(const filter::BoundFilter& /*filter*/,
                                                            Operation& /*operation*/) const {
    return std::nullopt;
  }
  // Cheapest first. A later source is not asked once the earlier ones have settled every file.
  // They are own_evidence(), then footer_memory(), our indexes and foreign ones. Evidence that has
  // a `may_contain` must not outlive the operation that asked for it.
  std::vector<const EvidenceSource*> evidence_sources() const;
  // What this kind of table knows. Not empty.
  virtual std::vector<const EvidenceSource*> own_evidence() const = 0;
  const FooterMemory& footer_memory() const { return *footer_memory_; }
  // Whether that also keeps the bounds of values that were read, which no footer would show.
  virtual bool remembers_values() const { return false; }
  // Null if there can be none.
  virtual const ForeignIndexes* foreign_indexes() const { return nullptr; }
  const TableIndexes& indexes() const { return *indexes_; }
  // By default there can be no indexes.
  virtual index::IndexPlace index_place() const;
  // Whether the way in which files' paths are spelt can decide this top-level column's values.
  virtual bool IsGivenByPaths(int /*column*/) const { return false; }

  // Null if rows cannot be found by id.
  virtual const RowLocator* locator() const { return nullptr; }
  // As locator() does, or an error if there is none.
  Result<std::vector<RowAddress>> Locate(std::span<const int64_t> row_ids,
                                         Operation& operation) const;
  // For a table whose row ids depend on earlier files: makes File(i) know them for each i <
  // `files`. True if that gave new evidence.
  virtual Result<bool> LearnRowIds(int64_t /*files*/, Operation& /*operation*/) const {
    return false;
  }

  // Adds what only this kind of table knows.
  virtual void Describe(TableInfo& info) const = 0;
  // How a user has files written anew, to end a sentence of advice. Empty if we cannot.
  virtual std::string_view how_to_rewrite() const { return {}; }
  // Unset unless we can compact the table.
  virtual Result<std::optional<CompactionNeeds>> FindCompactionNeeds() const {
    return std::nullopt;
  }
  // The table as it is now.
  virtual Result<Ptr> Refresh(Operation& operation) const = 0;
  // The table at another version(). By default an error.
  virtual Result<Ptr> AtVersion(int64_t version, Operation& operation) const;
  // Asked after a file could not be read: the same rows in the files that hold them now, or null if
  // there are no such files.
  virtual Result<Ptr> Relocate(Operation& /*operation*/) const { return nullptr; }
  // The last state that Relocate() gave, if any. A handle moves on to it.
  virtual Ptr Successor() const { return nullptr; }
  // For the `read` of its source.
  virtual void Write(io::WireWriter& out) const = 0;

 private:
  std::unique_ptr<TableIndexes> indexes_;
  std::unique_ptr<FooterMemory> footer_memory_;
};

}  // namespace skipstone::table
