#include "directory/directory_table.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <utility>

#include "directory/directory_schema.h"
#include "directory/listing_id.h"
#include "directory/partitions.h"
#include "directory/row_numbering.h"
#include "io/address.h"
#include "io/folder.h"
#include "io/listing.h"
#include "io/operation.h"
#include "io/short_lock.h"
#include "io/wire.h"
#include "parquet/footer.h"
#include "table/table_indexes.h"

namespace skipstone {
namespace {

struct PartitionColumn {
  int column = 0;
  std::vector<bool> in_path;             // One per file.
  std::shared_ptr<arrow::Array> values;  // One per file.
};

// The keys that are columns of `schema`. A key whose values are not of the column's type is an
// error if `strict`. Otherwise it is taken for decoration, as `ts=2026-01` over a timestamp is.
Result<std::vector<PartitionColumn>> BindPartitions(const std::vector<PathKey>& keys,
                                                    const arrow::Schema& schema, bool strict) {
  std::vector<PartitionColumn> partitions;
  for (const PathKey& key : keys) {
    const int column = schema.GetFieldIndex(key.name);
    if (column < 0) continue;
    const auto& type = schema.field(column)->type();
    auto values = ParsePartitionValues(key, type);
    if (values.ok()) {
      partitions.push_back({column, key.in_path, *std::move(values)});
    } else if (strict) {
      return Error(ErrorKind::kSchema, "the directories named \"", key.name,
                   "=...\" do not fit the schema's ", *type, ": ", values.status().message());
    }
  }
  return partitions;
}

// The deepest folder that holds all that the sources can name, ending in a slash.
std::string RootOf(const DirectorySpec& spec, std::span<const FileIdentity> files) {
  std::string root;
  for (std::string source : spec.sources) {
    const std::string as_folder = source.ends_with('/') ? source : source + '/';
    const auto first = std::ranges::lower_bound(files, as_folder, {}, &FileIdentity::path);
    if (first != files.end() && first->path.starts_with(as_folder)) {
      source = as_folder;
    } else if (!std::ranges::binary_search(files, source, {}, &FileIdentity::path)) {
      source.resize(std::min(source.size(), source.find_first_of("*?[")));
    }
    if (!IsAbsolute(source)) source.insert(0, spec.base);
    if (!root.empty()) source.erase(std::ranges::mismatch(source, root).in1, source.end());
    root = source.substr(0, source.rfind('/') + 1);
  }
  return root;
}

IndexPlace PlaceOf(const DirectorySpec& spec, std::span<const FileIdentity> files) {
  std::string root = RootOf(spec, files);
  return {spec.index_dir.empty() ? root + std::string(kIndexFolderName)
                                 : AbsoluteFolder(spec.base, spec.index_dir),
          std::move(root)};
}

// The index folder is known only once the files are. In an object store the likely one is listed
// meanwhile, which saves a wait.
Result<IndexView::Ptr> ListFilesAndIndexes(const DirectorySpec& spec,
                                           std::vector<FileIdentity>& files, Operation& operation) {
  std::string likely;
  if (!spec.sources.empty() && IsRemote(spec.sources[0])) {
    // Without files, a source counts as a glob or a file's name.
    const std::string& source = spec.sources[0];
    const bool is_folder = !source.ends_with(".parquet") && source.find('*') == source.npos;
    const FileIdentity inside = {.path = AbsoluteFolder("", source)};
    likely = PlaceOf(spec, {&inside, is_folder ? 1U : 0U}).folder;
    operation.NoteRemote();
  }
  Result<std::vector<FileIdentity>> segments;
  ARROW_RETURN_NOT_OK(operation.ParallelFor(Pool::kIo, likely.empty() ? 1 : 2, 1, [&](int64_t i) {
    if (i == 0) return ListFiles(spec.sources, spec.base, operation).Value(&files);
    segments = ListFolder(likely, operation);
    return Status::OK();
  }));
  IndexPlace place = PlaceOf(spec, files);
  if (place.folder != likely) segments = ListFolder(place.folder, operation);
  const auto identity = [&](int64_t file) { return files[file]; };
  return IndexView::From(std::move(place), segments, std::ssize(files), identity, operation);
}

class DirectoryState final : public TableState, public EvidenceSource {
 public:
  DirectoryState(DirectorySpec spec, std::vector<FileIdentity> files,
                 std::shared_ptr<const TableSchema> schema, std::vector<PartitionColumn> partitions)
      : spec_(std::move(spec)),
        files_(std::move(files)),
        schema_(std::move(schema)),
        partitions_(std::move(partitions)),
        numbering_(files_, *schema_, indexes()) {}

