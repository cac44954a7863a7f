#include "sources/iceberg/iceberg_table.h"

#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/path_parts.h"
#include "format/parquet/parquet.h"
#include "io/wire.h"
#include "prune/judge.h"
#include "sources/iceberg/deletes.h"
#include "sources/iceberg/evidence.h"

namespace skipstone::iceberg {
namespace {

// How a table was opened.
struct Origin {
  logged::Place place;
  std::string metadata_path;
  bool follows_hint = false;  // Otherwise it was opened by that file.
  SnapshotChoice choice;
};

std::shared_ptr<const table::TableSchema> SchemaOf(const Manifests& manifests) {
  constexpr int64_t kFirstVersionWithRowIds = 3;
  const Metadata& metadata = manifests.metadata();
  // A snapshot from before the table's upgrade has none.
  const bool has_row_ids =
      metadata.format_version >= kFirstVersionWithRowIds &&
      std::ranges::count(manifests.of_data(), -1, &ListedManifest::first_row_id) == 0;
  return std::make_shared<table::TableSchema>(table::TableRules{.matching = metadata.matching,
                                                                .cast = table::CastRule::kPromote,
                                                                .files_keep_ids = has_row_ids},
                                              metadata.columns);
}

std::vector<int64_t> FileCounts(const Manifests& manifests) {
  std::vector<int64_t> counts;
  for (const ListedManifest& listed : manifests.of_data()) counts.push_back(listed.files);
  return counts;
}

std::string OrderOf(const Metadata& metadata) {
  if (!metadata.snapshot) return "empty";
  return Concat(metadata.snapshot->id, ' ', NameIn(metadata.snapshot->manifest_list));
}

// Its parts are the manifests of data files.
class IcebergState final : public logged::LoggedTable {
 public:
  static Result<Ptr> Load(Origin origin, Metadata metadata, const Manifests* earlier,
                          Operation& operation) {
    ARROW_ASSIGN_OR_RAISE(auto manifests, Manifests::Read(std::move(metadata), origin.place.root,
                                                          earlier, operation));
    return std::make_shared<IcebergState>(std::move(origin), std::move(manifests));
  }

  IcebergState(Origin origin, std::unique_ptr<const Manifests> manifests)
      : LoggedTable(origin.place, SchemaOf(*manifests), FileCounts(*manifests),
                    OrderOf(manifests->metadata())),
        origin_(std::move(origin)),
        manifests_(std::move(manifests)) {}

  std::string_view format() const override { return kFormat; }
  std::optional<int64_t> version() const override { return metadata().updated_ms; }
  std::optional<int64_t> snapshot_id() const override {
    return metadata().snapshot ? std::optional(metadata().snapshot->id) : std::nullopt;
  }

  Status LoadFiles(std::span<const int64_t> files, Operation& operation) const override {
    return LoadParts(PartsOf(files), operation);
  }
  Status LoadAllFiles(Operation& operation) const override {
    std::vector<int64_t> parts(num_parts());
    std::iota(parts.begin(), parts.end(), 0);
    return LoadParts(std::move(parts), operation);
  }

  io::FileIdentity identity(int64_t index) const override {
    const auto [part, entry] = AddressOf(index);
    const Manifests::Ptr manifest = manifests_->Loaded(part);
    return manifest ? manifests_->IdentityOf(*manifest, entry) : io::FileIdentity();
  }

  Result<std::optional<prune::RowSelection>> Narrow(const filter::BoundFilter& filter,
                                                    Operation& /*operation*/) const override {
    prune::FilterEvidence evidence(filter.columns.size());
    bool is_known = false;
    for (size_t i = 0; i < evidence.size(); ++i) {
      const table::Column* const column = LeafAt(filter.columns[i]);
      auto known = column ? ManifestEvidence(manifests_->of_data(), metadata(), *column) : nullptr;
      is_known |= known != nullptr;
      if (known) evidence[i].push_back(std::move(known));
    }
    if (!is_known) return std::nullopt;
    prune::RowSelection files;
    for (int64_t part = 0;
         const prune::Verdict verdict : prune::Judge(filter.conjuncts, evidence, num_parts())) {
      if (verdict != prune::Verdict::kNone) {
        files.Append({FirstFile(part), FirstFile(part + 1), verdict == prune::Verdict::kAll});
      }
      ++part;
    }
    return files;
  }

