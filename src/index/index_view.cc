#include "index/index_view.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "index/zones.h"
#include "io/folder.h"
#include "io/listing.h"

namespace skipstone {
namespace {

Result<std::shared_ptr<const Segment>> ReadCached(FileIdentity& identity, Operation& operation) {
  if (!IsRemote(identity.path)) ARROW_RETURN_NOT_OK(Identify(identity, operation));
  Cache& cache = operation.runtime().cache;
  std::string key = identity.Key('X');
  if (auto known = cache.Find<Segment>(key)) return known;
  InputFile input(identity, operation, std::nullopt);
  ARROW_ASSIGN_OR_RAISE(auto segment, Segment::Read(identity.size, PartsOf(input)));
  cache.Insert(std::move(key), segment, segment->memory_bytes());
  return segment;
}

}  // namespace

void Coverage::Add(const LoadedSegment& loaded) {
  for (size_t entry = 0; entry < loaded.file_of_entry.size(); ++entry) {
    const int64_t file = loaded.file_of_entry[entry];
    if (file < 0 || sources[file].loaded != nullptr) continue;
    sources[file] = {&loaded, &loaded.segment->entries()[entry]};
    ++covered;
  }
}

IndexView::Ptr IndexView::List(IndexPlace place, int64_t files,
                               const std::function<FileIdentity(int64_t)>& identity,
                               Operation& operation) {
  Result<std::vector<FileIdentity>> listed = std::vector<FileIdentity>();
  if (!place.folder.empty()) listed = ListFolder(place.folder, operation);
  return From(std::move(place), listed, files, identity, operation);
}

IndexView::Ptr IndexView::From(IndexPlace place, const Result<std::vector<FileIdentity>>& listed,
                               int64_t files, const std::function<FileIdentity(int64_t)>& identity,
                               Operation& operation) {
  auto view = std::make_shared<IndexView>();
  view->place_ = std::move(place);
  view->num_files_ = files;
  const std::string& folder = view->place_.folder;
  if (!listed.ok()) {
    operation.Warn(folder, Concat(listed.status().message(), "; the indexes there are ignored"));
    return view;
  }
  for (const FileIdentity& entry : *listed) {
    const std::string file = entry.path.substr(entry.path.rfind('/') + 1);
    if (auto name = SegmentName::Parse(file)) {
      view->names_.push_back(*std::move(name));
      view->listed_.push_back(entry);
    } else if (file.find(".seg.") != std::string::npos && IsAbandoned(folder + file)) {
      view->leftovers_.push_back(folder + file);
      operation.Warn(folder, Concat(folder, file,
                                    " is left from an index build that did not finish, and is "
                                    "ignored; refreshing the indexes removes it"));
    }
  }
  if (view->names_.empty()) return view;
  view->files_.reserve(files);
  for (int64_t file = 0; file < files; ++file) {
    view->files_.push_back(view->place_.Recorded(identity(file)));
  }
  return view;
}

const LoadedSegment& IndexView::Load(int64_t name, Operation& operation) const {
  return *loaded_[name].GetOrSet([&] { return Read(listed_[name], operation); });
}

LoadedSegment IndexView::Read(FileIdentity identity, Operation& operation) const {
  LoadedSegment loaded{.identity = std::move(identity)};
  loaded.failure = CatchExceptions([&] {
                     return ReadCached(loaded.identity, operation);
                   }).Value(&loaded.segment);
  if (loaded.segment) {
    loaded.file_of_entry = Match(*loaded.segment);
  } else {
    Report(loaded, loaded.failure, operation);
  }
  return loaded;
}

void IndexView::Report(const LoadedSegment& loaded, const Status& failure,
                       Operation& operation) const {
  const std::string& path = loaded.identity.path;
  // One call's interruption must not cost later calls the segment.
  if (KindOf(failure) == ErrorKind::kCancelled || !MayExist(path, operation)) {
    outdated_ = true;
    return;
  }
  operation.Warn(
      "index segment",
      Concat("ignoring the index segment ", InFile(path, failure).message(), "; less is skipped",
             IsDamage(failure) ? " until the indexes are refreshed" : ""));
}

std::vector<int64_t> IndexView::Match(const Segment& segment) const {
  const auto path_of = [&](int64_t file) -> const std::string& { return files_[file].path; };
  const auto search = [&](const FileIdentity& wanted) -> int64_t {
    const auto by_path = by_path_.GetOrSet([&] {
      std::vector<int64_t> order(files_.size());
      std::iota(order.begin(), order.end(), 0);
      if (!std::ranges::is_sorted(order, {}, path_of)) std::ranges::sort(order, {}, path_of);
      return order;
    });
    for (const int64_t file : std::ranges::equal_range(*by_path, wanted.path, {}, path_of)) {
      if (files_[file] == wanted) return file;
    }
    return -1;
  };
  std::vector<int64_t> files;
  files.reserve(segment.entries().size());
  int64_t next = 0;  // Entries tend to follow the order of the files.
  for (const Segment::Entry& entry : segment.entries()) {
    const bool follows = next < num_files_ && files_[next] == entry.identity;
    files.push_back(follows ? next : search(entry.identity));
    if (files.back() >= 0) next = files.back() + 1;
  }
  return files;
}

std::optional<Coverage> IndexView::Cover(IndexKind kind, const IndexedColumn& column,
                                         Operation& operation) const {
  std::optional<Coverage> coverage;
  for (int64_t name = 0; name < std::ssize(names_); ++name) {
    if (!names_[name].MayBeAbout(kind, column)) continue;
    if (!coverage) coverage = NoCoverage();
    const LoadedSegment& loaded = Load(name, operation);
    if (!loaded.segment) continue;
    const IndexDefinition& definition = loaded.segment->definition();
    if (definition.kind == kind && definition.column == column) coverage->Add(loaded);
  }
  return coverage;
}

const Coverage& IndexView::CoverByAnyZoneMap(Operation& operation) const {
  return *any_zone_map_.GetOrSet([&] {
    Coverage coverage = NoCoverage();
    for (int64_t name = 0; name < std::ssize(names_) && coverage.covered < num_files_; ++name) {
      if (names_[name].kind != IndexKind::kZoneMap) continue;
      if (const LoadedSegment& loaded = Load(name, operation); loaded.segment) coverage.Add(loaded);
    }
    return coverage;
  });
}

std::optional<int64_t> IndexView::RowsOf(int64_t file, Operation& operation) const {
  if (names_.empty() || file >= num_files_) return std::nullopt;
  const Segment::Entry* const entry = CoverByAnyZoneMap(operation).sources[file].entry;
  return entry == nullptr ? std::nullopt : std::optional(entry->rows);
}

std::vector<std::shared_ptr<const FileSchema>> IndexView::SchemasOf(int64_t files,
                                                                    Operation& operation) const {
  std::vector<std::shared_ptr<const FileSchema>> schemas(files);
  if (names_.empty()) return schemas;
  const Coverage& coverage = CoverByAnyZoneMap(operation);
  std::map<const ByteRange*, std::shared_ptr<const FileSchema>> known;
  for (int64_t file = 0; file < files; ++file) {
    const auto [loaded, entry] = coverage.sources[file];
    if (loaded == nullptr || entry->schema < 0) continue;
    const ByteRange& range = loaded->segment->schemas()[entry->schema];
    const auto [found, is_new] = known.try_emplace(&range);
    if (is_new) {
      InputFile input(loaded->identity, operation, std::nullopt);
      const auto packed = PartsOf(input)(range);
      const Status read =
          packed.ok() ? UnpackSchema(*packed, operation.runtime().cache).Value(&found->second)
                      : packed.status();
      if (!read.ok()) Report(*loaded, read, operation);
    }
    schemas[file] = found->second;
  }
  return schemas;
}

}  // namespace skipstone
