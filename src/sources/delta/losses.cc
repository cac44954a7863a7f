#include "sources/delta/losses.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <unordered_map>

#include "base/path_parts.h"
#include "base/text.h"
#include "io/folder.h"
#include "io/whole_file.h"
#include "types/domain.h"

namespace skipstone::delta {
namespace {

using logged::Json;

constexpr std::string_view kCheckpointHint = "_last_checkpoint";

// Null unless `text` is a version's checksum file, and of this table.
Json ChecksumIn(std::string_view text, std::string_view table_id) {
  const Json checksum = Json::Parse(text).ValueOr(Json());
  const Json id = checksum["metadata"]["id"];
  return checksum["numFiles"].Int() && (id.is_null() || id.Text() == table_id) ? checksum : Json();
}

// The last version that a checkpoint, or a compaction of commits, stands for. Otherwise -1.
int64_t VersionSummedUpIn(std::string_view name) {
  const std::optional<int64_t> first = TakeVersion(name);
  if (first && name.starts_with("checkpoint.")) return *first;
  const std::optional<int64_t> last = TakeVersion(name);
  return first && last && name == "compacted.json" ? *last : -1;
}

}  // namespace

Promised PromisedBy(const Json& commit_info) {
  Json::Object info = commit_info.members();
  const Json::Object metrics = info["operationMetrics"].members();
  const auto count = [&](std::initializer_list<std::string_view> names) {
    int32_t number = 0;
    for (const std::string_view name : names) {
      const auto found = metrics.find(name);
      if (found == metrics.end()) continue;
      const std::string text = found->second.Text();
      std::from_chars(text.data(), text.data() + text.size(), number);
    }
    return std::max<int64_t>(number, 0);
  };
  // A file that gets a deletion vector is removed and added again.
  const int64_t vectors = count({"numDeletionVectorsAdded", "numTargetDeletionVectorsAdded"});
  Promised promised = {
      .adds = vectors + count({"numAddedFiles", "num_added_files", "numTargetFilesAdded",
                               "num_target_files_added", "numFilesAdded", "numRestoredFiles",
                               "numRestoredFile", "numConvertedFiles"}),
      .removes = std::max(
          vectors, count({"numRemovedFiles", "num_removed_files", "numTargetFilesRemoved",
                          "num_target_files_removed", "numFilesRemoved", "numRemovedFile"}))};
  if (promised.adds == 0 && count({"numOutputRows"}) > 0) {
    promised.adds = count({"numFiles"});
    promised.rows = count({"numOutputRows"});
  }
  // Before Delta 2, a DELETE in Spark counted every file that it searched as removed. What other
  // writers count is not known.
  const std::string writer = info["engineInfo"].Text() + info["clientVersion"].Text();
  const bool is_exact =
      writer.starts_with("delta-rs") ||
      (writer.starts_with("Apache-Spark/") &&
       (info["operation"].Text() != "DELETE" || metrics.contains("numAddedChangeFiles")));
  if (is_exact) return promised;
  return {.adds = std::min<int64_t>(promised.adds, 1),
          .removes = std::min<int64_t>(promised.removes, 1)};
}

Status CheckCommit(std::span<const std::shared_ptr<const Actions>> pieces) {
  const Promised& promised = pieces[0]->promised;
  int64_t adds = 0;
  int64_t removes = 0;
  int64_t change_files = 0;
  for (const auto& actions : pieces) {
    adds += static_cast<int64_t>(actions->adds.size());
    removes += static_cast<int64_t>(actions->removes.size());
    change_files += actions->change_files;
  }
  const auto lacks_rows = [&] {
    types::Int128 rows = 0;
    for (const auto& actions : pieces) {
      for (size_t i = 0; i < actions->adds.size(); ++i) {
        if (actions->adds[i].rows < 0) return false;
        rows += actions->adds[i].rows;
      }
    }
    return change_files == 0 && rows < promised.rows;
  };
  const bool lacks_adds =
      adds + change_files < promised.adds && (promised.rows < 0 || lacks_rows());
  if (!lacks_adds && removes >= promised.removes) return Status::OK();
  return Corrupt(pieces[0]->piece.file.path, lacks_adds ? ": it adds " : ": it removes ",
                 lacks_adds ? adds : removes,
                 " files, and its commitInfo counts more; it is cut short");
}

Status CheckNoFileTwice(const LogSegment& segment, std::span<const std::vector<uint32_t>> live) {
  std::unordered_map<std::string_view, const LogPiece*> with_vectors;  // And the commit of each.
  for (size_t piece = live.size(); piece-- > 0;) {
    const Actions& actions = *segment.pieces[piece];
    if (!actions.piece.is_commit && with_vectors.empty()) break;
    for (const uint32_t add : live[piece]) {
      const FileAction file = actions.adds[add];
      if (const auto later = with_vectors.find(file.path); later != with_vectors.end()) {
        return Corrupt(later->second->file.path, ": it adds ", PrintableLine(file.path),
                       " again without removing it; it is corrupt or cut short");
      }
      if (actions.piece.is_commit && !file.vector.storage.empty()) {
        with_vectors.emplace(file.path, &actions.piece);
      }
    }
  }
  return Status::OK();
}

SideFiles::SideFiles(const std::string& root, std::span<const io::FileIdentity> listing,
                     Operation& operation)
    : folder_(root + kLogFolder), listing_(listing), operation_(operation) {}

Result<std::string> SideFiles::Read(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      listing_, name, {}, [](const io::FileIdentity& file) { return NameIn(file.path); });
  if (found == listing_.end() || NameIn(found->path) != name) return std::string();
  Result<std::string> text = io::ReadListedFile(*found, operation_);
  if (text.ok() || text.status().IsCancelled()) return text;
  return std::string();
}

