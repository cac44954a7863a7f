// A manifest list that is cut between two blocks is a sound Avro file. Only the totals in the
// snapshot's summary tell.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sources/iceberg/manifest_list.h"
#include "sources/iceberg/metadata.h"

namespace skipstone::iceberg {

using ListReader = std::function<Result<std::vector<ListedManifest>>(const Metadata&)>;

// An error, which does not name the list, if `manifests` lack files. Only where they seem to is the
// list of the snapshot's parent read. Lists include their manifests without live files.
// REQUIRES: there is a snapshot.
Status CheckTotals(const Metadata& metadata, std::span<const ListedManifest> manifests,
                   const ListReader& read_list);

}  // namespace skipstone::iceberg
