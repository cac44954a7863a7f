// Reading a table's own small files, such as its manifests, in one piece.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "io/file.h"

namespace skipstone::io {

// `listed`, which is as ListFolder() gave it, with all that tells its version. Only its size is
// checked when it is read.
Result<FileIdentity> IdentifyListed(FileIdentity listed, Operation& operation);

// Finds the size if it is -1, and refuses a file that is larger than the memory budget. It does not
// count as a data file.
Result<std::string> ReadWholeFile(FileIdentity file, Operation& operation);
// The same for a file as ListFolder() gave it.
Result<std::string> ReadListedFile(FileIdentity listed, Operation& operation);

}  // namespace skipstone::io
