#include "sources/ducklake/catalog/row_id_record.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

#include "table/embedded_ids.h"

namespace skipstone::ducklake {
namespace {

// As 0-99,200-200.
std::string FormatRanges(const std::vector<Interval>& ranges) {
  std::string text;
  for (const Interval& range : ranges) {
    if (!text.empty()) text += ',';
    text += std::to_string(range.first) + '-' + std::to_string(range.last);
  }
  return text;
}

std::optional<std::vector<Interval>> ParseRanges(std::string_view text) {
  const auto number = [&text](char before, int64_t& value) {
    if (before != '\0') {
      if (!text.starts_with(before)) return false;
      text.remove_prefix(1);
    }
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    text = {end, text.end()};
    return error == std::errc();
  };
  std::vector<Interval> ranges;
  do {
    Interval range;
    if (!number(ranges.empty() ? '\0' : ',', range.first) || !number('-', range.last) ||
        range.first > range.last || (!ranges.empty() && range.first <= ranges.back().last)) {
      return std::nullopt;
    }
    ranges.push_back(range);
  } while (!text.empty());
  return ranges;
}

// From the least to the greatest id of all row groups, if each one has both bounds.
std::optional<Interval> SpanOf(const prune::Evidence& groups) {
  const auto is_bounded = [](uint8_t facts) {
    return (facts & prune::Evidence::kHasBounds) == prune::Evidence::kHasBounds;
  };
  if (groups.integers.min.empty() || !std::ranges::all_of(groups.facts, is_bounded))
    return std::nullopt;
  return Interval{static_cast<int64_t>(std::ranges::min(groups.integers.min)),
                  static_cast<int64_t>(std::ranges::max(groups.integers.max))};
}

// Returns whether the table is there, and may be changed.
Result<bool> ProvideRecordTable(sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const bool may_use, transaction.MayUseTable(kRowIdTable));
  if (may_use) return true;
  ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(kRowIdTable));
  ARROW_ASSIGN_OR_RAISE(const bool may_create, transaction.MayCreateTables());
  if (exists || !may_create) return false;
  ARROW_RETURN_NOT_OK(transaction.Execute(
      Concat("CREATE TABLE IF NOT EXISTS ", kRowIdTable,
             " (data_file_id BIGINT PRIMARY KEY, table_id BIGINT NOT NULL, path VARCHAR NOT NULL, "
             "file_size_bytes BIGINT NOT NULL, embeds_row_ids BIGINT NOT NULL, "
             "embeds_snapshot_ids BIGINT NOT NULL, ranges VARCHAR)")));
  ARROW_RETURN_NOT_OK(transaction.CopyRights("ducklake_data_file", kRowIdTable));
  return true;
}

}  // namespace

std::vector<Interval> CoverIds(std::vector<int64_t> ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  std::vector<std::pair<uint64_t, size_t>> gaps;  // Each one's width, and the id that follows it.
  for (size_t i = 1; i < ids.size(); ++i) {
    const uint64_t step = static_cast<uint64_t>(ids[i]) - static_cast<uint64_t>(ids[i - 1]);
    if (step > 1) gaps.emplace_back(step, i);
  }
  if (gaps.size() >= kMostRowIdRanges) {
    std::ranges::nth_element(gaps, gaps.begin() + kMostRowIdRanges - 1, std::greater());
    gaps.resize(kMostRowIdRanges - 1);
    std::ranges::sort(gaps, {}, &std::pair<uint64_t, size_t>::second);
  }
  if (!ids.empty()) gaps.emplace_back(0, ids.size());
  std::vector<Interval> ranges;
  ranges.reserve(gaps.size());
  size_t first = 0;
  for (const auto& [width, next] : gaps) {
    ranges.push_back({ids[std::exchange(first, next)], ids[next - 1]});
  }
  return ranges;
}

