// Lets the engine reach a catalog in a DuckDB file, through skipstone._duckdb.
#include <arrow/record_batch.h>

#include <utility>

#include "call.h"
#include "classes.h"
#include "convert.h"
#include "skipstone/sql.h"

namespace skipstone::python {
namespace {

nb::object ToPython(const SqlValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return nb::int_(*integer);
  if (const auto* text = std::get_if<std::string>(&value)) return Text(*text);
  return nb::none();
}

class DuckDbConnection final : public SqlConnection {
 public:
  ~DuckDbConnection() override {
    if (!connection_) return;
    const auto close = [&] {
      const nb::error_scope keep_interrupt;
      const nb::object connection = nb::steal(connection_);
      try {
        connection.attr("close")();
      } catch (const nb::python_error&) {
        connection.attr("close")();  // Ctrl-C may have come before it could give up its turn.
        throw;
      }
    };
    // Other threads, for which the exit waits, may be waiting for their turn at the file.
    const arrow::Status closed = CallPython(close, AtExit::kRun);
    // What was committed is in DuckDB's log, and anything else was to be rolled back.
    static_cast<void>(closed);
  }

  arrow::Status Open(const std::string& path, bool writable) {
    return CallPython([&] {
      const nb::object type = nb::module_::import_("skipstone._duckdb").attr("Connection");
      connection_ = type(Path(path), writable).release();
    });
  }

  arrow::Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& statement,
                                                         std::span<const SqlValue> params,
                                                         std::span<const SqlType> types) override {
    std::shared_ptr<arrow::Array> rows;
    ARROW_RETURN_NOT_OK(CallPython([&] {
      const char* method = types.empty() ? "execute" : "query";
      const nb::object answer = connection_.attr(method)(Text(statement), ListOf(params, ToPython));
      if (!types.empty()) rows = ImportArray(answer);
    }));
    if (!rows) return nullptr;
    return arrow::RecordBatch::FromStructArray(rows);
  }

 private:
  ExitHold hold_;  // A thread that is in DuckDB when the interpreter goes aborts the process.
  nb::handle connection_;  // Owned. An nb::object would be released without the GIL.
};

}  // namespace

void OfferDuckDb() {
  SetDuckDbConnector(
      [](const std::string& path, bool writable) -> arrow::Result<std::unique_ptr<SqlConnection>> {
        auto connection = std::make_unique<DuckDbConnection>();
        ARROW_RETURN_NOT_OK(connection->Open(path, writable));
        return connection;
      });
}

}  // namespace skipstone::python
