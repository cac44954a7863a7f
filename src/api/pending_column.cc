#include "skipstone/pending_column.h"

#include <arrow/type.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "api/pending_write.h"
#include "io/wire.h"
#include "sources/ducklake/write/append_messages.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/rewrite_table.h"

namespace skipstone {
namespace {

constexpr std::string_view kColumnInstructions = "instructions for a column";
constexpr std::string_view kColumnReceipt = "receipt for a column";

}  // namespace

struct PendingColumn::Open : PendingWrite {
  using PendingWrite::PendingWrite;

  Result<ducklake::Written> Commit(const std::vector<std::string>& receipts) {
    std::vector<ducklake::NewDataFile> all;
    bool is_whole = true;
    for (int64_t index = 0; const std::string& receipt : receipts) {
      ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open(kColumnReceipt, receipt));
      const TablePart part = {in.Int(), in.Int()};
      is_whole &= part.index == index++ && part.count == std::ssize(receipts);
      ARROW_ASSIGN_OR_RAISE(auto files, job.DecodeReceipt(in.String()));
      for (const ducklake::NewDataFile& file : files) write.Adopt(file.file.path);
      std::ranges::move(files, std::back_inserter(all));
    }
    if (!is_whole) return Error(ErrorKind::kArgument, "give one receipt for each part, in order");
    return ducklake::WriteOnce(
        *seen, write.options(), operation, [&]() -> Result<ducklake::Written> {
          ARROW_ASSIGN_OR_RAISE(const auto result, CommitRewrite(*seen, write, std::move(all)));
          return ducklake::Conclude(*seen, result, operation);
        });
  }
};

PendingColumn::PendingColumn(std::unique_ptr<Open> open, std::string instructions)
    : open_(std::move(open)), instructions_(std::move(instructions)) {}
PendingColumn::PendingColumn(PendingColumn&& other) noexcept = default;
PendingColumn::~PendingColumn() = default;

Result<PendingColumn> PendingColumn::Begin(std::shared_ptr<Table> table, const arrow::Field& field,
                                           const ColumnFormula& formula,
                                           const WriteOptions& options) {
  return CatchExceptions([&]() -> Result<PendingColumn> {
    ARROW_ASSIGN_OR_RAISE(auto seen, PendingWrite::StateOf(*table));
    ARROW_ASSIGN_OR_RAISE(const auto typed, ducklake::FieldOfFormula(*seen, field, formula));
    ARROW_ASSIGN_OR_RAISE(auto definition, ducklake::LoadDefinition(*seen, seen->version()));
    auto open =
        std::make_unique<Open>(std::move(table), std::move(seen), std::move(definition), options);
    ARROW_RETURN_NOT_OK(ducklake::PlanColumn(open->write, open->job.table, *typed));
    ARROW_RETURN_NOT_OK(open->write.Guard());
    io::WireWriter out(kColumnInstructions);
    ARROW_ASSIGN_OR_RAISE(const std::string job, open->job.Encode());
    out.String(job);
    ARROW_ASSIGN_OR_RAISE(const std::string state,
                          MakeTable(open->seen, open->table->context())->Serialize());
    out.String(state);
    ARROW_ASSIGN_OR_RAISE(std::string instructions, out.Finish());
    return PendingColumn(std::move(open), std::move(instructions));
  });
}

Result<std::string> PendingColumn::WriteFiles(std::string_view instructions,
                                              const ColumnFormula& formula, TablePart part,
                                              std::shared_ptr<Context> context) {
  Operation operation(context);
  return CatchExceptions([&]() -> Result<std::string> {
    ARROW_ASSIGN_OR_RAISE(auto in, io::WireReader::Open(kColumnInstructions, instructions));
    ARROW_ASSIGN_OR_RAISE(const auto job, ducklake::WriterInstructions::Decode(in.String()));
    ARROW_ASSIGN_OR_RAISE(const auto table, Table::Deserialize(in.String(), context));
    ARROW_ASSIGN_OR_RAISE(const auto seen, PendingWrite::StateOf(*table));
    ducklake::TableWrite write(job.catalog, job.table, operation);
    ARROW_RETURN_NOT_OK(write.RelyOnCommitter());
    std::vector<ducklake::NewDataFile> files;
    ARROW_RETURN_NOT_OK(ducklake::RewriteRows(*seen, write, &formula, part, files));
    ARROW_ASSIGN_OR_RAISE(const std::string of_files, job.EncodeReceipt(files));
    io::WireWriter out(kColumnReceipt);
    out.Int(part.index);
    out.Int(part.count);
    out.String(of_files);
    ARROW_ASSIGN_OR_RAISE(std::string receipt, out.Finish());
    ARROW_RETURN_NOT_OK(write.HandOver());
    return receipt;
  });
}

Result<WriteResult> PendingColumn::Commit(const std::vector<std::string>& receipts) {
  return PendingWrite::End(std::move(open_), receipts);
}

}  // namespace skipstone