  void Describe(TableInfo& info) const override {
    info.notes.push_back(
        Concat("This is ", snapshot_id() ? Concat("snapshot ", *snapshot_id()) : "the empty start",
               " of an Iceberg table of format version ", metadata().format_version, ", as ",
               NameIn(origin_.metadata_path), " describes it."));
    info.notes.push_back(RowIdNote());
  }

  // A handle on a branch stays on it.
  Result<Ptr> Refresh(Operation& operation) const override {
    return At(metadata().is_branch ? origin_.choice : SnapshotChoice(), operation);
  }
  Result<Ptr> AtVersion(int64_t version, Operation& operation) const override {
    return At({.id = version}, operation);
  }

  void Write(io::WireWriter& out) const override {
    place().Write(out);
    out.String(origin_.metadata_path);
    out.Int(origin_.follows_hint);
    const SnapshotChoice& choice = origin_.choice;
    out.Int(choice.id.has_value());
    if (choice.id) out.Int(*choice.id);
    out.Int(choice.reference.has_value());
    if (choice.reference) out.String(*choice.reference);
    out.String(metadata().text);
    out.Int(std::ssize(manifests_->all()));
    for (const ListedManifest& listed : manifests_->all()) listed.Write(out);
  }

 private:
  Result<Ptr> At(SnapshotChoice choice, Operation& operation) const {
    Origin origin = origin_;
    origin.choice = std::move(choice);
    std::string text = metadata().text;
    if (origin.follows_hint) {
      ARROW_ASSIGN_OR_RAISE(const auto file, FindMetadataFile(place().root, operation));
      if (!file) return Corrupt(place().root, ": the metadata of this Iceberg table has vanished");
      origin.metadata_path = file->path;
      ARROW_ASSIGN_OR_RAISE(text, ReadMetadataFile(*file, operation));
    }
    ARROW_ASSIGN_OR_RAISE(Metadata now, InFile(origin.metadata_path,
                                               Metadata::Parse(std::move(text), origin.choice)));
    return Load(std::move(origin), std::move(now), manifests_.get(), operation);
  }

  const Metadata& metadata() const { return manifests_->metadata(); }

  // With the manifests of their deletes.
  Status LoadParts(std::vector<int64_t> wanted, Operation& operation) const {
    std::vector<bool> is_wanted(manifests_->all().size());
    for (size_t i = 0, parts = wanted.size(); i < parts; ++i) {
      const auto of_deletes = deletes_.ManifestsFor(wanted[i]);
      for (const int64_t manifest : *of_deletes) {
        if (!is_wanted[manifest]) wanted.push_back(manifest);
        is_wanted[manifest] = true;
      }
    }
    return manifests_->LoadEach(std::move(wanted), operation);
  }

  EntryAddress AddressOf(int64_t file) const {
    const int64_t part = PartOf(file);
    return {part, static_cast<size_t>(file - FirstFile(part))};
  }