  const std::shared_ptr<const TableSchema>& schema() const override { return schema_; }
  int64_t num_files() const override { return std::ssize(files_); }
  FileIdentity identity(int64_t index) const override { return files_[index]; }

  Result<DataFile> File(int64_t index, Operation& /*operation*/) const override {
    DataFile file{.identity = files_[index]};
    if (const auto rows = numbering_.RowsOf(index)) {
      file.first_row_id = rows->begin;
      file.num_rows = file.live_rows = rows->size();
    }
    for (const PartitionColumn& partition : partitions_) {
      if (!partition.in_path[index]) continue;
      file.constants.push_back({partition.column, partition.values->Slice(index, 1)});
    }
    return file;
  }

  std::vector<const EvidenceSource*> own_evidence() const override { return {this, &numbering_}; }

  IndexPlace index_place() const override { return PlaceOf(spec_, files_); }

  bool IsGivenByPaths(int column) const override {
    return std::ranges::count(partitions_, column, &PartitionColumn::column) > 0;
  }

  std::string evidence_name() const override { return "path"; }

  Result<std::shared_ptr<const Evidence>> FileEvidence(const ColumnPath& column,
                                                       std::span<const int64_t> /*undecided*/,
                                                       Operation& /*operation*/) const override {
    const int index = column.indices[0];
    {
      const ShortLock lock(this);
      if (const auto known = evidence_.find(index); known != evidence_.end()) return known->second;
    }
    std::shared_ptr<Evidence> evidence = MakeEvidence(index);
    if (evidence) evidence->Summarize();
    const ShortLock lock(this);
    return evidence_[index] = std::move(evidence);
  }

  Result<bool> LearnRowIds(int64_t files, Operation& operation) const override {
    return numbering_.Learn(files, operation);
  }

  Result<std::vector<RowAddress>> Locate(std::span<const int64_t> row_ids,
                                         Operation& operation) const override {
    return numbering_.Locate(row_ids, operation);
  }

  void NoteFooter(int64_t index, const Footer& footer, Operation& operation) const override {
    if (spec_.schema || spec_.union_by_name) return;
    {
      const ShortLock lock(this);
      if (footer.shared_schema() == without_extras_) return;
    }
    if (const std::string extra = FindExtraColumn(*schema_, footer.schema()); !extra.empty()) {
      operation.Warn(
          "extra column",
          Concat(files_[index].path, " has a column \"", extra,
                 "\" that the first file "
                 "lacks, and it is left out; open the table with union_by_name to get it"));
      return;
    }
    const ShortLock lock(this);
    without_extras_ = footer.shared_schema();
  }

  void Describe(TableInfo& info) const override {
    for (const PartitionColumn& partition : partitions_) {
      info.partition_columns.push_back(schema_->columns()[partition.column].field->name());
    }
  }

  Result<std::shared_ptr<const TableState>> Refresh(Operation& operation) const override {
    return OpenDirectory(spec_, operation);
  }

  void Write(WireWriter& out) const override {
    out.String(kDirectoryState);
    out.Int(std::ssize(spec_.sources));
    for (const std::string& source : spec_.sources) out.String(source);
    out.String(spec_.base);
    out.Schema(spec_.schema);
    out.Int(spec_.union_by_name);
    out.String(spec_.index_dir);
    out.Int(num_files());
    for (const FileIdentity& file : files_) out.Identity(file);
    schema_->Write(out);
  }

