#include "table/table_state.h"

#include "table/footer_memory.h"
#include "table/foreign_indexes.h"
#include "table/table_indexes.h"

namespace skipstone::table {

prune::Evidence FilenameEvidence(int64_t files,
                                 const std::function<std::string(int64_t)>& path_of) {
  prune::Evidence evidence(types::Domain::kBytes, files);
  for (int64_t i = 0; i < files; ++i) {
    evidence.facts[i] = prune::Evidence::kNoNulls | prune::Evidence::kHasBounds;
    evidence.bytes.max[i] = evidence.bytes.min[i] = path_of(i);
  }
  evidence.Summarize();
  return evidence;
}

TableState::TableState()
    : indexes_(std::make_unique<TableIndexes>(*this)),
      footer_memory_(std::make_unique<FooterMemory>(*this)) {}

TableState::~TableState() = default;

Result<TableState::Ptr> TableState::AtVersion(int64_t version, Operation& /*operation*/) const {
  return Error(ErrorKind::kArgument, "this table has no version ", version);
}

Result<std::vector<RowAddress>> TableState::Locate(std::span<const int64_t> row_ids,
                                                   Operation& operation) const {
  if (const RowLocator* const rows = locator()) return rows->Locate(row_ids, operation);
  return Error(ErrorKind::kArgument, "the rows of this table cannot be found by id");
}

index::IndexPlace TableState::index_place() const { return {}; }

std::vector<const EvidenceSource*> TableState::evidence_sources() const {
  std::vector<const EvidenceSource*> sources = own_evidence();
  sources.insert(sources.end(),
                 {footer_memory_.get(), &indexes_->zone_maps(), &indexes_->bloom_filters()});
  if (const ForeignIndexes* const foreign = foreign_indexes()) {
    for (const EvidenceSource* const source : foreign->evidence()) sources.push_back(source);
  }
  return sources;
}

}  // namespace skipstone::table
