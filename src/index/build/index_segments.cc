#include "index/build/index_segments.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <string>
#include <unordered_set>
#include <utility>

#include "index/zones.h"
#include "io/folder.h"
#include "io/listing.h"
#include "scan/group_columns.h"
#include "table/table_indexes.h"

namespace skipstone::index {
namespace {

constexpr int64_t kSegmentBytes = int64_t{32} << 20;
constexpr int64_t kSmallSegmentBytes = kSegmentBytes / 8;

// Into the first of the table's folders that may be written to.
Status PublishInPlace(const StoredIndex& index, std::span<const FileRecord> records,
                      Operation& operation) {
  const IndexPlace& place = index.view->place();
  const auto publish = [&](const std::string& folder) {
    return PublishSegment(place, folder, index.definition, records, operation);
  };
  Status status = Corrupt(place.root, ": there is no folder beside it for its indexes");
  if (!place.folder.empty()) {
    status = publish(place.folder);
    if (status.ok() || !IsForbidden(place.folder, status)) return status;
  }
  if (index.view->uses_former_place()) {
    Status stayed = publish(place.former);
    if (stayed.ok() || !IsForbidden(place.former, stayed)) return stayed;
  }
  if (place.spare.empty() || index.is_shared_work) return status;
  operation.Log(Concat(status.message(), "; they are kept in ", place.spare));
  return publish(place.spare);
}

// Collects records, and publishes a segment whenever they fill one.
class SegmentWriter {
 public:
  SegmentWriter(const StoredIndex& index, Operation& operation)
      : index_(index), operation_(operation) {}

  Status Add(FileRecord record) {
    bytes_ += record.bytes();
    if (record.schema && (records_.empty() || records_.back().schema != record.schema)) {
      bytes_ += std::ssize(*record.schema);
    }
    records_.push_back(std::move(record));
    return bytes_ < kSegmentBytes ? Status::OK() : Publish();
  }

  // An index lives in its segments, so there is always one.
  Status Finish() { return records_.empty() && published_ ? Status::OK() : Publish(); }

 private:
  Status Publish() {
    const std::string& refusal = index_.view->place().refusal;
    if (!refusal.empty()) return Error(ErrorKind::kArgument, refusal);
    published_ = true;
    bytes_ = 0;
    Status status = PublishInPlace(index_, std::exchange(records_, {}), operation_);
    if (status.ok()) return status;
    return status.WithMessage(status.message(), "; index_dir can put indexes in another folder");
  }

