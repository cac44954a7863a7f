#include "sources/ducklake/read/change_events.h"

#include <utility>

#include "table/delete_file.h"
#include "table/embedded_ids.h"
#include "table/opened_file.h"

namespace skipstone::ducklake {
namespace {

constexpr int64_t kEventsPerPoll = 1 << 20;

int64_t InlinedEvent(const sql::SqlRows& rows, int64_t row, Change change) {
  return rows.Int(row, change == Change::kInsertion ? InlinedRow::kBegin : InlinedRow::kEnd,
                  Tenure::kNever);
}

class EventFinder {
 public:
  EventFinder(const FileList& files, int64_t file, Interval range, Tenure tenure,
              Operation& operation)
      : files_(files), file_(file), range_(range), tenure_(tenure), operation_(operation) {}

  Result<ChangeEvents> Inlined(Change change) const {
    const sql::SqlRows& rows = files_.inlined_rows(file_);
    return Within(rows.size(), [&](int64_t row) { return InlinedEvent(rows, row, change); });
  }

  Result<ChangeEvents> Insertions() const {
    ARROW_ASSIGN_OR_RAISE(const table::DataFile stored, files_.Stored(file_));
    const Interval all = files_.snapshots(file_);
    if (all.first < all.last) {
      ARROW_ASSIGN_OR_RAISE(const auto ids,
                            table::ReadEmbeddedIds(stored, table::kSnapshotIdFieldId, operation_));
      if (ids) return Within(std::ssize(*ids), [&](int64_t position) { return (*ids)[position]; });
    }
    ARROW_RETURN_NOT_OK(CheckLength(stored));
    return Within(stored.num_rows, [&](int64_t) { return all.first; });
  }

  // A row dies at the first snapshot that any store of deletes gives for it, or else with its file.
  Result<ChangeEvents> Deletions() const {
    ARROW_ASSIGN_OR_RAISE(const ChangeEvents deaths, Deaths());
    const int64_t end = files_.rows().files.Int(file_, FileRow::kEnd, Tenure::kNever);
    if (!range_.Holds(tenure_.Clamp(end))) {
      ARROW_ASSIGN_OR_RAISE(ChangeEvents events, Within(std::ssize(deaths), [&](int64_t i) {
                              return std::min(deaths.snapshots[i], end);
                            }));
      for (int64_t& position : events.positions) position = deaths.positions[position];
      return events;
    }
    ARROW_ASSIGN_OR_RAISE(const table::DataFile stored, files_.Stored(file_));
    ARROW_RETURN_NOT_OK(CheckLength(stored));
    size_t next = 0;
    return Within(stored.num_rows, [&](int64_t position) {
      const bool is_listed = next < deaths.size() && deaths.positions[next] == position;
      return is_listed ? std::min(deaths.snapshots[next++], end) : end;
    });
  }

 private:
  // `snapshot_of` gives the snapshot of the event at each of `rows` positions.
  template <typename SnapshotOf>
  Result<ChangeEvents> Within(int64_t rows, const SnapshotOf& snapshot_of) const {
    ChangeEvents events;
    for (int64_t position = 0; position < rows; ++position) {
      if (position % kEventsPerPoll == 0) ARROW_RETURN_NOT_OK(operation_.Poll());
      const int64_t snapshot = tenure_.Clamp(snapshot_of(position));
      if (range_.Holds(snapshot)) events.Add(position, snapshot);
    }
    return events;
  }

  // Holds the catalog's row count against the footer's, before anything is sized by it.
  Status CheckLength(const table::DataFile& file) const {
    return OpenReader(file, operation_).status();
  }

