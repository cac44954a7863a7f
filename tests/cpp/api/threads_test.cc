// Many threads on one handle. Each checks its own answers, and ThreadSanitizer checks the rest.
#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include <atomic>
#include <functional>
#include <latch>
#include <thread>

#include "runtime/operation.h"
#include "scratch.h"
#include "skipstone/skipstone.h"

namespace skipstone {
namespace {

// No write touches the `id` or `text` of these rows, and each one's row id is its `id`.
constexpr int64_t kLasting = 24'000;
constexpr int64_t kFiles = 6;
constexpr int64_t kAppended = 50;
constexpr int kRounds = 8;

using Job = std::function<void(int round)>;

// `next` makes a ring of the lasting rows.
std::shared_ptr<arrow::Table> Numbered(int64_t first, int64_t count) {
  arrow::Int64Builder ids;
  arrow::Int64Builder next;
  arrow::StringBuilder texts;
  for (int64_t id = first; id < first + count; ++id) {
    Must(ids.Append(id));
    Must(next.Append((id + 1) % kLasting));
    Must(texts.Append(Concat("row ", id)));
  }
  const auto id_column = Must(ids.Finish());
  return arrow::Table::Make(arrow::schema({{"id", arrow::int64()},
                                           {"text", arrow::utf8()},
                                           {"next", arrow::int64()},
                                           {"spare", arrow::int64()}}),
                            {id_column, Must(texts.Finish()), Must(next.Finish()), id_column});
}

// The first column, after checking that the second is its text.
std::vector<int64_t> Ids(const std::shared_ptr<arrow::Table>& rows) {
  std::vector<int64_t> ids;
  for (const auto& batch : Must(arrow::TableBatchReader(rows).ToRecordBatches())) {
    const arrow::Int64Array numbers(batch->column_data(0));
    const arrow::StringArray texts(batch->column_data(1));
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      EXPECT_EQ(texts.GetView(i), "row " + std::to_string(ids.emplace_back(numbers.Value(i))));
    }
  }
  return ids;
}

int64_t OnlyNumber(const std::shared_ptr<arrow::Table>& result) {
  return arrow::Int64Array(result->column(0)->chunk(0)->data()).Value(0);
}

std::vector<int64_t> Scattered(int round, int64_t count) {
  std::vector<int64_t> ids(count);
  for (int64_t i = 0; i < count; ++i) ids[i] = ((round * count) + i) * 7919 % kLasting;
  return ids;
}

// Runs each job kRounds times on a thread of its own, all at once.
void RunTogether(const std::vector<Job>& jobs) {
  std::latch start(std::ssize(jobs));
  std::vector<std::jthread> threads;
  threads.reserve(jobs.size());
  for (const Job& job : jobs) {
    threads.emplace_back([&start, &job] {
      start.arrive_and_wait();
      for (int round = 0; round < kRounds; ++round) EXPECT_NO_THROW(job(round));
    });
  }
}

// Whether the write was made. It may lose to another, and must not fail otherwise.
bool Won(const Result<WriteResult>& write) {
  if (!write.ok() && KindOf(write.status()) != ErrorKind::kConflict) Must(write.status());
  return write.ok();
}

class Threads : public testing::Test {
 protected:
  void TearDown() override {
    table_.reset();
    context_->ClearCaches();
    EXPECT_EQ(context_->memory_in_use(), 0);
  }

  void OpenDirectory() {
    for (int64_t file = 0; file < kFiles; ++file) {
      ::parquet::WriterProperties::Builder layout;
      layout.compression(arrow::Compression::SNAPPY)->max_rows_per_page(100);
      scratch_.WriteParquet(Concat(file, ".parquet"),
                            *Numbered(file * kLasting / kFiles, kLasting / kFiles), 1000, layout);
    }
    table_ = Must(Table::Open({scratch_.root()}, {.context = context_}));
  }

  void OpenLake() {
    const Lake lake =
        Must(Lake::Open(scratch_.root() + "/lake.db", {.context = context_, .create = true}));
    table_ = Must(lake.CreateTable("t", Numbered(0, 0)->schema()));
    for (int64_t file = 0; file < kFiles; ++file)
      Append(file * kLasting / kFiles, kLasting / kFiles);
  }

  void Append(int64_t first, int64_t count) const {
    arrow::TableBatchReader rows(Numbered(first, count));
    Must(table_->Append(rows));
  }

  Scan Lasting(ScanOptions options = {}) const {
    options.where = {Concat("id < ", kLasting)};
    return Must(table_->Scan(options));
  }

