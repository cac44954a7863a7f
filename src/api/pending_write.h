// What PendingAppend and PendingColumn share: a write whose files other processes make.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/handles.h"
#include "sources/ducklake/write/append_messages.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone {

struct PendingWrite {
  PendingWrite(std::shared_ptr<Table> handle, ducklake::LakeState::Ptr state,
               ducklake::TableDefinition definition, const WriteOptions& options)
      : table(std::move(handle)),
        seen(std::move(state)),
        job{ducklake::NewUuid(), seen->rows().catalog, std::move(definition)},
        operation(table->context()),
        write(job.catalog, job.table, operation, options) {}

  static Result<ducklake::LakeState::Ptr> StateOf(const Table& table) {
    return ducklake::InLake(Access::Of(table).state.Get(), "can be written to");
  }

  // Ends the write, whether or not `open->Commit()` succeeds, and moves the handle on.
  template <typename Open>
  static Result<WriteResult> End(std::unique_ptr<Open> open,
                                 const std::vector<std::string>& receipts) {
    if (!open) return Error(ErrorKind::kArgument, "this write has ended");
    ARROW_ASSIGN_OR_RAISE(const ducklake::Written written,
                          CatchExceptions([&] { return open->Commit(receipts); }));
    Access::Of(*open->table).state.Advance(written.state);
    return written.result;
  }

  std::shared_ptr<Table> table;
  ducklake::LakeState::Ptr seen;
  ducklake::WriterInstructions job;
  Operation operation;
  ducklake::TableWrite write;
};

}  // namespace skipstone
