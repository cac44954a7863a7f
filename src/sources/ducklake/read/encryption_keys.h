// The keys of an encrypted table's files. They stay in the catalog until a file is opened, and no
// task or pickle has them: each process asks the catalog itself.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "format/file_reader.h"
#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

inline constexpr std::string_view kEncryptedFormatName = "encrypted by a lake";

// Thread-safe, also across fork().
class TableKeys;
std::shared_ptr<const TableKeys> KeysOfTable(Catalog catalog, int64_t table_id);

// Of the data or delete file that has this id and `path` in the catalog.
format::FormatPtr EncryptedFormat(std::shared_ptr<const TableKeys> keys, bool is_data, int64_t id,
                                  std::string_view path);
format::FormatPtr ReadEncryptedFormat(io::WireReader& in);

}  // namespace skipstone::ducklake
