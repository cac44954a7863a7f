// Any bytes as a variant's metadata and value give an error or JSON.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "format/variant_json.h"
#include "types/json_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto json = skipstone::format::VariantAsJson({reinterpret_cast<const char*>(data), size});
  if (json.ok() && !skipstone::types::JsonReader().Parse(*json)) std::abort();
  return 0;
}
