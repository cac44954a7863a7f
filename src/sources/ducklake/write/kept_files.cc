#include "sources/ducklake/write/kept_files.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <ios>
#include <unordered_set>
#include <utility>

#include "base/path_parts.h"
#include "index/zones.h"
#include "io/folder.h"
#include "io/listing.h"
#include "ops/key_table.h"
#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/catalog/file_names.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/read_rows.h"

namespace skipstone::ducklake {
namespace {

constexpr const char* kReceiptFolder = "_pending/";
constexpr int64_t kMostReceiptBytes = 1 << 30;

std::string ReceiptSuffix(const WriterInstructions& job) {
  return Concat("-", std::hex, index::BloomHash(std::string_view(job.append_id)),
                kReceiptExtension);
}

struct StoredReceipt {
  std::string path;
  std::string bytes;
  std::vector<NewDataFile> files;  // None if it cannot be read.
};

Status ReadReceipt(const WriterInstructions& job, io::FileIdentity identity, StoredReceipt& out,
                   Operation& operation) {
  ARROW_RETURN_NOT_OK(io::Identify(identity, operation));
  if (identity.size > kMostReceiptBytes) return Corrupt(identity.path, ": it is too large");
  io::InputFile input(identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto bytes, input.Read({0, identity.size}));
  out.bytes = bytes->ToString();
  ARROW_ASSIGN_OR_RAISE(auto files, job.DecodeReceipt(out.bytes));
  // Whoever can write the folder can write a receipt, so it may name only what a writer makes.
  const auto is_ours = [](const NewDataFile& file) {
    const std::string& path = file.file.path;
    return IsNamedByALake(path) && !io::IsAbsolute(path) && !path.starts_with("../") &&
           path.find("/../") == path.npos;
  };
  if (std::ranges::all_of(files, is_ours)) out.files = std::move(files);
  return Status::OK();
}

// What is wrong with a kept file costs only the work of writing its rows again.
Status UnlessDamaged(const Status& status) {
  if (status.ok() || status.IsCancelled() || status.IsOutOfMemory()) return status;
  return Status::OK();
}

Result<std::vector<StoredReceipt>> ReadReceipts(const WriterInstructions& job, TableWrite& write) {
  Operation& operation = write.operation();
  ARROW_ASSIGN_OR_RAISE(auto found, io::ListFolder(write.Absolute(kReceiptFolder), operation));
  const std::string suffix = ReceiptSuffix(job);
  std::erase_if(found, [&](const io::FileIdentity& file) { return !file.path.ends_with(suffix); });
  std::vector<StoredReceipt> receipts(found.size());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(found), 0, [&](int64_t i) {
        receipts[i].path = found[i].path;
        return UnlessDamaged(ReadReceipt(job, found[i], receipts[i], operation));
      }));
  return receipts;
}

Result<arrow::ArrayDataVector> ReadKeptKeys(const plan::Query& query,
                                            const filter::BoundFilter& allowed,
                                            const StoredReceipt& receipt, TableWrite& write) {
  arrow::ArrayDataVector keys;
  // The query gives the filter's columns, and then the key.
  const auto take = [&](const arrow::ArrayDataVector& columns, const Rows& rows) {
    keys.push_back(columns.back());
    std::vector<uint8_t> passing(rows.count, 1);
    ARROW_RETURN_NOT_OK(filter::KeepMatches(allowed, columns, passing));
    if (std::ranges::count(passing, 0) == 0) return Status::OK();
    return Corrupt(receipt.path, ": its rows do not match the filter");
  };
  for (const NewDataFile& file : receipt.files) {
    const table::DataFile data = UncommittedFile(write.Absolute(file.file.path), file.file);
    io::FileIdentity now = {.path = data.identity.path};
    ARROW_RETURN_NOT_OK(io::Identify(now, write.operation()));
    if (now.size != file.file.bytes) return Corrupt(now.path, ": it has changed");
    ARROW_RETURN_NOT_OK(ReadPositions(query, data, prune::RowSelection({0, data.num_rows}),
                                      write.operation(), take));
  }
  return keys;
}

