// DuckDB's C library, which is loaded at the first use of a catalog in a DuckDB file.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>

#include "base/error.h"
#include "sources/ducklake/sql/connection.h"

namespace skipstone::sql {

// Gives the path of a library with DuckDB's C interface. It is asked before each transaction, on
// any thread, and the first library that loads is kept. Without one, that is libduckdb.so.
using DuckDbLocator = Result<std::string> (*)();
void SetDuckDbLocator(DuckDbLocator locator);

struct DuckDbLibrary;
// Of version 1.5 or later. It is never unloaded.
Result<const DuckDbLibrary*> LoadDuckDb();

// A DuckDB in memory, which starts no threads and installs or loads no extensions.
class DuckDbEngine {
 public:
  static Result<std::unique_ptr<DuckDbEngine>> Start(const DuckDbLibrary& library);
  ~DuckDbEngine();
  DuckDbEngine(const DuckDbEngine&) = delete;
  DuckDbEngine& operator=(const DuckDbEngine&) = delete;

 private:
  friend class DuckDbSession;
  explicit DuckDbEngine(const DuckDbLibrary& library) : api_(library) {}

  const DuckDbLibrary& api_;
  void* database_ = nullptr;
};

// A connection to an engine, which must outlive it. Destroying it rolls back.
class DuckDbSession {
 public:
  explicit DuckDbSession(const DuckDbEngine& engine);
  ~DuckDbSession();
  DuckDbSession(const DuckDbSession&) = delete;
  DuckDbSession& operator=(const DuckDbSession&) = delete;

  // Without `params`, there may be several statements.
  Status Execute(const std::string& statement, std::span<const SqlValue> params = {});
  Result<std::shared_ptr<arrow::RecordBatch>> Query(const std::string& statement,
                                                    std::span<const SqlValue> params);
  // Ends the running statement, if it has begun. Any thread may call it.
  void Interrupt();

 private:
  class Answer;
  Status Ask(const std::string& statement, std::span<const SqlValue> params, Answer& answer);

  const DuckDbLibrary& api_;
  void* connection_ = nullptr;
};

}  // namespace skipstone::sql
