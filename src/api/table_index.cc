// The members of Table that manage indexes.
#include "index/build/index_build.h"
#include "skipstone/table.h"
#include "table/relocating.h"

namespace skipstone {

Result<int64_t> Table::CreateIndex(std::string_view column, const IndexOptions& options) {
  const auto held = state();
  ARROW_ASSIGN_OR_RAISE(const filter::ColumnPath path,
                        filter::FindColumn(held->schema()->name_schema(), column));
  const bool is_row_id = held->schema()->meta_column(path.indices[0]) == table::MetaColumn::kRowId;
  if (options.kind ? *options.kind == IndexKind::kRowId : is_row_id) {
    if (!options.name.empty() || options.zone_rows || options.false_positive_rate ||
        options.files) {
      return Error(ErrorKind::kArgument, "an index of row ids takes no name, settings or files");
    }
    return RecordRowIds(column);
  }
  Operation operation(context_);
  return table::Relocating(held, operation, [&](const auto& table) {
    return index::CreateIndex(*table, path, options, operation);
  });
}

Result<int64_t> Table::RefreshIndexes(const IndexProgress& progress) {
  Operation operation(context_);
  return table::Relocating(state(), operation, [&](const auto& table) {
    return index::RefreshIndexes(*table, progress, operation);
  });
}

std::vector<IndexInfo> Table::Indexes() const {
  Operation operation(context_);
  return index::ListIndexes(*state(), operation);
}

Status Table::DropIndex(std::string_view name) {
  Operation operation(context_);
  return index::DropIndex(*state(), name, operation);
}

}  // namespace skipstone
