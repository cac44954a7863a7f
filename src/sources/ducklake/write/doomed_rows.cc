#include "sources/ducklake/write/doomed_rows.h"

#include <arrow/array/builder_primitive.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "base/sort_unique.h"
#include "ops/allowance.h"
#include "sources/ducklake/read/change_events.h"
#include "sources/ducklake/read/undone_types.h"
#include "sources/ducklake/write/read_rows.h"
#include "table/some_files.h"

namespace skipstone::ducklake {
namespace {

struct RowVersion {
  int64_t id = 0;
  int64_t birth = 0;
  int64_t position = 0;
};

// Some files of a table's past, with columns that hold their values.
struct AlikeFiles {
  table::TableState::Ptr stored;
  std::vector<int64_t> numbers;  // In the list of all.
};

// `numbers` ascend.
Result<AlikeFiles> WithColumns(const FileList& past, std::vector<int64_t> numbers,
                               OtherColumns columns) {
  TableRows rows = past.rows();
  rows.inlined.clear();
  for (const int64_t file : numbers) {
    if (past.is_inlined(file))
      rows.inlined.push_back(past.rows().inlined[file - past.num_data_files()]);
  }
  ARROW_ASSIGN_OR_RAISE(const FileList list, FileList::Make(std::move(rows), std::move(columns)));
  std::vector<table::DataFile> files;
  for (int64_t inlined = list.num_data_files(); const int64_t file : numbers) {
    ARROW_ASSIGN_OR_RAISE(files.emplace_back(),
                          list.Stored(past.is_inlined(file) ? inlined++ : file));
  }
  return AlikeFiles{table::TableOfFiles(list.schema(), std::move(files)), std::move(numbers)};
}

// The first have the table's present columns. There are others only if a restore has undone a
// change of type.
Result<std::vector<AlikeFiles>> GroupByTypes(const FileList& past) {
  const std::vector<int64_t> alterations = past.history().Changes();
  std::map<int64_t, std::vector<int64_t>> by_columns;
  for (int64_t file = 0; file < past.size(); ++file) {
    const int64_t written = past.is_inlined(file)
                                ? past.rows().inlined[file - past.num_data_files()].columns_at
                                : past.snapshots(file).last;
    const auto next = std::ranges::upper_bound(alterations, written);
    by_columns[next == alterations.begin() ? *next : *std::prev(next)].push_back(file);
  }
  std::vector<AlikeFiles> groups(1);
  std::vector<int64_t> usual;
  for (auto& [written, files] : by_columns) {
    ARROW_ASSIGN_OR_RAISE(OtherColumns columns,
                          ColumnsForRowsOf(past.history(), past.snapshot(), written));
    if (columns) {
      ARROW_ASSIGN_OR_RAISE(groups.emplace_back(),
                            WithColumns(past, std::move(files), std::move(columns)));
    } else {
      usual.insert(usual.end(), files.begin(), files.end());
    }
  }
  std::ranges::sort(usual);
  ARROW_ASSIGN_OR_RAISE(groups[0], WithColumns(past, std::move(usual), std::nullopt));
  return groups;
}

class DoomedRowFinder {
 public:
  DoomedRowFinder(const FileList& past, Operation& operation)
      : past_(past),
        operation_(operation),
        allowance_(operation.runtime().budget, "the rows to be purged"),
        doomed_{std::vector<std::vector<int64_t>>(past.size())} {}

  Result<DoomedRows> Find(const Filter& where) && {
    ARROW_ASSIGN_OR_RAISE(groups_, GroupByTypes(past_));
    ARROW_RETURN_NOT_OK(FindMatches(where));
    if (!last_matches_.empty()) ARROW_RETURN_NOT_OK(FindEarlierVersions());
    doomed_.rows = std::ssize(last_matches_);
    return std::move(doomed_);
  }

 private:
  using Found = std::function<Status(int64_t file, const std::vector<RowVersion>&)>;

  // Calls `found` on any thread, for each file that has such versions.
  Status Search(const Filter& where, bool only_with_dead_rows, const Found& found) {
    for (const AlikeFiles& group : groups_) {
      ARROW_RETURN_NOT_OK(SearchIn(group, where, only_with_dead_rows, found));
    }
    return Status::OK();
  }

