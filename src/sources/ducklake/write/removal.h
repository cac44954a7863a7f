// Taking rows out of a table: collecting their positions, and writing the delete files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/rows.h"
#include "sources/ducklake/read/change_events.h"
#include "sources/ducklake/write/position_set.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// `snapshots` is empty, or has one for each position. REQUIRES: there are positions, which ascend.
Result<NewDeleteFile> WriteDeleteFile(TableWrite& write, const std::string& data_path,
                                      std::span<const int64_t> positions,
                                      std::span<const int64_t> snapshots = {});

// Gives a new file of the past the `deaths` of its rows. It ends with its last row, and a delete
// file dates the deaths before that.
Status DateDeaths(TableWrite& write, const ChangeEvents& deaths, NewDataFile& file);

// Every data file, inlined row and delete of the table, up to the snapshot of `files`.
Result<FileList> LoadPast(sql::Transaction& transaction, const FileList& files);
// When each deleted row of `file` was deleted. `past` is LoadPast() of `files`.
Result<ChangeEvents> DeletionsOf(const FileList& files, int64_t file, const FileList& past,
                                 Operation& operation);
// The same as a delete file that dates its entries. REQUIRES: the file has deleted rows.
Result<NewDeleteFile> WritePastDeletes(TableWrite& write, const FileList& files, int64_t file,
                                       const FileList& past);

// Threads may work on different files at once.
class Removal {
 public:
  // REQUIRES: `files` outlives this, or lasts until MoveOn().
  explicit Removal(const FileList& files) : files_(&files), by_file_(files.size()) {}

  // REQUIRES: the rows are live, and have not been added or kept before.
  void Add(int64_t file, const Rows& positions);
  // Rows that stay, but on which the write depends. REQUIRES: the same.
  void Keep(int64_t file, const Rows& positions);
  // Every live row of a data file, which is not opened.
  void AddAll(int64_t file) { by_file_[file].all = true; }
  bool empty() const;

  // Finds the same rows in a later state, or is a conflict if any was deleted or updated. `then`
  // lists the files that this has had so far. After an error it is of no use.
  Status MoveOn(const LakeFiles& then, const LakeFiles& now, TableWrite& write);

  // Sets what `changes` says about removing rows, and returns their number. After MoveOn() it
  // writes only the delete files that are not the same.
  Result<int64_t> Finish(TableWrite& write, RowChanges& changes);

 private:
  struct OfFile {
    bool removes() const { return all || !positions.empty(); }

    bool all = false;
    PositionSet positions;
    PositionSet kept;
    // Set by Settle().
    bool is_settled = false;
    int64_t rows = 0;
    bool restates_past = false;
    std::optional<NewDeleteFile> deletes;
    std::optional<NewDeleteFile> past;
  };

  int64_t RowsOf(int64_t file) const;
  Status Settle(int64_t file, TableWrite& write);
  Status FindLongPasts(std::span<const int64_t> touched);
  Status RestatePast(TableWrite& write, std::span<const int64_t> touched);

  const FileList* files_;
  std::vector<OfFile> by_file_;
};

}  // namespace skipstone::ducklake
