#include "sources/lance/row_id_sequence.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "format/lance/protobuf.h"

namespace skipstone::lance {
namespace {

constexpr std::string_view kSequence = "a sequence of row ids";

// The choices of a U64Segment. The first three start with the ends of a range.
enum SegmentKind : uint8_t { kRange = 1, kRangeWithHoles, kRangeWithBitmap, kSortedArray, kArray };

Status BadSequence() { return Corrupt(kSequence, " is corrupt, or does not fit its fragment"); }

// An EncodedU64Array: offsets of 2 or 4 bytes from a base, or values of 8.
Result<std::vector<int64_t>> DecodeIdArray(const Message& message) {
  const int choice = message.Choice();
  if (choice < 1 || choice > 3) return BadSequence();
  const size_t width = size_t{1} << choice;
  const Message array = message.Child(choice);
  const std::string_view bytes = array.Text(2);
  if (bytes.size() % width != 0) return BadSequence();
  const int64_t base = array.Number(1);
  std::vector<int64_t> ids(bytes.size() / width);
  for (size_t i = 0; i < ids.size(); ++i) {
    int64_t offset = 0;
    std::memcpy(&offset, bytes.data() + (i * width), width);
    if (base < 0 || offset < 0 || offset >= INT64_MAX - base) return BadSequence();
    ids[i] = base + offset;
  }
  return ids;
}

// Calls on_range(kind, segment, first id, end) or on_array(ids) for each segment.
template <typename OnRange, typename OnArray>
Status ForEachSegment(std::string_view encoded, const OnRange& on_range, const OnArray& on_array) {
  return Message::Parse(kSequence, encoded, [&](const Message& sequence) -> Status {
    for (const Message& choice : sequence.Children(1)) {
      const int kind = choice.Choice();
      const Message segment = choice.Child(kind);
      if (kind == kSortedArray || kind == kArray) {
        ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> ids, DecodeIdArray(segment));
        ARROW_RETURN_NOT_OK(on_array(ids));
        continue;
      }
      if (kind < kRange || kind > kArray) {
        return Corrupt(kSequence, " has a segment of the unknown kind ", kind);
      }
      const int64_t first = segment.Number(1);
      const int64_t end = segment.Number(2);
      if (first < 0 || end < first) return BadSequence();
      ARROW_RETURN_NOT_OK(on_range(kind, segment, first, end));
    }
    return Status::OK();
  });
}

}  // namespace

class RowIdSequence::Decoder {
 public:
  Decoder(RowIdSequence& out, int64_t rows) : out_(out), rows_(rows) {}

  Status AddSegment(int kind, const Message& segment, int64_t first, int64_t end) {
    if (kind == kRangeWithBitmap) return AddBitmap(segment.Text(3), first, end - first);
    if (kind == kRangeWithHoles) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> holes, DecodeIdArray(segment.Child(3)));
      for (const int64_t hole : holes) {
        if (hole < first || hole >= end) return BadSequence();
        ARROW_RETURN_NOT_OK(Add(first, hole - first));
        first = hole + 1;
      }
    }
    return Add(first, end - first);
  }

  Status Add(int64_t first, int64_t count) {
    if (count > rows_ - out_.rows_) return BadSequence();
    if (count == 0) return Status::OK();
    if (first != next_id_) out_.runs_.push_back({out_.rows_, first});
    out_.rows_ += count;
    next_id_ = first + count;
    return Status::OK();
  }

 private:
  Status AddBitmap(std::string_view bits, int64_t first, int64_t count) {
    if (count > 8 * std::ssize(bits)) return BadSequence();
    for (int64_t i = 0; i < count; ++i) {
      if (((bits[i / 8] >> (i % 8)) & 1) != 0) ARROW_RETURN_NOT_OK(Add(first + i, 1));
    }
    return Status::OK();
  }

  RowIdSequence& out_;
  int64_t rows_;
  int64_t next_id_ = -1;  // That which would continue the last run.
};

Result<RowIdSequence> RowIdSequence::Decode(std::string_view encoded, int64_t rows) {
  RowIdSequence out;
  Decoder decoder(out, rows);
  ARROW_RETURN_NOT_OK(ForEachSegment(
      encoded, [&](const auto&... segment) { return decoder.AddSegment(segment...); },
      [&](const std::vector<int64_t>& ids) {
        for (const int64_t id : ids) ARROW_RETURN_NOT_OK(decoder.Add(id, 1));
        return Status::OK();
      }));
  if (out.rows_ != rows) return BadSequence();

  out.by_id_.resize(out.runs_.size());
  std::iota(out.by_id_.begin(), out.by_id_.end(), 0);
  const auto id_of = [&](uint32_t run) { return out.runs_[run].id; };
  if (!std::ranges::is_sorted(out.by_id_, {}, id_of)) std::ranges::sort(out.by_id_, {}, id_of);
  const auto overlap = [&](uint32_t a, uint32_t b) { return id_of(b) - id_of(a) < out.SizeOf(a); };
  out.repeats_an_id_ = std::ranges::adjacent_find(out.by_id_, overlap) != out.by_id_.end();
  return out;
}

Result<std::vector<IdBounds>> RowIdSequence::Bounds(std::string_view encoded) {
  std::vector<IdBounds> bounds;
  ARROW_RETURN_NOT_OK(ForEachSegment(
      encoded,
      [&](int /*kind*/, const Message& /*segment*/, int64_t first, int64_t end) {
        if (end > first) bounds.push_back({first, end - 1});
        return Status::OK();
      },
      [&](const std::vector<int64_t>& ids) {
        if (!ids.empty()) bounds.push_back({std::ranges::min(ids), std::ranges::max(ids)});
        return Status::OK();
      }));
  return bounds;
}

int64_t RowIdSequence::SizeOf(size_t run) const {
  return (run + 1 < runs_.size() ? runs_[run + 1].position : rows_) - runs_[run].position;
}

std::optional<int64_t> RowIdSequence::Find(int64_t id) const {
  const auto after =
      std::ranges::upper_bound(by_id_, id, {}, [&](uint32_t run) { return runs_[run].id; });
  if (after == by_id_.begin()) return std::nullopt;
  const table::IdRun& run = runs_[after[-1]];
  if (id - run.id >= SizeOf(after[-1])) return std::nullopt;
  return run.position + (id - run.id);
}

std::vector<FoundId> RowIdSequence::FindAll(std::span<const int64_t> ids) const {
  std::vector<FoundId> found;
  // Goes through whichever is shorter: an update leaves a few runs that span many ids.
  if (ids.size() < runs_.size()) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (const auto position = Find(ids[i])) found.push_back({i, *position});
    }
    return found;
  }
  for (size_t run = 0; run < runs_.size(); ++run) {
    const auto [position, first] = runs_[run];
    const int64_t end = first + SizeOf(run);
    for (size_t i = std::ranges::lower_bound(ids, first) - ids.begin();
         i < ids.size() && ids[i] < end; ++i) {
      found.push_back({i, position + (ids[i] - first)});
    }
  }
  return found;
}

int64_t RowIdSequence::memory_bytes() const {
  return std::ssize(runs_) * int64_t{sizeof(table::IdRun) + sizeof(uint32_t)};
}

}  // namespace skipstone::lance
