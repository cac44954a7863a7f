#include "sources/ducklake/catalog/table_statistics.h"

#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sources/ducklake/text/value_text.h"

namespace skipstone::ducklake {
namespace {

struct BoundsRow {
  enum : uint8_t { kFieldId, kHasNulls, kHasNaN, kMin, kMax };
};

bool IsNull(const SqlValue& value) { return std::holds_alternative<std::monostate>(value); }

// Widens `ours` to the bound in `rows`. False if that is not known to be a bound.
bool Widen(SqlValue& ours, const sql::SqlRows& rows, int64_t row, int side,
           const LeafStatistics& leaf) {
  const auto text = rows.TextOrNull(row, side);
  if (!leaf.summary.min) {
    if (text) ours = std::string(*text);
    return true;
  }
  // DuckDB writes no bound both for a column of nulls and for one that it knows nothing about.
  if (!text || IsNull(ours)) return false;
  std::string scratch;
  std::string other_scratch;
  const auto theirs = ParseValue(*text, *leaf.type, BlobText::kHex, scratch);
  const auto own =
      ParseValue(std::get<std::string>(ours), *leaf.type, BlobText::kHex, other_scratch);
  if (!theirs || !own) return false;
  if (const auto* number = std::get_if<double>(&*theirs); number && std::isnan(*number))
    return false;
  if (side == BoundsRow::kMin ? *theirs < *own : *theirs > *own) ours = std::string(*text);
  return true;
}

// A column without a row is one about which nothing is known, and it stays so.
Result<std::vector<SqlValue>> WidenedRows(sql::Transaction& transaction, int64_t table_id,
                                          const StatisticsByField& added) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"column_id"},
                          {"contains_null"},
                          {"contains_nan"},
                          {"min_value", SqlType::kText},
                          {"max_value", SqlType::kText}},
                         "ducklake_table_column_stats WHERE table_id = $1", {table_id}));
  std::vector<SqlValue> values;
  for (int64_t row = 0; row < rows.size(); ++row) {
    const auto found = added.find(static_cast<int32_t>(rows.Int(row, BoundsRow::kFieldId)));
    if (found == added.end()) continue;
    const LeafStatistics& leaf = found->second;
    StatisticsText text = TextOf(leaf);
    if (!Widen(text.min, rows, row, BoundsRow::kMin, leaf) ||
        !Widen(text.max, rows, row, BoundsRow::kMax, leaf))
      continue;
    if (!leaf.summary.has_nan) {
      text.has_nan = rows.IsNull(row, BoundsRow::kHasNaN)
                         ? SqlValue()
                         : SqlValue(rows.Int(row, BoundsRow::kHasNaN));
    }
    const bool has_nulls = leaf.summary.nulls > 0 || rows.Int(row, BoundsRow::kHasNulls) != 0;
    values.insert(values.end(), {table_id, rows.Int(row, BoundsRow::kFieldId), int64_t{has_nulls},
                                 text.has_nan, text.min, text.max});
  }
  return values;
}

std::vector<SqlValue> FirstRows(int64_t table_id, const StatisticsByField& added) {
  std::vector<SqlValue> values;
  for (const auto& [field_id, leaf] : added) {
    const StatisticsText text = TextOf(leaf);
    if (leaf.summary.max && IsNull(text.max)) continue;
    values.insert(values.end(), {table_id, int64_t{field_id}, int64_t{leaf.summary.nulls > 0},
                                 text.has_nan, text.min, text.max});
  }
  return values;
}

}  // namespace

StatisticsText TextOf(const LeafStatistics& leaf) {
  StatisticsText text;
  if (types::DomainOf(*leaf.type) == types::Domain::kFloat)
    text.has_nan = int64_t{leaf.summary.has_nan};
  if (!leaf.summary.min) return text;
  text.min = FormatMin(parquet::ViewOf(*leaf.summary.min), *leaf.type);
  if (auto max = FormatMax(parquet::ViewOf(*leaf.summary.max), *leaf.type))
    text.max = *std::move(max);
  return text;
}

Result<int64_t> CountNewFiles(sql::Transaction& transaction, const TableDefinition& table,
                              std::span<const NewDataFile> files) {
  const int64_t table_id = table.entry.id;
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows totals,
                        transaction.Select({{"next_row_id"}, {"record_count"}, {"file_size_bytes"}},
                                           "ducklake_table_stats WHERE table_id = $1", {table_id}));
  const bool is_first = totals.size() == 0;
  const int64_t first_row_id = is_first ? 0 : totals.Int(0, 0);
  int64_t next_row_id = first_row_id;
  // Updated rows count too: were this ever the live count again, DuckDB would take bounds as exact.
  int64_t rows = is_first ? 0 : totals.Int(0, 1, 0);
  int64_t bytes = is_first ? 0 : totals.Int(0, 2, 0);
  StatisticsByField added;
  bool overflows = false;
  for (const NewDataFile& file : files) {
    const int64_t new_ids = file.gets_row_ids() ? file.file.rows : 0;
    overflows |= __builtin_add_overflow(next_row_id, new_ids, &next_row_id) ||
                 __builtin_add_overflow(rows, file.file.rows, &rows) ||
                 __builtin_add_overflow(bytes, file.file.bytes, &bytes);
    for (const auto& [field_id, leaf] : file.statistics) {
      if (table.unbounded_fields.contains(field_id)) continue;
      added.try_emplace(field_id, leaf.type).first->second.summary.Add(leaf.summary);
    }
  }
  if (totals.size() > 1 || first_row_id < 0 || overflows) {
    return Error(ErrorKind::kCatalog, "ducklake_table_stats gives no usable next row id");
  }
  // DuckDB may have narrowed the bounds while a file that comes back was away.
  const auto comes_back = [](const NewDataFile& file) { return file.same_as >= 0; };
  if (std::ranges::any_of(files, comes_back)) added.clear();
  std::vector<SqlValue> columns;
  if (is_first) {
    columns = FirstRows(table_id, added);
  } else {
    ARROW_ASSIGN_OR_RAISE(columns, WidenedRows(transaction, table_id, added));
  }
  for (const char* name : {"ducklake_table_stats", "ducklake_table_column_stats"}) {
    ARROW_RETURN_NOT_OK(
        transaction.Execute(Concat("DELETE FROM ", name, " WHERE table_id = $1"), {table_id}));
  }
  ARROW_RETURN_NOT_OK(transaction.Insert(
      "ducklake_table_stats", {"table_id", "record_count", "next_row_id", "file_size_bytes"},
      std::vector<SqlValue>{table_id, rows, next_row_id, bytes}));
  ARROW_RETURN_NOT_OK(transaction.Insert(
      "ducklake_table_column_stats",
      {"table_id", "column_id", "contains_null", "contains_nan", "min_value", "max_value"},
      columns));
  return first_row_id;
}

}  // namespace skipstone::ducklake
