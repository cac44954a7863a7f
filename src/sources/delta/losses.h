// A log that has lost its last commits, or the last lines of one, is still well-formed. These
// checks hold it against what writers note on the side. Such notes are optional, so one that is
// absent or unreadable proves nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sources/delta/log.h"
#include "sources/logged/json.h"

namespace skipstone::delta {

Promised PromisedBy(const logged::Json& commit_info);

// An error unless the pieces of one commit hold what it has promised.
Status CheckCommit(std::span<const std::shared_ptr<const Actions>> pieces);

// A commit that gives a file a deletion vector must also remove it as it was. An error if one has
// not. `live` is as LiveFiles() gives it.
Status CheckNoFileTwice(const LogSegment& segment, std::span<const std::vector<uint32_t>> live);

// The files of a log that are neither commits nor whole checkpoints.
class SideFiles {
 public:
  // REQUIRES: `listing`, which is that of the log of the table at `root`, outlives this.
  SideFiles(const std::string& root, std::span<const io::FileIdentity> listing,
            Operation& operation);

  // An error if one of them was written after a later commit than `newest`, and that is gone.
  Status CheckNewest(int64_t newest, std::string_view table_id) const;
  // An error if the version's checksum file, or the hint at its checkpoint, counts other files.
  Status CheckFiles(const LogSegment& segment, std::span<const std::vector<uint32_t>> live,
                    std::string_view table_id) const;

 private:
  // Empty if there is no such file, or it cannot be read.
  Result<std::string> Read(std::string_view name) const;

  std::string folder_;
  std::span<const io::FileIdentity> listing_;
  Operation& operation_;
};

}  // namespace skipstone::delta
