// Fails each file operation and each catalog statement of each kind of write, in turn, and
// kills the process at each.
//
// This program defines the functions below itself, so Skipstone and SQLite both call them in place
// of the libraries'. Nothing in the product knows of it.
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <dlfcn.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <filesystem>
#include <set>

#include "check.h"
#include "io/output_file.h"
#include "scan/top_rows.h"
#include "sources/ducklake/catalog/create_catalog.h"
#include "sources/ducklake/catalog/tags.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/purge.h"
#include "sources/ducklake/write/rewrite_table.h"

namespace {

std::atomic<bool> armed = false;
std::atomic<bool> lasting = false;  // As a full disk is. Otherwise one call fails.
std::atomic<bool> deadly = false;
std::atomic<int> calls_left = 0;
std::atomic<int> unsynced_at_commit = 0;
std::set<std::string> unsynced;

bool Fails() {
  if (!armed) return false;
  const int left = calls_left--;
  if (left == 0 && deadly) _exit(0);
  errno = ENOSPC;
  return left == 0 || (left < 0 && lasting);
}

template <typename Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string PathOf(int descriptor) {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error);
}

int Open(const char* path, int flags, va_list rest) {
  return Fails() ? -1 : Real<int(const char*, int, ...)>("open")(path, flags, va_arg(rest, int));
}

}  // namespace

// Under names of their own, since the C library's headers declare the real ones.
extern "C" {
#define INTERPOSE(name) __asm__(#name) __attribute__((visibility("default")))
int FaultyOpen(const char* path, int flags, ...) INTERPOSE(open);
ssize_t FaultyWrite(int descriptor, const void* bytes, size_t size) INTERPOSE(write);
ssize_t FaultyPwrite(int descriptor, const void* bytes, size_t size, off_t at) INTERPOSE(pwrite64);
int FaultySync(int descriptor) INTERPOSE(fsync);
int FaultyDataSync(int descriptor) INTERPOSE(fdatasync);
int FaultyMkdir(const char* path, mode_t mode) INTERPOSE(mkdir);
int FaultyUnlink(const char* path) INTERPOSE(unlink);
int FaultyLink(const char* from, const char* to) INTERPOSE(link);
int FaultyStep(sqlite3_stmt* statement) INTERPOSE(sqlite3_step);

int FaultyOpen(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = Open(path, flags, rest);
  va_end(rest);
  return descriptor;
}
ssize_t FaultyWrite(int descriptor, const void* bytes, size_t size) {
  if (armed && PathOf(descriptor).ends_with(".parquet")) {
    if (Fails()) return -1;
    unsynced.insert({PathOf(descriptor), skipstone::io::ParentFolder(PathOf(descriptor))});
  }
  return Real<decltype(FaultyWrite)>("write")(descriptor, bytes, size);
}
ssize_t FaultyPwrite(int descriptor, const void* bytes, size_t size, off_t at) {
  return Fails() ? -1 : Real<decltype(FaultyPwrite)>("pwrite64")(descriptor, bytes, size, at);
}
// No power fails here, so nothing need reach the disk.
int FaultySync(int descriptor) {
  if (Fails()) return -1;
  unsynced.erase(PathOf(descriptor));
  return 0;
}
int FaultyDataSync(int descriptor) { return FaultySync(descriptor); }
int FaultyMkdir(const char* path, mode_t mode) {
  return Fails() ? -1 : Real<decltype(FaultyMkdir)>("mkdir")(path, mode);
}
int FaultyUnlink(const char* path) {
  if (armed) unsynced.erase(path);
  return Fails() ? -1 : Real<decltype(FaultyUnlink)>("unlink")(path);
}
int FaultyLink(const char* from, const char* to) {
  return Fails() ? -1 : Real<decltype(FaultyLink)>("link")(from, to);
}
int FaultyStep(sqlite3_stmt* statement) {
  static auto* const real = Real<decltype(FaultyStep)>("sqlite3_step");
  const char* const text = sqlite3_sql(statement);
  // SQLite reads its own schema through this function too.
  if (text == nullptr || sqlite3_stmt_busy(statement) != 0 ||
      std::string_view(text).starts_with("SELECT*")) {
    return real(statement);
  }
  if (Fails()) return SQLITE_IOERR;
  if (std::string_view(text) != "COMMIT") return real(statement);
  if (armed) unsynced_at_commit += static_cast<int>(unsynced.size());
  const int outcome = real(statement);
  return Fails() ? SQLITE_IOERR : outcome;  // It took effect, but the answer was lost.
}
}

