#include <arrow/python/pyarrow.h>

#include "call.h"
#include "classes.h"

NB_MODULE(_core, module) {
  using namespace skipstone::python;
  // Daemon threads may rightly hold our objects at exit.
  nb::set_leak_warnings(false);
  if (arrow::py::import_pyarrow() != 0) throw nb::python_error();
  BindContext(module);
  BindHosts(module);
  BindText(module);
  BindExpr(module);
  BindRun(module);
  BindTask(module);
  BindScan(module);
  BindShards(module);
  BindTable(module);
  BindGather(module);
  BindGraph(module);
  BindLake(module);
  BindWrite(module);
  BindPlanDriver(module);
  BindPendingAppend(module);
  OfferDuckDb();
  module.def("shutdown", ShutdownAtExit);
}