  const StoredIndex& index_;
  Operation& operation_;
  std::vector<FileRecord> records_;
  int64_t bytes_ = 0;
  bool published_ = false;
};

// Whether the column's values follow from the file's identity and the column's alone. Paths can be
// spelt in several ways, and a lake matches columns without ids by their changing positions.
bool HasFixedValues(const table::TableSchema& schema, const table::OpenedFile& file,
                    const filter::ColumnPath& column) {
  const table::DataFile& data = *file.file();
  if (schema.rules().matching == table::ColumnMatching::kFieldId) {
    return data.mapping || file.reader().schema()->has_field_ids();
  }
  return std::ranges::count(data.constants, column.indices[0], &table::GivenColumn::column) == 0;
}

Status AddValues(const table::OpenedFile& file, RecordBuilder& builder) {
  constexpr int64_t kBatchRows = 64 << 10;
  constexpr int64_t kBatchBytes = 4 << 20;
  const std::vector<int> only = {0};
  for (int group = 0; group < std::ssize(file.row_groups()); ++group) {
    scan::GroupColumns columns(file, group, Decoder::kTuned, format::Reach::kAll);
    const int64_t end = file.row_groups()[group].num_rows;
    for (Rows rows; rows.base < end; rows.base += rows.count) {
      ARROW_RETURN_NOT_OK(file.operation().Poll());
      ARROW_ASSIGN_OR_RAISE(const int64_t fit, columns.RowsThatFit(only, kBatchBytes));
      rows.count = std::min({fit, kBatchRows, end - rows.base});
      ArrayPtr values;
      ARROW_RETURN_NOT_OK(columns.Expect(only, rows));
      ARROW_RETURN_NOT_OK(
          columns.Read(only, rows, format::Form::kPlain, /*parallel=*/false, {&values, 1}));
      builder.Add(*values);
    }
  }
  return Status::OK();
}

struct BuiltRecord {
  FileRecord record;
  std::shared_ptr<const format::FileSchema> schema;
};

Result<BuiltRecord> BuildRecord(const table::TableState& table, const StoredIndex& index,
                                RecordBuilder builder, int64_t number, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(number, operation));
  io::FileIdentity recorded = index.view->place().Recorded(data.identity);
  if (data.identity.scope != 0) {
    io::FileIdentity stored = {.path = data.identity.path, .base = data.identity.base};
    ARROW_RETURN_NOT_OK(io::Identify(stored, operation));
    io::AwaitNextTick(stored);
    recorded.inode = RegisteredVersion(data.identity, stored);
  }
  io::AwaitNextTick(data.identity);
  const table::TableSchema& schema = *table.schema();
  ARROW_ASSIGN_OR_RAISE(
      const auto file,
      table::OpenedFile::Open(schema, std::make_shared<table::DataFile>(std::move(data)),
                              {&*index.column, 1}, operation));
  if (HasFixedValues(schema, *file, *index.column)) {
    const Status read = CatchExceptions([&] { return AddValues(*file, builder); });
    ARROW_RETURN_NOT_OK(file->reader().CheckUnchanged());
    ARROW_RETURN_NOT_OK(InFile(file->path(), read));
  }
  BuiltRecord built{builder.Finish()};
  built.record.identity = std::move(recorded);
  built.record.rows = file->reader().num_rows();
  if (schema.is_listing() && index.definition.kind == IndexKind::kZoneMap) {
    built.schema = file->reader().schema();
  }
  return built;
}

// A file that is not in this table may be in another snapshot, or match another glob.
bool IsGone(const IndexPlace& place, const io::FileIdentity& recorded, Operation& operation) {
  io::FileIdentity now{.path = place.PathOf(recorded)};
  if (!io::Identify(now, operation).ok()) return !io::MayExist(now.path, operation);
  return !io::CheckSameVersion(recorded, now).ok();
}

StoredIndexes ListIndexes(const table::TableState& table, bool check_all, Operation& operation) {
  table.indexes().Forget();
  StoredIndexes found{.view = table.indexes().view(operation)};
  std::map<std::string, StoredIndex> by_name;
  for (int64_t name = 0; name < std::ssize(found.view->names()); ++name) {
    const LoadedSegment& loaded = found.view->Load(name, operation);
    Status failure = loaded.failure;
    if (failure.ok() && check_all) {
      failure = ReadRecords(loaded, operation).status();
      if (!failure.ok()) found.view->Report(loaded, failure, operation);
    }
    if (!failure.ok() && !IsDamage(failure)) continue;
    io::InputFile input(loaded.identity, operation, std::nullopt);
    const Result<IndexDefinition> definition =
        loaded.segment ? loaded.segment->definition()
                       : Segment::ReadDefinition(loaded.identity.size, PartsOf(input));
    if (!definition.ok()) {
      found.nameless.push_back(&loaded);
      continue;
    }
    const auto [entry, is_new] = by_name.try_emplace(definition->name);
    StoredIndex& index = entry->second;
    if (is_new) {
      index = {found.view, *definition,
               table::FindIndexedColumn(*table.schema(), definition->column.steps)};
      if (index.column)
        index.definition.column = table::IdentifyColumn(*table.schema(), *index.column);
    }
    const bool is_current = failure.ok() && index.column && *definition == index.definition;
    (is_current ? index.current : index.obsolete).push_back(&loaded);
  }
  for (auto& [name, index] : by_name) found.indexes.push_back(std::move(index));
  return found;
}

}  // namespace

Result<std::vector<FileRecord>> ReadRecords(const LoadedSegment& loaded, Operation& operation) {
  io::InputFile input(loaded.identity, operation, std::nullopt);
  return loaded.segment->ReadRecords(PartsOf(input));
}

Status LeaveFormerPlace(const table::TableState& table, Operation& operation) {
  const IndexPlace place = table.index_place();
  if (place.former.empty() || place.folder.empty()) return Status::OK();
  if (IsForbidden(place.former, Status::OK())) return Status::OK();
  const IndexView::Ptr view =
      IndexView::List({.folder = place.former, .root = place.root}, 0, {}, operation);
  for (int64_t name = 0; name < std::ssize(view->names()); ++name) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    io::FileIdentity segment = {.path = view->path(name)};
    const auto bytes = [&]() -> Result<std::shared_ptr<arrow::Buffer>> {
      ARROW_RETURN_NOT_OK(io::Identify(segment, operation));
      return io::InputFile(segment, operation, std::nullopt).Read({0, segment.size});
    }();
    // Another process has moved it, or else it is reported when it is loaded.
    if (!bytes.ok()) continue;
    const Status copied =
        PublishCopy(place.folder, view->names()[name], std::string_view(**bytes), operation);
    if (!copied.ok()) return IsForbidden(place.folder, copied) ? Status::OK() : copied;
    ARROW_RETURN_NOT_OK(io::RemoveFile(segment.path, operation));
  }
  for (const std::string& path : view->leftovers())
    ARROW_RETURN_NOT_OK(io::RemoveFile(path, operation));
  RemoveFolderIfEmpty(place.former);
  return Status::OK();
}