namespace skipstone::ducklake {
namespace {

namespace fs = std::filesystem;
using Verb = std::function<Status(const LakeState&, Operation&)>;

std::shared_ptr<arrow::Array> Numbers(const std::vector<int64_t>& values) {
  arrow::Int64Builder builder;
  Must(builder.AppendValues(values));
  return Must(builder.Finish());
}

std::shared_ptr<arrow::RecordBatchReader> Keys(const std::vector<int64_t>& keys,
                                               int64_t value = 0) {
  const auto schema = arrow::schema({{"k", arrow::int64()}, {"v", arrow::int64()}});
  const auto batch = arrow::RecordBatch::Make(
      schema, std::ssize(keys), {Numbers(keys), Numbers(std::vector(keys.size(), value))});
  return Must(arrow::RecordBatchReader::Make({batch}));
}

class Faults : public testing::Test {
 protected:
  void SetUp() override {
    Operation operation(context_);
    catalog_ = Must(OpenOrCreateCatalog((lake_ / "lake.db").string(), "", ""));
    auto table = Must(Create("t", *Keys({1, 2, 3}), {}, operation));
    table = Must(Append(*table, *Keys({4, 5, 6}), {}, {}, operation)).state;
    table = Must(Delete(*table, {"k = 1"}, {}, operation)).state;
    table = Must(Delete(*table, {"k = 2"}, {}, operation)).state;
    fs::copy(lake_, root_ / "original", fs::copy_options::recursive);
    fs::copy(table->identity(1).path, root_ / "outside.parquet");
    table_ = table;
  }
  void TearDown() override { fs::remove_all(root_); }

  // Every row at every snapshot from the original's last one on.
  std::string Contents() const {
    context_->ClearCaches();
    std::string text;
    const int64_t newest = [&] {
      sql::Transaction transaction = Must(catalog_.BeginRead());
      return Must(NewestSnapshot(transaction));
    }();
    for (int64_t snapshot = table_->files().list.snapshot(); snapshot <= newest; ++snapshot) {
      for (const char* name : {"t", "other"}) {
        const auto table = LakeState::Open(catalog_, name, snapshot);
        text += Concat("\n", name, " at ", snapshot, ": ");
        if (!table.ok()) continue;
        ScanOptions options = {.columns = (*table)->schema()->arrow_schema()->field_names()};
        options.columns->emplace_back("rowid");
        options.order_by = "rowid";
        const auto query = Must(plan::Query::Make((*table)->schema(), options));
        text += Must(scan::RunTopRows(query, *table, context_)->ReadAll())->ToString();
      }
    }
    const bool has_landed = Must(FindCommit(*table_, "job")).has_value();
    sql::Transaction transaction = Must(catalog_.BeginRead());
    return Concat(text, "\nid: ", has_landed,
                  ", tags: ", Must(LoadTags(catalog_, transaction)).size());
  }

  Result<LakeState::Ptr> Create(const char* name, arrow::RecordBatchReader& rows,
                                const CreateTableOptions& options, Operation& operation) const {
    const auto fill = [&](TableWrite& write) { return WriteRows(write, rows); };
    return CreateTable(catalog_, name, *rows.schema(), options, fill, operation);
  }

  Status Attempt(const Verb& verb, int call, bool lasts) const {
    fs::remove_all(lake_);
    fs::copy(root_ / "original", lake_, fs::copy_options::recursive);
    Operation operation(context_);
    unsynced.clear();
    calls_left = call;
    lasting = lasts;
    armed = true;
    Status status = CatchExceptions([&] { return verb(*table_, operation); });
    armed = false;
    return status;
  }

