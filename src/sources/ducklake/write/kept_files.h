// The files that the writers of a resumable write have finished. Each writer leaves its receipt in
// the table's folder, where a later run with the same commit id finds it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sources/ducklake/write/append_messages.h"
#include "sources/ducklake/write/table_write.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// The WriterInstructions::append_id of every run whose files would serve this one.
Result<std::string> ResumableId(const WriterInstructions& job, const std::string& commit_id);

// REQUIRES: the receipt's files are durable.
Status KeepReceipt(const WriterInstructions& job, std::string_view receipt, TableWrite& write);

struct KeptFiles {
  std::vector<std::string> receipts;
  arrow::ArrayDataVector keys;  // Of all their rows, each once.
};
// Leaves out a receipt whose files are not all whole or have a row outside the filter, and one with
// a key that an earlier one has, as that of a repeated task does.
Result<KeptFiles> FindKeptFiles(const WriterInstructions& job, TableWrite& write);

// Removes the receipts, and those of their files that the lake does not know.
// REQUIRES: the commit id has landed, so no other run can still commit them.
Status RemoveKeptFiles(const WriterInstructions& job, TableWrite& write);

}  // namespace skipstone::ducklake
