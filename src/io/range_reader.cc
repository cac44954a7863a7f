#include "io/range_reader.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "runtime/operation.h"

namespace skipstone::io {

void RangeReader::Expect(std::vector<ByteRange> ranges) {
  merged_.clear();
  const bool remote = file_.remote();
  const int64_t max_gap = remote ? kMaxRemoteGap : kMaxGap;
  const int64_t max_merged = remote ? kMaxRemoteMerged : kMaxMerged;
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  for (size_t first = 0, next = 0; first < ranges.size(); first = next) {
    ByteRange span = ranges[first];
    for (next = first + 1; next < ranges.size() && ranges[next].offset <= span.end() + max_gap &&
                           ranges[next].end() - span.offset <= max_merged;
         ++next) {
      span.length = std::max(span.length, ranges[next].end() - span.offset);
    }
    if (next - first == 1 && !remote) continue;
    Merged& merged = merged_.emplace_back();
    merged.range = span;
    merged.uses_left = static_cast<int>(next - first);
  }
  to_fetch_ = remote && merged_.size() > 1;
}

Status RangeReader::FetchAll() {
  return file_.operation().ParallelFor(runtime::Pool::kIo, std::ssize(merged_), 0, [&](int64_t i) {
    Merged& merged = merged_[i];
    const std::scoped_lock lock(merged.mutex);
    if (merged.bytes || merged.uses_left == 0) return Status::OK();
    return file_.Read(merged.range).Value(&merged.bytes);
  });
}

Result<std::shared_ptr<arrow::Buffer>> RangeReader::Read(ByteRange range) {
  const auto after = std::ranges::upper_bound(merged_, range.offset, {},
                                              [](const Merged& m) { return m.range.offset; });
  if (after == merged_.begin() || range.end() > std::prev(after)->range.end()) {
    return file_.Read(range);
  }
  if (to_fetch_ && to_fetch_.exchange(false)) ARROW_RETURN_NOT_OK(FetchAll());
  Merged& merged = *std::prev(after);
  const std::scoped_lock lock(merged.mutex);
  if (merged.uses_left == 0) return file_.Read(range);
  if (!merged.bytes) {
    ARROW_ASSIGN_OR_RAISE(merged.bytes, file_.Read(merged.range));
  }
  auto slice = arrow::SliceBuffer(merged.bytes, range.offset - merged.range.offset, range.length);
  if (--merged.uses_left == 0) merged.bytes.reset();
  return slice;
}

}  // namespace skipstone::io
