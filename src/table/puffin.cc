#include "table/puffin.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/json/options.h>
#include <arrow/json/reader.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/parse_number.h"
#include "table/deletion_vector.h"

namespace skipstone::table {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";
constexpr int64_t kUndated = -1;

struct PuffinBlob {
  int64_t snapshot = kUndated;
  std::string_view bytes;
};

// The magic, the blobs, the magic, JSON, its length, flags, and the magic. Returns the JSON, and
// cuts `file` off before the second magic.
Result<std::string_view> CutPuffinFooter(std::string_view& file) {
  constexpr size_t kTrailerBytes = 12;
  constexpr size_t kFixedBytes = kTrailerBytes + (2 * kPuffinMagic.size());
  struct {
    uint32_t length = 0;
    uint32_t flags = 0;
  } trailer;
  if (file.size() >= kFixedBytes && file.ends_with(kPuffinMagic)) {
    std::memcpy(&trailer, file.data() + file.size() - kTrailerBytes, sizeof(trailer));
  }
  if (trailer.length == 0 || trailer.length > file.size() - kFixedBytes) {
    return Corrupt("this Puffin file has no footer; it may be truncated");
  }
  if (trailer.flags != 0) return Corrupt("a compressed Puffin footer is not supported");
  const size_t start = file.size() - kTrailerBytes - trailer.length;
  if (!file.substr(0, start).ends_with(kPuffinMagic)) {
    return Corrupt("this Puffin file's footer is not as long as it claims");
  }
  return std::exchange(file, file.substr(0, start - kPuffinMagic.size()))
      .substr(start, trailer.length);
}

// With the fields type, offset, length and properties.
Result<std::shared_ptr<arrow::StructArray>> ParsePuffinFooter(std::string_view json) {
  // Arrow's parser recurses, also in fields that it ignores.
  constexpr int kDeepest = 64;
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kDeepest) {
      return Status::Invalid("it is nested too deeply");
    }
  }
  auto options = arrow::json::ParseOptions::Defaults();
  options.newlines_in_values = true;
  options.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  const auto blob = arrow::struct_(
      {{"type", arrow::utf8()},
       {"offset", arrow::int64()},
       {"length", arrow::int64()},
       {"properties", arrow::struct_({arrow::field("ducklake-snapshot-id", arrow::utf8())})}});
  options.explicit_schema = arrow::schema({arrow::field("blobs", arrow::list(blob))});
  ARROW_ASSIGN_OR_RAISE(const auto footer,
                        arrow::json::ParseOne(options, std::make_shared<arrow::Buffer>(json)));
  if (footer->num_rows() != 1 || footer->column(0)->IsNull(0)) {
    return Status::Invalid("it lists no blobs");
  }
  return std::static_pointer_cast<arrow::StructArray>(
      static_cast<const arrow::ListArray&>(*footer->column(0)).values());
}

// The deletion vectors, by snapshot.
Result<std::vector<PuffinBlob>> ListPuffinBlobs(std::string_view file) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view json, CutPuffinFooter(file));
  const auto parsed = ParsePuffinFooter(json);
  if (!parsed.ok()) {
    return Corrupt("this Puffin file's footer is malformed: ", parsed.status().message());
  }
  const arrow::StructArray& listed = **parsed;
  const auto& types = static_cast<const arrow::StringArray&>(*listed.field(0));
  const auto& offsets = static_cast<const arrow::Int64Array&>(*listed.field(1));
  const auto& lengths = static_cast<const arrow::Int64Array&>(*listed.field(2));
  const auto& properties = static_cast<const arrow::StructArray&>(*listed.field(3));
  const auto& snapshots = static_cast<const arrow::StringArray&>(*properties.field(0));
  std::vector<PuffinBlob> blobs;
  int64_t unclaimed = std::ssize(file);  // Blobs that overlap could make the work quadratic.
  for (int64_t i = 0; i < listed.length(); ++i) {
    if (listed.IsNull(i) || types[i] != "deletion-vector-v1") continue;
    const int64_t offset = offsets[i].value_or(-1);
    const int64_t length = lengths[i].value_or(-1);
    if (offset < 0 || length < 0 || length > std::ssize(file) - offset || length > unclaimed) {
      return Corrupt("this Puffin file lists a blob that it does not hold");
    }
    unclaimed -= length;
    PuffinBlob& blob = blobs.emplace_back();
    blob.bytes = file.substr(offset, length);
    if (properties.IsNull(i) || snapshots.IsNull(i)) continue;
    blob.snapshot = ParseNumber<int64_t>(snapshots.GetView(i)).value_or(-1);
    if (blob.snapshot < 0) {
      return Corrupt("this Puffin file gives a blob no valid snapshot");
    }
  }
  if (blobs.empty()) return Corrupt("this Puffin file holds no deletion vector");
  std::ranges::sort(blobs, {}, &PuffinBlob::snapshot);
  if (blobs.front().snapshot == kUndated && blobs.back().snapshot != kUndated) {
    return Corrupt("only some of this Puffin file's deletion vectors have a snapshot");
  }
  return blobs;
}

// Adds the positions that `entries` lacks, as deleted at `snapshot`.
DeleteEntries WithLaterDeletes(const DeleteEntries& entries, const std::vector<int64_t>& positions,
                               int64_t snapshot) {
  DeleteEntries joined;
  std::ranges::set_union(entries.positions, positions, std::back_inserter(joined.positions));
  joined.snapshots.reserve(joined.positions.size());
  for (size_t known = 0; const int64_t position : joined.positions) {
    const bool is_known = known < entries.positions.size() && entries.positions[known] == position;
    joined.snapshots.push_back(is_known ? entries.snapshots[known++] : snapshot);
  }
  return joined;
}

}  // namespace

Result<DeleteEntries> DecodePuffin(std::string_view bytes, int64_t data_rows) {
  if (!bytes.starts_with(kPuffinMagic)) {
    ARROW_ASSIGN_OR_RAISE(auto positions, DecodeDeletionVector(bytes, data_rows));
    return DeleteEntries{std::move(positions)};
  }
  ARROW_ASSIGN_OR_RAISE(const auto blobs, ListPuffinBlobs(bytes));
  DeleteEntries entries;
  for (const PuffinBlob& blob : blobs) {
    ARROW_ASSIGN_OR_RAISE(const auto positions, DecodeDeletionVector(blob.bytes, data_rows));
    entries = WithLaterDeletes(entries, positions, blob.snapshot);
    if (blob.snapshot != kUndated && entries.positions.size() != positions.size()) {
      return Corrupt("the deletion vector of snapshot ", blob.snapshot, " lacks earlier deletions");
    }
  }
  if (blobs[0].snapshot == kUndated) entries.snapshots.clear();
  return entries;
}

}  // namespace skipstone::table
