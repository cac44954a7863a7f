#include "sources/ducklake/sql/duckdb.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/operation.h"
#include "sources/ducklake/sql/duckdb_library.h"
#include "sources/ducklake/sql/fork_barrier.h"

namespace skipstone::sql {
namespace {

// The engine of the last file that was used. Starting one takes longer than our queries.
struct KeptEngine {
  std::timed_mutex turn;  // A writer excludes even the readers of its own process.
  std::string path;
  std::unique_ptr<DuckDbEngine> engine;
};

// Never destroyed. A forked child gets a new one, since its parent's may be in use.
KeptEngine& TheKeptEngine() {
  static KeptEngine* kept = [] {
    pthread_atfork(nullptr, nullptr, [] { kept = new KeptEngine(); });
    return new KeptEngine();
  }();
  return *kept;
}

// DuckDB guards a file with a POSIX lock, and all threads that share descriptors are one owner of
// those. Beside the program's own DuckDB, ours would be let in with a writer, and closing the file
// would drop that one's lock. With descriptors of its own, this thread is like another process.
Status SeparateThisThread() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // A handler may write to a descriptor.
  // Containers often forbid the second call, and kernels before 5.9 lack the first.
  constexpr int kCloseRange = 436;
  constexpr unsigned kUnshareFirst = 2;
  if (syscall(kCloseRange, STDERR_FILENO + 1, ~0U, kUnshareFirst) == 0 ||
      unshare(CLONE_FILES) == 0) {
    return Status::OK();
  }
  return Status::IOError("a catalog in a DuckDB file needs close_range() or unshare(): ",
                         std::generic_category().message(errno));
}

// For the statements that take no parameters.
std::string QuoteForDuckDb(std::string_view text) { return Quote(text, '\''); }

Result<std::unique_ptr<DuckDbEngine>> StartEngineFor(const DuckDbLibrary& library,
                                                     const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(auto engine, DuckDbEngine::Start(library));
  // A catalog is untrusted, and a view in it could read any file.
  std::string allowed;
  for (const std::string& file : {path, path + std::string(kCopySuffix)}) {
    for (const char* suffix : {"", ".wal", ".wal.checkpoint", ".wal.recovery"}) {
      allowed += (allowed.empty() ? "" : ", ") + QuoteForDuckDb(file + suffix);
    }
  }
  ARROW_RETURN_NOT_OK(DuckDbSession(*engine).Execute(
      Concat("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; ",
             "SET allowed_paths = [", allowed, "]; SET enable_external_access = false")));
  return engine;
}

Status ExplainAttach(Status status) {
  const auto says = [&](const char* sign) {
    return status.message().find(sign) != std::string::npos;
  };
  if (says("Could not set lock")) {
    return Status::IOError(
        "it is locked, because a DuckDB file admits no one beside a writer; detach it there "
        "first. Working beside DuckDB takes a SQLite or PostgreSQL catalog, and the address of a "
        "SQLite file is ducklake:sqlite:FILE");
  }
  if (says("not a valid DuckDB database")) {
    return Status::IOError(
        "it is not a DuckDB file; if it is a SQLite file, write ducklake:sqlite:FILE");
  }
  return status;
}

// All of DuckDB's work runs on one thread of the connection's own, while the caller's thread
// watches for Ctrl-C.
class DuckDbConnection final : public SqlConnection {
 public:
  DuckDbConnection(runtime::ThreadPool thread, std::unique_lock<std::timed_mutex> turn)
      : thread_(std::move(thread)), turn_(std::move(turn)) {}

  ~DuckDbConnection() override {
    if (!session_) return;
    // What was committed is in DuckDB's log, and anything else was to be rolled back.
    const Status closed = Await(/*interruptible=*/false, [&] {
      session_.reset();
      return DuckDbSession(*kept_.engine)
          .Execute("DETACH DATABASE IF EXISTS lake_catalog; DETACH DATABASE IF EXISTS lake_copy");
    });
    if (closed.ok()) return;
    // The engine refers to descriptors that end with the thread, so it must never run again.
    std::ignore = session_.release();
    std::ignore = kept_.engine.release();
  }

  Status Open(const DuckDbLibrary& library, const std::string& path, bool writable) {
    ARROW_RETURN_NOT_OK(Await(/*interruptible=*/false, [&] {
      ARROW_RETURN_NOT_OK(SeparateThisThread());
      if (!kept_.engine || kept_.path != path) {
        ARROW_ASSIGN_OR_RAISE(kept_.engine, StartEngineFor(library, path));
        kept_.path = path;
      }
      session_ = std::make_unique<DuckDbSession>(*kept_.engine);
      return Status::OK();
    }));
    const std::string attach =
        Concat("ATTACH ", QuoteForDuckDb(path), " AS lake_catalog (TYPE duckdb, ",
               writable ? "READ_WRITE" : "READ_ONLY", "); USE lake_catalog");
    return ExplainAttach(Run(attach, {}, {}).status());
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& statement,
                                                  std::span<const SqlValue> params,
                                                  std::span<const SqlType> types) override {
    std::shared_ptr<arrow::RecordBatch> rows;
    ARROW_RETURN_NOT_OK(Await(/*interruptible=*/statement != "COMMIT", [&] {
      if (types.empty()) return session_->Execute(statement, params);
      return session_->Query(statement, params).Value(&rows);
    }));
    return rows;
  }

 private:
  Status Await(bool interruptible, const std::function<Status()>& work) {
    // Shutdown() waits for a job that has begun, so none meets DuckDB while it is being unloaded.
    const auto job = std::make_shared<std::packaged_task<Status()>>([&] {
      if (runtime::IsShutDown()) return Error(ErrorKind::kCancelled, "the process is exiting");
      return CatchExceptions(work);
    });
    std::future<Status> done = job->get_future();
    ARROW_RETURN_NOT_OK(thread_.Spawn([job] { (*job)(); }));
    Status interrupt;
    while (done.wait_for(Operation::kPollInterval) != std::future_status::ready) {
      if (!interruptible) continue;
      interrupt &= barrier_.Poll();
      // Again and again, since DuckDB forgets an interrupt when it begins a statement.
      if (!interrupt.ok() || runtime::IsShutDown()) session_->Interrupt();
    }
    return interrupt & done.get();
  }

  runtime::ThreadPool thread_;
  std::unique_lock<std::timed_mutex> turn_;
  KeptEngine& kept_ = TheKeptEngine();
  ForkBarrier barrier_;
  std::unique_ptr<DuckDbSession> session_;
};

}  // namespace

Result<std::unique_ptr<SqlConnection>> ConnectDuckDb(const std::string& path, bool writable) {
  ARROW_ASSIGN_OR_RAISE(const DuckDbLibrary* library, LoadDuckDb());
  ARROW_ASSIGN_OR_RAISE(runtime::ThreadPool thread, runtime::ThreadPool::Make(1));
  std::unique_lock turn(TheKeptEngine().turn, std::defer_lock);
  // By the system's clock, since ThreadSanitizer does not see a lock that is taken by another.
  while (!turn.try_lock_until(std::chrono::system_clock::now() + Operation::kPollInterval)) {
    ARROW_RETURN_NOT_OK(runtime::PollThisThread());
  }
  auto connection = std::make_unique<DuckDbConnection>(std::move(thread), std::move(turn));
  ARROW_RETURN_NOT_OK(connection->Open(*library, std::filesystem::canonical(path), writable));
  return connection;
}

}  // namespace skipstone::sql