  Result<ChangeEvents> Deaths() const {
    const TableRows& rows = files_.rows();
    const int64_t id = files_.Int(file_, FileRow::kDataFileId);
    ChangeEvents deaths;
    for (const int64_t row : RowsWithKey(rows.inlined_deletes, id)) {
      ARROW_ASSIGN_OR_RAISE(const int64_t position, files_.InlinedDelete(file_, row));
      const int64_t snapshot = rows.inlined_deletes.Int(row, InlinedDeleteRow::kBegin);
      if (deaths.positions.empty() || deaths.positions.back() != position) {
        deaths.Add(position, snapshot);
      }
      deaths.snapshots.back() = std::min(deaths.snapshots.back(), snapshot);
    }
    for (const int64_t row : RowsWithKey(rows.delete_files, id)) {
      ARROW_ASSIGN_OR_RAISE(
          const auto entries,
          table::ReadDeleteFile(files_.delete_file(row), files_.Int(file_, FileRow::kRecords),
                                operation_));
      ARROW_ASSIGN_OR_RAISE(
          deaths, Earliest(deaths, *entries, rows.delete_files.Int(row, FileRow::kBegin)));
    }
    return deaths;
  }

  // The positions of both, each with the earlier of its snapshots. No entry is before `begin`.
  Result<ChangeEvents> Earliest(const ChangeEvents& known, const table::DeleteEntries& entries,
                                int64_t begin) const {
    ChangeEvents both;
    both.positions.reserve(std::max(known.size(), entries.positions.size()));
    both.snapshots.reserve(both.positions.capacity());
    size_t next = 0;
    for (size_t i = 0; i < entries.positions.size(); ++i) {
      if (i % kEventsPerPoll == 0) ARROW_RETURN_NOT_OK(operation_.Poll());
      const int64_t position = entries.positions[i];
      int64_t snapshot = entries.snapshots.empty() ? begin : std::max(begin, entries.snapshots[i]);
      for (; next < known.size() && known.positions[next] < position; ++next) {
        both.Add(known.positions[next], known.snapshots[next]);
      }
      if (next < known.size() && known.positions[next] == position) {
        snapshot = std::min(snapshot, known.snapshots[next++]);
      }
      both.Add(position, snapshot);
    }
    for (; next < known.size(); ++next) both.Add(known.positions[next], known.snapshots[next]);
    return both;
  }

  const FileList& files_;
  int64_t file_;
  Interval range_;
  Tenure tenure_;
  Operation& operation_;
};

}  // namespace

std::optional<Interval> EventSnapshots(const FileList& files, int64_t file, Change change,
                                       Interval range, Tenure tenure) {
  Interval all = {Tenure::kNever, -1};
  const auto add = [&](Interval part) {
    part = {tenure.Clamp(part.first), tenure.Clamp(part.last)};
    if (!part.Overlaps(range)) return;
    all = {std::min(all.first, std::max(part.first, range.first)),
           std::max(all.last, std::min(part.last, range.last))};
  };
  const auto add_one = [&](int64_t snapshot) { add({snapshot, snapshot}); };
  const TableRows& rows = files.rows();
  if (files.is_inlined(file)) {
    const sql::SqlRows& inlined = files.inlined_rows(file);
    for (int64_t row = 0; row < inlined.size(); ++row) add_one(InlinedEvent(inlined, row, change));
  } else if (change == Change::kInsertion) {
    add(files.snapshots(file));
  } else {
    const int64_t id = files.Int(file, FileRow::kDataFileId);
    const int64_t end = rows.files.Int(file, FileRow::kEnd, Tenure::kNever);
    add_one(end);
    for (const int64_t row : RowsWithKey(rows.inlined_deletes, id)) {
      add_one(rows.inlined_deletes.Int(row, InlinedDeleteRow::kBegin));
    }
    for (const int64_t row : RowsWithKey(rows.delete_files, id)) {
      // A flush leaves partial_max null whatever snapshots its delete file carries.
      add({rows.delete_files.Int(row, FileRow::kBegin),
           rows.delete_files.Int(row, FileRow::kPartialMax, end)});
    }
  }
  return all.first <= all.last ? std::optional(all) : std::nullopt;
}

Result<ChangeEvents> FindEvents(const FileList& files, int64_t file, Change change, Interval range,
                                Tenure tenure, Operation& operation) {
  const EventFinder finder(files, file, range, tenure, operation);
  if (files.is_inlined(file)) return finder.Inlined(change);
  return change == Change::kInsertion ? finder.Insertions() : finder.Deletions();
}

}  // namespace skipstone::ducklake
