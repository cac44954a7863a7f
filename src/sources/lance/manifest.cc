#include "sources/lance/manifest.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "format/lance/size_limits.h"
#include "index/zones.h"
#include "io/address.h"

namespace skipstone::lance {
namespace {

// The field numbers of Lance's table.proto.
struct ManifestField {
  enum : uint8_t {
    kFragments = 2,
    kVersion = 3,
    kIndexSection = 6,
    kReaderFlags = 9,
    kWriter = 13,
    kBases = 18,
  };
};
struct BaseField {
  enum : uint8_t { kId = 1, kIsDataset = 3, kPath = 4 };
};
struct FragmentField {
  enum : uint8_t { kId = 1, kFiles = 2, kDeletions = 3, kRows = 4, kRowIds = 5, kOverlays = 11 };
};
struct DataFileField {
  enum : uint8_t { kPath = 1, kFieldIds = 2, kColumns = 3, kBytes = 6, kBase = 7 };
};
struct DeletionField {
  enum : uint8_t { kType = 1, kReadVersion = 2, kId = 3, kRows = 4, kBase = 7 };
};

constexpr int kStableRowIdsFlag = 1;

Status CheckReaderFlags(uint64_t flags) {
  for (const int known : {0, kStableRowIdsFlag, 2, 3, 4, 5, 7, 8, 10, 14}) {
    flags &= ~(uint64_t{1} << known);
  }
  if (flags == 0) return Status::OK();
  const int flag = std::countr_zero(flags);
  const char* const feature = flag == 6    ? " (data overlays)"
                              : flag == 11 ? " (row ids in a hidden column)"
                              : flag == 12 ? " (a fragment tree)"
                                           : "";
  return Corrupt("it sets the reader feature flag ", flag, feature,
                 ", which Skipstone does not support");
}

// The message that follows its 32-bit length at `position`.
Result<std::string_view> MessageAt(std::string_view file, int64_t position) {
  if (position >= 0 && position <= std::ssize(file) - 4) {
    const auto length = Load<uint32_t>(file.data() + position);
    if (length <= file.size() - position - 4) return file.substr(position + 4, length);
  }
  return Corrupt("it points past its own end; it is corrupt");
}

bool IsUsablePath(std::string_view path) { return !path.empty() && path.find('\0') == path.npos; }

Result<FilePlace> ParsePlace(std::string name, const Message& message, int base_field,
                             const Manifest& manifest) {
  if (!IsUsablePath(name)) return Corrupt("it lists a file without a valid name");
  FilePlace place = {std::move(name)};
  if (!message.Has(base_field)) return place;
  place.base = message.Number(base_field);
  if (manifest.bases.contains(*place.base)) return place;
  return Corrupt("it lacks the base path of ", QuoteExcerpt(place.name, '"'));
}

Result<DeletionEntry> ParseDeletions(const Message& message, const FragmentEntry& fragment,
                                     const Manifest& manifest) {
  const int64_t type = message.Number(DeletionField::kType);
  DeletionEntry entry = {.is_bitmap = type == 1, .rows = message.Number(DeletionField::kRows)};
  if (type != 0 && type != 1) {
    return Corrupt("fragment ", fragment.id, " has a deletion file of the unknown type ", type);
  }
  if (entry.rows < 0 || entry.rows > fragment.rows) {
    return Corrupt("it deletes ", entry.rows, " of the ", fragment.rows, " rows of fragment ",
                   fragment.id);
  }
  const auto part = [&](int field) {
    return '-' + std::to_string(static_cast<uint64_t>(message.Number(field)));
  };
  std::string name = std::to_string(fragment.id) + part(DeletionField::kReadVersion) +
                     part(DeletionField::kId) + (entry.is_bitmap ? ".bin" : ".arrow");
  ARROW_ASSIGN_OR_RAISE(entry.place,
                        ParsePlace(std::move(name), message, DeletionField::kBase, manifest));
  return entry;
}

Result<FragmentEntry> ParseFragment(const Message& message, const Manifest& manifest) {
  FragmentEntry fragment = {.id = message.Number(FragmentField::kId),
                            .rows = message.Number(FragmentField::kRows),
                            .row_ids = message.Text(FragmentField::kRowIds)};
  // A row's address must fit our signed row ids.
  if (fragment.id < 0 || fragment.id >= INT32_MAX || fragment.rows < 0 ||
      fragment.rows > std::min(kMaxFragmentRows, int64_t{1} << 32)) {
    return Corrupt("it lists a fragment with the id ", fragment.id, " and ", fragment.rows,
                   " rows");
  }
  if (message.Has(FragmentField::kOverlays)) return CheckReaderFlags(uint64_t{1} << 6);
  for (const Message& file : message.Children(FragmentField::kFiles)) {
    DataFileEntry entry = {.bytes = file.Number(DataFileField::kBytes),
                           .field_ids = file.Numbers(DataFileField::kFieldIds),
                           .columns = file.Numbers(DataFileField::kColumns)};
    ARROW_ASSIGN_OR_RAISE(entry.place, ParsePlace(std::string(file.Text(DataFileField::kPath)),
                                                  file, DataFileField::kBase, manifest));
    constexpr int64_t kLargestFile = int64_t{1} << 44;
    if (entry.bytes < 0 || entry.bytes > kLargestFile) {
      return Corrupt("it gives ", QuoteExcerpt(entry.place.name, '"'), " an impossible size");
    }
    fragment.contents = std::rotl(fragment.contents, 1) ^ index::BloomHash(file.bytes());
    fragment.files.push_back(std::move(entry));
  }
  if (message.Has(FragmentField::kDeletions)) {
    ARROW_ASSIGN_OR_RAISE(
        fragment.deletions,
        ParseDeletions(message.Child(FragmentField::kDeletions), fragment, manifest));
  }
  return fragment;
}

Status ParseManifest(const Message& message, Manifest& manifest) {
  const auto flags = static_cast<uint64_t>(message.Number(ManifestField::kReaderFlags));
  ARROW_RETURN_NOT_OK(CheckReaderFlags(flags));
  // Such a manifest has wrong row counts, and is older than any file version that we read.
  if (!message.Has(ManifestField::kWriter)) {
    return Corrupt(
        "it is in Lance's legacy format, which Skipstone cannot read; write the dataset "
        "anew with a current Lance");
  }
  manifest.has_stable_row_ids = ((flags >> kStableRowIdsFlag) & 1) != 0;
  manifest.version = message.Number(ManifestField::kVersion);
  ARROW_ASSIGN_OR_RAISE(manifest.schema, Schema::Parse(message));
  for (const Message& base : message.Children(ManifestField::kBases)) {
    if (!IsUsablePath(base.Text(BaseField::kPath))) return Corrupt("it has an invalid base path");
    ARROW_ASSIGN_OR_RAISE(std::string path, io::ExpandPath(base.Text(BaseField::kPath)));
    if (!path.ends_with('/')) path += '/';
    manifest.bases[base.Number(BaseField::kId)] = {std::move(path),
                                                   base.Number(BaseField::kIsDataset) != 0};
  }
  for (const Message& fragment : message.Children(ManifestField::kFragments)) {
    ARROW_ASSIGN_OR_RAISE(manifest.fragments.emplace_back(), ParseFragment(fragment, manifest));
  }
  if (message.Has(ManifestField::kIndexSection)) {
    // Indexes change no answer, so the table does without those that cannot be found.
    manifest.index_section =
        MessageAt(manifest.bytes, message.Number(ManifestField::kIndexSection)).ValueOr("");
  }
  return Status::OK();
}

}  // namespace

Result<std::shared_ptr<const Manifest>> Manifest::Parse(std::string bytes) {
  constexpr size_t kTail = 16;  // The message's position, a version, and the magic.
  if (bytes.size() < kTail || !bytes.ends_with("LANC")) {
    return Corrupt("it is not a Lance manifest, or it is truncated");
  }
  auto manifest = std::make_shared<Manifest>();
  manifest->bytes = std::move(bytes);
  const std::string_view file = manifest->bytes;
  ARROW_ASSIGN_OR_RAISE(const std::string_view encoded,
                        MessageAt(file, Load<int64_t>(file.data() + file.size() - kTail)));
  ARROW_RETURN_NOT_OK(Message::Parse("this manifest", encoded, [&](const Message& message) {
    return ParseManifest(message, *manifest);
  }));

  std::vector<int64_t>& by_id = manifest->by_id;
  by_id.resize(manifest->fragments.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  const auto id_of = [&](int64_t index) { return manifest->fragments[index].id; };
  if (!std::ranges::is_sorted(by_id, {}, id_of)) std::ranges::sort(by_id, {}, id_of);
  if (const auto twice = std::ranges::adjacent_find(by_id, {}, id_of); twice != by_id.end()) {
    return Corrupt("it lists fragment ", id_of(*twice), " twice");
  }
  return manifest;
}

std::string Manifest::PathOf(const std::string& root, std::string_view folder,
                             const FilePlace& place) const {
  const Base* const base = place.base ? &bases.at(*place.base) : nullptr;
  std::string path = base != nullptr ? base->path : root;
  if (base == nullptr || base->is_dataset) path += folder;
  return path += place.name;
}

int64_t Manifest::FindFragment(int64_t id) const {
  const auto found =
      std::ranges::lower_bound(by_id, id, {}, [&](int64_t index) { return fragments[index].id; });
  return found != by_id.end() && fragments[*found].id == id ? *found : -1;
}

}  // namespace skipstone::lance