Coverage StoredIndex::Cover() const {
  Coverage coverage = view->NoCoverage();
  for (const LoadedSegment* loaded : current) coverage.Add(*loaded);
  return coverage;
}

StoredIndexes FindIndexes(const table::TableState& table, bool check_all, Operation& operation) {
  // A segment that has vanished was most likely merged into one that a new listing shows.
  for (int listings_left = 4;; --listings_left) {
    StoredIndexes found = ListIndexes(table, check_all, operation);
    if (!found.view->is_outdated() || listings_left == 0) return found;
  }
}

Status CoverFiles(const table::TableState& table, const StoredIndex& index,
                  std::span<const int64_t> files, const std::function<Status()>& file_done,
                  Operation& operation) {
  // A wave's records are in memory together.
  constexpr int64_t kWaveFiles = 1024;
  constexpr int64_t kWaveBytes = int64_t{256} << 20;
  const RecordBuilder empty(index.definition, types::DomainOf(*index.column->type));
  SegmentWriter writer(index, operation);
  std::shared_ptr<const format::FileSchema> last_schema;
  std::shared_ptr<const std::string> packed;
  while (!files.empty()) {
    int64_t count = 0;
    for (int64_t bytes = 0; count < std::min(std::ssize(files), kWaveFiles); ++count) {
      if (bytes > kWaveBytes && count >= operation.runtime().cpu.size()) break;
      bytes += table.identity(files[count]).size;
    }
    std::vector<BuiltRecord> wave(count);
    ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kCpu, count, count, [&](int64_t i) {
      ARROW_ASSIGN_OR_RAISE(wave[i], BuildRecord(table, index, empty, files[i], operation));
      return file_done();
    }));
    for (BuiltRecord& built : wave) {
      if (built.schema != last_schema) {
        packed = std::make_shared<std::string>(built.schema->Pack());
        last_schema = built.schema;
      }
      built.record.schema = packed;
      ARROW_RETURN_NOT_OK(writer.Add(std::move(built.record)));
    }
    files = files.subspan(count);
  }
  return writer.Finish();
}

Status MergeSegments(const StoredIndex& index, int64_t least_small, Operation& operation) {
  const auto is_small = [](const LoadedSegment* loaded) {
    return loaded->identity.size < kSmallSegmentBytes;
  };
  const bool join = std::ranges::count_if(index.current, is_small) >= least_small;
  SegmentWriter writer(index, operation);
  std::unordered_set<std::string> seen;
  std::vector<std::string> replaced;
  for (const LoadedSegment* loaded : index.current) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    std::vector<bool> keep;
    std::vector<int64_t> times;
    bool changes = join && is_small(loaded);
    for (const Segment::Entry& entry : loaded->segment->entries()) {
      const int64_t file = loaded->file_of_entry[keep.size()];
      const io::FileIdentity& identity = file >= 0 ? index.view->recorded(file) : entry.identity;
      keep.push_back(file != LoadedSegment::kSuperseded && seen.insert(identity.Key('F')).second &&
                     (file >= 0 || !IsGone(index.view->place(), identity, operation)));
      times.push_back(identity.change_time_ns);
      changes |= !keep.back() || times.back() != entry.identity.change_time_ns;
    }
    if (!changes) continue;
    auto records = ReadRecords(*loaded, operation);
    // Another merge has the same segments in hand.
    if (!records.ok() && !io::MayExist(loaded->identity.path, operation)) return Status::OK();
    ARROW_RETURN_NOT_OK(InFile(loaded->identity.path, records.status()));
    for (size_t entry = 0; entry < keep.size(); ++entry) {
      (*records)[entry].identity.change_time_ns = times[entry];
      if (keep[entry]) ARROW_RETURN_NOT_OK(writer.Add(std::move((*records)[entry])));
    }
    replaced.push_back(loaded->identity.path);
  }
  if (replaced.empty()) return Status::OK();
  ARROW_RETURN_NOT_OK(writer.Finish());
  for (const std::string& path : replaced) ARROW_RETURN_NOT_OK(io::RemoveFile(path, operation));
  return Status::OK();
}

}  // namespace skipstone::index
