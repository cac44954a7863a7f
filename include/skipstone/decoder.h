// The choice of Parquet decoder.
#pragma once

#include <cstdint>

namespace skipstone {

enum class Decoder : uint8_t {
  kTuned,       // Our selective decoder, and libparquet for the columns that it does not serve.
  kLibparquet,  // libparquet for every column: slower, and the reference for the tests.
};

}  // namespace skipstone
