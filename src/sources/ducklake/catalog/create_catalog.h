// Making a new, empty lake.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// What was made for a new lake.
struct Creation {
  bool tables = false;
  bool schema = false;
  bool file = false;
  std::vector<std::string> folders;  // Those of the file, innermost first.
};

// As Catalog::Open(), but makes the lake unless it is there. A new catalog that is named only by
// its file is SQLite, and its data goes by default into a folder beside it. A failure leaves
// nothing behind.
Result<Catalog> OpenOrCreateCatalog(std::string_view address, const std::string& data_path,
                                    const std::string& metadata_schema, Creation* made = nullptr);

// Removes what was `made`, unless anything has been committed since.
Status UndoCreation(const Catalog& catalog, const Creation& made);

}  // namespace skipstone::ducklake
