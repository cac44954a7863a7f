#include "io/whole_file.h"

#include <utility>

#include "io/listing.h"

namespace skipstone::io {

Result<FileIdentity> IdentifyListed(FileIdentity listed, Operation& operation) {
  if (!IsRemote(listed.path)) ARROW_RETURN_NOT_OK(Identify(listed, operation));
  listed.catalog_id = 0;
  return listed;
}

Result<std::string> ReadWholeFile(FileIdentity file, Operation& operation) {
  ARROW_RETURN_NOT_OK(FindSize(file, operation));
  if (const int64_t most = operation.runtime().budget.limit(); file.size > most) {
    return Corrupt(file.path, ": it has ", file.size, " bytes, and at most ", most, " fit");
  }
  // Nothing is cached under its identity, so there is no need to wait until that is final.
  file = {.path = std::move(file.path), .size = file.size, .catalog_id = 0};
  std::string bytes(file.size, '\0');
  InputFile input(std::move(file), operation, std::nullopt);
  ARROW_RETURN_NOT_OK(
      input.ReadInto({0, std::ssize(bytes)}, reinterpret_cast<uint8_t*>(bytes.data())));
  return bytes;
}

Result<std::string> ReadListedFile(FileIdentity listed, Operation& operation) {
  if (!IsRemote(listed.path)) listed.size = -1;
  return ReadWholeFile(std::move(listed), operation);
}

}  // namespace skipstone::io
