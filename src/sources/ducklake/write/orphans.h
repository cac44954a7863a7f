// Finding what a lake's crashed writers have left.
#pragma once

#include <vector>

#include "runtime/operation.h"
#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// Files in the data path that the catalog does not know, and that are this lake's. Whoever was
// writing one of them has ended, so it is in the catalog by now or never will be.
Result<std::vector<io::FileIdentity>> FindOrphans(const Catalog& catalog, Operation& operation);

}  // namespace skipstone::ducklake
