// Planning a scan only to report what each level of evidence did.
#pragma once

#include <memory>
#include <string_view>

#include "plan/query.h"
#include "skipstone/report.h"
#include "table/table_state.h"

namespace skipstone::plan {

// What reports call the evidence inside a file.
inline constexpr std::string_view kStatisticsEvidence = "statistics";
inline constexpr std::string_view kIndexEvidence = "index zones";
inline constexpr std::string_view kBloomEvidence = "Bloom filter";
inline constexpr std::string_view kPageEvidence = "page index";

Result<Explanation> Explain(const std::shared_ptr<const table::TableState>& table,
                            const std::shared_ptr<const Query>& query, Operation& operation);

}  // namespace skipstone::plan
