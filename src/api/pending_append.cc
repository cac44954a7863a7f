#include "skipstone/pending_append.h"

#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/type.h>

#include <unordered_set>
#include <utility>

#include "api/pending_write.h"
#include "sources/ducklake/write/append_messages.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/kept_files.h"
#include "sources/ducklake/write/key_matcher.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/row_edit.h"

namespace skipstone {

struct PendingAppend::Open : PendingWrite {
  using PendingWrite::PendingWrite;

  Result<ducklake::Written> Commit(const std::vector<std::string>& receipts) {
    ducklake::RowChanges changes;
    std::unordered_set<std::string> paths;
    kept.insert(kept.end(), receipts.begin(), receipts.end());
    for (const std::string& receipt : kept) {
      ARROW_ASSIGN_OR_RAISE(std::vector<ducklake::NewDataFile> files, job.DecodeReceipt(receipt));
      for (ducklake::NewDataFile& file : files) {
        if (!paths.insert(file.file.path).second) continue;
        if (!job.resume_key) write.Adopt(file.file.path);
        changes.added.push_back(std::move(file));
      }
    }
    ARROW_ASSIGN_OR_RAISE(
        ducklake::Written written,
        ducklake::WriteOnce(*seen, write.options(), operation, [&] { return Land(changes); }));
    if (!job.resume_key) return written;
    if (const Status tidied = ducklake::RemoveKeptFiles(job, write); !tidied.ok()) {
      operation.Warn("receipts", Concat("the commit stands, but left orphans: ", tidied.message()));
    }
    return written;
  }

  Result<ducklake::Written> Land(const ducklake::RowChanges& changes) {
    if (overwrites) {
      const auto add = [&](ducklake::TableWrite&) { return changes; };
      return ducklake::EditRows(*seen, ducklake::Replacing(job.where, operation, add), write);
    }
    ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit(changes, nullptr));
    return ducklake::Conclude(*seen, result, operation);
  }

  Result<std::shared_ptr<arrow::ChunkedArray>> Resume(const std::string& key) {
    const std::string& commit_id = write.options().commit_id;
    if (commit_id.empty()) {
      return Error(ErrorKind::kArgument, "only a write with a commit_id can be resumed");
    }
    ARROW_ASSIGN_OR_RAISE(const auto places, ducklake::KeyColumns(job.table, {key}));
    const arrow::Field& field = *job.table.columns[places[0]].field;
    job.resume_key = std::vector{field.name()};
    ARROW_ASSIGN_OR_RAISE(job.append_id, ducklake::ResumableId(job, commit_id));
    ARROW_ASSIGN_OR_RAISE(ducklake::KeptFiles found, ducklake::FindKeptFiles(job, write));
    kept = std::move(found.receipts);
    arrow::ArrayVector keys;
    for (const ArrayPtr& piece : found.keys) keys.push_back(arrow::MakeArray(piece));
    return arrow::ChunkedArray::Make(std::move(keys), field.type());
  }

  bool overwrites = false;
  std::vector<std::string> kept;  // The receipts that were taken over.
};

PendingAppend::PendingAppend(std::unique_ptr<Open> open, std::string instructions)
    : open_(std::move(open)), instructions_(std::move(instructions)) {}
PendingAppend::PendingAppend(PendingAppend&& other) noexcept = default;
PendingAppend::~PendingAppend() = default;

Result<PendingAppend> PendingAppend::Start(std::shared_ptr<Table> table, const Filter* replaced,
                                           std::optional<Layout> layout,
                                           const WriteOptions& options) {
  return CatchExceptions([&]() -> Result<PendingAppend> {
    ARROW_ASSIGN_OR_RAISE(auto seen, PendingWrite::StateOf(*table));
    ARROW_ASSIGN_OR_RAISE(
        ducklake::TableDefinition definition,
        ducklake::LoadDefinition(*seen, replaced != nullptr ? seen->version() : std::nullopt));
    definition.layout = layout.value_or(definition.layout);
    // What would fail the commit is better known before the work.
    ARROW_RETURN_NOT_OK(ducklake::CheckCommitTexts(options));
    {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, seen->rows().catalog.BeginRead());
      ARROW_RETURN_NOT_OK(ducklake::CheckMessage(transaction, definition.entry, options));
    }
    auto open =
        std::make_unique<Open>(std::move(table), std::move(seen), std::move(definition), options);
    open->overwrites = replaced != nullptr;
    if (replaced != nullptr) open->job.where = ducklake::AtThisTime(*replaced);
    ARROW_RETURN_NOT_OK(ducklake::BindToColumns(open->job.where, open->job.table));
    ARROW_RETURN_NOT_OK(open->write.Guard());
    ARROW_ASSIGN_OR_RAISE(std::string instructions, open->job.Encode());
    return PendingAppend(std::move(open), std::move(instructions));
  });
}

Result<PendingAppend> PendingAppend::Begin(std::shared_ptr<Table> table,
                                           std::optional<Layout> layout,
                                           const WriteOptions& options) {
  return Start(std::move(table), nullptr, layout, options);
}

Result<PendingAppend> PendingAppend::BeginOverwrite(std::shared_ptr<Table> table,
                                                    const Filter& where,
                                                    std::optional<Layout> layout,
                                                    const WriteOptions& options) {
  return Start(std::move(table), &where, layout, options);
}

Status PendingAppend::AddNewColumns(const arrow::Schema& data) {
  if (!open_) return Error(ErrorKind::kArgument, "this write has ended");
  ARROW_RETURN_NOT_OK(CatchExceptions(
      [&] { return ducklake::PlanNewColumns(open_->write, open_->job.table, data); }));
  return open_->job.Encode().Value(&instructions_);
}

Result<std::shared_ptr<arrow::ChunkedArray>> PendingAppend::Resume(const std::string& key) {
  if (!open_) return Error(ErrorKind::kArgument, "this write has ended");
  ARROW_ASSIGN_OR_RAISE(auto keys, CatchExceptions([&] { return open_->Resume(key); }));
  ARROW_ASSIGN_OR_RAISE(instructions_, open_->job.Encode());
  return keys;
}

Result<std::string> PendingAppend::WriteFiles(std::string_view instructions,
                                              arrow::RecordBatchReader& data,
                                              std::shared_ptr<Context> context) {
  Operation operation(std::move(context));
  return CatchExceptions([&]() -> Result<std::string> {
    ARROW_ASSIGN_OR_RAISE(const auto job, ducklake::WriterInstructions::Decode(instructions));
    ducklake::TableWrite write(job.catalog, job.table, operation);
    ARROW_RETURN_NOT_OK(write.RelyOnCommitter());
    ARROW_ASSIGN_OR_RAISE(const ducklake::RowChanges changes,
                          ducklake::WriteRows(write, data, job.where, job.resume_key));
    ARROW_ASSIGN_OR_RAISE(std::string receipt, job.EncodeReceipt(changes.added));
    ARROW_RETURN_NOT_OK(write.HandOver());
    if (job.resume_key) ARROW_RETURN_NOT_OK(ducklake::KeepReceipt(job, receipt, write));
    return receipt;
  });
}

Result<WriteResult> PendingAppend::Commit(const std::vector<std::string>& receipts) {
  return PendingWrite::End(std::move(open_), receipts);
}

}  // namespace skipstone
