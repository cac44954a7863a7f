#include "sources/iceberg/manifests.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "base/bytes.h"
#include "io/listing.h"
#include "io/whole_file.h"
#include "sources/iceberg/totals.h"

namespace skipstone::iceberg {
namespace {

using logged::StoredStatistics;

// Whether one that was read for another list is as this list describes it.
bool Fits(const Manifest& manifest, const ListedManifest& listed, const Metadata& metadata) {
  const auto spec = metadata.specs.find(manifest.spec_id);
  return (listed.files < 0 || listed.files == std::ssize(manifest.entries)) &&
         (listed.spec_id < 0 || listed.spec_id == manifest.spec_id) &&
         spec != metadata.specs.end() &&
         (manifest.partitions.empty() ||
          manifest.partitions[0].values.size() == spec->second.size());
}

Result<std::vector<ListedManifest>> ListManifests(const Metadata& metadata, const std::string& root,
                                                  Operation& operation) {
  std::vector<ListedManifest> manifests;
  if (!metadata.snapshot) return manifests;
  const Snapshot& snapshot = *metadata.snapshot;
  if (snapshot.manifest_list.empty()) {
    for (const std::string& path : snapshot.manifests) manifests.push_back({.path = path});
    return manifests;
  }
  const std::string path = PathResolver(metadata, root).Resolve(snapshot.manifest_list);
  const int64_t budget = operation.runtime().budget.limit();
  ARROW_ASSIGN_OR_RAISE(const std::string bytes,
                        io::ReadWholeFile({.path = path, .size = -1}, operation));
  ARROW_ASSIGN_OR_RAISE(manifests, InFile(path, DecodeManifestList(bytes, budget)));
  // A plan takes some bytes for each file, even for those that it skips unread.
  constexpr int64_t kPlanBytesPerFile = 8;
  int64_t room = budget / kPlanBytesPerFile;
  for (const ListedManifest& listed : manifests) {
    if (listed.spec_id >= 0 && !metadata.specs.contains(listed.spec_id)) {
      return Corrupt(path, ": the table lacks its partition spec ", listed.spec_id);
    }
    room -= std::max<int64_t>(listed.files, 0);
    if (room < 0) return Corrupt(path, ": it lists more files than the memory budget holds");
  }
  std::ranges::stable_partition(manifests,
                                [](const ListedManifest& listed) { return !listed.has_deletes; });
  return manifests;
}

}  // namespace

Manifests::Manifests(Metadata metadata, const std::string& root, std::vector<ListedManifest> listed)
    : metadata_(std::move(metadata)),
      paths_(metadata_, root),
      listed_(std::move(listed)),
      data_manifests_(std::ranges::count(listed_, false, &ListedManifest::has_deletes)),
      loaded_(listed_.size()) {}

Result<std::unique_ptr<Manifests>> Manifests::Read(Metadata metadata, const std::string& root,
                                                   const Manifests* earlier, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(auto listed, ListManifests(metadata, root, operation));
  const auto is_emptied = [](const ListedManifest& each) { return each.files == 0; };
  std::vector<ListedManifest> whole;
  std::ranges::copy_if(listed, std::back_inserter(whole), is_emptied);
  std::erase_if(listed, is_emptied);
  auto made = std::make_unique<Manifests>(std::move(metadata), root, std::move(listed));
  std::unordered_map<std::string, Ptr> known;
  for (int64_t i = 0; earlier != nullptr && i < std::ssize(earlier->listed_); ++i) {
    known[earlier->KeyOf(earlier->listed_[i])] = earlier->Loaded(i);
  }
  std::vector<int64_t> uncounted;
  for (int64_t i = 0; const ListedManifest& each : made->listed_) {
    const Ptr manifest = known.empty() ? nullptr : known[made->KeyOf(each)];
    if (manifest && Fits(*manifest, each, made->metadata_)) made->loaded_[i].Set(manifest);
    if (each.files < 0 || each.spec_id < 0) uncounted.push_back(i);
    ++i;
  }
  ARROW_RETURN_NOT_OK(made->LoadEach(uncounted, operation));
  for (const int64_t i : uncounted) {
    made->listed_[i].files = std::ssize(made->Loaded(i)->entries);
    made->listed_[i].spec_id = made->Loaded(i)->spec_id;
  }
  const auto list_of = [&](const Metadata& other) { return ListManifests(other, root, operation); };
  if (made->metadata_.snapshot && !made->metadata_.snapshot->manifest_list.empty()) {
    std::ranges::copy(made->listed_, std::back_inserter(whole));
    ARROW_RETURN_NOT_OK(InFile(made->ListPath(), CheckTotals(made->metadata_, whole, list_of)));
  }
  return made;
}

// A manifest never changes, but its entries inherit from the list.
std::string Manifests::KeyOf(const ListedManifest& listed) const {
  std::string key = "iceberg ";
  for (const int64_t number : {static_cast<int64_t>(metadata_.identity), listed.bytes,
                               listed.sequence, listed.first_row_id, int64_t{listed.has_deletes}}) {
    key.append(RawBytes(number));
  }
  return key + paths_.Resolve(listed.path);
}

Result<std::pair<Manifests::Ptr, std::shared_ptr<const StoredStatistics>>> Manifests::ReadManifest(
    int64_t index, Operation& operation) const {
  const ListedManifest& listed = listed_[index];
  const std::string path = paths_.Resolve(listed.path);
  ARROW_ASSIGN_OR_RAISE(const std::string bytes,
                        io::ReadListedFile({.path = path, .size = listed.bytes}, operation));
  operation.Count(runtime::Counter::kManifestsRead);
  auto statistics = std::make_shared<StoredStatistics>();
  runtime::Runtime& runtime = operation.runtime();
  ARROW_ASSIGN_OR_RAISE(Manifest decoded,
                        InFile(path, Manifest::Decode(bytes, listed, metadata_.specs,
                                                      runtime.budget.limit(), *statistics)));
  const Ptr manifest = std::make_shared<Manifest>(std::move(decoded));
  // For the next handle on the table, as a catalog gives after each commit.
  runtime.cache.Insert(KeyOf(listed), manifest, manifest->memory_bytes());
  runtime.cache.Insert("statistics of " + KeyOf(listed), statistics, statistics->memory_bytes());
  // The first stays, since others may be pointing into it.
  ARROW_ASSIGN_OR_RAISE(const Ptr kept,
                        loaded_[index].GetOrMake([&] { return Result<Ptr>(manifest); }));
  return std::pair(kept, std::shared_ptr<const StoredStatistics>(std::move(statistics)));
}

Result<Manifests::Ptr> Manifests::Load(int64_t index, Operation& operation) const {
  return loaded_[index].GetOrMake([&]() -> Result<Ptr> {
    const ListedManifest& listed = listed_[index];
    if (Ptr known = operation.runtime().cache.Find<Manifest>(KeyOf(listed));
        known && Fits(*known, listed, metadata_)) {
      return known;
    }
    ARROW_ASSIGN_OR_RAISE(auto read, ReadManifest(index, operation));
    return read.first;
  });
}

Status Manifests::LoadEach(std::vector<int64_t> indices, Operation& operation) const {
  std::erase_if(indices, [&](int64_t index) { return Loaded(index) != nullptr; });
  return operation.ParallelFor(runtime::Pool::kIo, std::ssize(indices),
                               operation.runtime().cpu.size() - 1,
                               [&](int64_t i) { return Load(indices[i], operation).status(); });
}

std::shared_ptr<const StoredStatistics> Manifests::CachedStatistics(int64_t index,
                                                                    Operation& operation) const {
  auto statistics =
      operation.runtime().cache.Find<StoredStatistics>("statistics of " + KeyOf(listed_[index]));
  return statistics && std::ssize(statistics->ends) == listed_[index].files ? statistics : nullptr;
}

Result<std::pair<Manifests::Ptr, std::shared_ptr<const StoredStatistics>>>
Manifests::LoadWithStatistics(int64_t index, Operation& operation) const {
  auto statistics = CachedStatistics(index, operation);
  if (!statistics) return ReadManifest(index, operation);
  ARROW_ASSIGN_OR_RAISE(Ptr manifest, Load(index, operation));
  return std::pair(std::move(manifest), std::move(statistics));
}

io::FileIdentity Manifests::IdentityOf(const Manifest& manifest, size_t entry) const {
  return {
      .path = paths_.Resolve(manifest.Path(entry)),
      .size = manifest.entries[entry].bytes,
      .catalog_id = logged::VersionOfFile(metadata_.identity, manifest.entries[entry].sequence)};
}

io::FileIdentity Manifests::ReadableIdentity(const Manifest& manifest, size_t entry,
                                             Operation& operation) const {
  io::FileIdentity file = IdentityOf(manifest, entry);
  if (io::FileIdentity stored = {.path = file.path};
      !io::IsRemote(file.path) && io::Identify(stored, operation).ok()) {
    file.size = stored.size;
  }
  return file;
}

}  // namespace skipstone::iceberg