  void ExpectAtomic(const Verb& verb, std::initializer_list<bool> lasting_or_not = {false, true},
                    int step = 1) const {
    const std::string before = Contents();
    constexpr int kNever = 1'000'000;
    Must(Attempt(verb, kNever, false));
    const int calls = kNever - calls_left;
    const std::string after = Contents();
    int failures = 0;
    for (int call = 0; call < calls; call += step) {
      for (const bool lasts : lasting_or_not) {
        const Status status = Attempt(verb, call, lasts);
        const std::string found = Contents();
        const bool may_stand = FailsWith(status, "may have become") ||
                               FailsWith(status, "was created") ||
                               FailsWith(status, "no snapshot has the rows");
        failures += !status.ok();
        if (may_stand && found == after) continue;
        ASSERT_EQ(found, status.ok() ? after : before) << "call " << call << ": " << status;
      }
    }
    EXPECT_GT(failures, 10 / step);
    EXPECT_EQ(unsynced_at_commit, 0);
  }

  void ExpectAtomicIfKilled(const Verb& verb) const {
    ExpectAtomic(verb, {true}, SKIPSTONE_FAULT_STEP);
    ExpectWholeAfterKills(verb);
  }

  // The last is one past the verb's own, so that it ends unharmed.
  static std::vector<int> CallsToKill(int calls) {
    std::vector<int> chosen;
    for (int call = 0; call < calls; call += SKIPSTONE_FAULT_STEP) chosen.push_back(call);
    chosen.push_back(calls);
    return chosen;
  }

  void ExpectWholeAfterKills(const Verb& verb) const {
    constexpr int kNever = 1'000'000;
    Must(Attempt([](const LakeState&, Operation&) { return Status::OK(); }, kNever, false));
    const std::string before = Contents();
    Must(Attempt(verb, kNever, false));
    const int calls = kNever - calls_left;
    const std::string after = Contents();
    std::set<std::string> outcomes;
    for (const int call : CallsToKill(calls)) {
      const pid_t child = fork();
      if (child == 0) {
        deadly = true;
        _exit(Attempt(verb, call, false).ok() ? 0 : 1);
      }
      int status = -1;
      ASSERT_EQ(waitpid(child, &status, 0), child);
      ASSERT_EQ(status, 0) << "call " << call;
      outcomes.insert(Contents());
    }
    EXPECT_EQ(outcomes, std::set({before, after}));
  }

  // Commits with another handle, so that `table_` is behind.
  void Meanwhile(const Verb& verb) const {
    Operation operation(context_);
    Must(verb(*Must(table_->Reload({})), operation));
    fs::remove_all(root_ / "original");
    fs::copy(lake_, root_ / "original", fs::copy_options::recursive);
  }

  static fs::path NewFolder() {
    std::string name = fs::temp_directory_path() / "skipstone-XXXXXX";
    return fs::canonical(mkdtemp(name.data()));
  }

