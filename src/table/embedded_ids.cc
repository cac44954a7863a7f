#include "table/embedded_ids.h"

#include <arrow/type.h>

#include <algorithm>

#include "format/read_integers.h"
#include "table/opened_file.h"

namespace skipstone::table {
namespace {

bool MayHoldAny(const prune::Evidence& evidence, int64_t zone, std::span<const int64_t> ids) {
  const uint8_t facts = evidence.facts[zone];
  auto first = ids.begin();
  if ((facts & prune::Evidence::kHasMin) != 0)
    first = std::lower_bound(first, ids.end(), evidence.integers.min[zone]);
  return first != ids.end() &&
         ((facts & prune::Evidence::kHasMax) == 0 || *first <= evidence.integers.max[zone]);
}

Result<prune::RowSelection> PagesThatMayHold(const format::FileReader& file,
                                             const format::FileField& field,
                                             std::span<const int64_t> ids) {
  if (field.field->type()->id() != arrow::Type::INT64)
    return prune::RowSelection({0, file.num_rows()});
  const auto num_groups = static_cast<int>(file.groups().size());
  ARROW_ASSIGN_OR_RAISE(const prune::Evidence groups, file.GroupEvidence(field, 0, num_groups));
  prune::RowSelection rows;
  for (int group = 0; group < num_groups; ++group) {
    const auto [first_row, num_rows] = file.groups()[group];
    if (num_rows == 0 || !MayHoldAny(groups, group, ids)) continue;
    ARROW_ASSIGN_OR_RAISE(auto pages, file.ReadPageEvidence(field, group));
    if (!pages) {
      rows.Append({first_row, first_row + num_rows});
      continue;
    }
    std::vector<int64_t>& starts = pages->first_rows;
    starts.push_back(num_rows);
    for (int64_t page = 0; page + 1 < std::ssize(starts); ++page) {
      if (!MayHoldAny(*pages->evidence, page, ids)) continue;
      rows.Append({first_row + starts[page], first_row + starts[page + 1]});
    }
  }
  return rows;
}

}  // namespace

Result<std::optional<prune::Evidence>> EmbeddedIdBounds(const DataFile& file, int32_t field_id,
                                                        Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, OpenReader(file, operation));
  const int index = reader->schema()->FindId(field_id);
  if (index < 0) return std::nullopt;
  const auto groups = static_cast<int>(reader->groups().size());
  return InFile(file.identity.path,
                reader->GroupEvidence(reader->schema()->fields()[index], 0, groups));
}

Result<std::optional<prune::RowSelection>> RowsThatMayHaveIds(const DataFile& file,
                                                              std::span<const int64_t> row_ids,
                                                              Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, OpenReader(file, operation));
  const int index = reader->schema()->FindId(kRowIdFieldId);
  if (index < 0) return std::nullopt;
  return InFile(file.identity.path,
                PagesThatMayHold(*reader, reader->schema()->fields()[index], row_ids));
}

Result<std::optional<std::vector<int64_t>>> ReadEmbeddedIds(const DataFile& file, int32_t field_id,
                                                            Operation& operation,
                                                            const prune::RowSelection* positions) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, OpenReader(file, operation));
  const int index = reader->schema()->FindId(field_id);
  if (index < 0) return std::nullopt;
  return InFile(file.identity.path,
                format::ReadIntegers(*reader, reader->schema()->fields()[index], positions));
}

}  // namespace skipstone::table
