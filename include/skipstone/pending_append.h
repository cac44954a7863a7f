// An append or an overwrite whose files other processes write. The caller carries the bytes between
// them, and they must be of the same version. None of the bytes hold credentials.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/table.h"

namespace skipstone {

// While it lasts, Lake::Expire() removes no orphans. One thread at a time.
class PendingAppend {
 public:
  // Works on the newest snapshot, as Table::Append() does.
  static arrow::Result<PendingAppend> Begin(std::shared_ptr<Table> table,
                                            std::optional<Layout> layout = {},
                                            const WriteOptions& options = {});
  // As Table::Overwrite(): WriteFiles() refuses a row that does not match `where`, and Commit()
  // removes the matching rows that the handle saw, or is a conflict.
  static arrow::Result<PendingAppend> BeginOverwrite(std::shared_ptr<Table> table,
                                                     const Filter& where,
                                                     std::optional<Layout> layout = {},
                                                     const WriteOptions& options = {});

  // For any process that reaches the table's folder; it needs no catalog. Writes `data` to durable
  // files with new names, and returns their receipt. After an error it leaves no file.
  static arrow::Result<std::string> WriteFiles(std::string_view instructions,
                                               arrow::RecordBatchReader& data,
                                               std::shared_ptr<Context> context = {});

  PendingAppend(PendingAppend&& other) noexcept;
  ~PendingAppend();

  // With NewColumns::kAdd, has the commit add the columns and struct fields of `data` that the
  // table lacks. REQUIRES: this is the first call.
  arrow::Status AddNewColumns(const arrow::Schema& data);

  // Makes this a write that can be resumed. Its finished files outlast a failure, and a later one
  // with the same commit id and arguments takes them over. `key` is a column whose values tell the
  // rows apart. Returns those of the rows that have been taken over, which must not be written
  // again. REQUIRES: instructions() has not been called yet.
  arrow::Result<std::shared_ptr<arrow::ChunkedArray>> Resume(const std::string& key);

  // For WriteFiles().
  const std::string& instructions() const { return instructions_; }

  // Makes one snapshot of the receipts' files, in that order and each once, and moves the table's
  // handle to it. Files of any other receipt are orphans. It can be called only once.
  // If the commit id has landed, it removes the files. Table::FindCommit() tells that in advance.
  arrow::Result<WriteResult> Commit(const std::vector<std::string>& receipts);

 private:
  struct Open;
  PendingAppend(std::unique_ptr<Open> open, std::string instructions);
  static arrow::Result<PendingAppend> Start(std::shared_ptr<Table> table, const Filter* replaced,
                                            std::optional<Layout> layout,
                                            const WriteOptions& options);

  std::unique_ptr<Open> open_;  // Null once it has ended.
  std::string instructions_;
};

}  // namespace skipstone
