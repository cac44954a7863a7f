// Any JSON as the footer of a Puffin container gives an error or well-formed entries.
#include <cstdlib>
#include <string>

#include "../../cpp/deletion_vectors.h"
#include "table/puffin.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto length = static_cast<uint32_t>(size);
  std::string file = "PFA1" + skipstone::FrameDeletionVector(std::string(8, '\0')) + "PFA1";
  file.append(reinterpret_cast<const char*>(data), size);
  file.append(reinterpret_cast<const char*>(&length), sizeof(length))
      .append(4, '\0')
      .append("PFA1");
  const auto entries = skipstone::table::DecodePuffin(file, 1);
  if (entries.ok() && !entries->positions.empty()) std::abort();
  return 0;
}
