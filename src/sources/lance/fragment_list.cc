#include "sources/lance/fragment_list.h"

#include <arrow/type.h>

#include <algorithm>
#include <atomic>
#include <string_view>
#include <utility>

#include "base/path_parts.h"
#include "base/text.h"
#include "format/lance/fragment.h"
#include "index/zones.h"
#include "io/listing.h"
#include "io/table_formats.h"
#include "runtime/cached.h"

namespace skipstone::lance {
namespace {

void CopyFieldIds(const format::FileField& field, table::Column& column) {
  column.field_id = field.field_id;
  const bool is_map = field.field->type()->id() == arrow::Type::MAP && !field.is_leaf();
  const auto& children = is_map ? field.children[0].children : field.children;
  // The items of a fixed-size list may be no field of Lance's.
  for (size_t i = 0; i < std::min(children.size(), column.children.size()); ++i) {
    CopyFieldIds(children[i], column.children[i]);
  }
}

std::shared_ptr<const table::TableSchema> TableSchemaOf(const Schema& schema) {
  std::vector<table::Column> columns;
  for (const format::FileField& field : schema.fields()) {
    table::Column& column = columns.emplace_back(table::Column::FromField(field.field));
    CopyFieldIds(field, column);
    column.refusal = schema.refusal(field);
  }
  return std::make_shared<table::TableSchema>(
      table::TableRules{.matching = table::ColumnMatching::kFieldId}, std::move(columns),
      schema.ToArrow()->metadata());
}

// Lance names a file by a UUID, or by 24 binary and 26 hexadecimal digits of one. Other long names
// may be hashes, which come again.
bool HasRandomName(std::string_view name) {
  constexpr size_t kBinary = 24;
  constexpr size_t kDigits = 50;
  name = NameIn(name);
  if (name.find('.') != kDigits) return io::IsNamedWithUuid(name);
  return std::ranges::all_of(name.substr(0, kBinary),
                             [](char c) { return c == '0' || c == '1'; }) &&
         std::ranges::all_of(name.substr(kBinary, kDigits - kBinary),
                             [](char c) { return IsAsciiDigit(c) || (c >= 'a' && c <= 'f'); });
}

// Lance never changes a file, nor uses its name again, so the manifest vouches for it.
io::FileIdentity IdentityIn(const DatasetFolder& dataset, const Manifest& manifest,
                            std::string_view folder, const FilePlace& place, int64_t size) {
  io::FileIdentity file = {
      .path = manifest.PathOf(dataset.root, folder, place), .size = size, .catalog_id = 0};
  if (!io::IsAbsolute(file.path)) file.base = dataset.base;
  return file;
}

uint64_t NextListId() {
  static std::atomic<uint64_t> next = 0;
  return next++;
}

}  // namespace

Result<std::vector<int64_t>> FragmentList::StampFiles(const DatasetFolder& folder,
                                                      const Manifest& manifest,
                                                      Operation& operation) {
  std::vector<size_t> owners;
  std::vector<io::FileIdentity> files;
  for (size_t index = 0; index < manifest.fragments.size(); ++index) {
    for (const DataFileEntry& entry : manifest.fragments[index].files) {
      if (HasRandomName(entry.place.name)) continue;
      owners.push_back(index);
      files.push_back(IdentityIn(folder, manifest, "data/", entry.place, 0));
    }
  }
  if (files.empty()) return std::vector<int64_t>();
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(files), 0, [&](int64_t i) {
        // One that cannot be examined matches no index, and is an error only for who reads it.
        const Status found = io::Identify(files[i], operation);
        if (found.ok()) io::AwaitNextTick({.change_time_ns = files[i].change_time_ns});
        return found.IsCancelled() ? found : Status::OK();
      }));
  std::vector<int64_t> stamps(manifest.fragments.size());
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string text =
        Concat(stamps[owners[i]], ' ', files[i].inode, ' ', files[i].change_time_ns);
    stamps[owners[i]] = static_cast<int64_t>(index::BloomHash(std::string_view(text)) >> 1);
  }
  return stamps;
}

FragmentList::FragmentList(DatasetFolder folder, std::shared_ptr<const Manifest> manifest,
                           std::vector<int64_t> stamps)
    : folder_(std::move(folder)),
      manifest_(std::move(manifest)),
      stamps_(std::move(stamps)),
      schema_(TableSchemaOf(*manifest_->schema)),
      files_(manifest_->fragments.size()),
      id_(NextListId()) {}

