// The classes of skipstone._core. They take checked, positional arguments and return capsules and
// dicts; the package wraps them in the public classes. _core.pyi lists their signatures.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "skipstone/context.h"
#include "skipstone/filter.h"
#include "skipstone/scan.h"
#include "skipstone/table.h"

namespace skipstone::python {

namespace nb = nanobind;

// Python holds the engine's shared pointers inside these. nanobind's own support for shared_ptr
// would take the GIL wherever the last reference is dropped, pool threads included.
struct ContextHandle {
  std::shared_ptr<Context> context;
};

struct TableHandle {
  std::shared_ptr<Table> table;
};

// From (SQL, {name: (array, is_list)}, an Expr or a serialized Arrow expression or None).
Filter ToFilter(const nb::tuple& parts);
arrow::compute::Expression ToExpression(const nb::bytes& serialized);

nb::object WrapRun(std::shared_ptr<Run> run);

// From (commit id, message, whether to add new columns).
WriteOptions ToWriteOptions(const nb::tuple& parts);
nb::dict WriteFields(const WriteResult& result);
nb::dict CoverageFields(const IndexCoverage& coverage);
const char* StripKindName(StripRun::Kind kind);
// Adds the methods that manage indexes.
void BindIndexes(nb::module_& module, nb::class_<TableHandle>& table);

void BindContext(nb::module_& module);
void BindHosts(nb::module_& module);
void BindText(nb::module_& module);
void BindExpr(nb::module_& module);
void BindRun(nb::module_& module);
void BindTask(nb::module_& module);
void BindShards(nb::module_& module);
void BindPlanDriver(nb::module_& module);
void BindPendingAppend(nb::module_& module);
void BindScan(nb::module_& module);
void BindTable(nb::module_& module);
void BindGather(nb::module_& module);
void BindLoader(nb::module_& module);
void BindEvolve(nb::module_& module);
void BindGraph(nb::module_& module);
void BindLake(nb::module_& module);
void BindWrite(nb::module_& module);
void BindUpkeep(nb::module_& module);

// Makes catalogs in DuckDB files work.
void OfferDuckDb();

}  // namespace skipstone::python
