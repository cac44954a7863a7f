// How filters and expressions travel between processes.
#pragma once

#include "io/wire.h"
#include "skipstone/expr.h"
#include "skipstone/filter.h"

namespace skipstone::plan {

void WriteExpr(const Expr& expr, io::WireWriter& out);
// Gives a null literal after an error, which `in` remembers.
Expr ReadExpr(io::WireReader& in);

void WriteFilter(const Filter& filter, io::WireWriter& out);
Filter ReadFilter(io::WireReader& in);

}  // namespace skipstone::plan
