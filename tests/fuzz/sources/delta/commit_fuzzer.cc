// Any bytes as a commit give an error, or files whose statistics, partition values and deletion
// vectors can be decoded. No file is touched, since a commit can name any.
#include <arrow/type.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <tuple>

#include "sources/delta/definition.h"
#include "sources/delta/json_actions.h"
#include "sources/delta/statistics.h"
#include "sources/delta/vector_mask.h"

namespace skipstone::delta {
namespace {

void UseVector(const DeletionVector& vector) {
  constexpr int64_t kRows = 200'000;
  const auto mask = MaskOf(vector, kRows, "table/");
  const auto* const listed = mask.ok() ? std::get_if<table::DeletedPositions>(&*mask) : nullptr;
  if (listed == nullptr || listed->positions.empty()) return;
  const std::vector<int64_t>& positions = listed->positions;
  if (std::ranges::adjacent_find(positions, std::greater_equal()) != positions.end() ||
      positions.front() < 0 || positions.back() >= kRows) {
    std::abort();
  }
}

void UseColumn(const table::Column& column, const Actions& actions,
               const logged::StoredStatistics& statistics) {
  const arrow::DataType& type = *column.field->type();
  StatisticsReader reader(column.stored_names, type, /*was_float=*/true);
  for (size_t i = 0; i < actions.adds.size(); ++i) {
    prune::Evidence evidence(types::DomainOf(type), 1);
    reader.Apply(reader.Parse(statistics[i]), actions.adds[i].rows, evidence, 0);
    std::ignore = PartitionValue(actions.partitions.at(actions.adds[i].partition), column);
  }
}

void Fuzz(std::string_view lines) {
  Actions actions = {.piece = {.is_commit = true}};
  logged::StoredStatistics statistics;
  if (!ParseActions(lines, actions, statistics).ok()) return;
  for (size_t i = 0; i < actions.adds.size(); ++i) UseVector(actions.adds[i].vector);
  if (!actions.protocol || !actions.metadata) return;
  const auto definition = Definition::Of(*actions.protocol, *actions.metadata);
  if (!definition.ok()) return;
  for (const table::Column& column : definition->schema->columns()) {
    if (column.children.empty()) UseColumn(column, actions, statistics);
  }
}

}  // namespace
}  // namespace skipstone::delta

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skipstone::delta::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
