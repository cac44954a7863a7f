// The blocks of a split-block Bloom filter, as the Parquet format defines them.
#pragma once

#include <array>
#include <cstdint>

namespace skipstone {

// A key sets one bit in each word of one block.
struct BloomBlock {
  // Which of a filter's `blocks` holds the key with this hash.
  static int64_t IndexOf(uint64_t hash, int64_t blocks) {
    return static_cast<int64_t>(((hash >> 32) * blocks) >> 32);
  }

  void Insert(uint64_t hash) {
    for (size_t word = 0; word < words.size(); ++word) words[word] |= Bit(hash, word);
  }

  bool MayContain(uint64_t hash) const {
    uint32_t missing = 0;
    for (size_t word = 0; word < words.size(); ++word) missing |= Bit(hash, word) & ~words[word];
    return missing == 0;
  }

  std::array<uint32_t, 8> words{};

 private:
  static uint32_t Bit(uint64_t hash, size_t word) {
    static constexpr std::array<uint32_t, 8> kSalts = {0x47b6137bU, 0x44974d91U, 0x8824ad5bU,
                                                       0xa2b7289dU, 0x705495c7U, 0x2df1424bU,
                                                       0x9efc4947U, 0x5c6bfb31U};
    return uint32_t{1} << ((static_cast<uint32_t>(hash) * kSalts[word]) >> 27);
  }
};

inline constexpr int64_t kBloomBlockBytes = sizeof(BloomBlock);

}  // namespace skipstone
