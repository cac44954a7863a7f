#include "sources/ducklake/read/feed_parts.h"

#include <algorithm>
#include <set>

#include "runtime/polling_order.h"

namespace skipstone::ducklake {
namespace {

constexpr int64_t kVersionsPerPoll = 1 << 18;

Change Opposite(Change change) {
  return change == Change::kInsertion ? Change::kDeletion : Change::kInsertion;
}

template <typename T>
Status SortVersions(std::vector<T>& values, Operation& operation) {
  if (std::ranges::is_sorted(values)) return Status::OK();
  const Operation::Scope scope(operation);
  return runtime::WithPollingLess(
      [&](auto less) { std::sort(values.begin(), values.end(), less); });
}

}  // namespace

FeedParts::FeedParts(std::shared_ptr<const FeedTable> table, Interval range)
    : table_(std::move(table)) {
  const FileList& files = table_->files.list;
  for (int64_t file = 0; file < files.size(); ++file) {
    for (const Change change : {Change::kInsertion, Change::kDeletion}) {
      const auto snapshots = EventSnapshots(files, file, change, range, table_->tenure);
      if (!snapshots) continue;
      const bool is_brief = snapshots->first == snapshots->last;
      if (is_brief && table_->left_out.contains(snapshots->first)) continue;
      (is_brief ? brief_ : lasting_)[static_cast<size_t>(change)].push_back(std::ssize(parts_));
      parts_.push_back({file, change, *snapshots});
    }
  }
  for (std::vector<int64_t>& parts : brief_) {
    std::ranges::stable_sort(parts, {}, [&](int64_t part) { return parts_[part].snapshots.first; });
  }
}

Result<bool> FeedParts::IsPlainInsertion(int64_t part, Operation& operation) const {
  const FileList& files = table_->files.list;
  const auto [file, change, snapshots] = parts_[part];
  if (change != Change::kInsertion || files.is_inlined(file) || files.mapping(file) != nullptr ||
      files.snapshots(file).first < table_->tenure.begin) {
    return false;
  }
  const auto left_out = table_->left_out.lower_bound(snapshots.first);
  if (left_out != table_->left_out.end() && *left_out <= snapshots.last) return false;
  ARROW_ASSIGN_OR_RAISE(const auto partners, Partners(parts_[part], operation));
  return partners.empty();
}

// A row that one snapshot both inserted and deleted was never part of the table.
Result<ChangeEvents> FeedParts::Events(const FeedPart& part, Operation& operation) const {
  const FileList& files = table_->files.list;
  const Tenure tenure = table_->tenure;
  ARROW_ASSIGN_OR_RAISE(ChangeEvents all, FindEvents(files, part.file, part.change, part.snapshots,
                                                     tenure, operation));
  ChangeEvents undone;
  const Change opposite = Opposite(part.change);
  if (const auto both = EventSnapshots(files, part.file, opposite, part.snapshots, tenure)) {
    ARROW_ASSIGN_OR_RAISE(undone, FindEvents(files, part.file, opposite, *both, tenure, operation));
  }
  if (undone.size() == 0 && table_->left_out.empty()) return all;
  ChangeEvents kept;
  for (size_t i = 0, other = 0; i < all.size(); ++i) {
    if (i % kVersionsPerPoll == 0) ARROW_RETURN_NOT_OK(operation.Poll());
    while (other < undone.size() && undone.positions[other] < all.positions[i]) ++other;
    const bool is_undone = other < undone.size() && undone.positions[other] == all.positions[i] &&
                           undone.snapshots[other] == all.snapshots[i];
    if (is_undone || table_->left_out.contains(all.snapshots[i])) continue;
    kept.Add(all.positions[i], all.snapshots[i]);
  }
  return kept;
}

// The parts that may hold the other halves of updates in `part`. A snapshot updates rows only if it
// both inserts and deletes.
Result<std::vector<int64_t>> FeedParts::Partners(const FeedPart& part, Operation& operation) const {
  const auto side = static_cast<size_t>(Opposite(part.change));
  const auto snapshot_of = [&](int64_t index) { return parts_[index].snapshots.first; };
  std::vector<int64_t> candidates(
      std::ranges::lower_bound(brief_[side], part.snapshots.first, {}, snapshot_of),
      std::ranges::upper_bound(brief_[side], part.snapshots.last, {}, snapshot_of));
  for (const int64_t index : lasting_[side]) {
    if (parts_[index].snapshots.Overlaps(part.snapshots)) candidates.push_back(index);
  }
  std::vector<int64_t> partners;
  for (const int64_t index : candidates) {
    ARROW_ASSIGN_OR_RAISE(const bool may_share, table_->files.row_ids.MayShareIds(
                                                    part.file, parts_[index].file, operation));
    if (may_share) partners.push_back(index);
  }
  return partners;
}

Result<FeedParts::Versions> FeedParts::VersionsOf(const FeedPart& part, const ChangeEvents& events,
                                                  Operation& operation) const {
  Versions versions;
  if (events.size() == 0) return versions;
  ARROW_ASSIGN_OR_RAISE(const auto ids,
                        table_->files.row_ids.IdsAt(part.file, events.positions, operation));
  versions.reserve(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) versions.emplace_back(events.snapshots[i], ids[i]);
  return versions;
}

Result<std::shared_ptr<const FeedParts::Versions>> FeedParts::SortedVersions(
    int64_t part, Operation& operation) const {
  return sorted_versions_[part].GetOrMake([&]() -> Result<std::shared_ptr<const Versions>> {
    ARROW_ASSIGN_OR_RAISE(const ChangeEvents events, Events(parts_[part], operation));
    ARROW_ASSIGN_OR_RAISE(Versions versions, VersionsOf(parts_[part], events, operation));
    ARROW_RETURN_NOT_OK(SortVersions(versions, operation));
    return std::make_shared<const Versions>(std::move(versions));
  });
}

Result<ChangedRows> FeedParts::Find(int64_t part, Operation& operation) const {
  ChangedRows rows;
  ARROW_ASSIGN_OR_RAISE(rows.events, Events(parts_[part], operation));
  rows.is_update.resize(rows.events.size());
  ARROW_ASSIGN_OR_RAISE(const auto partners, Partners(parts_[part], operation));
  if (partners.empty()) return rows;
  std::set<int64_t> snapshots;
  for (int64_t previous = -1; const int64_t snapshot : rows.events.snapshots) {
    if (std::exchange(previous, snapshot) != snapshot) snapshots.insert(snapshot);
  }
  std::vector<std::pair<RowVersion, size_t>> own;  // Sorted, each with its place among the events.
  for (const int64_t index : partners) {
    const auto shared = snapshots.lower_bound(parts_[index].snapshots.first);
    if (shared == snapshots.end() || *shared > parts_[index].snapshots.last) continue;
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto others, SortedVersions(index, operation));
    if (own.empty() && !others->empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto versions, VersionsOf(parts_[part], rows.events, operation));
      for (const RowVersion& version : versions) own.emplace_back(version, own.size());
      ARROW_RETURN_NOT_OK(SortVersions(own, operation));
    }
    // Each side jumps to the other's next entry, so sides that hardly overlap cost little.
    auto mine = own.begin();
    auto other = others->begin();
    for (int64_t steps = 1; mine != own.end() && other != others->end(); ++steps) {
      if (steps % kVersionsPerPoll == 0) ARROW_RETURN_NOT_OK(operation.Poll());
      if (*other < mine->first) {
        ++other;
        if (other != others->end() && *other < mine->first) {
          other = std::lower_bound(other, others->end(), mine->first);
        }
      } else if (*other == mine->first) {
        rows.is_update[(mine++)->second] = true;
      } else {
        mine = std::lower_bound(mine, own.end(), std::pair(*other, size_t{0}));
      }
    }
  }
  return rows;
}

}  // namespace skipstone::ducklake
