#include "sources/delta/log.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/parse_number.h"
#include "base/path_parts.h"
#include "format/parquet/parquet.h"
#include "io/address.h"
#include "io/listing.h"
#include "io/whole_file.h"
#include "sources/delta/losses.h"
#include "types/value_type.h"

namespace skipstone::delta {
namespace {

using Pieces = std::vector<std::shared_ptr<const Actions>>;

constexpr size_t kVersionDigits = 20;
constexpr size_t kPartDigits = 10;

// Takes a number of exactly so many digits, and the dot after it.
std::optional<int64_t> TakeNumber(std::string_view& name, size_t digits) {
  if (name.size() <= digits || name[digits] != '.') return std::nullopt;
  const auto number = ParseNumber<uint64_t>(name.substr(0, digits));
  if (!number || *number >= INT64_MAX) return std::nullopt;
  name.remove_prefix(digits + 1);
  return *number;
}

struct LogFiles {
  explicit LogFiles(std::span<const io::FileIdentity> listing) {
    constexpr std::string_view kCheckpoint = "checkpoint.";
    constexpr size_t kUuidSize = 36;
    std::map<std::pair<int64_t, int64_t>, std::vector<io::FileIdentity>> in_parts;
    for (const io::FileIdentity& file : listing) {
      std::string_view name = NameIn(file.path);
      const std::optional<int64_t> version = TakeVersion(name);
      if (version && name == "json") commits[*version] = &file;
      if (!version || !name.starts_with(kCheckpoint)) continue;
      name.remove_prefix(kCheckpoint.size());
      const std::string_view after_uuid = name.substr(std::min(kUuidSize, name.size()));
      if (name == "parquet" || after_uuid == ".parquet" || after_uuid == ".json") {
        checkpoints.emplace(*version, std::vector{file});
      } else if (const auto part = TakeNumber(name, kPartDigits)) {
        const auto parts = TakeNumber(name, kPartDigits);
        if (!parts || name != "parquet" || *part < 1 || *part > *parts) continue;
        auto& found = in_parts[{*version, *parts}];
        found.push_back(file);
        if (std::ssize(found) == *parts) checkpoints.emplace(*version, found);
      }
    }
  }

  // -1 if there is none.
  int64_t newest() const {
    return std::max(commits.empty() ? -1 : commits.rbegin()->first,
                    checkpoints.empty() ? -1 : checkpoints.rbegin()->first);
  }

  std::map<int64_t, const io::FileIdentity*> commits;
  std::multimap<int64_t, std::vector<io::FileIdentity>> checkpoints;  // Only complete ones.
};

class LogReader {
 public:
  LogReader(const LogSegment& earlier, Operation& operation) : operation_(operation) {
    for (const auto& actions : earlier.pieces) known_[actions->piece.file.path].push_back(actions);
  }

  // The first `checkpoints` of the files are not commits.
  Result<Pieces> Read(std::span<const io::FileIdentity> files, int64_t checkpoints) const {
    std::vector<Pieces> by_file(files.size());
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(files), 0, [&](int64_t i) {
          return ReadFile(files[i], /*is_commit=*/i >= checkpoints).Value(&by_file[i]);
        }));
    Pieces all;
    for (const Pieces& pieces : by_file) all.insert(all.end(), pieces.begin(), pieces.end());
    return all;
  }

