// What the handles of the C interface hold.
#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "c/call.h"
#include "skipstone/skipstone.h"

struct skipstone_append : skipstone::c::Handle<skipstone::PendingAppend> {};
struct skipstone_context : skipstone::c::Handle<std::shared_ptr<skipstone::Context>> {};
struct skipstone_graph : skipstone::c::Handle<skipstone::Graph> {};
struct skipstone_lake : skipstone::c::Handle<skipstone::Lake> {};
struct skipstone_scan : skipstone::c::Handle<skipstone::Scan> {};
struct skipstone_table : skipstone::c::Handle<std::shared_ptr<skipstone::Table>> {};
struct skipstone_task : skipstone::c::Handle<skipstone::Task> {};

struct skipstone_expr {
  skipstone::Expr value;
  std::shared_ptr<arrow::Array> items;  // Of a list.
};

namespace skipstone::c {

// `context`, or the default one in place of null.
const skipstone_context* OrDefault(const skipstone_context* context);

Result<std::map<std::string, Param>> Params(const skipstone_param* params, size_t count);

}  // namespace skipstone::c