Result<RowIdRecord> ExamineFile(const table::DataFile& file, bool thorough, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto bounds,
                        table::EmbeddedIdBounds(file, table::kRowIdFieldId, operation));
  ARROW_ASSIGN_OR_RAISE(const auto snapshots,
                        table::EmbeddedIdBounds(file, table::kSnapshotIdFieldId, operation));
  RowIdRecord record = {RowIdRecord::Origin::kFile, bounds.has_value(), snapshots.has_value()};
  if (!bounds) {
    if (file.first_row_id >= 0) return record;
    return Corrupt(file.identity.path, ": neither the file nor the catalog gives its row ids");
  }
  if (const auto span = thorough ? std::nullopt : SpanOf(*bounds)) {
    record.ranges = {*span};
    return record;
  }
  ARROW_ASSIGN_OR_RAISE(auto ids, ReadRowIds(file, operation));
  record.ranges = CoverIds(std::move(ids));
  return record;
}

Result<std::vector<int64_t>> ReadRowIds(const table::DataFile& file, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(auto ids, table::ReadEmbeddedIds(file, table::kRowIdFieldId, operation));
  if (ids) return *std::move(ids);
  return Error(ErrorKind::kCatalog, file.identity.path, " embeds no row ids, though ", kRowIdTable,
               " says that it does; drop that table and index rowid again");
}

Result<std::optional<std::vector<RowIdRecord>>> LoadRecords(const FileList& files,
                                                            Operation& operation) {
  enum : uint8_t { kEmbedsRowIds, kEmbedsSnapshotIds, kRanges };
  ARROW_ASSIGN_OR_RAISE(
      const auto facts,
      files.LoadFacts(
          {{"f.embeds_row_ids"}, {"f.embeds_snapshot_ids"}, {"f.ranges", SqlType::kText}},
          Concat(kRowIdTable, " f WHERE f.table_id = $1"), {files.rows().table.id}, operation,
          kRowIdTable));
  if (!facts) return std::nullopt;
  std::vector<RowIdRecord> records(files.num_data_files());
  for (int64_t file = 0; file < files.num_data_files(); ++file) {
    const int64_t row = facts->row_of_file[file];
    if (row < 0) continue;
    RowIdRecord record = {RowIdRecord::Origin::kCatalog, facts->rows.Int(row, kEmbedsRowIds) != 0,
                          facts->rows.Int(row, kEmbedsSnapshotIds) != 0};
    if (record.embeds_row_ids && files.Int(file, FileRow::kRecords) > 0) {
      auto ranges = ParseRanges(facts->rows.Text(row, kRanges));
      if (!ranges) continue;
      record.ranges = *std::move(ranges);
    }
    if (record.embeds_row_ids || files.Int(file, FileRow::kRowIdStart) >= 0) {
      records[file] = std::move(record);
    }
  }
  return records;
}

Status StoreRecords(sql::Transaction& transaction, int64_t table_id,
                    std::span<const RecordedFile> files) {
  ARROW_ASSIGN_OR_RAISE(const bool may_store, ProvideRecordTable(transaction));
  if (!may_store) return Status::OK();
  std::vector<SqlValue> values;
  for (const RecordedFile& file : files) {
    const RowIdRecord& record = *file.record;
    values.insert(values.end(),
                  {file.id, table_id, file.stored_path, file.bytes, int64_t{record.embeds_row_ids},
                   int64_t{record.embeds_snapshot_ids},
                   record.embeds_row_ids ? SqlValue(FormatRanges(record.ranges)) : SqlValue()});
  }
  const std::vector<std::string> columns = {
      "data_file_id",        "table_id", "path", "file_size_bytes", "embeds_row_ids",
      "embeds_snapshot_ids", "ranges"};
  std::string replace = "ON CONFLICT (data_file_id) DO UPDATE SET ";
  for (size_t i = 1; i < columns.size(); ++i) {
    replace += Concat(i == 1 ? "" : ", ", columns[i], " = excluded.", columns[i]);
  }
  return transaction.Insert(kRowIdTable, columns, values, replace);
}

Status RemoveStrayRecords(sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const bool may_use, transaction.MayUseTable(kRowIdTable));
  if (!may_use) return Status::OK();
  return transaction.Execute(Concat(
      "DELETE FROM ", kRowIdTable,
      " WHERE NOT EXISTS (SELECT 1 FROM ducklake_data_file f WHERE f.data_file_id = ", kRowIdTable,
      ".data_file_id)"));
}

}  // namespace skipstone::ducklake