 private:
  std::shared_ptr<Evidence> MakeEvidence(int column) const {
    if (schema_->meta_column(column) == MetaColumn::kFilename) {
      auto evidence = std::make_shared<Evidence>(Domain::kBytes, num_files());
      for (int64_t i = 0; i < num_files(); ++i) {
        evidence->facts[i] = Evidence::kNoNulls;
        evidence->SetMin(i, std::string_view(files_[i].path));
        evidence->SetMax(i, std::string_view(files_[i].path));
      }
      return evidence;
    }
    const auto partition = std::ranges::find(partitions_, column, &PartitionColumn::column);
    if (partition == partitions_.end()) return nullptr;
    auto evidence = std::make_shared<Evidence>(DomainOf(*partition->values->type()), num_files());
    for (int64_t i = 0; i < num_files(); ++i) {
      if (partition->in_path[i]) evidence->SetConstant(i, *partition->values, i);
    }
    return evidence;
  }

  DirectorySpec spec_;
  std::vector<FileIdentity> files_;
  std::shared_ptr<const TableSchema> schema_;
  std::vector<PartitionColumn> partitions_;
  RowNumbering numbering_;
  // Under a ShortLock.
  mutable std::map<int, std::shared_ptr<const Evidence>> evidence_;
  mutable std::shared_ptr<const FileSchema> without_extras_;
};

Result<std::shared_ptr<const TableState>> MakeState(DirectorySpec spec,
                                                    std::vector<FileIdentity> files,
                                                    const std::vector<PathKey>& keys,
                                                    std::shared_ptr<const TableSchema> schema) {
  ARROW_ASSIGN_OR_RAISE(auto partitions,
                        BindPartitions(keys, *schema->arrow_schema(), spec.schema != nullptr));
  return std::make_shared<DirectoryState>(std::move(spec), std::move(files), std::move(schema),
                                          std::move(partitions));
}

}  // namespace

Result<std::shared_ptr<const TableState>> OpenDirectory(DirectorySpec spec, Operation& operation) {
  if (spec.schema && spec.union_by_name) {
    return Error(ErrorKind::kArgument, "give either a schema or union_by_name, not both");
  }
  for (std::string& source : spec.sources) {
    ARROW_ASSIGN_OR_RAISE(source, ExpandPath(source));
  }
  if (!spec.index_dir.empty()) {
    ARROW_ASSIGN_OR_RAISE(spec.index_dir, ExpandPath(spec.index_dir));
  }
  std::vector<FileIdentity> files;
  ARROW_ASSIGN_OR_RAISE(IndexView::Ptr indexes, ListFilesAndIndexes(spec, files, operation));
  std::shared_ptr<arrow::Schema> schema = spec.schema;
  if (!schema) {
    ARROW_ASSIGN_OR_RAISE(schema, SchemaOfFiles(files, spec.union_by_name, *indexes, operation));
  }

  std::vector<Column> columns;
  for (const auto& field : schema->fields()) columns.push_back(Column::FromField(field));
  const std::vector<PathKey> keys = FindPartitionKeys(files);
  for (const PathKey& key : keys) {
    if (!schema->GetAllFieldIndices(key.name).empty()) continue;
    columns.push_back(Column::FromField(arrow::field(key.name, InferPartitionType(key))));
  }
  auto table = std::make_shared<TableSchema>(TableKind::kDirectory, std::move(columns),
                                             schema->metadata(), ListingId(files));
  ARROW_ASSIGN_OR_RAISE(auto state,
                        MakeState(std::move(spec), std::move(files), keys, std::move(table)));
  state->indexes().Adopt(std::move(indexes));
  return state;
}

Result<std::shared_ptr<const TableState>> ReadDirectory(WireReader& in) {
  DirectorySpec spec;
  spec.sources.resize(in.Count());
  for (std::string& source : spec.sources) source = in.String();
  spec.base = in.String();
  spec.schema = in.Schema();
  spec.union_by_name = in.Int() != 0;
  spec.index_dir = in.String();
  std::vector<FileIdentity> files(in.Count());
  for (FileIdentity& file : files) file = in.Identity();
  auto schema = TableSchema::Read(in);
  ARROW_RETURN_NOT_OK(in.Finish());
  const std::vector<PathKey> keys = FindPartitionKeys(files);
  return MakeState(std::move(spec), std::move(files), keys, std::move(schema));
}

}  // namespace skipstone
