#include <arrow/buffer.h>

#include <atomic>
#include <vector>

#include "io/range_reader.h"
#include "io/wire.h"
#include "runtime/cache.h"
#include "scratch.h"

namespace skipstone::io {
namespace {

TEST(Cache, EvictsTheLeastRecentlyUsedAndReturnsItsMemory) {
  runtime::MemoryBudget budget(1 << 20);
  runtime::Cache cache(budget, 10'000);
  for (const char* key : {"a", "b", "c"}) cache.Insert(key, std::make_shared<int>(1), 3000);
  ASSERT_TRUE(cache.Find<int>("a"));
  cache.Insert("d", std::make_shared<int>(1), 3000);
  EXPECT_FALSE(cache.Find<int>("b"));
  EXPECT_TRUE(cache.Find<int>("a") && cache.Find<int>("c") && cache.Find<int>("d"));
  EXPECT_LE(budget.peak(), 10'000);
  cache.Clear();
  EXPECT_EQ(budget.used(), 0);
}

TEST(RangeReader, MergesNeighboursAndLeavesGapsUnread) {
  const Scratch scratch;
  std::string bytes(1 << 20, '.');
  bytes.replace(100, 3, "one").replace(900, 3, "two").replace(500'000, 3, "far");
  Operation operation(nullptr);
  InputFile file(skipstone::Identify(scratch.WriteBytes("f", bytes)), operation);
  RangeReader reader(file);
  reader.Expect({{500'000, 3}, {900, 3}, {100, 3}});
  EXPECT_EQ(operation.stats().read_calls, 0);
  EXPECT_EQ(Must(reader.Read({900, 3}))->ToString(), "two");
  EXPECT_EQ(Must(reader.Read({100, 3}))->ToString(), "one");
  EXPECT_EQ(Must(reader.Read({500'000, 3}))->ToString(), "far");
  EXPECT_EQ(operation.stats().read_calls, 2);
  EXPECT_EQ(operation.stats().bytes_read, 803 + 3);
  EXPECT_EQ(operation.stats().data_files_opened, 1);
}

TEST(InputFile, RefusesRangesOutsideTheFileAndNoticesChanges) {
  const Scratch scratch;
  Operation operation(nullptr);
  InputFile file(skipstone::Identify(scratch.WriteBytes("f", "12345678")), operation);
  for (const ByteRange range : {ByteRange{-1, 2}, {4, 5}, {0, -1}, {INT64_MAX, INT64_MAX}}) {
    EXPECT_TRUE(FailsWith(file.Read(range), "it is corrupt"));
  }
  EXPECT_EQ(Must(file.Read({4, 4}))->ToString(), "5678");
  scratch.WriteBytes("f", "1234");
  EXPECT_TRUE(FailsWith(file.CheckUnchanged(), "has changed"));
  EXPECT_TRUE(FailsWith(file.Read({4, 4}), "truncated"));
}

TEST(ListSources, FollowsGlobsAndPassesOverMarkers) {
  const Scratch scratch;
  for (const char* name : {"a/p1.parquet", "a/p1.parquet.crc", "a/_SUCCESS", "a/b/p2.parquet",
                           "a/_k=1/p3", "a/_temporary/p4.parquet", "a/.hidden/p5.parquet"}) {
    scratch.WriteBytes(name);
  }
  std::filesystem::create_directory_symlink("..", scratch.root() + "/a/b/loop");
  const auto list = [&](const std::string& source) {
    Operation operation(nullptr);
    std::string paths;
    const auto listed =
        Must(ListSources({source}, scratch.root() + "/", LoneFile::kTrust, operation));
    for (const auto& file : listed.files) {
      paths += file.path + " ";
    }
    return paths;
  };
  EXPECT_EQ(list("a"), "a/_k=1/p3 a/b/p2.parquet a/p1.parquet ");
  EXPECT_EQ(list("a/p*"), "a/p1.parquet ");
  EXPECT_EQ(list("a/**/*.parquet"), "a/b/p2.parquet a/p1.parquet ");
  EXPECT_EQ(list("*/b/p?.parquet"), "a/b/p2.parquet ");
  EXPECT_EQ(list("a/_temp*/*"), "a/_temporary/p4.parquet ");
}

TEST(ParallelFor, RunsEachIndexOnceAndReportsTheLowestFailure) {
  Operation operation(Must(Context::Make({.threads = 4})));
  std::vector<std::atomic<int>> calls(1000);
  Must(operation.ParallelFor(runtime::Pool::kCpu, 100, 3, [&](int64_t outer) {
    return operation.ParallelFor(runtime::Pool::kCpu, 10, 3, [&](int64_t inner) {
      ++calls[(outer * 10) + inner];
      return Status::OK();
    });
  }));
  for (const auto& count : calls) EXPECT_EQ(count, 1);
  EXPECT_TRUE(FailsWith(operation.ParallelFor(runtime::Pool::kIo, 1000, 3,
                                              [](int64_t index) {
                                                if (index < 500) return Status::OK();
                                                throw std::runtime_error(Concat("at ", index));
                                              }),
                        "at 500"));
}

TEST(Wire, RefusesDamageAndOtherKinds) {
  WireWriter out("task");
  out.String("text");
  std::string bytes = Must(out.Finish());
  EXPECT_EQ(Must(WireReader::Open("task", bytes)).String(), "text");
  EXPECT_TRUE(FailsWith(WireReader::Open("table", bytes), "not a Skipstone"));
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(FailsWith(WireReader::Open("task", bytes), "damaged"));
  EXPECT_TRUE(FailsWith(WireReader::Open("task", ""), "damaged"));
}

}  // namespace
}  // namespace skipstone::io
