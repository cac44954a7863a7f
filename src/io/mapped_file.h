// A whole file as memory. Only for files of our own, which are replaced and never written to.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/file.h"

namespace skipstone::io {

struct MappedFile {
  // Unset if there is no such file. An object cannot be mapped, so it is read, if the budget has
  // room for it. The caller then charges that.
  static Result<std::optional<MappedFile>> Open(const std::string& path, Operation& operation);

  // If so, `bytes` may have changed. Once a part that was cut off is read, they are all zeros.
  bool WasWrittenTo() const;

  FileIdentity identity;  // On a disk, with the time of modification, which renaming leaves alone.
  std::shared_ptr<arrow::Buffer> bytes;
};

}  // namespace skipstone::io
