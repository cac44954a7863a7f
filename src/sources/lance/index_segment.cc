#include "sources/lance/index_segment.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

#include "base/hex.h"
#include "base/text.h"
#include "io/address.h"
#include "io/folder.h"
#include "io/listing.h"
#include "table/deletion_vector.h"
#include "types/cell_reader.h"

namespace skipstone::lance {
namespace {

// Of what is read whole: the fragments of a bitmap, zones, pages or keys.
constexpr int64_t kMostIndexRows = 1 << 24;

struct KnownIndex {
  std::string_view details;
  IndexKind kind;
  int64_t newest_version;
};
constexpr KnownIndex kKnownIndexes[] = {
    {"ZoneMapIndexDetails", IndexKind::kZoneMap, 1},
    {"BloomFilterIndexDetails", IndexKind::kBloom, 0},
    {"BTreeIndexDetails", IndexKind::kBTree, 1},
    {"BitmapIndexDetails", IndexKind::kBitmap, 1},
};

std::optional<IndexSegment> ParseSegment(const Message& message, const Manifest& manifest) {
  const std::string_view url = message.Child(6).Text(1);
  const auto* const known = std::ranges::find_if(kKnownIndexes, [&](const KnownIndex& index) {
    return SameIgnoringCase(url.substr(url.find_last_of("./") + 1), index.details);
  });
  const std::vector<int64_t> fields = message.Numbers(2);
  if (known == std::end(kKnownIndexes) || fields.empty()) return std::nullopt;
  IndexSegment segment{.name = std::string(message.Text(3)),
                       .kind = known->kind,
                       .version = message.Number(7),
                       .field_id = fields[0],
                       .built_on = message.Number(4),
                       .created_ms = message.Number(8),
                       .uuid = message.Child(1).Text(1),
                       .fragment_bitmap = message.Text(5)};
  if (message.Has(9)) segment.base = message.Number(9);
  for (const Message& file : message.Children(10)) {
    segment.file_sizes.emplace_back(file.Text(1), file.Number(2));
  }
  if (segment.version < 0 || segment.version > known->newest_version || segment.uuid.size() != 16 ||
      segment.fragment_bitmap.empty() ||
      (segment.base && !manifest.bases.contains(*segment.base))) {
    return std::nullopt;
  }
  return segment;
}

const DataFileEntry* FileWith(const FragmentEntry& fragment, int64_t field_id) {
  const auto found = std::ranges::find_if(fragment.files, [&](const DataFileEntry& file) {
    return std::ranges::count(file.field_ids, field_id) > 0;
  });
  return found == fragment.files.end() ? nullptr : &*found;
}

// Rewriting a column puts it into a later file. No tombstone is left if it had a file to itself.
bool MayBeRewritten(const FragmentEntry& fragment, int64_t field_id) {
  const DataFileEntry* const holder = FileWith(fragment, field_id);
  return holder != nullptr && holder != fragment.files.data();
}

// Lance takes a fragment out of a bitmap only if the writer says which columns it rewrote. So the
// fragment is held against `then`, the version that the segment read. If that is gone or lacks the
// fragment, its shape tells only whether some of its columns were rewritten, and not all.
bool IsUnchanged(const FragmentEntry& now, const Manifest* then, int64_t field_id) {
  const int64_t old = then != nullptr ? then->FindFragment(now.id) : -1;
  if (old < 0) return !MayBeRewritten(now, field_id);
  const DataFileEntry* const before = FileWith(then->fragments[old], field_id);
  const DataFileEntry* const after = FileWith(now, field_id);
  return before == nullptr || after == nullptr ? before == after
                                               : before->place.name == after->place.name;
}

// Those of the manifest's fragments that are in the segment's bitmap, ascending.
Result<std::vector<int64_t>> ListedFragments(const IndexSegment& segment,
                                             const Manifest& manifest) {
  ARROW_ASSIGN_OR_RAISE(
      std::vector<int64_t> listed,
      table::DecodeRoaring(segment.fragment_bitmap, int64_t{1} << 32, kMostIndexRows));
  for (int64_t& id : listed) id = manifest.FindFragment(id);
  std::erase(listed, -1);
  std::ranges::sort(listed);
  return listed;
}

// When files were written. A folder in an object store is listed once.
class FileTimes {
 public:
  explicit FileTimes(Operation& operation) : operation_(operation) {}

