#include "sources/ducklake/read/row_ids.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "sources/ducklake/read/embedded_runs.h"
#include "sources/ducklake/read/meta_evidence.h"
#include "table/live_rows.h"

namespace skipstone::ducklake {
namespace {

using Origin = RowIdRecord::Origin;

// DuckDB numbers the rows of each open transaction from here, and stores those ids for good if the
// transaction updates the rows. So several live rows can have one of them.
constexpr int64_t kFirstProvisionalId = 1'000'000'000'000'000'000;

std::vector<int64_t> InlinedIds(const sql::SqlRows& rows) {
  std::vector<int64_t> ids(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) ids[row] = rows.Int(row, InlinedRow::kRowId);
  return ids;
}

// A row that has one of the wanted ids, and may be dead.
struct Candidate {
  const int64_t* id;
  int64_t position;
};

// The wanted ids that lie in the ranges of one file, and then the live rows that have them.
struct FileSearch {
  int64_t file = 0;
  std::vector<std::span<const int64_t>> ids;
  std::vector<Candidate> found;
};

}  // namespace

// Immutable once made.
struct RowIds::Knowledge {
  Knowledge(const FileList& list, std::vector<RowIdRecord> all)
      : files(list),
        records(std::move(all)),
        is_complete(std::ranges::count(records, Origin::kUnknown, &RowIdRecord::origin) == 0) {}

  bool Knows(int64_t file) const { return records[file].origin != Origin::kUnknown; }

  // `own` is room for the range of a file that embeds no ids. REQUIRES: Knows(file)
  std::span<const Interval> Ranges(int64_t file, Interval& own) const {
    if (records[file].embeds_row_ids) return records[file].ranges;
    const int64_t first = files.Int(file, FileRow::kRowIdStart);
    own = {first, first + files.Int(file, FileRow::kRecords) - 1};
    return {&own, own.first <= own.last ? 1U : 0U};
  }

  // Every range of every known file, in the order of the files, and tagged with its file.
  std::vector<IntervalIndex::Entry> AllRanges() const {
    std::vector<IntervalIndex::Entry> all;
    all.reserve(files.size());
    Interval own;
    for (int64_t file = 0; file < files.size(); ++file) {
      if (!Knows(file)) continue;
      for (const Interval& range : Ranges(file, own)) all.push_back({range, file});
    }
    return all;
  }

  Result<std::shared_ptr<const prune::Evidence>> RowIdEvidence() const {
    const auto ranges = AllRanges();
    std::vector<int64_t> first_part = {0};
    std::vector<int64_t> part_of(ranges.size());
    size_t next = 0;
    for (int64_t file = 0; file < files.size(); ++file) {
      int64_t part = first_part.back();
      for (; next < ranges.size() && ranges[next].tag == file; ++next) part_of[next] = part++;
      first_part.push_back(std::max(part, first_part.back() + 1));
    }
    auto out = std::make_shared<prune::Evidence>(types::Domain::kInteger, first_part.back());
    for (size_t i = 0; i < ranges.size(); ++i) SetBounds(*out, part_of[i], ranges[i].interval);
    if (first_part.back() > files.size()) out->first_part = std::move(first_part);
    return out;
  }

  // About added files, which MetaEvidence leaves unknown.
  Result<std::shared_ptr<const prune::Evidence>> SnapshotEvidence() const {
    auto out = std::make_shared<prune::Evidence>(types::Domain::kInteger, files.size());
    for (int64_t file = 0; file < files.num_data_files(); ++file) {
      if (Knows(file) && !records[file].embeds_snapshot_ids) {
        SetBounds(*out, file, files.snapshots(file));
      }
    }
    return out;
  }

