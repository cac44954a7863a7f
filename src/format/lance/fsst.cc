#include "format/lance/fsst.h"

#include <algorithm>
#include <cstring>

#include "base/bytes.h"

namespace skipstone::lance {
namespace {

constexpr int kEscape = 255;
constexpr int kSymbolBytes = 8;
// Codes are expanded this many at a time, so that the work stays in the first-level cache.
constexpr int kPieceCodes = 2048;

bool HasEscape(uint64_t codes) {
  return ((~codes - 0x0101010101010101ULL) & codes & 0x8080808080808080ULL) != 0;
}

}  // namespace

Result<std::shared_ptr<const Fsst>> Fsst::Parse(std::string_view table) {
  constexpr size_t kHeaderBytes = 8;
  if (table.size() < kHeaderBytes) return Corrupt("its FSST table is cut short");
  if (table[3] == 0) return nullptr;
  const size_t count = static_cast<uint8_t>(table[0]);
  if (table.size() < kHeaderBytes + (count * (kSymbolBytes + 1))) {
    return Corrupt("its FSST table is cut short");
  }
  auto fsst = std::make_shared<Fsst>();
  for (size_t code = 0; code < count; ++code) {
    fsst->symbols_[code] = Load<uint64_t>(&table[kHeaderBytes + (code * kSymbolBytes)]);
    fsst->lengths_[code] = table[kHeaderBytes + (count * kSymbolBytes) + code];
    if (fsst->lengths_[code] > kSymbolBytes) return Corrupt("its FSST table is corrupt");
  }
  for (int byte = 0; byte < 256; ++byte) {
    fsst->symbols_[256 + byte] = byte;
    fsst->lengths_[256 + byte] = 1;
  }
  return fsst;
}

// Takes no notice of where strings end, which no branch predictor could learn. It notes instead
// where the output of each code starts.
int Fsst::ExpandPiece(const uint8_t* __restrict codes, int count, bool& escaped,
                      uint16_t* __restrict positions, uint8_t* __restrict out) const {
  size_t size = 0;
  size_t page = escaped ? 256 : 0;
  const auto put = [&](int at, size_t entry) {
    positions[at] = static_cast<uint16_t>(size);
    std::memcpy(out + size, &symbols_[entry], kSymbolBytes);
    size += lengths_[entry];
  };
  for (int at = 0; at < count; at += 8) {
    if (at + 8 <= count && page == 0 && !HasEscape(Load<uint64_t>(codes + at))) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) put(at + i, codes[at + i]);
      continue;
    }
    for (int i = at; i < std::min(at + 8, count); ++i) {
      const size_t entry = page + codes[i];
      put(i, entry);
      page = entry == kEscape ? 256 : 0;
    }
  }
  escaped = page != 0;
  positions[count] = static_cast<uint16_t>(size);
  return static_cast<int>(size);
}

Status Fsst::Expand(const format::ValueBuffer& coded, format::ValueBuffer& out) const {
  std::array<uint16_t, kPieceCodes + 1> positions;
  std::array<uint8_t, kPieceCodes * kSymbolBytes> spare;
  const int32_t* next_end = coded.offsets() + 1;
  const int32_t* const last_end = next_end + coded.count();
  bool escaped = false;
  for (int64_t first = 0; next_end != last_end; first += kPieceCodes) {
    const int count = static_cast<int>(std::min<int64_t>(coded.bytes() - first, kPieceCodes));
    // Making room for the worst case would leave most of the result's memory unused.
    const bool fits = out.byte_capacity() - out.bytes() >= count * kSymbolBytes;
    const int size = ExpandPiece(coded.data() + first, count, escaped, positions.data(),
                                 fits ? out.data() + out.bytes() : spare.data());
    const int64_t strings = std::upper_bound(next_end, last_end, first + count) - next_end;
    ARROW_RETURN_NOT_OK(out.Reserve(strings, size));
    if (!fits) std::memcpy(out.data() + out.bytes(), spare.data(), size);
    int32_t* const ends = out.offsets() + out.count() + 1;
    const auto base = static_cast<int32_t>(out.bytes());
    for (int64_t i = 0; i < strings; ++i) ends[i] = base + positions[next_end[i] - first];
    out.Commit(strings, size);
    next_end += strings;
  }
  return Status::OK();
}

}  // namespace skipstone::lance
