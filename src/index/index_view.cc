#include "index/index_view.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/path_parts.h"
#include "index/zones.h"
#include "io/folder.h"
#include "io/listing.h"

namespace skipstone::index {
namespace {

Result<std::shared_ptr<const Segment>> ReadCached(io::FileIdentity& identity,
                                                  Operation& operation) {
  if (!io::IsRemote(identity.path)) ARROW_RETURN_NOT_OK(io::Identify(identity, operation));
  runtime::Cache& cache = operation.runtime().cache;
  std::string key = identity.Key('S');
  if (auto known = cache.Find<Segment>(key)) return known;
  io::InputFile input(identity, operation, std::nullopt);
  ARROW_ASSIGN_OR_RAISE(auto segment, Segment::Read(identity.size, PartsOf(input)));
  cache.Insert(std::move(key), segment, segment->memory_bytes());
  return segment;
}

// For a lake's file this leaves open whether the entry is of the same registration.
bool IsAbout(const io::FileIdentity& entry, const io::FileIdentity& file) {
  if (file.catalog_id < 0) return entry == file;
  return entry.catalog_id == file.catalog_id && entry.size == file.size && entry.path == file.path;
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
                               const std::function<io::FileIdentity(int64_t)>& identity,
                               Operation& operation) {
  const IndexListing listing = ListIndexPlace(place, operation);
  return From(std::move(place), listing, files, identity, operation);
}

IndexView::Ptr IndexView::From(IndexPlace place, const IndexListing& listing, int64_t files,
                               const std::function<io::FileIdentity(int64_t)>& identity,
                               Operation& operation) {
  auto view = std::make_shared<IndexView>();
  view->place_ = std::move(place);
  view->num_files_ = files;
  for (const Status& failure : listing.failures) {
    if (KindOf(failure) == ErrorKind::kCancelled) {
      view->outdated_ = true;
    } else {
      operation.Warn(view->place_.root,
                     Concat(failure.message(), "; the indexes there are ignored"));
    }
  }
  for (const io::FileIdentity& entry : listing.files) {
    const std::string file(NameIn(entry.path));
    if (auto name = SegmentName::Parse(file)) {
      if (name->owner != 0 && name->owner != view->place_.owner) continue;
      view->names_.push_back(*std::move(name));
      view->listed_.push_back(entry);
    } else if (file.find(".seg.") != std::string::npos && io::IsAbandoned(entry.path)) {
      view->leftovers_.push_back(entry.path);
    }
  }
  if (files > 0 && !view->leftovers_.empty()) {
    operation.Warn(view->place_.root,
                   Concat(view->leftovers_[0], " is left from an index build that did not finish, ",
                          "and is ignored; refreshing the indexes removes it"));
  }
  if (view->names_.empty()) return view;
  view->files_.reserve(files);
  for (int64_t file = 0; file < files; ++file) {
    view->files_.push_back(view->place_.Recorded(identity(file)));
  }
  return view;
}

bool IndexView::uses_former_place() const {
  return !place_.former.empty() &&
         std::ranges::any_of(listed_, [&](const io::FileIdentity& segment) {
           return segment.path.starts_with(place_.former);
         });
}

const LoadedSegment& IndexView::Load(int64_t name, Operation& operation) const {
  return *loaded_[name].GetOrSet([&] { return Read(listed_[name], operation); });
}

LoadedSegment IndexView::Read(io::FileIdentity identity, Operation& operation) const {
  LoadedSegment loaded{.identity = std::move(identity)};
  loaded.failure = CatchExceptions([&] {
                     return ReadCached(loaded.identity, operation);
                   }).Value(&loaded.segment);
  if (loaded.segment) {
    loaded.file_of_entry = Match(*loaded.segment, operation);
  } else {
    Report(loaded, loaded.failure, operation);
  }
  return loaded;
}

void IndexView::Report(const LoadedSegment& loaded, const Status& failure,
                       Operation& operation) const {
  const std::string& path = loaded.identity.path;
  // One call's interruption must not cost later calls the segment.
  if (KindOf(failure) == ErrorKind::kCancelled || !io::MayExist(path, operation)) {
    outdated_ = true;
    return;
  }
  operation.Warn(
      "index segment",
      Concat("ignoring the index segment ", InFile(path, failure).message(), "; less is skipped",
             IsDamage(failure) ? " until the indexes are refreshed" : ""));
}

std::vector<int64_t> IndexView::Match(const Segment& segment, Operation& operation) const {
  const auto path_of = [&](int64_t file) -> const std::string& { return files_[file].path; };
  const auto search = [&](const io::FileIdentity& wanted) -> int64_t {
    const auto by_path = by_path_.GetOrSet([&] {
      std::vector<int64_t> order(files_.size());
      std::iota(order.begin(), order.end(), 0);
      if (!std::ranges::is_sorted(order, {}, path_of)) std::ranges::sort(order, {}, path_of);
      return order;
    });
    for (const int64_t file : std::ranges::equal_range(*by_path, wanted.path, {}, path_of)) {
      if (IsAbout(wanted, files_[file])) return file;
    }
    return LoadedSegment::kNotListed;
  };
  std::vector<int64_t> files;
  files.reserve(segment.entries().size());
  std::vector<int64_t> doubtful;
  int64_t next = 0;  // Entries tend to follow the order of the files.
  for (const Segment::Entry& entry : segment.entries()) {
    const bool follows = next < num_files_ && IsAbout(entry.identity, files_[next]);
    const int64_t file = follows ? next : search(entry.identity);
    if (file >= 0) next = file + 1;
    if (file >= 0 && entry.identity.change_time_ns != files_[file].change_time_ns) {
      doubtful.push_back(std::ssize(files));
    }
    files.push_back(file);
  }
  if (!doubtful.empty()) MatchByVersion(segment, doubtful, files, operation);
  return files;
}

// These entries were made when the catalog dated their files differently. Either a snapshot has
// expired since, or the catalog has another history, and only the file can tell which.
void IndexView::MatchByVersion(const Segment& segment, const std::vector<int64_t>& doubtful,
                               std::vector<int64_t>& files, Operation& operation) const {
  std::vector<int64_t> claimed;
  claimed.reserve(doubtful.size());
  for (const int64_t entry : doubtful) {
    claimed.push_back(std::exchange(files[entry], LoadedSegment::kNotListed));
  }
  const Status ran =
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(doubtful), 0, [&](int64_t i) {
        const io::FileIdentity& listed = files_[claimed[i]];
        const uint64_t recorded = segment.entries()[doubtful[i]].identity.inode;
        const auto examine = [&]() -> Result<std::shared_ptr<const uint64_t>> {
          io::FileIdentity stored = {.path = place_.PathOf(listed)};
          ARROW_RETURN_NOT_OK(io::Identify(stored, operation));
          return std::make_shared<const uint64_t>(RegisteredVersion(listed, stored));
        };
        if (recorded == 0) {
          files[doubtful[i]] = LoadedSegment::kSuperseded;
        } else if (const auto version = versions_[claimed[i]].GetOrMake(examine); version.ok()) {
          files[doubtful[i]] = **version == recorded ? claimed[i] : LoadedSegment::kSuperseded;
        }
        return Status::OK();
      });
  if (!ran.ok()) outdated_ = true;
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

std::vector<std::shared_ptr<const format::FileSchema>> IndexView::SchemasOf(
    int64_t files, UnpackSchema unpack, Operation& operation) const {
  std::vector<std::shared_ptr<const format::FileSchema>> schemas(files);
  if (names_.empty()) return schemas;
  const Coverage& coverage = CoverByAnyZoneMap(operation);
  std::map<const io::ByteRange*, std::shared_ptr<const format::FileSchema>> known;
  for (int64_t file = 0; file < files; ++file) {
    const auto [loaded, entry] = coverage.sources[file];
    if (loaded == nullptr || entry->schema < 0) continue;
    const io::ByteRange& range = loaded->segment->schemas()[entry->schema];
    const auto [found, is_new] = known.try_emplace(&range);
    if (is_new) {
      io::InputFile input(loaded->identity, operation, std::nullopt);
      const auto packed = PartsOf(input)(range);
      const Status read = packed.ok()
                              ? unpack(*packed, operation.runtime().cache).Value(&found->second)
                              : packed.status();
      if (!read.ok()) Report(*loaded, read, operation);
    }
    schemas[file] = found->second;
  }
  return schemas;
}

}  // namespace skipstone::index
