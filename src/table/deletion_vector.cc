#include "table/deletion_vector.h"

#include <bit>
#include <utility>

#include "base/byte_cursor.h"
#include "base/checksum.h"

namespace skipstone::table {
namespace {

constexpr std::string_view kMagic = "\xD1\xD3\x39\x64";
constexpr uint32_t kCookieWithoutRuns = 12346;
constexpr uint32_t kCookieWithRuns = 12347;
constexpr uint32_t kMostArrayValues = 4096;
constexpr uint32_t kFewestContainersWithOffsets = 4;
constexpr int kWordsPerBitset = 1024;

class VectorDecoder {
 public:
  VectorDecoder(std::string_view body, int64_t data_rows) : in_(body), data_rows_(data_rows) {}

  Result<std::vector<int64_t>> Decode() && {
    const auto bitmaps = in_.Fixed<uint64_t>();
    for (uint64_t i = 0; i < bitmaps; ++i) {
      ARROW_RETURN_NOT_OK(Bitmap(uint64_t{in_.Fixed<uint32_t>()} << 32));
    }
    if (!in_.finished()) return Malformed();
    return std::move(positions_);
  }

  Result<std::vector<int64_t>> DecodeOne(int64_t most) && {
    most_ = most;
    ARROW_RETURN_NOT_OK(Bitmap(0));
    if (!in_.finished()) return Malformed();
    return std::move(positions_);
  }

 private:
  static Status Malformed() { return Corrupt("the deletion vector's bitmap is malformed"); }

  Status Bitmap(uint64_t high) {
    const auto cookie = in_.Fixed<uint32_t>();
    const bool has_runs = (cookie & 0xFFFF) == kCookieWithRuns;
    if (!has_runs && cookie != kCookieWithoutRuns) return Malformed();
    const size_t containers = has_runs ? (cookie >> 16) + 1 : in_.Fixed<uint32_t>();
    const std::string_view run_flags = in_.Bytes(has_runs ? (containers + 7) / 8 : 0);
    ByteCursor headers(in_.Bytes(containers * 4));
    if (!has_runs || containers >= kFewestContainersWithOffsets) in_.Bytes(containers * 4);
    for (size_t i = 0; i < containers; ++i) {
      if (!in_.ok()) return Malformed();
      const uint64_t base = high | uint64_t{headers.Fixed<uint16_t>()} << 16;
      const uint32_t count = headers.Fixed<uint16_t>() + 1;
      const size_t before = positions_.size();
      if (count > most_ - std::ssize(positions_)) {
        return Status::CapacityError("a bitmap has more than ", most_, " members");
      }
      const bool is_runs = has_runs && ((run_flags[i / 8] >> (i % 8)) & 1) != 0;
      ARROW_RETURN_NOT_OK(is_runs                     ? Runs(base)
                          : count <= kMostArrayValues ? Array(base, count)
                                                      : Bitset(base));
      if (positions_.size() - before != count) return Malformed();
    }
    return Status::OK();
  }

  Status Runs(uint64_t base) {
    for (int runs = in_.Fixed<uint16_t>(); runs > 0; --runs) {
      const uint32_t first = in_.Fixed<uint16_t>();
      const uint32_t last = first + in_.Fixed<uint16_t>();
      if (last > 0xFFFF) return Malformed();
      for (uint32_t low = first; low <= last; ++low) ARROW_RETURN_NOT_OK(Add(base | low));
    }
    return Status::OK();
  }

  Status Array(uint64_t base, uint32_t count) {
    for (; count > 0; --count) ARROW_RETURN_NOT_OK(Add(base | in_.Fixed<uint16_t>()));
    return Status::OK();
  }

  Status Bitset(uint64_t base) {
    for (int i = 0; i < kWordsPerBitset; ++i) {
      for (auto word = in_.Fixed<uint64_t>(); word != 0; word &= word - 1) {
        ARROW_RETURN_NOT_OK(Add(base + i * 64 + std::countr_zero(word)));
      }
    }
    return Status::OK();
  }

  Status Add(uint64_t position) {
    if (std::cmp_greater_equal(position, data_rows_)) {
      return Corrupt("it deletes position ", position, " of a data file with ", data_rows_,
                     " rows");
    }
    if (!positions_.empty() && std::cmp_less_equal(position, positions_.back())) return Malformed();
    positions_.push_back(static_cast<int64_t>(position));
    return Status::OK();
  }

  ByteCursor in_;
  int64_t data_rows_;
  int64_t most_ = INT64_MAX;
  std::vector<int64_t> positions_;
};

}  // namespace

Result<std::vector<int64_t>> DecodeDeletionVector(std::string_view bytes, int64_t data_rows) {
  if (bytes.starts_with("PFA1")) {
    return Corrupt("it is a Puffin container, which DuckLake 1.0 does not define");
  }
  ByteCursor in(bytes);
  const std::string_view blob = in.Bytes(__builtin_bswap32(in.Fixed<uint32_t>()));
  const uint32_t checksum = __builtin_bswap32(in.Fixed<uint32_t>());
  if (!in.finished() || !blob.starts_with(kMagic)) {
    return Corrupt("it is not a deletion vector, or it is truncated");
  }
  if (checksum != Crc32(blob)) {
    return Corrupt("the deletion vector fails its checksum");
  }
  return DecodeBareVector(blob, data_rows);
}

Result<std::vector<int64_t>> DecodeBareVector(std::string_view bytes, int64_t data_rows) {
  if (!bytes.starts_with(kMagic))
    return Corrupt("the deletion vector is not in the portable format");
  return VectorDecoder(bytes.substr(kMagic.size()), data_rows).Decode();
}

Result<std::vector<int64_t>> DecodeRoaring(std::string_view bytes, int64_t end, int64_t most) {
  return VectorDecoder(bytes, end).DecodeOne(most);
}

}  // namespace skipstone::table
