// A new column whose values other processes compute. The caller carries the bytes between them, and
// they must be of the same version. None of the bytes hold credentials.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/column_options.h"
#include "skipstone/table.h"

namespace skipstone {

// Table::ComputeColumn() in steps. While it lasts, Lake::Expire() removes no orphans. One thread at
// a time.
class PendingColumn {
 public:
  // Checks the formula, and does not call its function.
  static arrow::Result<PendingColumn> Begin(std::shared_ptr<Table> table, const arrow::Field& field,
                                            const ColumnFormula& formula,
                                            const WriteOptions& options = {});

  // For any process that reaches the table's folder. Writes the part's rows to durable files with
  // new names, and returns their receipt. After an error it leaves no file.
  static arrow::Result<std::string> WriteFiles(std::string_view instructions,
                                               const ColumnFormula& formula, TablePart part,
                                               std::shared_ptr<Context> context = {});

  PendingColumn(PendingColumn&& other) noexcept;
  ~PendingColumn();

  // For WriteFiles().
  const std::string& instructions() const { return instructions_; }

  // Takes one receipt for each part, in their order. Makes one snapshot, and moves the table's
  // handle to it. It can be called only once.
  arrow::Result<WriteResult> Commit(const std::vector<std::string>& receipts);

 private:
  struct Open;
  PendingColumn(std::unique_ptr<Open> open, std::string instructions);

  std::unique_ptr<Open> open_;  // Null once it has ended.
  std::string instructions_;
};

}  // namespace skipstone