  fs::path root_ = NewFolder();
  fs::path lake_ = root_ / "lake";
  // One thread, so that the calls come in the same order every time.
  std::shared_ptr<Context> context_ =
      Must(Context::Make({.threads = 1, .io_threads = 1, .on_warning = [](const std::string&) {}}));
  Catalog catalog_;
  LakeState::Ptr table_;
};

TEST_F(Faults, Create) {
  ExpectAtomic([&](const LakeState&, Operation& in) {
    return Create("other", *Keys({1, 2}), {{"k"}, {"v"}}, in).status();
  });
}
TEST_F(Faults, Drop) {
  ExpectAtomic(
      [&](const LakeState&, Operation& in) { return DropTable(catalog_, "t", {}, in).status(); });
}
TEST_F(Faults, Alter) {
  ExpectAtomic(
      [](const LakeState& t, Operation& in) { return RenameColumn(t, "v", "w", {}, in).status(); });
}
TEST_F(Faults, Append) {
  ExpectAtomic(
      [](const LakeState& t, Operation& in) { return Append(t, *Keys({7}), {}, {}, in).status(); });
}
TEST_F(Faults, Register) {
  ExpectAtomic([&](const LakeState& t, Operation& in) {
    return RegisterFiles(t, {root_ / "outside.parquet"}, {}, in).status();
  });
}
TEST_F(Faults, RegisterRefusesToAddColumns) {
  Operation operation(context_);
  const auto written = RegisterFiles(*table_, {root_ / "outside.parquet"},
                                     {.new_columns = NewColumns::kAdd}, operation);
  EXPECT_TRUE(written.status().message().starts_with("new_columns does not apply"));
}
TEST_F(Faults, Delete) {
  ExpectAtomic(
      [](const LakeState& t, Operation& in) { return Delete(t, {"k < 5"}, {}, in).status(); });
}
TEST_F(Faults, Update) {
  ExpectAtomic([](const LakeState& t, Operation& in) {
    return Update(t, {{"v", Numbers({1})}}, {"k = 5"}, {}, in).status();
  });
}
TEST_F(Faults, Merge) {
  ExpectAtomic([](const LakeState& t, Operation& in) {
    return Merge(t, *Keys({5, 9}, 1), {"k"}, {}, in).status();
  });
}
TEST_F(Faults, OverwriteWithACommitId) {
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    return Overwrite(t, *Keys({5, 9}), {"k > 4"}, {}, {"job", "why"}, in).status();
  });
}
TEST_F(Faults, MergeThatFollowsItsRows) {
  Meanwhile(
      [](const LakeState& t, Operation& in) { return Delete(t, {"k = 4"}, {}, in).status(); });
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    return Merge(t, *Keys({5, 9}), {"k"}, {WhenMatched::kDelete}, in).status();
  });
}
TEST_F(Faults, UpdateThatRunsAgain) {
  const Verb add_one = [](const LakeState& t, Operation& in) {
    return Update(t, {{"v", nullptr, "v + 1"}}, {"k = 5"}, {}, in).status();
  };
  Meanwhile(add_one);
  ExpectAtomicIfKilled(add_one);
}
TEST_F(Faults, Restore) {
  Meanwhile(
      [](const LakeState& t, Operation& in) { return Delete(t, {"k > 3"}, {}, in).status(); });
  Meanwhile([](const LakeState& t, Operation& in) { return DropColumn(t, "v", {}, in).status(); });
  ExpectAtomicIfKilled(
      [](const LakeState& t, Operation& in) { return Restore(t, 2, {}, in).status(); });
}
TEST_F(Faults, TagIfKilled) {
  ExpectWholeAfterKills(
      [&](const LakeState&, Operation&) { return CreateTag(catalog_, "a", {}).status(); });
}
TEST_F(Faults, ComputedColumn) {
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    return ComputeColumn(t, arrow::Field("w", arrow::null()), {"[k, v]::FLOAT[2]"}, {}, in)
        .status();
  });
}
TEST_F(Faults, MergeOnRowIdWithANewColumn) {
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    const auto schema = arrow::schema({{"rowid", arrow::int64()}, {"w", arrow::int64()}});
    const auto batch =
        arrow::RecordBatch::Make(schema, 3, {Numbers({3, 4, 5}), Numbers({7, 8, 9})});
    const MergeOptions options = {.write = {.new_columns = NewColumns::kAdd}};
    return Merge(t, *Must(arrow::RecordBatchReader::Make({batch})), {"rowid"}, options, in)
        .status();
  });
}
TEST_F(Faults, Widen) {
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    return WidenColumn(t, arrow::Field("v", arrow::decimal128(30, 1)), {}, in).status();
  });
}
TEST_F(Faults, Rename) {
  ExpectAtomicIfKilled(
      [](const LakeState& t, Operation& in) { return RenameTable(t, "other", {}, in).status(); });
}
TEST_F(Faults, NewBuckets) {
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    return SetPartitioning(t, {"bucket(1, k)"}, {}, in).status();
  });
}
TEST_F(Faults, NewOrder) {
  ExpectAtomicIfKilled(
      [](const LakeState& t, Operation& in) { return SetSorting(t, {"v"}, {}, in).status(); });
}
TEST_F(Faults, Purge) {
  ExpectAtomicIfKilled([](const LakeState& t, Operation& in) {
    return Purge(t, {"k IN (2, 5)"}, {}, in, [](const LakeState::Ptr&) {}).status();
  });
}
TEST_F(Faults, Compact) {
  ExpectAtomic([](const LakeState& t, Operation& in) { return Compact(t, {}, in).status(); });
}
TEST_F(Faults, Expire) {
  ExpectAtomic([&](const LakeState&, Operation& in) {
    const std::chrono::microseconds none(0);
    return Expire(catalog_, {.older_than = none, .grace = none, .delete_orphans = true}, in)
        .status();
  });
}

}  // namespace
}  // namespace skipstone::ducklake
