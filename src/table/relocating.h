// Following a table's rows when maintenance has moved them to other files.
#pragma once

#include <memory>
#include <utility>

#include "table/table_state.h"

namespace skipstone::table {

// Returns read(table). After an error in a file it tries again, for as long as the table says that
// its rows have moved.
template <typename Read>
auto Relocating(std::shared_ptr<const TableState> table, Operation& operation, const Read& read)
    -> decltype(read(table)) {
  for (;;) {
    auto result = CatchExceptions([&] { return read(table); });
    if (result.ok() || KindOf(result.status()) != ErrorKind::kFile) return result;
    ARROW_ASSIGN_OR_RAISE(table, table->Relocate(operation));
    if (!table) return result;
  }
}

}  // namespace skipstone::table