  // Fills in `search.found`.
  Status SearchFile(FileSearch& search, Operation& operation) const {
    ARROW_ASSIGN_OR_RAISE(const table::DataFile file, files.Visible(search.file));
    std::shared_ptr<const IntervalIndex> runs;
    if (files.is_inlined(search.file)) {
      ARROW_ASSIGN_OR_RAISE(runs, inlined_runs[search.file].GetOrMake([&] {
        return Result(std::make_shared<IntervalIndex>(
            IndexRuns(InlinedIds(files.inlined_rows(search.file)))));
      }));
    } else if (records[search.file].embeds_row_ids) {
      ARROW_ASSIGN_OR_RAISE(runs, EmbeddedRuns(file, search.ids, operation));
    }
    const auto add = [&](const IntervalIndex::Entry& run, std::span<const int64_t> ids) {
      for (const int64_t& id : ids)
        search.found.push_back({&id, run.tag + (id - run.interval.first)});
    };
    for (const auto ids : search.ids) {
      if (runs) {
        runs->Find(ids, add);
      } else {
        add({{.first = file.first_row_id}, 0}, ids);
      }
    }
    if (search.found.empty() || file.live_rows == file.num_rows) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(file, operation));
    if (!live) return Status::OK();
    std::erase_if(search.found, [&](const Candidate& row) { return !live->Has(row.position); });
    return Status::OK();
  }

  const FileList& files;
  std::vector<RowIdRecord> records;  // One for each file, and one for each inlined table.
  bool is_complete;
  Memo<IntervalIndex> index;
  Memos<IntervalIndex> inlined_runs;
  Memo<prune::Evidence> row_id_evidence;
  Memo<prune::Evidence> snapshot_evidence;
};

void RowIds::Inherit(const RowIds& earlier) {
  const auto take = [&](int64_t old, const RowIdRecord& record) {
    const FileList& list = earlier.files_;
    const int64_t file = files_.Find(list.Int(old, FileRow::kDataFileId),
                                     list.rows().files.Text(old, FileRow::kPath),
                                     list.Int(old, FileRow::kBytes), old);
    if (file >= 0 && record.origin == Origin::kFile &&
        files_.identity(file) == list.identity(old)) {
      inherited_.emplace_back(file, record);
    }
  };
  if (const KnowledgePtr known = earlier.known_.Get()) {
    for (int64_t old = 0; old < earlier.files_.num_data_files(); ++old)
      take(old, known->records[old]);
  } else {
    for (const auto& [old, record] : earlier.inherited_) take(old, record);
  }
}

Status Renumbered(std::string_view table) {
  return Error(
      ErrorKind::kRowId, "DuckDB has merged files of ", table,
      " since it was opened, in a way that gives row ids to other rows; refresh the table, "
      "and look up again any ids that you kept. An index on rowid prevents this");
}

Status RowIds::CheckKept() const {
  return renumbered_ ? Renumbered(files_.rows().table.name()) : Status::OK();
}

Result<RowIds::KnowledgePtr> RowIds::Known(Operation& operation) const {
  return known_.GetOrMake([&]() -> Result<KnowledgePtr> {
    ARROW_ASSIGN_OR_RAISE(auto stored, LoadRecords(files_, operation));
    auto records = std::move(stored).value_or(std::vector<RowIdRecord>());
    records.resize(files_.size());
    for (const auto& [file, record] : inherited_) {
      if (records[file].origin == Origin::kUnknown) records[file] = record;
    }
    for (int64_t file = files_.num_data_files(); file < files_.size(); ++file) {
      records[file] = {Origin::kCatalog, true, true,
                       CoverIds(InlinedIds(files_.inlined_rows(file)))};
    }
    return std::make_shared<const Knowledge>(files_, std::move(records));
  });
}

Result<std::vector<RowIdRecord>> RowIds::Examine(std::span<const int64_t> files, bool thorough,
                                                 Operation& operation) const {
  std::vector<RowIdRecord> records(files.size());
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kIo, std::ssize(files), operation.runtime().io.size(),
      [&](int64_t i) -> Status {
        ARROW_ASSIGN_OR_RAISE(const table::DataFile file, files_.Stored(files[i]));
        return ExamineFile(file, thorough, operation).Value(&records[i]);
      }));
  return records;
}

