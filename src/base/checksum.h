// The CRC-32 that guards a page.
#pragma once

#include <cstdint>
#include <span>

namespace skipstone {

// Equal to Arrow's, which goes by tables and takes longer than decompressing a small page.
uint32_t PageChecksum(std::span<const uint8_t> bytes);

}  // namespace skipstone
