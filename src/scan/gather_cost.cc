#include "scan/gather_cost.h"

#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/sort_unique.h"
#include "table/opened_file.h"

namespace skipstone::scan {
namespace {

// The hops of the graph benchmark show whether these choose well.
constexpr double kScanSetUp = 100'000;
constexpr double kScanPerFile = 15'000;
constexpr double kScanPerRow = 4;
constexpr double kPerFixedValue = 1.5;
constexpr double kPerOtherValue = 6;
constexpr double kTakeSetUp = 20'000;
constexpr double kTakePerRow = 30;
constexpr double kTakePerValue = 15;
constexpr double kPerPage = 3'000;
constexpr double kPerCompressedByte = 0.8;
constexpr double kPerPlainByte = 0.15;

}  // namespace

Result<GatherCost> GatherCost::Sample(const table::TableState& table, const plan::Query& query,
                                      Operation& operation) {
  GatherCost cost;
  cost.files_ = static_cast<double>(table.num_files());
  cost.columns_.resize(query.columns.size());
  if (table.num_files() == 0) return cost;
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  double all_bytes = 0;
  std::pair<int64_t, int64_t> largest;  // Its size, and its index.
  for (int64_t i = 0; i < table.num_files(); ++i) {
    const int64_t size = std::max<int64_t>(table.identity(i).size, 1);
    all_bytes += static_cast<double>(size);
    largest = std::max(largest, {size, i});
  }
  const double scale = all_bytes / static_cast<double>(largest.first);
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(largest.second, operation));
  // A directory may not have numbered its rows yet, and no row id is read here.
  data.first_row_id = std::max<int64_t>(data.first_row_id, 0);
  ARROW_ASSIGN_OR_RAISE(
      const auto file,
      table::OpenedFile::Open(*query.table, std::make_shared<table::DataFile>(std::move(data)),
                              query.columns, operation));
  const std::span<const format::RowGroup> groups = file->row_groups();
  for (const format::RowGroup& group : groups)
    cost.rows_ += scale * static_cast<double>(group.num_rows);

  for (size_t i = 0; i < cost.columns_.size(); ++i) {
    Column& column = cost.columns_[i];
    const format::FileField* const field = file->sources()[i].read_field();
    if (field == nullptr) continue;
    column.per_value = query.columns[i].type->bit_width() > 0 ? kPerFixedValue : kPerOtherValue;
    for (int group = 0; group < std::ssize(groups); ++group) {
      ARROW_ASSIGN_OR_RAISE(const format::ColumnCost stored,
                            InFile(file->path(), file->reader().Cost(*field, group)));
      column.bytes += scale * static_cast<double>(stored.bytes);
      column.pages += scale * static_cast<double>(stored.pages);
      column.per_byte = stored.compressed ? kPerCompressedByte : kPerPlainByte;
    }
  }
  for (const int i : query.output) {
    const int width = query.columns[i].type->byte_width();
    cost.output_bytes_ += width > 0 ? width * cost.rows_ : cost.columns_[i].bytes;
  }
  return cost;
}

double GatherCost::Column::PageCost() const { return kPerPage + (per_byte * bytes / pages); }

double GatherCost::Scan() const {
  double cost = kScanSetUp + (kScanPerFile * files_) + (kScanPerRow * rows_);
  for (const Column& column : columns_) {
    if (column.pages > 0) cost += (column.pages * column.PageCost()) + (column.per_value * rows_);
  }
  return cost;
}

double GatherCost::TakePerRow(std::span<const int> columns) {
  return kTakePerRow + (kTakePerValue * static_cast<double>(columns.size()));
}

double GatherCost::TakePages(std::span<const int> columns,
                             std::span<const table::RowAddress> addresses) const {
  double cost = kTakeSetUp;
  for (const int index : columns) {
    const Column& column = columns_[index];
    if (column.pages <= 0) continue;
    const auto page_rows = static_cast<int64_t>(std::clamp(rows_ / column.pages, 1.0, 1e15));
    // Ids in order jump between files and pages wherever rows were updated or sorted.
    std::vector<std::pair<int64_t, int64_t>> pages;
    int64_t file = -1;
    int64_t page_start = 0;
    for (const table::RowAddress& address : addresses) {
      const int64_t within = address.position - page_start;
      if (address.file == file && within >= 0 && within < page_rows) continue;
      file = address.file;
      page_start = address.position / page_rows * page_rows;
      pages.emplace_back(file, page_start);
    }
    SortUnique(pages);
    cost += column.PageCost() * static_cast<double>(pages.size());
  }
  return cost;
}

double GatherCost::TakePages(std::span<const int> columns, double count) const {
  double cost = kTakeSetUp;
  for (const int index : columns) {
    const Column& column = columns_[index];
    if (column.pages <= 0) continue;
    cost += column.PageCost() * column.pages * -std::expm1(-count / column.pages);
  }
  return cost;
}

}  // namespace skipstone::scan
