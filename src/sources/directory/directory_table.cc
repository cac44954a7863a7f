#include "sources/directory/directory_table.h"

#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "base/memo.h"
#include "format/parquet/parquet.h"
#include "io/address.h"
#include "io/folder.h"
#include "io/listing.h"
#include "io/wire.h"
#include "prune/judge.h"
#include "runtime/operation.h"
#include "sources/directory/directory_schema.h"
#include "sources/directory/listing_id.h"
#include "sources/directory/partition_column.h"
#include "sources/directory/partitions.h"
#include "table/row_numbering.h"
#include "table/table_indexes.h"

namespace skipstone::directory {
namespace {

// The deepest folder that holds all that the sources can name, ending in a slash.
std::string CommonRoot(const std::string& base, const io::SourceRoots& origins) {
  std::string root;
  for (const io::SourceRoots::Root& each : origins.roots) {
    std::string folder = io::IsAbsolute(each.spelled) ? each.spelled : base + each.spelled;
    if (!root.empty()) folder.erase(std::ranges::mismatch(folder, root).in1, folder.end());
    root = folder.substr(0, folder.rfind('/') + 1);
  }
  return root;
}

// What that will be for an object store's `source`, going by its looks.
std::string LikelyRoot(const std::string& source) {
  const size_t wildcard = source.find('*');
  if (wildcard == source.npos && !source.ends_with(".parquet"))
    return io::AbsoluteFolder("", source);
  return source.substr(0, source.rfind('/', wildcard) + 1);
}

index::IndexPlace PlaceOf(const DirectorySpec& spec, std::string root) {
  return index::IndexPlace::OfDirectory(
      std::move(root), spec.index_dir.empty() ? "" : io::AbsoluteFolder(spec.base, spec.index_dir));
}

// The index folder is known only once the files are. In an object store the likely one is listed
// meanwhile, which saves a wait, and the listing of the files shows if the former one is there.
Result<index::IndexView::Ptr> ListFilesAndIndexes(const DirectorySpec& spec,
                                                  io::ListedSources& listed, Operation& operation) {
  std::optional<index::IndexPlace> likely;
  if (!spec.sources.empty() && io::IsRemote(spec.sources[0])) {
    likely = PlaceOf(spec, LikelyRoot(spec.sources[0]));
    operation.NoteRemote();
  }
  index::IndexListing segments;
  ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kIo, likely ? 2 : 1, 1, [&](int64_t i) {
    if (i == 0) {
      return io::ListSources(spec.sources, spec.base, io::LoneFile::kTrust, operation)
          .Value(&listed);
    }
    segments = index::ListIndexPlace(*likely, operation, /*with_former=*/false);
    return Status::OK();
  }));
  index::IndexPlace place = PlaceOf(spec, CommonRoot(spec.base, listed.origins));
  const auto folders = listed.folders_in.find(place.root);
  const bool with_former =
      folders == listed.folders_in.end() || folders->second.contains(index::kIndexFolderName);
  if (place != likely) {
    segments = index::ListIndexPlace(place, operation, with_former);
  } else if (with_former && !place.former.empty()) {
    const index::IndexListing former = index::ListIndexPlace({.folder = place.former}, operation);
    std::ranges::copy(former.files, std::back_inserter(segments.files));
    std::ranges::copy(former.failures, std::back_inserter(segments.failures));
  }
  const auto identity = [&](int64_t file) { return listed.files[file]; };
  return index::IndexView::From(std::move(place), segments, std::ssize(listed.files), identity,
                                operation);
}

class DirectoryState final : public table::TableState, public table::EvidenceSource {
 public:
  DirectoryState(DirectorySpec spec, std::string root, std::vector<io::FileIdentity> files,
                 std::shared_ptr<const table::TableSchema> schema,
                 std::vector<PartitionColumn> partitions)
      : spec_(std::move(spec)),
        root_(std::move(root)),
        files_(std::move(files)),
        schema_(std::move(schema)),
        partitions_(std::move(partitions)),
        numbering_(std::ssize(files_), *schema_,
                   [this](int64_t first, std::span<int64_t> rows, Operation& operation) {
                     return CountRows(first, rows, operation);
                   }) {}

  std::string_view format() const override { return kFormat; }
  const std::shared_ptr<const table::TableSchema>& schema() const override { return schema_; }
  int64_t num_files() const override { return std::ssize(files_); }
  io::FileIdentity identity(int64_t index) const override { return files_[index]; }

  Result<table::DataFile> File(int64_t index, Operation& /*operation*/) const override {
    table::DataFile file{.identity = files_[index], .format = parquet::Format()};
    if (const auto rows = numbering_.RowsOf(index)) {
      file.first_row_id = rows->begin;
      file.num_rows = file.live_rows = rows->size();
    }
    for (const PartitionColumn& partition : partitions_) {
      if (auto given = partition.ValueFor(index)) file.constants.push_back(*std::move(given));
    }
    return file;
  }