Status SideFiles::CheckNewest(int64_t newest, std::string_view table_id) const {
  ARROW_ASSIGN_OR_RAISE(const std::string hint, Read(kCheckpointHint));
  std::string_view witness;
  const int64_t hinted = Json::Parse(hint).ValueOr(Json())["version"].Int().value_or(-1);
  if (hinted == newest + 1) witness = kCheckpointHint;
  for (const io::FileIdentity& file : listing_ | std::views::reverse) {
    const std::string_view name = NameIn(file.path);
    if (VersionSummedUpIn(name) > newest) witness = name;
    if (std::string_view rest = name;
        witness.empty() && TakeVersion(rest) > newest && rest == "crc") {
      ARROW_ASSIGN_OR_RAISE(const std::string text, Read(name));
      if (!ChecksumIn(text, table_id).is_null()) witness = name;
    }
  }
  // A writer may have gone on since the log was listed.
  const std::string next = folder_ + NameOfVersion(newest + 1, "json");
  if ((witness.empty() && hinted <= newest) || io::MayExist(next, operation_)) return Status::OK();
  if (witness.empty()) {
    // The hint may be damaged, or left from an earlier table in this folder. Spark goes on too.
    operation_.Warn("delta hint", Concat(folder_, kCheckpointHint, " names version ", hinted,
                                         ", of which the log has no trace; it ends at ", newest));
    return Status::OK();
  }
  return Corrupt(next, ": this commit is missing, though ", witness,
                 " was written after it; restore it, or open version ", newest);
}

Status SideFiles::CheckFiles(const LogSegment& segment, std::span<const std::vector<uint32_t>> live,
                             std::string_view table_id) const {
  // Only a checkpoint in JSON can be cut unseen.
  int64_t checkpointed = 0;
  const LogPiece* in_json = nullptr;
  for (const auto& actions : segment.pieces) {
    if (actions->piece.is_commit) break;
    checkpointed += static_cast<int64_t>(actions->adds.size());
    if (!actions->piece.is_parquet()) in_json = &actions->piece;
  }
  if (in_json != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const std::string text, Read(kCheckpointHint));
    const Json hint = Json::Parse(text).ValueOr(Json());
    if (hint["version"].Int() == VersionSummedUpIn(NameIn(in_json->file.path)) &&
        hint["numOfAddFiles"].Int() > checkpointed) {
      return Corrupt(in_json->file.path, ": it adds ", checkpointed, " files, and ",
                     kCheckpointHint, " counts more; it is cut short");
    }
  }

  const std::string name = NameOfVersion(segment.version, "crc");
  ARROW_ASSIGN_OR_RAISE(const std::string text, Read(name));
  const Json checksum = ChecksumIn(text, table_id);
  int64_t files = 0;
  for (const auto& some : live) files += std::ssize(some);
  if (checksum["numFiles"].Int().value_or(files) == files) return Status::OK();
  // One number alone may be a writer's slip.
  types::Int128 bytes = 0;
  for (size_t piece = 0; piece < live.size(); ++piece) {
    for (const uint32_t add : live[piece]) bytes += segment.pieces[piece]->adds[add].bytes;
  }
  if (checksum["tableSizeBytes"].Int().value_or(static_cast<int64_t>(bytes)) == bytes)
    return Status::OK();
  return Corrupt(folder_, NameOfVersion(segment.version, "json"),
                 ": the log up to this commit leaves ", files, " files but ", name, " records ",
                 checksum["numFiles"].raw(), "; this commit or an earlier one is cut short");
}

}  // namespace skipstone::delta
