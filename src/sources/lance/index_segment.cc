#include "sources/lance/index_segment.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "base/hex.h"
#include "base/text.h"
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

std::string UuidText(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes) {
    text.append({kDigits[byte >> 4], kDigits[byte & 15]});
    if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23)
      text += '-';
  }
  return text;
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

// The oldest version that is left of those that list the segment. Null if that is this one.
Result<std::shared_ptr<const Manifest>> FirstWith(const IndexSegment& segment,
                                                  const FragmentList& fragments,
                                                  Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const Versions versions, ListVersions(fragments.folder(), operation));
  std::vector<int64_t> older;
  for (const auto& [version, file] : versions) {
    if (version < fragments.manifest().version) older.push_back(version);
  }
  std::shared_ptr<const Manifest> first;
  for (size_t low = 0, high = older.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    ARROW_ASSIGN_OR_RAISE(auto manifest,
                          LoadManifest(fragments.folder(), versions, older[middle], operation));
    if (manifest->index_section.find(segment.uuid) == std::string_view::npos) {
      low = middle + 1;
    } else {
      high = middle;
      first = std::move(manifest);
    }
  }
  return first;
}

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
  ARROW_ASSIGN_OR_RAISE(
      const std::vector<int64_t> ids,
      table::DecodeRoaring(segment.fragment_bitmap, int64_t{1} << 32, kMostIndexRows));
  std::vector<int64_t> claimed;
  std::optional<std::shared_ptr<const Manifest>> first;
  for (const int64_t id : ids) {
    const int64_t index = manifest.FindFragment(id);
    if (index < 0) continue;
    // Lance takes a fragment out of the bitmap only if the writer says which columns it rewrote.
    if (const FragmentEntry& now = manifest.fragments[index];
        MayBeRewritten(now, segment.field_id)) {
      if (!first) {
        ARROW_ASSIGN_OR_RAISE(first, FirstWith(segment, fragments, operation));
      }
      if (const int64_t old = *first ? (*first)->FindFragment(id) : -1; old >= 0) {
        const DataFileEntry* const then = FileWith((*first)->fragments[old], segment.field_id);
        if (then == nullptr || then->place.name != FileWith(now, segment.field_id)->place.name)
          continue;
      }
    }
    claimed.push_back(index);
  }
  std::ranges::sort(claimed);
  return claimed;
}

Result<IndexFile> IndexFile::Open(const IndexSegment& segment, std::string_view name,
                                  const FragmentList& fragments, Operation& operation) {
  int64_t size = -1;
  for (const auto& [listed, bytes] : segment.file_sizes) {
    if (listed == name && bytes > 0) size = bytes;
  }
  io::FileIdentity identity = fragments.IdentityOf(
      "_indices/", {Concat(UuidText(segment.uuid), '/', name), segment.base}, size);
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