  std::vector<const table::EvidenceSource*> own_evidence() const override {
    return {this, &numbering_};
  }

  index::IndexPlace index_place() const override {
    index::IndexPlace place = PlaceOf(spec_, root_);
    for (const std::string& source : spec_.sources) {
      const std::string whole = io::AbsoluteFolder(spec_.base, source);
      place.selection += whole.starts_with(root_) ? whole.substr(root_.size()) : whole;
    }
    return place;
  }

  bool IsGivenByPaths(int column) const override {
    return std::ranges::count(partitions_, column, &PartitionColumn::column) > 0;
  }

  std::string evidence_name() const override { return "path"; }

  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(
      const filter::ColumnPath& column, std::span<const int64_t> /*undecided*/,
      Operation& /*operation*/) const override {
    const int index = column.indices[0];
    if (schema_->meta_column(index) == table::MetaColumn::kFilename) {
      return of_files_[index].GetOrSet([&] {
        return table::FilenameEvidence(num_files(), [&](int64_t i) { return files_[i].path; });
      });
    }
    const PartitionColumn* const partition = PartitionOf(column);
    if (partition == nullptr) return nullptr;
    return of_files_[index].GetOrSet([&] {
      std::vector<int64_t> all(files_.size());
      std::iota(all.begin(), all.end(), 0);
      return partition->MakeEvidence(all);
    });
  }

  // Judges each partition once, however many files it has.
  Result<std::optional<prune::RowSelection>> Narrow(const filter::BoundFilter& filter,
                                                    Operation& /*operation*/) const override {
    const auto is_partition = [&](const auto& column) { return PartitionOf(column) != nullptr; };
    if (std::ranges::none_of(filter.columns, is_partition)) return std::nullopt;
    const auto starts = partition_starts_.GetOrSet([&] { return FindPartitionStarts(); });
    constexpr int64_t kFewestFilesEach = 4;  // Below that, it saves less than it costs.
    const int64_t count = std::ssize(*starts);
    if (count * kFewestFilesEach > num_files()) return std::nullopt;

    prune::FilterEvidence evidence(filter.columns.size());
    for (size_t i = 0; i < evidence.size(); ++i) {
      if (const PartitionColumn* const partition = PartitionOf(filter.columns[i])) {
        evidence[i].push_back(of_partitions_[partition->column()].GetOrSet(
            [&] { return partition->MakeEvidence(*starts); }));
      }
    }
    const std::vector<prune::Verdict> verdicts = prune::Judge(filter.conjuncts, evidence, count);
    prune::RowSelection left;
    for (int64_t i = 0; i < count; ++i) {
      if (verdicts[i] == prune::Verdict::kNone) continue;
      left.Append({(*starts)[i], i + 1 < count ? (*starts)[i + 1] : num_files(),
                   verdicts[i] == prune::Verdict::kAll});
    }
    return left;
  }

  Result<bool> LearnRowIds(int64_t files, Operation& operation) const override {
    return numbering_.Learn(files, operation);
  }

  const table::RowLocator* locator() const override { return &numbering_; }

  void Describe(TableInfo& info) const override {
    for (const PartitionColumn& partition : partitions_) {
      if (partition.is_shadowed()) continue;
      info.partition_columns.push_back(schema_->columns()[partition.column()].field->name());
    }
  }

  Result<table::TableState::Ptr> Refresh(Operation& operation) const override {
    return OpenDirectory(spec_, operation);
  }

  void Write(io::WireWriter& out) const override {
    out.Int(std::ssize(spec_.sources));
    for (const std::string& source : spec_.sources) out.String(source);
    out.String(spec_.base);
    out.Schema(spec_.schema);
    out.Int(spec_.union_by_name);
    out.String(spec_.index_dir);
    out.String(root_);
    out.Int(num_files());
    for (const io::FileIdentity& file : files_) out.Identity(file);
    schema_->Write(out);
    out.Int(std::ssize(partitions_));
    for (const PartitionColumn& partition : partitions_) partition.Write(out);
  }