  // False if that is not known.
  Result<bool> IsNoLater(const std::string& path, int64_t milliseconds) {
    if (!io::IsRemote(path)) {
      struct stat status{};
      if (stat(path.c_str(), &status) != 0) return false;
      return (status.st_mtim.tv_sec * 1000) + (status.st_mtim.tv_nsec / 1'000'000) <= milliseconds;
    }
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    if (!folders_.contains(folder)) {
      ARROW_ASSIGN_OR_RAISE(folders_[folder], io::ListFolder(folder, operation_));
    }
    const std::vector<io::FileIdentity>& files = folders_[folder];
    const auto found = std::ranges::lower_bound(files, path, {}, &io::FileIdentity::path);
    // A store cuts its times to whole seconds.
    return found != files.end() && found->path == path &&
           (found->change_time_ns / 1'000'000) + 999 <= milliseconds;
  }

 private:
  Operation& operation_;
  std::map<std::string, std::vector<io::FileIdentity>> folders_;
};

// Finds the fragments in which a segment's column may have other values than it saw. Optimizing an
// index copies from its earlier segments, so those must have seen the same.
class RewriteFinder {
 public:
  RewriteFinder(const FragmentList& list, Versions versions, Operation& operation)
      : list_(list),
        versions_(std::move(versions)),
        operation_(operation),
        rewritten_(list.size()) {}

  bool IsRewritten(int64_t fragment) const { return rewritten_[fragment]; }

  Status Check(const IndexSegment& segment, const std::vector<int64_t>& fragments) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    if (--segments_left_ < 0) {
      for (const int64_t index : fragments) rewritten_[index] = true;
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const auto built_on, Load(segment.built_on));
    std::vector<int64_t> same;
    std::vector<int64_t> changed;
    std::vector<int64_t> unseen;
    for (const int64_t index : fragments) {
      const FragmentEntry& now = list_.manifest().fragments[index];
      if (!IsUnchanged(now, built_on.get(), segment.field_id)) {
        changed.push_back(index);
      } else if (!built_on || built_on->FindFragment(now.id) < 0) {
        unseen.push_back(index);
      } else if (MayBeRewritten(now, segment.field_id)) {
        same.push_back(index);
      }
    }
    if (!unseen.empty()) ARROW_RETURN_NOT_OK(CheckUnseen(segment, unseen));
    if (!same.empty()) ARROW_RETURN_NOT_OK(CheckEarlier(segment, *built_on, same));
    if (changed.empty()) return Status::OK();

    ARROW_ASSIGN_OR_RAISE(const auto optimized, OptimizedOn(segment));
    std::erase_if(changed, [&](int64_t index) {
      const FragmentEntry& now = list_.manifest().fragments[index];
      if (optimized && IsUnchanged(now, optimized.get(), segment.field_id)) return false;
      rewritten_[index] = true;
      return true;
    });
    return changed.empty() ? Status::OK() : CheckEarlier(segment, *optimized, changed);
  }

 private:
  // Null unless it is an earlier version that is still there.
  Result<std::shared_ptr<const Manifest>> Load(int64_t version) {
    if (version >= list_.manifest().version || !versions_.contains(version)) return nullptr;
    return LoadManifest(list_.folder(), versions_, version, operation_);
  }

  // For fragments that the version which the segment was built on cannot vouch for. They are held
  // against the version that added the segment. If that is gone too, their files must be older than
  // the segment.
  Status CheckUnseen(const IndexSegment& segment, const std::vector<int64_t>& fragments) {
    ARROW_ASSIGN_OR_RAISE(const Arrival arrival, ArrivalOf(segment));
    const Manifest& first = arrival.first ? *arrival.first : list_.manifest();
    const bool is_first = arrival.before || first.version - 1 == segment.built_on;
    for (const int64_t index : fragments) {
      const FragmentEntry& now = list_.manifest().fragments[index];
      const DataFileEntry* const file = FileWith(now, segment.field_id);
      if (!IsUnchanged(now, &first, segment.field_id)) {
        rewritten_[index] = true;
      } else if (file != nullptr && (!is_first || first.FindFragment(now.id) < 0)) {
        const io::FileIdentity identity = list_.IdentityOf("data/", file->place, 0);
        ARROW_ASSIGN_OR_RAISE(const bool is_older,
                              times_.IsNoLater(identity.base + identity.path, segment.created_ms));
        if (!is_older) rewritten_[index] = true;
      }
    }
    return Status::OK();
  }

  // Checks those of `fragments` that the segment's index had covered by `then`.
  Status CheckEarlier(const IndexSegment& segment, const Manifest& then,
                      const std::vector<int64_t>& fragments) {
    ARROW_ASSIGN_OR_RAISE(const auto earlier, ListIndexSegments(then));
    for (const IndexSegment& other : earlier) {
      if (other.name != segment.name || other.field_id != segment.field_id) continue;
      ARROW_ASSIGN_OR_RAISE(const auto listed, ListedFragments(other, list_.manifest()));
      std::vector<int64_t> shared;
      std::ranges::set_intersection(listed, fragments, std::back_inserter(shared));
      if (!shared.empty()) ARROW_RETURN_NOT_OK(Check(other, shared));
    }
    return Status::OK();
  }

