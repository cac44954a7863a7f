#include "scan/scanned_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "scan/scheduler.h"
#include "table/relocating.h"

namespace skipstone::scan {
namespace {

using Batches = std::optional<arrow::RecordBatchVector>;

Result<Batches> Drain(Scheduler& scheduler, int64_t most_bytes, runtime::Reservation& charge,
                      runtime::MemoryBudget& budget) {
  arrow::RecordBatchVector batches;
  for (charge = runtime::Reservation(); charge.bytes() <= most_bytes;) {
    ARROW_ASSIGN_OR_RAISE(auto batch, scheduler.Next());
    if (!batch) return batches;
    charge.Reset(budget, charge.bytes() + arrow::util::TotalBufferSize(*batch));
    batches.push_back(std::move(batch));
  }
  charge = runtime::Reservation();
  return std::nullopt;
}

template <typename Use>
auto WithScheduler(const std::shared_ptr<const table::TableState>& table,
                   const std::shared_ptr<const plan::Query>& query, Operation& operation,
                   const Use& use) {
  return table::Relocating(table, operation, [&](const auto& state) {
    const auto scheduler = std::make_shared<Scheduler>(query, state, nullptr, operation);
    auto result = CatchExceptions([&] { return use(*scheduler); });
    scheduler->Stop();
    return result;
  });
}

}  // namespace

std::string RowIdName(const table::TableSchema& table) {
  const arrow::Schema& names = table.name_schema();
  for (int i = 0; i < names.num_fields(); ++i) {
    if (table.meta_column(i) == table::MetaColumn::kRowId) return names.field(i)->name();
  }
  return {};
}

Result<Batches> ScanWithin(const std::shared_ptr<const table::TableState>& table,
                           const std::shared_ptr<const plan::Query>& query, int64_t most_bytes,
                           runtime::Reservation& charge, Operation& operation) {
  return WithScheduler(table, query, operation, [&](Scheduler& scheduler) {
    return Drain(scheduler, most_bytes, charge, operation.runtime().budget);
  });
}

Status ScanEach(const std::shared_ptr<const table::TableState>& table,
                const std::shared_ptr<const plan::Query>& query, Operation& operation,
                const std::function<Status(const arrow::RecordBatch&)>& visit) {
  const auto visit_all = [&](Scheduler& scheduler) -> Result<bool> {
    for (;;) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, scheduler.Next());
      if (!batch) return true;
      ARROW_RETURN_NOT_OK(visit(*batch));
    }
  };
  return WithScheduler(table, query, operation, visit_all).status();
}

Result<std::shared_ptr<const ScannedRows>> ScanRows(
    const std::shared_ptr<const table::TableState>& table,
    const std::shared_ptr<const plan::Query>& query, int64_t most_bytes, Operation& operation) {
  auto rows = std::make_shared<ScannedRows>();
  ARROW_ASSIGN_OR_RAISE(const Batches batches,
                        ScanWithin(table, query, most_bytes, rows->charge, operation));
  if (!batches) return nullptr;

  const int id_column = query->schema->num_fields() - 1;
  ARROW_ASSIGN_OR_RAISE(auto schema, query->schema->RemoveField(id_column));
  const auto store = std::make_shared<RowStore>(std::move(schema));
  std::vector<std::span<const int64_t>> ids;  // By chunk.
  int64_t count = 0;
  int64_t bytes = rows->charge.bytes();
  for (const auto& batch : *batches) {
    const arrow::ArrayData& column = *batch->column_data(id_column);
    if (column.GetNullCount() > 0) return Error(ErrorKind::kRowId, "some rows have no row id");
    store->Append(*batch);
    for (const auto* next = column.GetValues<int64_t>(1); std::ssize(ids) < store->num_chunks();) {
      next += ids.emplace_back(next, store->length(std::ssize(ids))).size();
    }
    count += column.length;
    bytes -= arrow::util::TotalBufferSize(column);
  }
  rows->row_ids = RowIdSet(ids);
  if (rows->row_ids.size() != count) {
    return Error(ErrorKind::kRowId, "the table has ", count, " rows but only ",
                 rows->row_ids.size(), " distinct row ids");
  }
  if (id_column > 0) {
    rows->slots = CompactNumbers(count, RowStore::SlotOf(store->num_chunks(), 0));
    ARROW_RETURN_NOT_OK(
        operation.ParallelFor(runtime::Pool::kCpu, std::ssize(ids), 0, [&](int64_t chunk) {
          Slot slot = RowStore::SlotOf(chunk, 0);
          const int64_t lowest = rows->row_ids.Rank(ids[chunk].front());
          const int64_t span = rows->row_ids.Rank(ids[chunk].back()) - lowest + 1;
          if (span == std::ssize(ids[chunk]) && std::ranges::is_sorted(ids[chunk])) {
            for (int64_t i = 0; i < span; ++i) rows->slots.Set(lowest + i, slot + i);
          } else {
            for (const int64_t id : ids[chunk]) rows->slots.Set(rows->row_ids.Rank(id), slot++);
          }
          return Status::OK();
        }));
  }
  rows->store = store;
  rows->charge.Reset(
      operation.runtime().budget,
      std::max<int64_t>(bytes, 0) + rows->row_ids.memory_bytes() + rows->slots.memory_bytes());
  return rows;
}

}  // namespace skipstone::scan
