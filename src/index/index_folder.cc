#include "index/index_folder.h"

#include <random>
#include <utility>

#include "index/coding.h"
#include "index/zones.h"
#include "io/folder.h"

namespace skipstone {
namespace {

// A name is KIND-COLUMN-INDEX-RANDOM.seg, with 16 hexadecimal digits for each of the last three.
constexpr std::string_view kExtension = ".seg";
constexpr size_t kFieldBytes = 17;

std::string Field(uint64_t number) {
  std::string field(kFieldBytes, '-');
  for (size_t i = kFieldBytes - 1; i > 0; --i, number >>= 4) {
    field[i] = "0123456789abcdef"[number & 15];
  }
  return field;
}

std::string ColumnField(const IndexedColumn& column) {
  std::string steps;
  for (const std::string& step : column.steps) PutText(steps, step);
  return Field(BloomHash(std::string_view(steps)));
}

std::string_view FieldAt(const SegmentName& name, size_t index) {
  return std::string_view(name.file).substr(KindName(name.kind).size() + (index * kFieldBytes),
                                            kFieldBytes);
}

}  // namespace

FileIdentity IndexPlace::Recorded(FileIdentity file) const {
  // An object is indexed only once its time alone tells its version.
  if (IsRemote(file.path)) file.inode = 0;
  if (!file.base.empty()) file.path.insert(0, std::exchange(file.base, {}));
  if (file.path.starts_with(root))
    file.path.erase(0, file.path.find_first_not_of('/', root.size()));
  return file;
}

std::string IndexPlace::PathOf(const FileIdentity& recorded) const {
  return IsAbsolute(recorded.path) ? recorded.path : root + recorded.path;
}

std::optional<SegmentName> SegmentName::Parse(std::string_view file) {
  for (const IndexKind kind : {IndexKind::kZoneMap, IndexKind::kBloom}) {
    if (file.starts_with(KindName(kind)) && file.ends_with(kExtension) &&
        file.size() == KindName(kind).size() + (3 * kFieldBytes) + kExtension.size()) {
      return SegmentName{std::string(file), kind};
    }
  }
  return std::nullopt;
}

bool SegmentName::MayBeAbout(IndexKind wanted, const IndexedColumn& column) const {
  return kind == wanted && FieldAt(*this, 0) == ColumnField(column);
}

bool SegmentName::MayBelongTo(std::string_view index) const {
  return FieldAt(*this, 1) == Field(BloomHash(index));
}

std::string_view KindName(IndexKind kind) {
  return kind == IndexKind::kBloom ? "bloom" : "zonemap";
}

ReadPart PartsOf(InputFile& input) {
  return [&input](ByteRange range) -> Result<std::string> {
    range.length += kChecksumBytes;
    ARROW_RETURN_NOT_OK(input.CheckRange(range));
    std::string part(range.length, '\0');
    ARROW_RETURN_NOT_OK(input.ReadInto(range, reinterpret_cast<uint8_t*>(part.data())));
    ARROW_RETURN_NOT_OK(CheckPart(part));
    return part;
  };
}

Status PublishSegment(const IndexPlace& place, const IndexDefinition& definition,
                      std::span<const FileRecord> records, Operation& operation) {
  std::random_device random;
  const std::string path =
      Concat(place.folder, KindName(definition.kind), ColumnField(definition.column),
             Field(BloomHash(std::string_view(definition.name))),
             Field(std::uniform_int_distribution<uint64_t>()(random)), kExtension);
  return PublishFile(path, EncodeSegment(definition, records), operation);
}

}  // namespace skipstone
