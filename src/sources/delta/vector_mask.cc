#include "sources/delta/vector_mask.h"

#include <optional>
#include <utility>

#include "base/hex.h"
#include "base/text.h"
#include "io/address.h"
#include "table/deletion_vector.h"

namespace skipstone::delta {
namespace {

std::optional<std::string> DecodeZ85(std::string_view text) {
  constexpr std::string_view kDigits =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  if (text.size() % 5 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint64_t word = 0;
    for (const char c : text.substr(0, 5)) {
      const size_t digit = kDigits.find(c);
      if (digit == kDigits.npos) return std::nullopt;
      word = (word * kDigits.size()) + digit;
    }
    if (word > UINT32_MAX) return std::nullopt;
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

// From an optional folder and a UUID in Z85.
std::optional<std::string> RelativeVectorPath(std::string_view place) {
  constexpr size_t kUuidDigits = 20;
  if (place.size() < kUuidDigits) return std::nullopt;
  const std::string_view folder = place.substr(0, place.size() - kUuidDigits);
  const std::optional<std::string> uuid = DecodeZ85(place.substr(folder.size()));
  if (!uuid) return std::nullopt;
  return Concat(folder, folder.empty() ? "" : "/", "deletion_vector_", FormatUuid(*uuid), ".bin");
}

}  // namespace

std::string PathInTable(const std::string& root, std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return io::IsAbsolute(path) ? std::string(path) : root + std::string(path);
}

Result<table::RowMask> MaskOf(const DeletionVector& vector, int64_t rows, const std::string& root) {
  const auto malformed = [] { return Corrupt("the log describes its deletion vector wrongly"); };
  if (vector.bytes < 0 || vector.cardinality < 0 || vector.cardinality > rows) return malformed();
  if (vector.storage == "i") {
    const std::optional<std::string> bytes = DecodeZ85(vector.place);
    if (!bytes || std::ssize(*bytes) < vector.bytes) return malformed();
    ARROW_ASSIGN_OR_RAISE(
        auto positions,
        table::DecodeBareVector(std::string_view(*bytes).substr(0, vector.bytes), rows));
    if (std::ssize(positions) != vector.cardinality) return malformed();
    return table::DeletedPositions{std::move(positions)};
  }
  std::optional<std::string> path;
  if (vector.storage == "u") {
    path = RelativeVectorPath(vector.place);
  } else if (vector.storage == "p") {
    path = io::PercentDecode(logged::WithoutFileScheme(vector.place));
  } else {
    return Corrupt("Skipstone lacks the storage type ", QuoteExcerpt(vector.storage, '"'),
                   " of its deletion vector");
  }
  if (!path || path->find('\0') != path->npos) return malformed();
  // The file starts with its version, and a size and a checksum surround each vector.
  constexpr int64_t kFirstOffset = 1;
  constexpr int64_t kFrameBytes = 8;
  return table::DeleteFile{
      .identity = {.path = PathInTable(root, *path), .size = -1, .catalog_id = 0},
      .encoding = table::DeleteFile::Encoding::kVector,
      .part = {vector.offset < 0 ? kFirstOffset : vector.offset, vector.bytes + kFrameBytes},
      .count = vector.cardinality};
}

}  // namespace skipstone::delta