Result<RowIds::KnowledgePtr> RowIds::Learn(std::span<const int64_t> files,
                                           Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(KnowledgePtr known, Known(operation));
  if (known->is_complete) return known;
  std::vector<int64_t> missing;
  std::ranges::copy_if(files, std::back_inserter(missing),
                       [&](int64_t file) { return !known->Knows(file); });
  if (missing.empty()) return known;
  ARROW_ASSIGN_OR_RAISE(auto learned, Examine(missing, false, operation));
  // Another thread may have learned meanwhile. If it still does, one of us only learns again.
  std::vector<RowIdRecord> records = known_.Get()->records;
  for (const int64_t file : files) {
    if (records[file].origin == Origin::kUnknown) records[file] = known->records[file];
  }
  for (size_t i = 0; i < missing.size(); ++i) records[missing[i]] = std::move(learned[i]);
  known = std::make_shared<const Knowledge>(files_, std::move(records));
  known_.Set(known);
  return known;
}

Result<std::shared_ptr<const prune::Evidence>> RowIds::FileEvidence(
    const filter::ColumnPath& path, std::span<const int64_t> undecided,
    Operation& operation) const {
  const auto meta = files_.schema()->meta_column(path.indices[0]);
  if (meta == table::MetaColumn::kRowId) {
    ARROW_RETURN_NOT_OK(CheckKept());
    ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Learn(undecided, operation));
    return known->row_id_evidence.GetOrMake([&] { return known->RowIdEvidence(); });
  }
  if (meta != table::MetaColumn::kSnapshotId || files_.rows().mappings.size() == 0) return nullptr;
  std::vector<int64_t> added;
  std::ranges::copy_if(undecided, std::back_inserter(added), [&](int64_t file) {
    return !files_.is_inlined(file) && files_.mapping(file) != nullptr;
  });
  if (added.empty()) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Learn(added, operation));
  return known->snapshot_evidence.GetOrMake([&] { return known->SnapshotEvidence(); });
}

Status RowIds::NoteGaps(const filter::ColumnPath& path, std::vector<std::string>& notes,
                        Operation& operation) const {
  if (files_.schema()->meta_column(path.indices[0]) != table::MetaColumn::kRowId)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Known(operation));
  const int64_t lacking =
      files_.size() - std::ranges::count(known->records, Origin::kCatalog, &RowIdRecord::origin);
  if (lacking > 0) {
    notes.push_back(Concat(lacking, " of ", files_.num_data_files(),
                           " files have no record of their row ids, so each new handle opens them; "
                           "an index on rowid records them."));
  }
  return Status::OK();
}

Status RowIds::Search(const Knowledge& known, std::span<const int64_t> row_ids,
                      std::span<table::RowAddress> addresses, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const auto index, known.index.GetOrMake([&] {
    return Result(std::make_shared<IntervalIndex>(known.AllRanges()));
  }));
  std::vector<FileSearch> searches;
  std::map<int64_t, size_t> search_of_file;
  index->Find(row_ids, [&](const IntervalIndex::Entry& range, std::span<const int64_t> ids) {
    const auto [place, is_new] = search_of_file.emplace(range.tag, searches.size());
    if (is_new) searches.push_back({.file = range.tag});
    searches[place->second].ids.push_back(ids);
  });
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kCpu, std::ssize(searches), operation.runtime().cpu.size() - 1,
      [&](int64_t i) { return known.SearchFile(searches[i], operation); }));
  for (const FileSearch& search : searches) {
    for (const Candidate& row : search.found) {
      table::RowAddress& address = addresses[row.id - row_ids.data()];
      if (address.file >= 0 && (address.file != search.file || address.position != row.position)) {
        return Error(ErrorKind::kRowId, "the row id ", *row.id, " names more than one row of ",
                     files_.rows().table.name(), ", in ", files_.path(address.file), " and ",
                     files_.path(search.file), "; a filter on rowid gives them all, and writing ",
                     "them anew gives each an id of its own");
      }
      address = {search.file, row.position};
    }
  }
  return Status::OK();
}