  Result<table::DataFile> ListedFile(int64_t index, Operation& operation) const override {
    const EntryAddress address = AddressOf(index);
    ARROW_ASSIGN_OR_RAISE(const auto manifest, manifests_->Load(address.manifest, operation));
    const Entry& entry = manifest->entries[address.entry];
    table::DataFile file = {
        .identity = manifests_->ReadableIdentity(*manifest, address.entry, operation),
        .format = parquet::Format(),
        .num_rows = entry.rows,
        .first_row_id = entry.first_row_id,
        .live_rows = entry.rows};
    ARROW_RETURN_NOT_OK(CheckStorage(entry.storage, Storage::kParquet, file.identity.path));
    const PartitionSpec& spec = manifests_->SpecOf(address.manifest);
    const std::vector<table::Column>& columns = schema()->columns();
    for (int column = 0; !spec.empty() && column < std::ssize(columns); ++column) {
      if (!columns[column].refusal.empty()) continue;
      const Partition& partition = manifest->partitions[entry.partition];
      if (!columns[column].children.empty()) {
        ARROW_RETURN_NOT_OK(GiveIdentityValues(partition, spec, columns[column], file));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(
          auto value, InFile(file.identity.path, IdentityValue(partition, spec, columns[column])));
      if (value) {
        file.constants.push_back({column, std::move(value), table::GivenColumn::IfStored::kRead});
      }
    }
    ARROW_RETURN_NOT_OK(deletes_.Apply(address, file, operation));
    return file;
  }

  Extent ListedExtent(int64_t index) const override {
    const auto [part, entry] = AddressOf(index);
    const Entry& listed = manifests_->Loaded(part)->entries[entry];
    return {listed.rows, listed.first_row_id};
  }

  // Whether any spec has a field on the column, by the transform `only` if that is set.
  bool IsPartitionedBy(const filter::ColumnPath& column, std::optional<Transform> only) const {
    const int32_t id = LeafAt(column)->field_id;
    return std::ranges::any_of(metadata().specs, [&](const auto& spec) {
      return std::ranges::any_of(spec.second, [&](const PartitionField& field) {
        return field.source_id == id && field.transform == only.value_or(field.transform);
      });
    });
  }

  bool Records(Facts facts, const filter::ColumnPath& column) const override {
    return facts == Facts::kPartitions ? IsPartitionedBy(column, std::nullopt)
                                       : HasTrustedStatistics(*LeafAt(column));
  }

  table::FileBuckets::Function BucketFunction(const filter::ColumnPath& column) const override {
    return IsPartitionedBy(column, Transform::kBucket) ? BucketOf : nullptr;
  }

  Status Learn(Facts facts, const filter::ColumnPath& path, int64_t part, Learned& out,
               Operation& operation) const override {
    const table::Column& column = *LeafAt(path);
    const int64_t first = FirstFile(part);
    if (facts == Facts::kStatistics) {
      ARROW_ASSIGN_OR_RAISE(const auto loaded, manifests_->LoadWithStatistics(part, operation));
      const auto& [manifest, statistics] = loaded;
      for (int64_t i = 0; i < std::ssize(manifest->entries); ++i) {
        ApplyStatistics(manifest->Find((*statistics)[i], column.field_id),
                        manifest->entries[i].rows, *path.type, path.indices.size() > 1,
                        out.evidence, first + i);
      }
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const auto manifest, manifests_->Load(part, operation));
    prune::Evidence partitions(out.evidence.domain, std::ssize(manifest->partitions));
    std::vector<table::Bucket> buckets;
    for (const Partition& partition : manifest->partitions) {
      buckets.push_back(ApplyPartition(partition, manifests_->SpecOf(part), column, partitions,
                                       std::ssize(buckets)));
    }
    for (int64_t file = first; const Entry& entry : manifest->entries) {
      out.evidence.Enclose(file, partitions, entry.partition, entry.partition + 1);
      if (out.buckets.bucket_of != nullptr) out.buckets.files[file] = buckets[entry.partition];
      ++file;
    }
    return Status::OK();
  }

  Origin origin_;
  std::unique_ptr<const Manifests> manifests_;
  Deletes deletes_{*manifests_};
};

}  // namespace

Result<table::TableState::Ptr> OpenIceberg(const std::string& path, const std::string& base,
                                           const OpenOptions& options, Operation& operation) {
  Origin origin = {.follows_hint = !IsMetadataFile(path), .choice = {options.version, options.tag}};
  std::string root = logged::RootAt(path, base);
  io::FileIdentity file = {.path = root.substr(0, root.size() - 1), .size = -1};
  if (origin.follows_hint) {
    ARROW_ASSIGN_OR_RAISE(auto hinted, FindMetadataFile(root, operation));
    if (!hinted) return nullptr;
    file = *std::move(hinted);
  }
  origin.metadata_path = file.path;
  ARROW_ASSIGN_OR_RAISE(std::string text, ReadMetadataFile(file, operation));
  ARROW_ASSIGN_OR_RAISE(Metadata metadata,
                        InFile(file.path, Metadata::Parse(std::move(text), origin.choice)));
  if (!origin.follows_hint) root = RootOfTable(file.path, metadata, base);
  ARROW_ASSIGN_OR_RAISE(origin.place,
                        logged::Place::Of(std::move(root), base, options, "an Iceberg table"));
  return IcebergState::Load(std::move(origin), std::move(metadata), nullptr, operation);
}

Result<table::TableState::Ptr> ReadIceberg(io::WireReader& in) {
  Origin origin = {logged::Place::Read(in), in.String(), in.Int() != 0};
  if (in.Int() != 0) origin.choice.id = in.Int();
  if (in.Int() != 0) origin.choice.reference = in.String();
  std::string text = in.String();
  std::vector<ListedManifest> listed(in.Count());
  for (ListedManifest& each : listed) each = ListedManifest::Read(in);
  ARROW_RETURN_NOT_OK(in.Finish());
  ARROW_ASSIGN_OR_RAISE(Metadata metadata, Metadata::Parse(std::move(text), origin.choice));
  auto manifests =
      std::make_unique<Manifests>(std::move(metadata), origin.place.root, std::move(listed));
  return std::make_shared<IcebergState>(std::move(origin), std::move(manifests));
}

}  // namespace skipstone::iceberg
