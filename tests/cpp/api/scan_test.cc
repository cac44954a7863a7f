// The public C++ API from end to end. Under the sanitizers this is what exercises the scheduler.
#include <arrow/array/array_primitive.h>

#include <thread>

#include "random_table.h"
#include "scratch.h"
#include "skipstone/skipstone.h"

namespace skipstone {
namespace {

constexpr int kFiles = 6;
constexpr int kRows = 1000;

class Scans : public testing::Test {
 protected:
  void SetUp() override {
    std::mt19937 random(7);
    std::vector<std::shared_ptr<arrow::Table>> parts;
    for (int file = 0; file < kFiles; ++file) {
      parts.push_back(RandomTable(random, kRows, 9, file * kRows));
      ::parquet::WriterProperties::Builder layout;
      layout.compression(arrow::Compression::SNAPPY)->max_rows_per_page(50);
      scratch_.WriteParquet(Concat("k=", file, "/f.parquet"), *parts.back(), 250, layout);
    }
    written_ = Must(arrow::ConcatenateTables(parts));
  }

  std::shared_ptr<Table> Open(const ContextOptions& options = {}) const {
    return Must(Table::Open({scratch_.root()}, {.context = Must(Context::Make(options))}));
  }

  Scratch scratch_;
  std::shared_ptr<arrow::Table> written_;
};

TEST_F(Scans, AnOrderedScanGivesTheRowsAsWrittenUnderAnyBudget) {
  for (const int threads : {1, 4}) {
    for (const int64_t memory : {1 << 20, 1 << 30}) {
      const auto table = Open({.memory_bytes = memory, .threads = threads});
      const auto scan = Must(table->Scan({.columns = written_->ColumnNames(), .ordered = true}));
      EXPECT_TRUE(Must(Must(scan.ToBatches())->ToTable())->Equals(*written_));
      table->context()->ClearCaches();
      EXPECT_EQ(table->context()->memory_in_use(), 0);
    }
  }
}

TEST_F(Scans, SkippingChangesNoAnswer) {
  const auto table = Open();
  for (const char* sql :
       {"id BETWEEN 990 AND 1310", "i8 = 7 OR id < 30", "text LIKE 'xx1%' AND k > 2 AND flag",
        "s.x IS NULL AND rowid >= 4321", "d128 < -9000 AND i64 > f64", "floats IS NULL"}) {
    SCOPED_TRACE(sql);
    const auto fast = Must(table->Scan({.where = {sql}, .ordered = true}));
    const auto slow = Must(table->Scan(
        {.where = {sql}, .ordered = true, .skip = false, .decoder = Decoder::kLibparquet}));
    const auto expected = Must(slow.ToArrow());
    ASSERT_GT(expected->num_rows(), 0);
    EXPECT_TRUE(Must(fast.ToArrow())->Equals(*expected));
    EXPECT_EQ(Must(fast.Count()), expected->num_rows());
    EXPECT_TRUE(Must(fast.Verify()).ok());
    EXPECT_GE(Must(fast.Explain()).rows_to_read, expected->num_rows());

    std::vector<std::shared_ptr<arrow::Table>> parts;
    for (const Task& task : Must(fast.Plan(100'000))) {
      parts.push_back(Must(Must(Task::Deserialize(Must(task.Serialize()))).Read()));
    }
    EXPECT_TRUE(Must(arrow::ConcatenateTables(parts))->Equals(*expected));
  }
}

TEST_F(Scans, ACountReadsOnlyThePagesAtTheEndsOfARange) {
  const auto table = Open();
  EXPECT_EQ(Must(Must(table->Scan({.where = {"id >= 123 AND id < 5432"}})).Count()), 5432 - 123);
  EXPECT_EQ(table->context()->stats().pages_read, 2);
}

TEST_F(Scans, ATakeKeepsOrderAndRepeats) {
  const std::vector<int64_t> ids = {5999, 0, 2500, 0, 6000, 249, 250};
  const auto table = Open();
  EXPECT_TRUE(FailsWith(table->Take(ids), "no row with id 6000"));
  const auto rows =
      Must(table->Take(ids, {.columns = written_->ColumnNames(), .missing = Missing::kSkip}));
  ASSERT_EQ(rows->num_rows(), 6);
  for (int64_t row = 0; const int64_t id : ids) {
    if (id < 6000) {
      EXPECT_TRUE(rows->Slice(row++, 1)->Equals(*written_->Slice(id, 1))) << id;
    }
  }
}

TEST_F(Scans, ThreadsShareAHandleAndAbandonRuns) {
  const auto table = Open({.memory_bytes = 2 << 20, .threads = 3});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 10; ++round) {
        const auto abandoned = Must(Must(table->Scan()).ToBatches());
        EXPECT_GT(Must(abandoned->Next())->num_rows(), 0);
        const auto scan = Must(table->Scan({.where = {"i8 > 0"}, .limit = 700}));
        EXPECT_EQ(Must(scan.ToArrow())->num_rows(), 700);
      }
    });
  }
}

TEST_F(Scans, AVanishedFileIsAnErrorThatNamesIt) {
  const auto table = Open();
  std::filesystem::remove(table->files()[3]);
  const auto result = Must(table->Scan()).ToArrow();
  EXPECT_TRUE(FailsWith(result, "k=3/f.parquet: the file has vanished"));
  EXPECT_EQ(KindOf(result.status()), ErrorKind::kFile);
  Must(table->Refresh());
  EXPECT_EQ(Must(Must(table->Scan()).Count()), (kFiles - 1) * kRows);
}

}  // namespace
}  // namespace skipstone
