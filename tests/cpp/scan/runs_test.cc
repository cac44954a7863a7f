// The ways to run a query: batches, counts, aggregates and top rows.
#include <arrow/array/array_primitive.h>
#include <arrow/table.h>

#include <numeric>

#include "numbers_table.h"
#include "scan/aggregate.h"
#include "scan/scan_run.h"
#include "scan/top_rows.h"

namespace skipstone::scan {
namespace {

using Numbers = std::vector<int64_t>;

constexpr int64_t kFiles = 20;
constexpr int64_t kAllRows = kFiles * kFileRows;

Numbers ColumnOf(const std::shared_ptr<arrow::Table>& table, int column) {
  Numbers numbers;
  for (const auto& chunk : table->column(column)->chunks()) {
    for (const auto value : arrow::Int64Array(chunk->data())) numbers.push_back(*value);
  }
  return numbers;
}

Numbers Range(int64_t begin, int64_t end) {
  Numbers numbers(end - begin);
  std::iota(numbers.begin(), numbers.end(), begin);
  return numbers;
}

// The parameter is the number of threads.
class Runs : public testing::TestWithParam<int> {
 protected:
  void TearDown() override {
    context_->ClearCaches();
    EXPECT_EQ(context_->memory_in_use(), 0);
  }

  std::shared_ptr<const plan::Query> Ask(ScanOptions options) const {
    return Must(plan::Query::Make(table_->schema(), std::move(options)));
  }
  Result<std::shared_ptr<arrow::Table>> Aggregate(ScanOptions options,
                                                  const AggregateOptions& asked) const {
    Operation operation(context_);
    return AggregateTable(Must(plan::Aggregation::Make(*Ask(std::move(options)), asked)), table_,
                          operation);
  }
  int64_t ValuesRead() const { return table_->reads().values.exchange(0); }

  std::shared_ptr<NumbersTable> table_ = std::make_shared<NumbersTable>(kFiles);
  std::shared_ptr<Context> context_ =
      Must(Context::Make({.memory_bytes = 2 << 20, .threads = GetParam()}));
};
INSTANTIATE_TEST_SUITE_P(, Runs, testing::Values(1, 4));

TEST_P(Runs, AnOrderedScanKeepsTheOrderOfTheFilesAndItsLimit) {
  const auto query = Ask({.where = {"id >= 150"}, .limit = 3000, .ordered = true});
  EXPECT_EQ(ColumnOf(Must(RunScan(query, table_, context_)->ReadAll()), 0), Range(150, 3150));
}

TEST_P(Runs, ACountReadsOnlyTheRowGroupsAtTheEdges) {
  EXPECT_EQ(Must(CountRows(*Ask({.where = {"id BETWEEN 150 AND 7049"}}), table_, context_)), 6900);
  EXPECT_EQ(ValuesRead(), 2 * kGroupRows);
}

TEST_P(Runs, SinksSeeEveryRowOnce) {
  const auto result = Must(Aggregate({}, {.aggregates = {{"total", "sum(id)::BIGINT"}},
                                          .group_by = {{"k", "id % 1000"}},
                                          .sorted = true}));
  EXPECT_EQ(ColumnOf(result, 0), Range(0, 1000));
  Numbers totals(1000);
  for (int64_t id = 0; id < kAllRows; ++id) totals[id % 1000] += id;
  EXPECT_EQ(ColumnOf(result, 1), totals);
  EXPECT_EQ(ValuesRead(), kAllRows);
}

TEST_P(Runs, EvidenceAnswersForTheRowGroupsThatMatchFully) {
  const AggregateOptions asked = {{{"n", "count(id)"}, {"top", "max(id)"}}, {{"part"}}, true};
  for (const bool skip : {true, false}) {
    const auto result = Must(Aggregate({.where = {"id < 950"}, .skip = skip}, asked));
    EXPECT_EQ(ColumnOf(result, 1), (Numbers{400, 400, 150}));
    EXPECT_EQ(ColumnOf(result, 2), (Numbers{399, 799, 949}));
    EXPECT_EQ(ValuesRead(), skip ? kGroupRows + 50 : kAllRows + 950);
  }
}

TEST_P(Runs, TopRowsComeFromTheBestRowGroups) {
  const auto query = Ask({.limit = 3, .order_by = "part DESC, id"});
  EXPECT_EQ(ColumnOf(Must(RunTopRows(query, table_, context_)->ReadAll()), 0),
            Range(kAllRows - kFileRows, kAllRows - kFileRows + 3));
  EXPECT_LT(ValuesRead(), 3 * kFileRows);
}

TEST_P(Runs, AnErrorOfAnyThreadEndsTheRunAndNamesTheFile) {
  table_->reads().fails_at = (13 * kFileRows) + 250;
  EXPECT_TRUE(FailsWith(RunScan(Ask({}), table_, context_)->ReadAll(), "13: a bad page"));
  EXPECT_TRUE(FailsWith(Aggregate({}, {{{"mean", "avg(id)"}}}), "13: a bad page"));
  EXPECT_TRUE(FailsWith(RunTopRows(Ask({.order_by = "id"}), table_, context_)->ReadAll(),
                        "13: a bad page"));
}

TEST_P(Runs, AClosedRunGivesItsMemoryBack) {
  const auto run = RunScan(Ask({}), table_, context_);
  EXPECT_NE(Must(run->Next()), nullptr);
  Must(run->Close());
  EXPECT_EQ(context_->memory_in_use(), 0);
  EXPECT_TRUE(FailsWith(run->Next(), "closed"));
}

}  // namespace
}  // namespace skipstone::scan
