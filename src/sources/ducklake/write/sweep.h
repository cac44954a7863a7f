// Deleting the files that a lake has let go of.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "runtime/operation.h"
#include "skipstone/write.h"
#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/catalog/file_names.h"
#include "sources/ducklake/write/speller.h"

namespace skipstone::ducklake {

// Deleting can be slow, so it holds no lock. Instead it claims its files in the catalog beforehand,
// and no commit adds a file that is claimed. Call the members in their order.
class Sweep {
 public:
  // REQUIRES: all four outlive this.
  Sweep(const Catalog& catalog, const ExpireOptions& options, Operation& operation,
        ExpireResult& result);

  // Chooses among the `scheduled` files and the `orphans`. A file stays if it is `listed`, or if it
  // became unneeded after `cutoff_micros`. Every path is absolute.
  Status Choose(const std::vector<std::string>& listed, const std::vector<ScheduledFile>& scheduled,
                const std::vector<io::FileIdentity>& orphans, int64_t cutoff_micros);
  bool has_chosen_any() const { return !condemned_.empty(); }
  // REQUIRES: `transaction` is the exclusive one that gave the lists.
  Status Claim(sql::Transaction& transaction);
  // In a dry run it only reports. Otherwise REQUIRES: the claims have been committed.
  Status Delete();
  // Takes the deleted files off the catalog's schedule.
  Status Release() const;

  // The files that the catalog listed or had scheduled, as a Speller spells them.
  const std::unordered_set<std::string>& known() const { return known_; }

 private:
  struct Condemned {
    std::string path;
    int64_t cutoff_micros = 0;  // It stays if it was changed after this.
    std::optional<io::FileIdentity> found;

    bool is_too_new() const { return found->change_time_ns / 1000 > cutoff_micros; }
  };

  bool IsAnotherLakes(const ScheduledFile& file) const;

  const Catalog& catalog_;
  const ExpireOptions& options_;
  Operation& operation_;
  ExpireResult& result_;
  const FileWriters writers_;
  Speller spell_;
  std::unordered_set<std::string> known_;
  std::vector<Condemned> condemned_;
  std::vector<int64_t> registered_again_;  // The ids of scheduled files.
  std::vector<int64_t> condemned_ids_;
  std::vector<std::string> orphans_;  // Relative to the data path.
};

// A conflict if a sweep has claimed one of these absolute `paths`.
// REQUIRES: `transaction` is exclusive.
Status RefuseFilesBeingSwept(sql::Transaction& transaction, const Catalog& catalog,
                             std::span<const std::string> paths);

}  // namespace skipstone::ducklake
