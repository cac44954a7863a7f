#include "table/embedded_ids.h"

#include <arrow/type.h>

#include <algorithm>

#include "format/parquet/page_indexes.h"
#include "format/parquet/read_integers.h"
#include "format/parquet/trusted_statistics.h"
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

Result<prune::RowSelection> PagesThatMayHold(io::InputFile& input, const parquet::Footer& footer,
                                             const parquet::FileField& field,
                                             std::span<const int64_t> ids) {
  if (field.field->type()->id() != arrow::Type::INT64)
    return prune::RowSelection({0, footer.num_rows()});
  const auto num_groups = static_cast<int>(footer.row_groups().size());
  ARROW_ASSIGN_OR_RAISE(const prune::Evidence groups,
                        parquet::RowGroupEvidence(footer, field, 0, num_groups));
  prune::RowSelection rows;
  for (int group = 0; group < num_groups; ++group) {
    const auto [first_row, num_rows] = footer.row_groups()[group];
    if (num_rows == 0 || !MayHoldAny(groups, group, ids)) continue;
    ARROW_ASSIGN_OR_RAISE(const parquet::ColumnChunk chunk, footer.Chunk(group, field.first_leaf));
    ARROW_ASSIGN_OR_RAISE(const auto offsets, parquet::ReadOffsetIndex(input, chunk, num_rows));
    std::shared_ptr<const prune::Evidence> pages;
    if (offsets) {
      ARROW_ASSIGN_OR_RAISE(
          pages, parquet::ReadColumnIndex(input, footer.schema(), field, chunk, *offsets));
    }
    if (!pages) rows.Append({first_row, first_row + num_rows});
    for (int64_t page = 0; pages && page < offsets->size(); ++page) {
      if (!MayHoldAny(*pages, page, ids)) continue;
      rows.Append({first_row + offsets->first_rows[page], first_row + offsets->end_row(page)});
    }
  }
  return rows;
}

}  // namespace

Result<std::optional<prune::Evidence>> EmbeddedIdBounds(const DataFile& file, int32_t field_id,
                                                        Operation& operation) {
  io::InputFile input(file.identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file, input));
  const int index = footer->schema().FindId(field_id);
  if (index < 0) return std::nullopt;
  const auto groups = static_cast<int>(footer->row_groups().size());
  return InFile(file.identity.path,
                parquet::RowGroupEvidence(*footer, footer->schema().fields()[index], 0, groups));
}

Result<std::optional<prune::RowSelection>> RowsThatMayHaveIds(const DataFile& file,
                                                              std::span<const int64_t> row_ids,
                                                              Operation& operation) {
  io::InputFile input(file.identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file, input));
  const int index = footer->schema().FindId(kRowIdFieldId);
  if (index < 0) return std::nullopt;
  return InFile(file.identity.path,
                PagesThatMayHold(input, *footer, footer->schema().fields()[index], row_ids));
}

Result<std::optional<std::vector<int64_t>>> ReadEmbeddedIds(const DataFile& file, int32_t field_id,
                                                            Operation& operation,
                                                            const prune::RowSelection* positions) {
  io::InputFile input(file.identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file, input));
  const int index = footer->schema().FindId(field_id);
  if (index < 0) return std::nullopt;
  return parquet::ReadIntegers(input, *footer, footer->schema().fields()[index], positions);
}

}  // namespace skipstone::table