 private:
  Result<Pieces> ReadFile(const io::FileIdentity& listed, bool is_commit) const {
    constexpr int64_t kPieceBytes = 1 << 20;
    constexpr int64_t kPieceRows = 32 << 10;
    ARROW_ASSIGN_OR_RAISE(io::FileIdentity file, io::IdentifyListed(listed, operation_));
    if (const auto known = known_.find(file.path);
        known != known_.end() && known->second[0]->piece.file == file) {
      return known->second;
    }
    if (file.size == 0) return Corrupt(file.path, ": it is empty");
    const LogPiece whole = {.file = std::move(file), .is_commit = is_commit};
    int64_t size = whole.file.size;
    if (whole.is_parquet()) {
      io::InputFile input(whole.file, operation_, std::nullopt);
      ARROW_ASSIGN_OR_RAISE(const parquet::FileSummary summary, parquet::Summarize(input));
      size = summary.num_rows;
      // No row of a checkpoint takes less, and the pieces are made before any is read.
      if (size / kPieceRows > whole.file.size)
        return Corrupt(input.identity().path, ": it claims ", size, " rows");
    }
    Pieces pieces(types::CeilQuotient(size, whole.is_parquet() ? kPieceRows : kPieceBytes));
    const auto bound = [&](int64_t i) {
      return static_cast<int64_t>(types::Int128{size} * i / std::ssize(pieces));
    };
    const int64_t helpers = operation_.runtime().cpu.size() - 1;
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(pieces), helpers, [&](int64_t i) {
          const auto actions = std::make_shared<Actions>(
              Actions{.piece = {whole.file, bound(i), bound(i + 1), is_commit}});
          const auto statistics = std::make_shared<logged::StoredStatistics>();
          ARROW_RETURN_NOT_OK(ReadActions(*actions, *statistics, operation_));
          if (actions->adds.size() > 0) {
            operation_.runtime().cache.Insert(actions->cache_key, statistics,
                                              statistics->memory_bytes());
          }
          pieces[i] = actions;
          return Status::OK();
        }));
    if (is_commit) ARROW_RETURN_NOT_OK(CheckCommit(pieces));
    return pieces;
  }

  Operation& operation_;
  std::map<std::string, Pieces> known_;  // By path.
};

// The newest at or before `version`, and its version. A writer that died may have left an empty
// one.
Result<std::pair<int64_t, std::vector<io::FileIdentity>>> FindCheckpoint(const LogFiles& log,
                                                                         int64_t version,
                                                                         Operation& operation) {
  for (const auto& [at, files] : log.checkpoints | std::views::reverse) {
    if (at > version) continue;
    bool is_whole = true;
    for (const io::FileIdentity& file : files) {
      ARROW_ASSIGN_OR_RAISE(const io::FileIdentity found, io::IdentifyListed(file, operation));
      is_whole &= found.size > 0;
    }
    if (is_whole) return std::pair(at, files);
  }
  return std::pair(int64_t{-1}, std::vector<io::FileIdentity>());
}

Status MissingCommit(const std::string& root, const LogFiles& log, int64_t missing,
                     int64_t version) {
  // Old commits are cleaned up from the front, up to a checkpoint.
  const auto later = log.checkpoints.upper_bound(version);
  if (later != log.checkpoints.end() &&
      (log.commits.empty() || missing < log.commits.begin()->first)) {
    return Error(ErrorKind::kSnapshotExpired, root, " has no version ", version,
                 " any more; the next that its log still holds is ", later->first);
  }
  return Corrupt(root, kLogFolder, NameOfVersion(missing, "json"),
                 ": this commit is missing, so version ", version, " of the table cannot be read");
}

}  // namespace

std::optional<int64_t> TakeVersion(std::string_view& name) {
  return TakeNumber(name, kVersionDigits);
}

std::string NameOfVersion(int64_t version, std::string_view ending) {
  const std::string digits = std::to_string(version);
  return Concat(std::string(kVersionDigits - digits.size(), '0'), digits, '.', ending);
}

bool IsLog(std::span<const io::FileIdentity> listing) {
  return std::ranges::any_of(listing, [](const io::FileIdentity& file) {
    std::string_view name = NameIn(file.path);
    return TakeVersion(name) && (name == "json" || name.starts_with("checkpoint."));
  });
}