  // Each is to run on two threads, so that it meets itself too.
  std::vector<Job> Readers() const {
    const Gather gather = Must(table_->Gather());
    const Graph graph = Must(Graph::Make(
        {{"N", Lasting()}}, {{"r", Lasting(), "N", "N", "id", "next"}}, {.context = context_}));
    const std::vector<Job> jobs = {
        [this](int round) {
          const auto scan = Must(
              table_->Scan({.where = {Concat("text LIKE '%", round, "77' AND id < ", kLasting)},
                            .ordered = round % 2 == 0}));
          EXPECT_EQ(std::ssize(Ids(Must(scan.ToArrow()))), round == 0 ? 23 : 24);
          EXPECT_EQ(Must(Lasting().Count()), kLasting);
          Must(scan.Explain());
        },
        [this](int round) {
          const std::vector<int64_t> ids = Scattered(round, round % 2 == 0 ? 1 : 300);
          EXPECT_EQ(Ids(Must(table_->Take(ids))), ids);
          EXPECT_EQ(Ids(Must(Lasting({.limit = 1, .order_by = "id DESC"}).ToArrow())),
                    std::vector{kLasting - 1});
        },
        [gather](int round) {
          const std::vector<int64_t> ids = Scattered(round, 400);
          EXPECT_EQ(Ids(Must(gather.Take(ids))), ids);
        },
        [graph](int round) {
          const char* const query =
              "MATCH (a)-[:r*2]->(b) WHERE b.text ENDS WITH '7' RETURN count(DISTINCT b.text)";
          EXPECT_EQ(
              OnlyNumber(Must(graph.Query(query, {.lookup = static_cast<Lookup>(round % 3)}))),
              kLasting / 10);
        },
        [this](int round) {
          Must(table_->Refresh());
          context_->ClearCaches();
          const IndexKind kind = round % 2 == 0 ? IndexKind::kBloom : IndexKind::kZoneMap;
          Must(table_->CreateIndex("text", {.kind = kind}));
          EXPECT_EQ(Must(Must(table_->Scan({.where = {"text = 'row 77'"}})).Count()), 1);
        }};
    std::vector<Job> twice = jobs;
    twice.insert(twice.end(), jobs.begin(), jobs.end());
    return twice;
  }

  Scratch scratch_;
  std::shared_ptr<Context> context_ =
      Must(Context::Make({.memory_bytes = 256 << 20, .threads = 4, .io_threads = 4}));
  std::shared_ptr<Table> table_;
};

TEST_F(Threads, ShareADirectory) {
  OpenDirectory();
  RunTogether(Readers());
}

TEST_F(Threads, ShareALakeTableWhileSomeWriteToIt) {
  OpenLake();
  std::atomic<int64_t> next_id = kLasting;
  std::atomic<int64_t> deleted = 0;
  const Job append = [&](int) { Append(next_id.fetch_add(kAppended), kAppended); };
  const Job change = [&](int round) {
    const auto value = Numbered(-1, 1)->column(0)->chunk(0);
    Won(table_->Update({{"spare", value}},
                       {Concat("id IN (", round, ", ", kLasting - 1 - round, ")")}));
    const auto removal =
        table_->Delete({Concat("id >= ", kLasting, " AND text LIKE '%", round, "'")});
    if (Won(removal)) deleted += removal->rows_deleted;
    if (round % 3 == 0) Won(table_->Compact());
  };
  const Job follow = [this](int) {
    EXPECT_GE(Must(Must(table_->Changes(0, *table_->snapshot_id())).Count()), kLasting);
  };
  {
    std::vector<Job> jobs = Readers();
    jobs.insert(jobs.end(), {append, append, change, change, follow});
    RunTogether(jobs);
  }
  Must(table_->Refresh());
  std::vector<int64_t> ids = Ids(Must(Must(table_->Scan()).ToArrow()));
  std::ranges::sort(ids);
  EXPECT_EQ(std::ranges::adjacent_find(ids), ids.end());
  EXPECT_EQ(std::ssize(ids), next_id - deleted);
}

// Whether the budget has room can change between any two looks at it.
TEST_F(Threads, ScanWhileOthersFillAndEmptyTheBudget) {
  OpenDirectory();
  const std::jthread churn([this](const std::stop_token& stop) {
    runtime::MemoryBudget& budget = Operation(context_).runtime().budget;
    while (!stop.stop_requested()) {
      const runtime::Reservation all(budget, budget.limit());
    }
  });
  std::vector<int64_t> expected;
  for (int64_t id = 7; id < kLasting; id += 1000) expected.push_back(id);
  const auto scan = Must(table_->Scan({.where = {"text LIKE '%007' OR id = 7"}, .ordered = true}));
  for (int round = 0; round < 100; ++round) {
    ASSERT_EQ(Ids(Must(Must(scan.ToBatches())->ToTable())), expected);
  }
}

TEST_F(Threads, AbandonScansAtEveryStage) {
  OpenDirectory();
  const Job abandon = [this](int round) {
    // Each has a context of its own, whose threads end with the last run that uses it.
    const auto own = Must(Context::Make({.memory_bytes = 1 << 20, .threads = 3, .io_threads = 2}));
    for (const auto& table : {table_, Must(Table::Open({scratch_.root()}, {.context = own}))}) {
      const auto run = Must(Must(table->Scan({.ordered = round % 2 == 0})).ToBatches());
      const std::jthread watcher([run] {
        EXPECT_LE(run->progress().rows, kLasting);
        EXPECT_LE(run->stats().data_files_opened, kFiles);
      });
      for (int batch = 0; batch < round / 2; ++batch) EXPECT_NE(Must(run->Next()), nullptr);
      if (round % 3 == 0) Must(run->Close());
    }
  };
  RunTogether(std::vector(6, abandon));
}

}  // namespace
}  // namespace skipstone
