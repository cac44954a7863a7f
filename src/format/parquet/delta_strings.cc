#include "format/parquet/delta_strings.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/bytes.h"
#include "format/parquet/delta.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

// Decodes the run of exactly `count` numbers that `input` starts with, and cuts it off.
// They follow what `out` holds, which grows only as they prove to be there.
bool CutLengths(std::span<const uint8_t>& input, int64_t count, std::vector<uint32_t>& out) {
  constexpr int64_t kStep = 256 << 10;
  DeltaReader lengths;
  if (!lengths.Start(input, count) || lengths.total() != static_cast<uint64_t>(count)) return false;
  for (int64_t done = 0; done < count; done += kStep) {
    const int64_t step = std::min(kStep, count - done);
    out.resize(out.size() + step);
    if (!lengths.Read({done, step}, &out[out.size() - step])) return false;
  }
  input = lengths.rest();
  return true;
}

}  // namespace

Status DeltaStrings::Start(std::span<const uint8_t> input, int64_t count, bool has_prefixes) {
  const auto malformed = [] { return Corrupt("a page's string lengths are malformed"); };
  prefixes_.clear();
  starts_.assign(1, 0);
  if (has_prefixes && !CutLengths(input, count, prefixes_)) return malformed();
  if (!CutLengths(input, count, starts_)) return malformed();
  uint64_t end = 0;
  for (uint32_t& start : std::span(starts_).subspan(1)) start = end += start;
  if (end > input.size()) return Corrupt("a page ends before its values do");
  bytes_ = input.data();
  next_ = 0;
  if (!has_prefixes) return Status::OK();

  // No string is then longer than all the suffixes together.
  uint32_t size = 0;
  uint32_t longest = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (prefixes_[i] > size) return malformed();
    size = SizeOf(i);
    longest = std::max(longest, size);
  }
  current_.resize(longest + io::kPadding);
  return Status::OK();
}

uint32_t DeltaStrings::SizeOf(int64_t position) const {
  return (prefixes_.empty() ? 0 : prefixes_[position]) + starts_[position + 1] - starts_[position];
}

const uint8_t* DeltaStrings::Rebuild(int64_t position) {
  if (prefixes_.empty()) return bytes_ + starts_[position];
  uint8_t* const current = current_.data();
  for (int64_t i = next_; i <= position; ++i) {
    CopyPadded(current + prefixes_[i], bytes_ + starts_[i], starts_[i + 1] - starts_[i]);
  }
  next_ = position + 1;
  return current;
}

Status DeltaStrings::Append(const Rows& positions, format::ValueBuffer& out) {
  const int64_t width = out.width();
  int64_t bytes = 0;
  for (int64_t i = 0; i < positions.count; ++i) {
    const int64_t size = SizeOf(positions[i]);
    if (width != format::ValueBuffer::kVariableWidth && size != width) {
      return Corrupt("a value has ", size, " bytes, and its type ", width);
    }
    bytes += size;
  }
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, bytes));

  uint8_t* const to = out.data();
  int32_t* const ends = out.offsets() != nullptr ? out.offsets() + out.count() + 1 : nullptr;
  int64_t end = out.bytes();
  const bool adjacent = positions.dense() && prefixes_.empty();
  if (adjacent) std::memcpy(to + end, bytes_ + starts_[positions[0]], bytes);
  for (int64_t i = 0; i < positions.count; ++i) {
    const uint32_t size = SizeOf(positions[i]);
    if (!adjacent) CopyPadded(to + end, Rebuild(positions[i]), size);
    end += size;
    if (ends != nullptr) ends[i] = static_cast<int32_t>(end);
  }
  out.Commit(positions.count, bytes);
  return Status::OK();
}

}  // namespace skipstone::parquet
