// Recognizing the files of a Delta, Iceberg, Hudi, Lance or DuckLake table. Without the table's log
// they hold rows that were deleted or replaced, so they are never taken for plain Parquet.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "io/file.h"
#include "io/file_tree.h"
#include "io/storage.h"
#include "runtime/operation.h"

namespace skipstone::io {

// Each of these is an ErrorKind::kArgument that names the format and the table, or OK.

// Whether `folder`, which holds `entries`, is the root of such a table.
Status RefuseTableRoot(const std::string& folder, std::span<const FileTree::Entry> entries,
                       FileTree& tree);

// The same for a folder in an object store, without listing it.
Status RefuseTableInStore(const std::string& folder, const Storage& storage);

// Whether the name of the file shows it.
Status RefuseTableFile(const std::string& path);

// Whether one of `folders` lies where such a table keeps its data, or is a root. They are absolute
// and end in a slash. Those in `listed` have passed RefuseTableRoot().
Status RefuseTableAbove(const std::set<std::string>& folders, const std::set<std::string>& listed,
                        Operation& operation);

// These formats' writers put a UUID in the name of each file.
bool IsNamedWithUuid(std::string_view path);
// Whether the path is like that of a data file or of the log of a Delta, Iceberg or Lance table.
bool MayBeOfTable(std::string_view path);

}  // namespace skipstone::io
