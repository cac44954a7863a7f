#include "sources/ducklake/catalog/file_names.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iomanip>
#include <system_error>

#include "base/path_parts.h"
#include "index/zones.h"
#include "sources/ducklake/catalog/commit.h"

namespace skipstone::ducklake {
namespace {

constexpr std::string_view kLakeFilePrefix = "ducklake-";
// In a shape, x stands for a hexadecimal digit.
constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr std::string_view kMarkShape = "-xxxxxxxxxxxxxxxx";
constexpr int kHalfMarkDigits = 8;

bool StartsInShape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::ranges::equal(shape, text.substr(0, shape.size()), [](char wanted, char found) {
           return wanted == 'x' ? std::isxdigit(static_cast<unsigned char>(found)) != 0
                                : wanted == found;
         });
}

std::string HalfMark(std::string_view text) {
  return Concat(std::hex, std::setfill('0'), std::setw(kHalfMarkDigits),
                static_cast<uint32_t>(index::BloomHash(text)));
}

// With the hyphen that comes before it.
std::string MarkOf(const Catalog& catalog) {
  std::string address = catalog.address();
  if (constexpr std::string_view kInFile = "ducklake:sqlite:"; address.starts_with(kInFile)) {
    std::error_code error;
    const auto real = std::filesystem::weakly_canonical(address.substr(kInFile.size()), error);
    if (!error) address = real;
  }
  return Concat("-", HalfMark(catalog.identity()),
                HalfMark(Concat(address, " ", catalog.metadata_schema())));
}

}  // namespace

std::string NewFileStem(const Catalog& catalog) {
  return Concat(kLakeFilePrefix, NewUuid(), MarkOf(catalog));
}

bool IsNamedByALake(std::string_view path) {
  const std::string_view name = NameIn(path);
  return name.starts_with(kLakeFilePrefix) &&
         (name.ends_with(".parquet") || name.ends_with(".puffin") ||
          name.ends_with(kReceiptExtension));
}

FileWriters::FileWriters(const Catalog& catalog) : mark_(MarkOf(catalog)) {}

FileWriter FileWriters::Of(std::string_view path) const {
  if (!IsNamedByALake(path)) return FileWriter::kNoLake;
  std::string_view rest = NameIn(path).substr(kLakeFilePrefix.size());
  if (!StartsInShape(rest, kUuidShape)) return FileWriter::kSomeLake;
  rest.remove_prefix(kUuidShape.size());
  if (!StartsInShape(rest, kMarkShape)) return FileWriter::kSomeLake;
  if (rest.starts_with(mark_)) return FileWriter::kThisCatalog;
  return rest.starts_with(std::string_view(mark_).substr(0, 1 + kHalfMarkDigits))
             ? FileWriter::kOtherAddress
             : FileWriter::kOtherLake;
}

}  // namespace skipstone::ducklake