  struct Arrival {
    std::shared_ptr<const Manifest>
        first;  // The oldest with the segment. Null if that is the table's.
    std::shared_ptr<const Manifest> before;  // Null if it is gone, or the segment was built on it.
  };

  Result<Arrival> ArrivalOf(const IndexSegment& segment) {
    Arrival arrival;
    int64_t low = std::max(segment.built_on, versions_.begin()->first - 1);
    for (int64_t high = list_.manifest().version; low < high - 1;) {
      const int64_t middle = std::midpoint(low, high);
      ARROW_ASSIGN_OR_RAISE(auto manifest, Load(middle));
      if (manifest && manifest->index_section.find(segment.uuid) != std::string_view::npos) {
        high = middle;
        arrival.first = std::move(manifest);
      } else {
        low = middle;
        arrival.before = std::move(manifest);
      }
    }
    return arrival;
  }

  // A segment that comes of optimizing has the `built_on` of the oldest that went into it. This is
  // the version before the one that added it, if that lists such a one. Otherwise null.
  Result<std::shared_ptr<const Manifest>> OptimizedOn(const IndexSegment& segment) {
    ARROW_ASSIGN_OR_RAISE(const Arrival arrival, ArrivalOf(segment));
    const std::shared_ptr<const Manifest>& before = arrival.before;
    if (!before) return nullptr;
    ARROW_ASSIGN_OR_RAISE(const auto earlier, ListIndexSegments(*before));
    const bool descends = std::ranges::any_of(earlier, [&](const IndexSegment& other) {
      return other.name == segment.name && other.built_on == segment.built_on;
    });
    return descends ? before : nullptr;
  }

  const FragmentList& list_;
  Versions versions_;  // Not empty.
  Operation& operation_;
  std::vector<bool> rewritten_;
  FileTimes times_{operation_};
  int segments_left_ = 32;  // Each costs some manifests.
};

}  // namespace

Result<std::vector<IndexSegment>> ListIndexSegments(const Manifest& manifest) {
  return Message::Parse("the list of indexes", manifest.index_section,
                        [&](const Message& section) -> Result<std::vector<IndexSegment>> {
                          std::vector<IndexSegment> segments;
                          bool defers_remap = false;
                          for (const Message& message : section.Children(1)) {
                            defers_remap |= message.Text(3) == "__lance_frag_reuse";
                            if (auto segment = ParseSegment(message, manifest))
                              segments.push_back(*std::move(segment));
                          }
                          for (IndexSegment& segment : segments)
                            segment.awaits_remap = defers_remap;
                          return segments;
                        });
}

Result<std::vector<int64_t>> ClaimedFragments(const IndexSegment& segment,
                                              const FragmentList& fragments, Operation& operation) {
  const Manifest& manifest = fragments.manifest();
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> claimed, ListedFragments(segment, manifest));
  // If this version is the one that added the segment, it changed no fragment.
  if (segment.built_on == manifest.version - 1 && std::ranges::none_of(claimed, [&](int64_t index) {
        return MayBeRewritten(manifest.fragments[index], segment.field_id);
      })) {
    return claimed;
  }
  ARROW_ASSIGN_OR_RAISE(Versions versions, ListVersions(fragments.folder(), operation));
  if (versions.empty()) return Corrupt(fragments.folder().root, ": its manifests are gone");
  RewriteFinder finder(fragments, std::move(versions), operation);
  ARROW_RETURN_NOT_OK(finder.Check(segment, claimed));
  std::erase_if(claimed, [&](int64_t index) { return finder.IsRewritten(index); });
  return claimed;
}

Result<IndexFile> IndexFile::Open(const IndexSegment& segment, std::string_view name,
                                  const FragmentList& fragments, Operation& operation) {
  int64_t size = -1;
  for (const auto& [listed, bytes] : segment.file_sizes) {
    if (listed == name && bytes > 0) size = bytes;
  }
  io::FileIdentity identity = fragments.IdentityOf(
      "_indices/", {Concat(FormatUuid(segment.uuid), '/', name), segment.base}, size);
  ARROW_RETURN_NOT_OK(io::FindSize(identity, operation));
  IndexFile file;
  ARROW_ASSIGN_OR_RAISE(file.file_, Fragment::OfFile(identity, std::nullopt, operation));
  return file;
}

