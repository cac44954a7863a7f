// Runs nodes on rows.
#pragma once

#include <cstdint>
#include <span>

#include "filter/node.h"
#include "types/arrays.h"

namespace skipstone::filter {

// Writes the code of the outcome of each row whose byte in `needed` is not zero, or of every row if
// `needed` is empty. It computes nothing for the others, and leaves their bytes as they are.
// `inputs` is parallel to ExprTest::inputs, each as for Evaluate().
Status RunExprTest(const ExprTest& test, std::span<const ArrayPtr> inputs,
                   std::span<const uint8_t> needed, const OutcomeCodes& codes,
                   std::span<uint8_t> out);

// The same for any node, which may write any of the codes for the rows that are not needed.
// `columns` is indexed by BoundColumn::index.
Status RunNode(const Node& node, std::span<const ArrayPtr> columns, std::span<const uint8_t> needed,
               const OutcomeCodes& codes, std::span<uint8_t> out);

}  // namespace skipstone::filter