Result<LogSegment> ReadLog(const std::string& root, std::span<const io::FileIdentity> listing,
                           std::optional<int64_t> version, const LogSegment& earlier,
                           Operation& operation) {
  const LogFiles log(listing);
  if (log.newest() < 0) return Corrupt(root, kLogFolder, ": it has no commit or whole checkpoint");
  LogSegment segment = {version.value_or(log.newest())};
  if (segment.version < 0 || segment.version > log.newest()) {
    return Error(ErrorKind::kArgument, root, " has no version ", segment.version,
                 "; its newest is ", log.newest());
  }
  ARROW_ASSIGN_OR_RAISE(auto checkpoint, FindCheckpoint(log, segment.version, operation));
  std::vector<io::FileIdentity>& files = checkpoint.second;
  const int64_t checkpoints = std::ssize(files);
  for (int64_t next = checkpoint.first + 1; next <= segment.version; ++next) {
    const auto commit = log.commits.find(next);
    if (commit == log.commits.end()) return MissingCommit(root, log, next, segment.version);
    files.push_back(*commit->second);
  }
  const LogReader reader(earlier, operation);
  ARROW_ASSIGN_OR_RAISE(segment.pieces, reader.Read(files, checkpoints));

  std::vector<io::FileIdentity> sidecars;
  for (const auto& actions : segment.pieces) {
    for (const std::string& uri : actions->sidecars) {
      const std::string name = io::PercentDecode(NameIn(uri));
      if (!name.ends_with(".parquet") ||
          name.find_first_of(std::string_view("/\0", 2)) != name.npos) {
        return Corrupt(actions->piece.file.path, ": it names a sidecar that is no Parquet file");
      }
      sidecars.push_back({.path = Concat(root, kLogFolder, "_sidecars/", name)});
    }
  }
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(sidecars), 0,
                            [&](int64_t i) { return io::Identify(sidecars[i], operation); }));
  ARROW_ASSIGN_OR_RAISE(const Pieces beside, reader.Read(sidecars, std::ssize(sidecars)));
  segment.pieces.insert(segment.pieces.begin(), beside.begin(), beside.end());
  return segment;
}

Result<std::shared_ptr<const logged::StoredStatistics>> StatisticsOf(const Actions& actions,
                                                                     Operation& operation) {
  runtime::Cache& cache = operation.runtime().cache;
  if (auto known = cache.Find<logged::StoredStatistics>(actions.cache_key)) return known;
  Actions again = {.piece = actions.piece};
  auto statistics = std::make_shared<logged::StoredStatistics>();
  ARROW_RETURN_NOT_OK(ReadActions(again, *statistics, operation));
  if (!again.adds.HasSameKeys(actions.adds)) {
    return Corrupt(actions.piece.file.path, ": it has changed since the table was opened");
  }
  cache.Insert(actions.cache_key, statistics, statistics->memory_bytes());
  return statistics;
}

std::vector<std::vector<uint32_t>> LiveFiles(const LogSegment& segment) {
  const Pieces& pieces = segment.pieces;
  std::vector<std::vector<uint32_t>> live(pieces.size());
  std::unordered_set<std::string_view> settled;  // By a later action.
  size_t keys = 0;
  for (const auto& actions : pieces) {
    if (actions->piece.is_commit) keys += actions->adds.size() + actions->removes.size();
  }
  settled.reserve(keys);
  // Order within a commit means nothing, so its removals count only against earlier ones.
  for (size_t index = pieces.size(), commit_end = index; index-- > 0;) {
    const Actions& actions = *pieces[index];
    for (size_t add = actions.adds.size(); add-- > 0;) {
      const std::string_view key = actions.adds.KeyOf(add);
      if (actions.piece.is_commit ? settled.insert(key).second
                                  : settled.empty() || !settled.contains(key)) {
        live[index].push_back(add);
      }
    }
    std::ranges::reverse(live[index]);
    if (actions.piece.begin > 0) continue;
    for (; commit_end > index; --commit_end) {
      const FileActions& removes = pieces[commit_end - 1]->removes;
      for (size_t i = 0; i < removes.size(); ++i) settled.insert(removes.KeyOf(i));
    }
  }
  return live;
}

}  // namespace skipstone::delta
