#include "scan/aggregate.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "expr/evaluator.h"
#include "ops/sorter.h"
#include "scan/scheduler.h"
#include "scan/zone_answers.h"

namespace skipstone::scan {
namespace {

// What is computed from this many rows stays in the processor's cache until it is grouped.
constexpr int64_t kComputedRows = 8192;
constexpr int64_t kResultRows = 16 << 10;

// Computes the grouper's columns from the inputs.
class AggregateSink final : public ops::Sink {
 public:
  AggregateSink(const plan::Aggregation& aggregation, Operation& operation,
                runtime::MemoryBudget& share)
      : aggregation_(aggregation),
        grouper_(ops::MakeGrouper(aggregation.grouping, operation, &share)),
        computes_(std::ranges::any_of(aggregation.values,
                                      [](const auto& value) { return value->is_call(); })) {}

  Status Consume(ops::Columns inputs, int64_t rows) override {
    const int64_t step = computes_ ? kComputedRows : rows;
    for (int64_t begin = 0; begin < rows; begin += step) {
      const int64_t count = std::min(step, rows - begin);
      ARROW_ASSIGN_OR_RAISE(const auto values, Compute(inputs, begin, count));
      ARROW_RETURN_NOT_OK(grouper_->Consume(values, count));
    }
    return Status::OK();
  }

  Status ConsumeRepeated(ops::Columns inputs, std::span<const int64_t> repeats) {
    ARROW_ASSIGN_OR_RAISE(const auto values, Compute(inputs, 0, std::ssize(repeats)));
    return grouper_->ConsumeRepeated(values, repeats);
  }

  Status Merge(Sink& other) override {
    return grouper_->Merge(*static_cast<AggregateSink&>(other).grouper_);
  }
  Result<int64_t> Finish() override { return grouper_->Finish(); }
  Result<std::vector<expr::Vector>> Read(int64_t begin, int64_t end) const override {
    return grouper_->Read(begin, end);
  }
  int64_t memory_bytes() const override { return grouper_->memory_bytes(); }

 private:
  Result<std::vector<expr::Vector>> Compute(ops::Columns inputs, int64_t begin, int64_t rows) {
    std::vector<expr::Vector> columns;
    columns.reserve(inputs.size() + aggregation_.values.size());
    for (const expr::Vector& input : inputs) columns.push_back(input.Slice(begin, rows));
    for (const expr::BoundExprPtr& value : aggregation_.values) {
      ARROW_ASSIGN_OR_RAISE(
          expr::Vector computed,
          expr::Evaluate(*value, {.columns = columns, .rows = rows, .memo = &memo_}));
      columns.push_back(std::move(computed));
    }
    columns.erase(columns.begin(), columns.begin() + std::ssize(inputs));
    return columns;
  }

  const plan::Aggregation& aggregation_;
  std::unique_ptr<ops::Grouper> grouper_;
  bool computes_;
  expr::DictionaryMemo memo_;
};

// Merges the sinks, and computes the result from their groups.
Result<std::shared_ptr<arrow::Table>> ResultOf(const plan::Aggregation& aggregation,
                                               Scheduler::Sinks sinks, Operation& operation,
                                               runtime::MemoryBudget& share) {
  ops::Ordering ordering;
  ARROW_ASSIGN_OR_RAISE(std::unique_ptr<ops::Sink> groups,
                        ops::MergeAll(std::move(sinks), operation));
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, groups->Finish());
  const int64_t count = (rows + kResultRows - 1) / kResultRows;
  const auto read = [&](int64_t i) {
    return groups->Read(i * kResultRows, std::min(rows, (i + 1) * kResultRows));
  };
  if (aggregation.sorted && rows > 1) {
    ARROW_ASSIGN_OR_RAISE(const auto first, groups->Read(0, 1));
    for (const expr::Vector& column : first) ordering.types.push_back(column.type());
    for (int key = 0; key < aggregation.grouping.num_keys; ++key) ordering.keys.push_back({key});
    auto sorter = std::make_unique<ops::Sorter>(ordering, operation, &share);
    for (int64_t i = 0; i < count; ++i) {
      ARROW_RETURN_NOT_OK(operation.Poll());
      ARROW_ASSIGN_OR_RAISE(const auto columns, read(i));
      ARROW_RETURN_NOT_OK(sorter->Consume(columns, columns[0].size()));
    }
    groups = std::move(sorter);
    ARROW_RETURN_NOT_OK(groups->Finish().status());
  }
  arrow::RecordBatchVector batches(count);
  ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kCpu, count, count - 1, [&](int64_t i) {
    ARROW_ASSIGN_OR_RAISE(const auto columns, read(i));
    const expr::Batch batch{columns, std::min(kResultRows, rows - (i * kResultRows))};
    arrow::ArrayDataVector arrays;
    for (const expr::BoundExprPtr& result : aggregation.results) {
      ARROW_ASSIGN_OR_RAISE(const expr::Vector values, expr::Evaluate(*result, batch));
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), values.Flatten());
    }
    batches[i] = arrow::RecordBatch::Make(aggregation.schema, batch.rows, std::move(arrays));
    return Status::OK();
  }));
  return arrow::Table::FromRecordBatches(aggregation.schema, batches);
}

// The rest of the budget is for reading, and for the cache.
int64_t ShareOfGroups(const Operation& operation) {
  return operation.runtime().budget.limit() / 4 * 3;
}

}  // namespace

Result<std::shared_ptr<arrow::Table>> AggregateTable(const plan::Aggregation& aggregation,
                                                     const table::TableState::Ptr& table,
                                                     Operation& operation) {
  runtime::MemoryBudget share(ShareOfGroups(operation));
  const auto make_sink = [&] {
    return std::make_unique<AggregateSink>(aggregation, operation, share);
  };
  auto of_evidence = make_sink();
  std::optional<ZoneAnswers> answers;
  if (ZoneAnswers::CanServe(aggregation)) {
    answers.emplace(aggregation, operation, [&](auto inputs, auto repeats) {
      return of_evidence->ConsumeRepeated(inputs, repeats);
    });
  }
  const auto scheduler = std::make_shared<Scheduler>(aggregation.query, table, nullptr, operation);
  auto sinks =
      CatchExceptions([&] { return scheduler->Drain(make_sink, answers ? &*answers : nullptr); });
  scheduler->Stop();
  ARROW_RETURN_NOT_OK(sinks.status());
  sinks->push_back(std::move(of_evidence));
  return ResultOf(aggregation, *std::move(sinks), operation, share);
}

Result<std::shared_ptr<arrow::Table>> AggregateBatches(const plan::Aggregation& aggregation,
                                                       arrow::RecordBatchReader& batches,
                                                       Operation& operation) {
  runtime::MemoryBudget share(ShareOfGroups(operation));
  Scheduler::Sinks sinks;
  sinks.push_back(std::make_unique<AggregateSink>(aggregation, operation, share));
  for (const auto& next : batches) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    ARROW_ASSIGN_OR_RAISE(const auto inputs, ops::VectorsOf(batch->column_data()));
    ARROW_RETURN_NOT_OK(sinks[0]->Consume(inputs, batch->num_rows()));
  }
  return ResultOf(aggregation, std::move(sinks), operation, share);
}

}  // namespace skipstone::scan
