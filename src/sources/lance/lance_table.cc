#include "sources/lance/lance_table.h"

#include <utility>
#include <vector>

#include "index/index_place.h"
#include "io/address.h"
#include "io/folder.h"
#include "io/wire.h"
#include "sources/lance/fragment_list.h"
#include "sources/lance/indexes.h"
#include "sources/lance/row_ids.h"

namespace skipstone::lance {
namespace {

class LanceState final : public table::TableState {
 public:
  // Without `version`, the newest of `versions`.
  static Result<Ptr> Load(DatasetFolder folder, std::string index_dir, const Versions& versions,
                          std::optional<int64_t> version, Operation& operation) {
    ARROW_ASSIGN_OR_RAISE(auto manifest, LoadManifest(folder, versions, version, operation));
    ARROW_ASSIGN_OR_RAISE(auto stamps, FragmentList::StampFiles(folder, *manifest, operation));
    return std::make_shared<LanceState>(std::move(folder), std::move(index_dir),
                                        ListOfVersions(versions), std::move(manifest),
                                        std::move(stamps));
  }

  LanceState(DatasetFolder folder, std::string index_dir, std::string versions,
             std::shared_ptr<const Manifest> manifest, std::vector<int64_t> stamps)
      : fragments_(std::move(folder), std::move(manifest), std::move(stamps)),
        index_dir_(std::move(index_dir)),
        versions_(std::move(versions)) {}

  std::string_view format() const override { return kFormat; }
  std::optional<int64_t> version() const override { return fragments_.manifest().version; }
  const std::shared_ptr<const table::TableSchema>& schema() const override {
    return fragments_.schema();
  }
  int64_t num_files() const override { return fragments_.size(); }
  io::FileIdentity identity(int64_t index) const override { return fragments_.identity(index); }
  Result<table::DataFile> File(int64_t index, Operation& operation) const override {
    return fragments_.File(index, operation);
  }
  std::vector<const table::EvidenceSource*> own_evidence() const override { return {&row_ids_}; }
  const table::RowLocator* locator() const override { return &row_ids_; }
  const table::ForeignIndexes* foreign_indexes() const override { return &lance_indexes_; }
  bool remembers_values() const override { return true; }

  // Outside the dataset, where Lance's cleanup and validation do not look.
  index::IndexPlace index_place() const override {
    return index::IndexPlace::OfDirectory(fragments_.folder().absolute(), index_dir_);
  }

  void Describe(TableInfo& info) const override {
    info.notes.push_back(Concat("This is version ", *version(),
                                " of a Lance dataset. Its versions: ", versions_, "."));
    info.notes.emplace_back(
        fragments_.manifest().has_stable_row_ids
            ? "Row ids are stable: a row keeps its id through updates and compaction."
            : "Row ids are not stable: they are addresses, which updates and compaction change.");
  }

  Result<Ptr> Refresh(Operation& operation) const override {
    ARROW_ASSIGN_OR_RAISE(const Versions versions, ListVersions(fragments_.folder(), operation));
    return Load(fragments_.folder(), index_dir_, versions, std::nullopt, operation);
  }
  Result<Ptr> AtVersion(int64_t version, Operation& operation) const override {
    ARROW_ASSIGN_OR_RAISE(const Versions versions, ListVersions(fragments_.folder(), operation));
    return Load(fragments_.folder(), index_dir_, versions, version, operation);
  }

  void Write(io::WireWriter& out) const override {
    out.String(fragments_.folder().root);
    out.String(fragments_.folder().base);
    out.String(index_dir_);
    out.String(versions_);
    out.String(fragments_.manifest().bytes);
    out.Int(std::ssize(fragments_.stamps()));
    for (const int64_t stamp : fragments_.stamps()) out.Int(stamp);
  }

 private:
  FragmentList fragments_;
  RowIds row_ids_{fragments_};
  Indexes lance_indexes_{fragments_, row_ids_};
  std::string index_dir_;  // Absolute, or empty for the default.
  std::string versions_;   // Those that there were when it was opened, for people.
};

}  // namespace

Result<table::TableState::Ptr> OpenDataset(const std::string& path, const std::string& base,
                                           const OpenOptions& options, Operation& operation) {
  DatasetFolder folder = {path.ends_with('/') ? path : path + '/',
                          io::IsAbsolute(path) ? "" : base};
  ARROW_ASSIGN_OR_RAISE(Versions versions, ListVersions(folder, operation));
  if (versions.empty()) return nullptr;
  if (options.schema) {
    return Error(ErrorKind::kArgument, path, " is a Lance dataset, which has its own schema");
  }
  std::optional<int64_t> version = options.version;
  if (options.tag) {
    ARROW_ASSIGN_OR_RAISE(const Tag tag, ReadTag(folder, *options.tag, operation));
    version = tag.version;
    if (tag.folder.root != folder.root) {
      folder = tag.folder;
      ARROW_ASSIGN_OR_RAISE(versions, ListVersions(folder, operation));
    }
  }
  std::string index_dir;
  if (!options.index_dir.empty()) {
    ARROW_ASSIGN_OR_RAISE(index_dir, io::ExpandPath(options.index_dir));
    index_dir = io::AbsoluteFolder(base, index_dir);
  }
  return LanceState::Load(std::move(folder), std::move(index_dir), versions, version, operation);
}

Result<table::TableState::Ptr> ReadDataset(io::WireReader& in) {
  DatasetFolder folder = {in.String(), in.String()};
  std::string index_dir = in.String();
  std::string versions = in.String();
  std::string bytes = in.String();
  std::vector<int64_t> stamps(in.Count());
  for (int64_t& stamp : stamps) stamp = in.Int();
  ARROW_RETURN_NOT_OK(in.Finish());
  ARROW_ASSIGN_OR_RAISE(auto manifest, Manifest::Parse(std::move(bytes)));
  return std::make_shared<LanceState>(std::move(folder), std::move(index_dir), std::move(versions),
                                      std::move(manifest), std::move(stamps));
}

}  // namespace skipstone::lance
