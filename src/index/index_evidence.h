// Turning the entries that cover files into evidence.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "index/index_view.h"
#include "prune/judge.h"

namespace skipstone::index {

// These two give one zone for each of `files` files, which may be more than the coverage lists.
// Each zone of a zone map is a part of its file.
std::shared_ptr<const prune::Evidence> ZoneMapEvidence(const Coverage& coverage,
                                                       types::Domain domain, int64_t files);
// Reads the filters as it is asked. REQUIRES: one thread at a time uses the result, and `operation`
// outlives it.
std::shared_ptr<const prune::Evidence> BloomEvidence(IndexView::Ptr view,
                                                     std::shared_ptr<const Coverage> coverage,
                                                     types::Domain domain, int64_t files,
                                                     Operation& operation);

// The zones inside one file, by either kind of index, or nothing if there are none.
// REQUIRES: as for BloomEvidence(), and `source` is covered and from `view`.
std::optional<prune::ZonedEvidence> EvidenceInFile(IndexView::Ptr view,
                                                   const Coverage::Source& source,
                                                   types::Domain domain, Operation& operation);

}  // namespace skipstone::index
