#include <arrow/compute/initialize.h>
#include <arrow/memory_pool.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

NB_MODULE(_core, module) {
  using namespace skipstone::python;
  // Daemon threads may rightly hold our objects at exit.
  nb::set_leak_warnings(false);
  ImportPyarrow();
  // An unpickled expression may name the options of a kernel before there is any context.
  Check(arrow::compute::Initialize());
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
  BindUpkeep(module);
  BindPlanDriver(module);
  BindPendingAppend(module);
  OfferDuckDb();
  // For tests: the bytes that our Arrow's allocator holds, and the most that it ever did.
  module.def("_allocated", [] {
    const arrow::MemoryPool& pool = *arrow::default_memory_pool();
    return nb::make_tuple(pool.bytes_allocated(), pool.max_memory());
  });
  module.def("shutdown", ShutdownAtExit);
}