Result<std::vector<table::RowAddress>> RowIds::Locate(std::span<const int64_t> row_ids,
                                                      Operation& operation) const {
  ARROW_RETURN_NOT_OK(CheckKept());
  std::vector<table::RowAddress> addresses(row_ids.size());
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Known(operation));
  ARROW_RETURN_NOT_OK(Search(*known, row_ids, addresses, operation));
  if (known->is_complete || row_ids.empty()) return addresses;
  // Any other id has one live row, so the unknown files matter only if some row was not found.
  if (row_ids.back() < kFirstProvisionalId &&
      std::ranges::none_of(addresses, [](const table::RowAddress& row) { return row.file < 0; })) {
    return addresses;
  }
  std::vector<int64_t> every_file(files_.size());
  std::iota(every_file.begin(), every_file.end(), 0);
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr all, Learn(every_file, operation));
  ARROW_RETURN_NOT_OK(Search(*all, row_ids, addresses, operation));
  return addresses;
}

Result<RowIdRecord> RowIds::RecordOf(int64_t file, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Known(operation));
  if (known->Knows(file)) return known->records[file];
  ARROW_ASSIGN_OR_RAISE(const table::DataFile stored, files_.Stored(file));
  return ExamineFile(stored, false, operation);
}

Result<bool> RowIds::MayShareIds(int64_t file, int64_t other, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Known(operation));
  if (!known->Knows(file) || !known->Knows(other)) return true;
  Interval own;
  Interval others_own;
  for (const Interval& range : known->Ranges(file, own)) {
    for (const Interval& others : known->Ranges(other, others_own)) {
      if (range.Overlaps(others)) return true;
    }
  }
  return false;
}

Result<std::vector<int64_t>> RowIds::IdsAt(int64_t file, std::vector<int64_t> positions,
                                           Operation& operation) const {
  if (files_.is_inlined(file)) {
    for (int64_t& row : positions) row = files_.inlined_rows(file).Int(row, InlinedRow::kRowId);
    return positions;
  }
  ARROW_ASSIGN_OR_RAISE(const table::DataFile stored, files_.Stored(file));
  ARROW_ASSIGN_OR_RAISE(const RowIdRecord record, RecordOf(file, operation));
  if (!record.embeds_row_ids) {
    for (int64_t& position : positions) position += stored.first_row_id;
    return positions;
  }
  ARROW_ASSIGN_OR_RAISE(const auto ids, ReadRowIds(stored, operation));
  for (int64_t& position : positions) position = ids[position];
  return positions;
}

Result<int64_t> RowIds::Record(Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const KnowledgePtr known, Known(operation));
  std::vector<int64_t> lacking;
  for (int64_t file = 0; file < files_.num_data_files(); ++file) {
    if (known->records[file].origin != Origin::kCatalog) lacking.push_back(file);
  }
  ARROW_ASSIGN_OR_RAISE(auto examined, Examine(lacking, true, operation));
  std::vector<RecordedFile> recorded;
  recorded.reserve(lacking.size());
  for (const int64_t file : lacking) {
    recorded.push_back({files_.Int(file, FileRow::kDataFileId),
                        std::string(files_.rows().files.Text(file, FileRow::kPath)),
                        files_.Int(file, FileRow::kBytes), &examined[recorded.size()]});
  }
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, files_.rows().catalog.BeginWrite());
    ARROW_RETURN_NOT_OK(StoreRecords(transaction, files_.rows().table.id, recorded));
    ARROW_ASSIGN_OR_RAISE(const bool stored, transaction.MayUseTable(kRowIdTable));
    if (!stored) {
      return Error(ErrorKind::kCatalog, "the role may not create or change the table ", kRowIdTable,
                   "; index rowid once as the catalog's owner");
    }
    ARROW_RETURN_NOT_OK(RemoveStrayRecords(transaction));
    ARROW_RETURN_NOT_OK(transaction.Commit());
  }
  std::vector<RowIdRecord> records = known->records;
  for (size_t i = 0; i < lacking.size(); ++i) {
    records[lacking[i]] = std::move(examined[i]);
    records[lacking[i]].origin = Origin::kCatalog;
  }
  known_.Set(std::make_shared<const Knowledge>(files_, std::move(records)));
  return std::ssize(lacking);
}

}  // namespace skipstone::ducklake
