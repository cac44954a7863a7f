// What the name of a lake's file tells about who wrote it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// As ducklake-UUID-MARK. The mark tells the lake and its catalog's address, since lakes can share a
// folder, and a file that one does not list may be another's.
std::string NewFileStem(const Catalog& catalog);

enum class FileWriter : uint8_t {
  kNoLake,        // It is not named as a lake's files are.
  kSomeLake,      // It is, but has no mark, as with DuckDB's files.
  kOtherLake,     // It has another lake's mark.
  kOtherAddress,  // It has this lake's, at another address: perhaps a copy of the catalog wrote it.
  kThisCatalog,
};

// Tells the writers of files from their names, as one catalog sees them.
class FileWriters {
 public:
  explicit FileWriters(const Catalog& catalog);

  FileWriter Of(std::string_view path) const;

 private:
  std::string mark_;
};

inline constexpr std::string_view kReceiptExtension = ".receipt";

// Whether `path` is named as the data files, delete files and receipts of lakes are.
bool IsNamedByALake(std::string_view path);

}  // namespace skipstone::ducklake