std::optional<std::string> IndexFile::Setting(std::string_view key) const {
  const auto metadata = file_->schema().ToArrow()->metadata();
  if (!metadata || !metadata->Contains(key)) return std::nullopt;
  return *metadata->Get(key);
}

Result<ArrayPtr> IndexFile::ReadStored(std::string_view column, std::optional<Rows> rows,
                                       Operation& operation) const {
  const int index = file_->schema().FindName(column);
  if (index < 0) return Damaged("it has no column \"", column, '"');
  const format::FileField& field = file_->schema().fields()[index];
  Rows rest = rows.value_or(Rows{0, num_rows()});
  if (rest.count > kMostIndexRows) return Damaged("it has more than ", kMostIndexRows, " entries");
  if (rest.count == 0) return types::MakeNulls(field.decoded_type, 0);

  ARROW_ASSIGN_OR_RAISE(const auto reader, file_->Open(identity(), {.counter = {}}, operation));
  arrow::ArrayDataVector pieces;
  for (int group = 0; group < std::ssize(reader->groups()) && rest.count > 0; ++group) {
    const format::RowGroup& extent = reader->groups()[group];
    const int64_t here = rest.CountBelow(extent.first_row + extent.num_rows);
    if (here == 0) continue;
    ARROW_RETURN_NOT_OK(operation.Poll());
    const auto input = reader->OpenGroup(group, format::Reach::kFew, Decoder());
    ARROW_ASSIGN_OR_RAISE(const auto values, input->MakeReader(field));
    ARROW_ASSIGN_OR_RAISE(
        pieces.emplace_back(),
        values->Read(rest.Slice(0, here).From(extent.first_row), format::Form::kPlain));
    rest = rest.Slice(here, rest.count - here);
  }
  if (rest.count > 0) return Damaged("it lacks row ", rest[0]);
  return types::Concatenate(pieces);
}

Result<ArrayPtr> IndexFile::Read(std::string_view column, const TypePtr& type,
                                 std::optional<Rows> rows, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, ReadStored(column, rows, operation));
  const arrow::DataType& stored = types::StorageOf(*values->type);
  const arrow::DataType& wanted = types::StorageOf(*type);
  const bool both_bytes =
      arrow::is_base_binary_like(stored.id()) && arrow::is_base_binary_like(wanted.id());
  if (!both_bytes && !stored.Equals(wanted)) {
    return Damaged("its \"", column, "\" is ", stored, " in place of ", wanted);
  }
  ARROW_ASSIGN_OR_RAISE(
      const ArrayPtr cast,
      types::CastExactly(types::WithType(values, types::WithoutExtension(values->type)),
                         types::WithoutExtension(type)));
  return types::WithType(cast, type);
}

Result<std::vector<int64_t>> IndexFile::ReadNumbers(std::string_view column,
                                                    std::optional<Rows> rows,
                                                    Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, ReadStored(column, rows, operation));
  const arrow::Type::type id = values->type->id();
  if ((!arrow::is_integer(id) && id != arrow::Type::BOOL) || values->GetNullCount() > 0) {
    return Damaged("its \"", column, "\" is not all numbers");
  }
  const types::CellReader cells(*values);
  std::vector<int64_t> numbers(values->length);
  for (int64_t i = 0; i < values->length; ++i) numbers[i] = static_cast<int64_t>(cells.Key(i));
  return numbers;
}

bool CountsAllNulls(const expr::ColumnPath& column) {
  return column.indices.size() == 1 && column.type->id() != arrow::Type::DICTIONARY &&
         column.type->id() != arrow::Type::NA;
}

void SetBounds(const arrow::ArrayData& mins, const arrow::ArrayData& maxes,
               prune::Evidence& zones) {
  const types::CellReader lows(mins);
  const types::CellReader highs(maxes);
  const auto value = [&](const types::CellReader& cells, int64_t zone) -> types::ValueView {
    if (zones.domain == types::Domain::kBytes) return cells.Bytes(zone);
    if (zones.domain == types::Domain::kFloat) return types::FloatOfKey(cells.Key(zone));
    return cells.Key(zone);
  };
  for (int64_t zone = 0; zone < zones.size(); ++zone) {
    if (!lows.IsNull(zone)) zones.SetMin(zone, value(lows, zone));
    if (!highs.IsNull(zone)) zones.SetMax(zone, value(highs, zone));
    zones.DropIfContradictory(zone);
  }
}

Status DoWithout(const IndexSegment& segment, const Status& failure, Operation& operation) {
  if (failure.ok() || failure.IsCancelled()) return failure;
  operation.Log(Concat("the Lance index ", QuoteExcerpt(segment.name, '"'),
                       " is not used: ", failure.message()));
  return Status::OK();
}

}  // namespace skipstone::lance