io::FileIdentity FragmentList::IdentityOf(std::string_view folder, const FilePlace& place,
                                          int64_t size) const {
  return IdentityIn(folder_, *manifest_, folder, place, size);
}

io::FileIdentity FragmentList::identity(int64_t index) const {
  const FragmentEntry& fragment = manifest_->fragments[index];
  io::FileIdentity whole = fragment.files.empty()
                               ? IdentityOf("", {Concat("fragment ", fragment.id)}, 0)
                               : IdentityOf("data/", fragment.files[0].place, 0);
  for (const DataFileEntry& file : fragment.files) whole.size += file.bytes;
  whole.catalog_id = static_cast<int64_t>(fragment.contents >> 1);
  if (index < std::ssize(stamps_)) whole.catalog_id ^= stamps_[index];
  return whole;
}

Result<std::shared_ptr<const table::DataFile>> FragmentList::MakeFile(int64_t index,
                                                                      Operation& operation) const {
  const FragmentEntry& fragment = manifest_->fragments[index];
  std::vector<FragmentFile> parts;
  for (const DataFileEntry& entry : fragment.files) {
    io::FileIdentity part = IdentityOf("data/", entry.place, entry.bytes > 0 ? entry.bytes : -1);
    if (entry.columns.empty() && !entry.field_ids.empty()) {
      return Corrupt(part.path, ": it is in Lance's legacy format, which Skipstone cannot read; ",
                     "write the dataset anew with a current Lance");
    }
    ARROW_RETURN_NOT_OK(io::FindSize(part, operation));
    if (!HasRandomName(entry.place.name)) {
      // A dataset that is made again may have another file of this name and size.
      const int64_t size = part.size;
      ARROW_RETURN_NOT_OK(io::Identify(part, operation));
      part.size = size;
    }
    parts.push_back({std::move(part), entry.field_ids, entry.columns});
  }
  auto file = std::make_shared<table::DataFile>();
  file->identity = identity(index);
  ARROW_ASSIGN_OR_RAISE(file->format,
                        Fragment::Make(manifest_->schema, fragment.rows, std::move(parts)));
  file->num_rows = file->live_rows = fragment.rows;
  if (!manifest_->has_stable_row_ids) file->first_row_id = fragment.id << 32;
  if (const auto& deletions = fragment.deletions) {
    using Encoding = table::DeleteFile::Encoding;
    file->masks.emplace_back(table::DeleteFile{
        .identity = IdentityOf("_deletions/", deletions->place, -1),
        .encoding = deletions->is_bitmap ? Encoding::kRoaring : Encoding::kArrow});
    file->live_rows = deletions->rows > 0 ? fragment.rows - deletions->rows : -1;
  }
  return file;
}

Result<table::DataFile> FragmentList::File(int64_t index, Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const auto known,
                        files_[index].GetOrMake([&] { return MakeFile(index, operation); }));
  table::DataFile file = *known;
  if (!manifest_->has_stable_row_ids) return file;
  ARROW_ASSIGN_OR_RAISE(const auto ids, RowIdsOf(index, operation));
  if (ids->runs().size() == 1) {
    file.first_row_id = ids->runs()[0].id;
  } else {
    file.id_runs = {ids, &ids->runs()};
  }
  return file;
}

Result<std::shared_ptr<const RowIdSequence>> FragmentList::RowIdsOf(int64_t index,
                                                                    Operation& operation) const {
  std::string key = "lance ids " + std::to_string(id_) + '.' + std::to_string(index);
  return runtime::Cached<RowIdSequence>(
      operation, std::move(key), [&]() -> Result<std::shared_ptr<const RowIdSequence>> {
        const FragmentEntry& fragment = manifest_->fragments[index];
        auto decoded = RowIdSequence::Decode(fragment.row_ids, fragment.rows);
        if (!decoded.ok()) return InFragment(index, decoded.status());
        return std::make_shared<const RowIdSequence>(*std::move(decoded));
      });
}

Status FragmentList::InFragment(int64_t index, const Status& status) const {
  return InFile(Concat(folder_.root, ", in the manifest of version ", manifest_->version,
                       ", fragment ", manifest_->fragments[index].id),
                status);
}

}  // namespace skipstone::lance
