// What the committer of an append and the writers of its files send to each other.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sources/ducklake/catalog/file_changes.h"

namespace skipstone::ducklake {

struct WriterInstructions {
  std::string append_id;  // Every receipt carries it.
  Catalog catalog;        // Only to resolve paths.
  TableDefinition table;
  Filter where;  // Every row must match it.
  // Of a write that can be resumed: the one column that tells its rows apart.
  std::optional<std::vector<std::string>> resume_key;

  Result<std::string> Encode() const;
  static Result<WriterInstructions> Decode(std::string_view bytes);

  // REQUIRES: the files hold new or updated rows, and nothing else.
  Result<std::string> EncodeReceipt(std::span<const NewDataFile> files) const;
  // Refuses the receipt of another append.
  Result<std::vector<NewDataFile>> DecodeReceipt(std::string_view bytes) const;
};

}  // namespace skipstone::ducklake
