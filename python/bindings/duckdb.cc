// Tells the engine where DuckDB's C library is: in the extension module of the `duckdb` package.
#include <string>

#include "call.h"
#include "classes.h"
#include "convert.h"
#include "sources/ducklake/sql/duckdb_library.h"

namespace skipstone::python {

void OfferDuckDb() {
  sql::SetDuckDbLocator([]() -> arrow::Result<std::string> {
    const ExitHold
        hold;  // A thread that imports DuckDB as the interpreter goes aborts the process.
    std::string path;
    ARROW_RETURN_NOT_OK(CallPython([&] {
      const nb::object locate = nb::module_::import_("skipstone._extras").attr("duckdb_library");
      path = View(nb::cast<nb::bytes>(locate()));
    }));
    return path;
  });
}

}  // namespace skipstone::python
