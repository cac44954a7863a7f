#include "api/formats.h"

#include <string>

#include "format/lance/fragment.h"
#include "format/memory/memory.h"
#include "format/parquet/parquet.h"
#include "io/wire.h"
#include "sources/ducklake/read/encryption_keys.h"

namespace skipstone {

format::FormatPtr ReadAnyFormat(io::WireReader& in) {
  const std::string name = in.String();
  if (name == "parquet") return parquet::ReadFormat(in);
  if (name == "lance") return lance::ReadFormat(in);
  if (name == "memory") return memory::ReadFormat(in);
  if (name == ducklake::kEncryptedFormatName) return ducklake::ReadEncryptedFormat(in);
  in.Fail(Status::Invalid("a file's format is unknown"));
  return nullptr;
}

}  // namespace skipstone
