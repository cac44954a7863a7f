// AES-GCM, from the OpenSSL that libparquet brings with it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/error.h"

namespace skipstone::parquet {

// A module is a 32-bit length, and then so many bytes: a nonce, the ciphertext and a tag.
inline constexpr int64_t kModuleOverhead = 4 + 12 + 16;

// Writes the module's content to `out`. An error unless it matches its tag.
// REQUIRES: `module` has from kModuleOverhead to INT32_MAX bytes.
Status DecryptModule(std::span<const uint8_t> module, std::string_view key, uint8_t* out);

}  // namespace skipstone::parquet