// Adds all the keys, or none if one is there.
Result<bool> AddIfNew(const arrow::ArrayDataVector& keys, ops::KeyTable& known) {
  ARROW_ASSIGN_OR_RAISE(const auto pieces, ops::VectorsOf(keys));
  const auto is_there = [](uint64_t number) { return number != ops::KeyTable::kAbsent; };
  for (const expr::Vector& piece : pieces) {
    if (known.size() > 0 && std::ranges::any_of(known.Find({&piece, 1}), is_there)) return false;
  }
  for (const expr::Vector& piece : pieces) known.Insert({&piece, 1});
  return true;
}

}  // namespace

Result<std::string> ResumableId(const WriterInstructions& job, const std::string& commit_id) {
  // All but what may differ between two runs and leaves their files alike.
  WriterInstructions essence = {
      job.catalog.identity() + commit_id, Catalog(), job.table, {}, job.resume_key};
  essence.table.snapshot = 0;
  essence.table.entry = {.id = job.table.entry.id};
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, essence.Encode());
  return Concat(index::BloomHash(std::string_view(bytes)), " ", commit_id);
}

Status KeepReceipt(const WriterInstructions& job, std::string_view receipt, TableWrite& write) {
  const std::string name = Concat(kReceiptFolder, NewFileStem(job.catalog), ReceiptSuffix(job));
  return io::PublishFile(write.Absolute(name), receipt, write.operation());
}

Result<KeptFiles> FindKeptFiles(const WriterInstructions& job, TableWrite& write) {
  Operation& operation = write.operation();
  ARROW_ASSIGN_OR_RAISE(auto receipts, ReadReceipts(job, write));
  const auto schema = std::make_shared<table::TableSchema>(kLakeRules, job.table.columns);
  ARROW_ASSIGN_OR_RAISE(const auto of_key, plan::Query::Make(schema, {.columns = job.resume_key}));
  ARROW_ASSIGN_OR_RAISE(const filter::BoundFilter allowed, BindToColumns(job.where, job.table));
  std::vector<filter::ColumnPath> columns = allowed.columns;
  columns.push_back(of_key->columns[0]);
  const auto query = of_key->WithOutput(std::move(columns));
  std::vector<arrow::ArrayDataVector> keys(receipts.size());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(keys), 0, [&](int64_t i) {
        return UnlessDamaged(ReadKeptKeys(*query, allowed, receipts[i], write).Value(&keys[i]));
      }));
  KeptFiles kept;
  ops::KeyTable known;
  for (size_t i = 0; i < keys.size(); ++i) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(const bool is_new, AddIfNew(keys[i], known));
    if (!is_new || keys[i].empty()) continue;
    kept.receipts.push_back(std::move(receipts[i].bytes));
    kept.keys.insert(kept.keys.end(), keys[i].begin(), keys[i].end());
  }
  return kept;
}

Status RemoveKeptFiles(const WriterInstructions& job, TableWrite& write) {
  ARROW_ASSIGN_OR_RAISE(const auto receipts, ReadReceipts(job, write));
  // By their last part, which is unique however the lake spells its folder.
  std::unordered_set<std::string> known;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, job.catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(const auto listed, ListedFiles(transaction, job.catalog));
    ARROW_ASSIGN_OR_RAISE(const auto scheduled, ScheduledFiles(transaction, job.catalog));
    for (const std::string& path : listed) known.emplace(NameIn(path));
    for (const ScheduledFile& file : scheduled) known.emplace(NameIn(file.path));
  }
  Operation& operation = write.operation();
  return operation.ParallelFor(runtime::Pool::kIo, std::ssize(receipts), 0, [&](int64_t i) {
    for (const NewDataFile& file : receipts[i].files) {
      if (known.contains(std::string(NameIn(file.file.path)))) continue;
      ARROW_RETURN_NOT_OK(io::RemoveFile(write.Absolute(file.file.path), operation));
    }
    return io::RemoveFile(receipts[i].path, operation);
  });
}

}  // namespace skipstone::ducklake
