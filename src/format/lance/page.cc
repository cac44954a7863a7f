#include "format/lance/page.h"

#include <algorithm>
#include <numeric>

#include "base/bytes.h"

namespace skipstone::lance {
namespace {

enum Layer : uint8_t {
  kValidItem = 1,
  kValidList = 2,
  kNullableItem = 3,
  kNullableList = 4,
  kEmptyableList = 5,
  kNullAndEmptyList = 6,
};

// Returns the greatest.
SKIPSTONE_VECTORIZED uint16_t NarrowLevels(const uint8_t* __restrict levels, int64_t count,
                                           uint8_t* __restrict out) {
  uint16_t greatest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto level = Load<uint16_t>(levels + (2 * i));
    greatest = std::max(greatest, level);
    out[i] = static_cast<uint8_t>(level);
  }
  return greatest;
}

}  // namespace

Result<io::ByteRange> PageInfo::Buffer(int64_t index) const {
  if (index < 0 || index >= std::ssize(buffers)) return Corrupt("a page lacks its buffer ", index);
  return buffers[index];
}

int64_t PageInfo::StoredBytes() const {
  int64_t bytes = 0;
  for (const io::ByteRange& buffer : buffers) bytes += buffer.length;
  return bytes;
}

Status CopyFixedRows(io::ByteRange buffer, int64_t width, const Rows& rows, Workspace& work,
                     uint8_t* out) {
  work.ranges.clear();
  ARROW_RETURN_NOT_OK(ForEachRun(rows, [&](int64_t first, int64_t count) {
    work.ranges.push_back({buffer.offset + (first * width), count * width});
    return Status::OK();
  }));
  return work.source.Copy(work.ranges, out);
}

Result<LevelMap> LevelMap::Make(const std::vector<int64_t>& layers, const Leaf& leaf) {
  const auto mismatch = [] { return Corrupt("a page does not nest as its type does"); };
  if (layers.size() != leaf.layers.size()) return mismatch();
  LevelMap map;
  for (size_t k = 0; k < layers.size(); ++k) {
    const int64_t layer = layers[k];
    if (layer < kValidItem || layer > kNullAndEmptyList) {
      return Unsupported(Concat("the kind of layer number ", layer));
    }
    if ((layer == kValidItem || layer == kNullableItem) != (leaf.layers[k] == 'i'))
      return mismatch();
    if (layer == kNullableItem || layer == kNullableList || layer == kNullAndEmptyList) {
      map.ours_[++map.greatest_] = (2 * k) + 1;
    }
    if (layer >= kEmptyableList) map.ours_[++map.greatest_] = (2 * k) + 2;
  }
  return map;
}

LevelMap LevelMap::Identity(int greatest) {
  LevelMap map;
  map.greatest_ = greatest;
  std::iota(map.ours_.begin(), map.ours_.end(), 0);
  return map;
}

Result<const uint8_t*> LevelMap::Translate(const uint8_t* levels, int64_t count,
                                           std::vector<uint8_t>& out) const {
  out.resize(count);
  const int greatest = NarrowLevels(levels, count, out.data());
  if (greatest > greatest_) return Corrupt("a page has the level ", greatest, ", which it cannot");
  if (greatest == 0) return nullptr;
  // Ours ascend, so if the greatest stays as it is, all do.
  if (ours_[greatest] != greatest) {
    for (uint8_t& level : out) level = ours_[level];
  }
  return out.data();
}

Result<const uint8_t*> LevelMap::Decode(const Rows& picks, Workspace& work,
                                        std::vector<uint8_t>& out) const {
  ARROW_ASSIGN_OR_RAISE(uint8_t* const levels, work.scratch.Get(2 * picks.count));
  work.levels.Copy(picks, levels);
  return Translate(levels, picks.count, out);
}

}  // namespace skipstone::lance