 private:
  // From zone maps, or else from footers.
  Status CountRows(int64_t first, std::span<int64_t> rows, Operation& operation) const {
    const index::IndexView::Ptr indexed = indexes().view(operation);
    std::vector<int64_t> unknown;
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      rows[i] = indexed->RowsOf(first + i, operation).value_or(-1);
      if (rows[i] < 0) unknown.push_back(i);
    }
    return operation.ParallelFor(runtime::Pool::kIo, std::ssize(unknown), 0, [&](int64_t i) {
      io::InputFile input(files_[first + unknown[i]], operation);
      ARROW_ASSIGN_OR_RAISE(const auto summary, parquet::Summarize(input));
      rows[unknown[i]] = summary.num_rows;
      return Status::OK();
    });
  }

  const PartitionColumn* PartitionOf(const filter::ColumnPath& column) const {
    const auto found = std::ranges::find(partitions_, column.indices[0], &PartitionColumn::column);
    return found == partitions_.end() ? nullptr : &*found;
  }

  // The first of each run of files that agree in all their partition values.
  std::vector<int64_t> FindPartitionStarts() const {
    std::vector<int64_t> starts;
    for (int64_t file = 0; file < num_files(); ++file) {
      const auto changes = [&](const PartitionColumn& partition) {
        return partition.Changes(file);
      };
      if (std::ranges::any_of(partitions_, changes)) starts.push_back(file);
    }
    return starts;
  }

  DirectorySpec spec_;
  std::string root_;
  std::vector<io::FileIdentity> files_;
  std::shared_ptr<const table::TableSchema> schema_;
  std::vector<PartitionColumn> partitions_;
  table::RowNumbering numbering_;
  Memo<std::vector<int64_t>> partition_starts_;
  Memos<prune::Evidence> of_partitions_;  // Both by column.
  Memos<prune::Evidence> of_files_;
};

}  // namespace

Result<table::TableState::Ptr> OpenDirectory(DirectorySpec spec, Operation& operation) {
  if (spec.schema && spec.union_by_name) {
    return Error(ErrorKind::kArgument, "give either a schema or union_by_name, not both");
  }
  for (std::string& source : spec.sources) {
    ARROW_ASSIGN_OR_RAISE(source, io::ExpandPath(source));
  }
  if (!spec.index_dir.empty()) {
    ARROW_ASSIGN_OR_RAISE(spec.index_dir, io::ExpandPath(spec.index_dir));
  }
  io::ListedSources listed;
  ARROW_ASSIGN_OR_RAISE(index::IndexView::Ptr indexes,
                        ListFilesAndIndexes(spec, listed, operation));
  const std::vector<io::FileIdentity>& files = listed.files;

  // With a given schema, a footer is read only if a folder's name is in doubt.
  std::shared_ptr<arrow::Schema> stored;
  const auto read_schema = [&] {
    if (stored) return Status::OK();
    const auto read = spec.union_by_name ? SchemaOfAllFiles : SchemaOfFirstFile;
    return read(std::span(files).first(spec.schema ? 1 : files.size()), *indexes, operation)
        .Value(&stored);
  };
  const auto is_stored = [&](const std::string& name) -> Result<bool> {
    ARROW_RETURN_NOT_OK(read_schema());
    return !stored->GetAllFieldIndices(name).empty();
  };
  if (!spec.schema) ARROW_RETURN_NOT_OK(read_schema());
  const std::shared_ptr<arrow::Schema> schema = spec.schema ? spec.schema : stored;

  std::vector<table::Column> columns;
  for (const auto& field : schema->fields()) columns.push_back(table::Column::FromField(field));
  const std::vector<PathKey> keys = FindPartitionKeys(listed);
  for (const PathKey& key : keys) {
    if (!schema->GetAllFieldIndices(key.name).empty()) continue;
    columns.push_back(table::Column::FromField(arrow::field(key.name, InferPartitionType(key))));
  }
  auto table = std::make_shared<table::TableSchema>(
      table::TableRules(), std::move(columns), schema->metadata(),
      table::ListingFacts{ListingId(files), !spec.schema && !spec.union_by_name});
  ARROW_ASSIGN_OR_RAISE(auto partitions,
                        PartitionColumn::Bind(keys, *table->arrow_schema(), is_stored));
  std::string root = CommonRoot(spec.base, listed.origins);
  auto state =
      std::make_shared<DirectoryState>(std::move(spec), std::move(root), std::move(listed.files),
                                       std::move(table), std::move(partitions));
  state->indexes().Adopt(std::move(indexes));
  return state;
}

Result<table::TableState::Ptr> ReadDirectory(io::WireReader& in) {
  DirectorySpec spec;
  spec.sources.resize(in.Count());
  for (std::string& source : spec.sources) source = in.String();
  spec.base = in.String();
  spec.schema = in.Schema();
  spec.union_by_name = in.Int() != 0;
  spec.index_dir = in.String();
  std::string root = in.String();
  std::vector<io::FileIdentity> files(in.Count());
  for (io::FileIdentity& file : files) file = in.Identity();
  auto schema = table::TableSchema::Read(in);
  std::vector<PartitionColumn> partitions(in.Count());
  for (PartitionColumn& partition : partitions)
    partition = PartitionColumn::Read(in, std::ssize(files));
  ARROW_RETURN_NOT_OK(in.Finish());
  return std::make_shared<DirectoryState>(std::move(spec), std::move(root), std::move(files),
                                          std::move(schema), std::move(partitions));
}

}  // namespace skipstone::directory