  Status SearchIn(const AlikeFiles& group, const Filter& where, bool only_with_dead_rows,
                  const Found& found) {
    const table::TableSchema& schema = *group.stored->schema();
    ARROW_ASSIGN_OR_RAISE(
        const auto query,
        plan::Query::Make(
            group.stored->schema(),
            {.where = where,
             .columns = std::vector{MetaName(schema, table::MetaColumn::kRowId),
                                    MetaName(schema, table::MetaColumn::kSnapshotId)}}));
    const auto search = [&](int64_t index) -> Status {
      const int64_t file = group.numbers[index];
      if (only_with_dead_rows && !EventSnapshots(past_, file, Change::kDeletion, all(), {})) {
        return Status::OK();
      }
      std::vector<RowVersion> versions;
      const auto add = [&](const arrow::ArrayDataVector& columns, const Rows& positions) -> Status {
        if (columns[0]->GetNullCount() > 0) return Corrupt(past_.path(file), ": rows lack ids");
        ARROW_RETURN_NOT_OK(Charge(positions.count));
        for (int64_t i = 0; i < positions.count; ++i) {
          versions.push_back({columns[0]->GetValues<int64_t>(1)[i],
                              columns[1]->GetValues<int64_t>(1)[i], positions[i]});
        }
        return Status::OK();
      };
      ARROW_RETURN_NOT_OK(
          ReadMatches(*group.stored, *query, index, prune::Verdict::kSome, operation_, add));
      return versions.empty() ? Status::OK() : found(file, versions);
    };
    return operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(group.numbers), 0, search);
  }

  Interval all() const { return {0, past_.snapshot()}; }

  Status Charge(int64_t versions) {
    const std::scoped_lock lock(mutex_);
    return allowance_.Hold(allowance_.bytes() + (versions * int64_t{sizeof(RowVersion)}));
  }

  Status FindMatches(const Filter& where) {
    ARROW_RETURN_NOT_OK(Search(where, false, [&](int64_t file, const auto& versions) {
      const std::scoped_lock lock(mutex_);
      for (const RowVersion& version : versions) {
        doomed_.positions[file].push_back(version.position);
        last_matches_.emplace_back(version.id, version.birth);
      }
      return Status::OK();
    }));
    std::ranges::sort(last_matches_, std::greater());
    const auto repeats = std::ranges::unique(last_matches_, {}, &Match::first);
    last_matches_.erase(repeats.begin(), repeats.end());
    return Status::OK();
  }

  Result<sql::SqlRows> RemainingSnapshots() const {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, past_.rows().catalog.BeginRead());
    return transaction.Select({{"snapshot_id"}}, "ducklake_snapshot ORDER BY 1");
  }

  // Only a dead row can be taken for one, so a live row never goes unless it matches.
  Status FindEarlierVersions() {
    arrow::Int64Builder ids;
    for (const Match& match : last_matches_) ARROW_RETURN_NOT_OK(ids.Append(match.first));
    Filter same_rows = {sql::QuoteIdentifier(MetaName(*past_.schema(), table::MetaColumn::kRowId)) +
                        " IN $ids"};
    same_rows.params["ids"].is_list = true;
    ARROW_ASSIGN_OR_RAISE(same_rows.params["ids"].values, ids.Finish());
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows snapshots, RemainingSnapshots());
    return Search(same_rows, true, [&](int64_t file, const auto& versions) -> Status {
      std::vector<int64_t>& positions = doomed_.positions[file];
      ARROW_ASSIGN_OR_RAISE(const ChangeEvents deaths,
                            FindEvents(past_, file, Change::kDeletion, all(), {}, operation_));
      for (const RowVersion& version : versions) {
        const auto dead = std::ranges::lower_bound(deaths.positions, version.position);
        if (dead == deaths.positions.end() || *dead != version.position) continue;
        const auto match =
            std::ranges::lower_bound(last_matches_, version.id, std::greater(), &Match::first);
        // Expiry removes the delete file that dated a death, which then seems later. So it is
        // enough that no remaining snapshot sees both versions.
        const int64_t death = deaths.snapshots[dead - deaths.positions.begin()];
        const int64_t first_seen = *RowsWithKey(snapshots, match->second).begin();
        if (version.birth <= match->second &&
            (first_seen == snapshots.size() || death <= snapshots.Int(first_seen, 0))) {
          positions.push_back(version.position);
        }
      }
      SortUnique(positions);
      return Status::OK();
    });
  }

  using Match = std::pair<int64_t, int64_t>;  // A row's id, and the birth of its version.

  const FileList& past_;
  Operation& operation_;
  std::mutex mutex_;
  ops::Allowance allowance_;
  std::vector<AlikeFiles> groups_;
  std::vector<Match> last_matches_;  // Descending.
  DoomedRows doomed_;
};

}  // namespace

Result<DoomedRows> FindDoomedRows(const FileList& past, const Filter& where, Operation& operation) {
  return DoomedRowFinder(past, operation).Find(where);
}

}  // namespace skipstone::ducklake
