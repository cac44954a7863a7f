#include "skipstone/pending_append.h"

#include <unordered_set>
#include <utility>

#include "api/handles.h"
#include "sources/ducklake/write/append_messages.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/operations.h"

namespace skipstone {

struct PendingAppend::Open {
  Open(std::shared_ptr<Table> handle, ducklake::LakeState::Ptr state,
       ducklake::TableDefinition definition, const WriteOptions& options)
      : table(std::move(handle)),
        seen(std::move(state)),
        job{ducklake::NewUuid(), seen->rows().catalog, std::move(definition)},
        operation(table->context()),
        write(job.catalog, job.table, operation, options) {}

  Result<ducklake::Written> Commit(const std::vector<std::string>& receipts) {
    ducklake::RowChanges changes;
    std::unordered_set<std::string> paths;
    for (const std::string& receipt : receipts) {
      ARROW_ASSIGN_OR_RAISE(std::vector<ducklake::NewDataFile> files, job.DecodeReceipt(receipt));
      for (ducklake::NewDataFile& file : files) {
        if (!paths.insert(file.file.path).second) continue;
        write.Adopt(file.file.path);
        changes.added.push_back(std::move(file));
      }
    }
    return ducklake::WriteOnce(
        *seen, write.options(), operation, [&]() -> Result<ducklake::Written> {
          ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit(changes, nullptr));
          return ducklake::Conclude(*seen, result, operation);
        });
  }

  std::shared_ptr<Table> table;
  ducklake::LakeState::Ptr seen;
  ducklake::WriterInstructions job;
  Operation operation;
  ducklake::TableWrite write;
};

PendingAppend::PendingAppend(std::unique_ptr<Open> open, std::string instructions)
    : open_(std::move(open)), instructions_(std::move(instructions)) {}
PendingAppend::PendingAppend(PendingAppend&& other) noexcept = default;
PendingAppend::~PendingAppend() = default;

Result<PendingAppend> PendingAppend::Begin(std::shared_ptr<Table> table,
                                           std::optional<Layout> layout,
                                           const WriteOptions& options) {
  return CatchExceptions([&]() -> Result<PendingAppend> {
    ARROW_ASSIGN_OR_RAISE(auto seen,
                          ducklake::InLake(Access::Of(*table).state.Get(), "can be written to"));
    ARROW_ASSIGN_OR_RAISE(ducklake::TableDefinition definition,
                          ducklake::LoadDefinition(*seen, std::nullopt));
    definition.layout = layout.value_or(definition.layout);
    auto open =
        std::make_unique<Open>(std::move(table), std::move(seen), std::move(definition), options);
    ARROW_RETURN_NOT_OK(open->write.Guard());
    ARROW_ASSIGN_OR_RAISE(std::string instructions, open->job.Encode());
    return PendingAppend(std::move(open), std::move(instructions));
  });
}

Result<std::string> PendingAppend::WriteFiles(std::string_view instructions,
                                              arrow::RecordBatchReader& data,
                                              std::shared_ptr<Context> context) {
  Operation operation(std::move(context));
  return CatchExceptions([&]() -> Result<std::string> {
    ARROW_ASSIGN_OR_RAISE(const auto job, ducklake::WriterInstructions::Decode(instructions));
    ducklake::TableWrite write(job.catalog, job.table, operation);
    ARROW_RETURN_NOT_OK(write.RelyOnCommitter());
    ARROW_ASSIGN_OR_RAISE(const ducklake::RowChanges changes, ducklake::WriteRows(write, data));
    ARROW_ASSIGN_OR_RAISE(std::string receipt, job.EncodeReceipt(changes.added));
    ARROW_RETURN_NOT_OK(write.HandOver());
    return receipt;
  });
}

Result<WriteResult> PendingAppend::Commit(const std::vector<std::string>& receipts) {
  if (!open_) return Error(ErrorKind::kArgument, "this append has ended");
  const std::unique_ptr<Open> open = std::move(open_);
  ARROW_ASSIGN_OR_RAISE(const ducklake::Written written,
                        CatchExceptions([&] { return open->Commit(receipts); }));
  Access::Of(*open->table).state.Advance(written.state);
  return written.result;
}

}  // namespace skipstone
