#include "index/index_folder.h"

#include <unistd.h>

#include <charconv>
#include <random>

#include "index/coding.h"
#include "index/zones.h"
#include "io/folder.h"

namespace skipstone::index {
namespace {

// A name is KIND-COLUMN-INDEX[-OWNER]-RANDOM.seg. All but the kind are 16 hexadecimal digits.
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

std::string RandomEnding() {
  std::random_device random;
  return Field(std::uniform_int_distribution<uint64_t>()(random)).append(kExtension);
}

}  // namespace

std::optional<SegmentName> SegmentName::Parse(std::string_view file) {
  for (const IndexKind kind : {IndexKind::kZoneMap, IndexKind::kBloom}) {
    if (!file.starts_with(KindName(kind)) || !file.ends_with(kExtension)) continue;
    SegmentName name = {std::string(file), kind};
    const size_t fields = file.size() - KindName(kind).size() - kExtension.size();
    if (fields == 3 * kFieldBytes) return name;
    if (fields != 4 * kFieldBytes) continue;
    const std::string_view owner = FieldAt(name, 2).substr(1);
    std::from_chars(owner.begin(), owner.end(), name.owner, 16);
    if (name.owner != 0) return name;
  }
  return std::nullopt;
}

bool SegmentName::MayBeAbout(IndexKind wanted, const IndexedColumn& column) const {
  return kind == wanted && FieldAt(*this, 0) == ColumnField(column);
}

bool SegmentName::MayBelongTo(std::string_view index) const {
  return FieldAt(*this, 1) == Field(BloomHash(index));
}

ReadPart PartsOf(io::InputFile& input) {
  return [&input](io::ByteRange range) -> Result<std::string> {
    range.length += kChecksumBytes;
    ARROW_RETURN_NOT_OK(input.CheckRange(range));
    std::string part(range.length, '\0');
    ARROW_RETURN_NOT_OK(input.ReadInto(range, reinterpret_cast<uint8_t*>(part.data())));
    ARROW_RETURN_NOT_OK(CheckPart(part));
    return part;
  };
}

Status PublishSegment(const IndexPlace& place, const std::string& folder,
                      const IndexDefinition& definition, std::span<const FileRecord> records,
                      Operation& operation) {
  const std::string path = Concat(folder, KindName(definition.kind), ColumnField(definition.column),
                                  Field(BloomHash(std::string_view(definition.name))),
                                  place.owner == 0 ? "" : Field(place.owner), RandomEnding());
  return io::PublishFile(path, EncodeSegment(definition, records), operation);
}

Status PublishCopy(const std::string& folder, const SegmentName& name, std::string_view bytes,
                   Operation& operation) {
  const std::string stem = name.file.substr(0, name.file.size() - kFieldBytes - kExtension.size());
  return io::PublishFile(folder + stem + RandomEnding(), bytes, operation);
}

void RemoveFolderIfEmpty(const std::string& folder) {
  if (!io::IsRemote(folder)) rmdir(folder.c_str());
}

}  // namespace skipstone::index
