// The layout for narrow values: chunks of a few kilobytes, each of which is decoded by itself.
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "format/lance/bit_packing.h"
#include "format/lance/page.h"
#include "format/lance/size_limits.h"

namespace skipstone::lance {
namespace {

class MiniBlockPage final : public Page {
 public:
  Status Open(const Message& layout, const PageInfo& info, const Leaf& leaf, Workspace& work) {
    ARROW_RETURN_NOT_OK(ParseEncodings(layout, leaf));
    const int64_t num_values = layout.Number(9);
    if (num_values < 0 || num_values > kMaxColumnRows || (!rep_ && num_values != info.num_rows)) {
      return Corrupt("a page of ", info.num_rows, " rows claims ", num_values, " values");
    }
    ARROW_RETURN_NOT_OK(ReadChunkTable(info, num_values, work));
    if (layout.Has(4)) ARROW_RETURN_NOT_OK(ReadDictionary(layout, info, leaf, work));
    if (rep_) {
      ARROW_RETURN_NOT_OK(ReadRepetitionIndex(info, layout.Number(8), work));
    }

    const int64_t stored = info.buffers[1].length / std::max<int64_t>(num_values, 1);
    int64_t value_bytes = leaf.item_width() * leaf.items_per_value;
    if (leaf.item_bits == Leaf::kVariableBits) {
      value_bytes = 4 + (dictionary ? dictionary->likely_bytes : stored * (values_.fsst ? 3 : 1));
      hides_size = !dictionary && values_.codec != Codec::kNone;
    }
    row_bytes = std::min(value_bytes, kMaxBufferBytes) *
                std::min((num_values / info.num_rows) + (rep_ ? 1 : 0), kMaxEntries);
    memory_bytes += (std::ssize(offsets_) * 25) + (values_.fsst ? int64_t{sizeof(Fsst)} : 0) +
                    (dictionary ? dictionary->values.memory_bytes() : 0);
    return Status::OK();
  }

  Status Read(const Rows& rows, Workspace& work, Entries& out) const override {
    return ReadChunks(rows, nullptr, work, out);
  }

  Status Sift(const Rows& rows, const Sieve& sieve, Workspace& work, Entries& out) const override {
    return ReadChunks(rows, dictionary ? nullptr : &sieve, work, out);
  }

  // A packed chunk has a header, a word with its width, and 128 bytes for each bit of that.
  void VisitPackedBits(const Rows& rows,
                       const std::function<void(int64_t, int)>& visit) const override {
    if (values_.kind != Encoding::Kind::kInlinePacked || values_.codec != Codec::kNone ||
        dictionary || rep_) {
      return Page::VisitPackedBits(rows, visit);
    }
    for (auto chunk =
             std::ranges::upper_bound(first_values_, rows.base) - first_values_.begin() - 1;
         first_values_[chunk] <= rows.back(); ++chunk) {
      const int64_t bits = (offsets_[chunk + 1] - offsets_[chunk] - 1) / PackedGroupBytes(1);
      visit(std::max(first_values_[chunk], rows.base),
            static_cast<int>(std::min<int64_t>(bits, kUnknownBits)));
    }
  }

 private:
  static constexpr int kMaxBuffers = 8;

  struct Chunk {
    int64_t num_levels = 0;  // Modulo 2^16.
    Bytes repetitions;
    Bytes definitions;
  };

  // `kept` has a byte for each of `picks`.
  static Rows Sifted(const Rows& picks, WordRange range, uint8_t* kept, Workspace& work) {
    const Rows left = work.values.Sift(picks, range);
    if (left.count == picks.count) return picks;
    std::fill_n(kept, picks.count, 0);
    for (int64_t i = 0; i < left.count; ++i) kept[left[i] - picks.base] = 1;
    return left;
  }

  Status ReadChunks(const Rows& rows, const Sieve* sieve, Workspace& work, Entries& out) const {
    const std::vector<int64_t>& first_rows = rep_ ? first_rows_ : first_values_;
    std::vector<int64_t> chunks;
    work.ranges.clear();
    const auto add = [&](int64_t chunk) {
      if (!chunks.empty() && chunks.back() == chunk) return;
      chunks.push_back(chunk);
      work.ranges.push_back({offsets_[chunk], offsets_[chunk + 1] - offsets_[chunk]});
    };
    for (int64_t chunk = 0, done = 0; done < rows.count;) {
      if (rows[done] >= first_rows[chunk + 1]) ++chunk;
      if (rows[done] >= first_rows[chunk + 1]) {
        chunk = std::upper_bound(first_rows.begin() + chunk, first_rows.end(), rows[done]) -
                first_rows.begin() - 1;
      }
      add(chunk);
      done = rows.CountBelow(first_rows[chunk + 1]);
      if (!rep_ || rows[done - 1] + 1 < first_rows[chunk + 1]) continue;
      // The last row that starts in the chunk is wanted, and may go on in those after it.
      for (int64_t last = chunk; runs_on_[last] && first_rows[last + 1] == first_rows[chunk + 1];) {
        add(++last);
      }
    }

    Rows rest = rows;
    return work.source.ReadEach(work.ranges, [&](size_t i, Bytes bytes) {
      const int64_t chunk = chunks[i];
      ARROW_ASSIGN_OR_RAISE(const Chunk parts, OpenChunk(chunk, bytes, work));
      if (rep_) return ReadLists(chunk, parts, rows, work, out);
      const Rows here = rest.Slice(0, rest.CountBelow(first_rows[chunk + 1]));
      rest = rest.Slice(here.count, rest.count - here.count);
      Rows picks = here.From(first_rows[chunk]);
      if (sieve != nullptr)
        picks = Sifted(picks, sieve->range, sieve->kept + (here.base - rows.base), work);
      return picks.count > 0 ? ReadValues(chunk, parts, picks, work, out) : Status::OK();
    });
  }

  Status ParseEncodings(const Message& layout, const Leaf& leaf) {
    ARROW_ASSIGN_OR_RAISE(values_, Encoding::Parse(layout.Child(3)));
    ARROW_RETURN_NOT_OK(layout.Has(4) ? values_.CheckHoldsIntegers(8, 64)
                                      : values_.CheckHolds(leaf));
    for (const auto& [field, levels] : {std::pair(1, &rep_), std::pair(2, &def_)}) {
      if (!layout.Has(field)) continue;
      ARROW_ASSIGN_OR_RAISE(*levels, Encoding::Parse(layout.Child(field)));
      ARROW_RETURN_NOT_OK((*levels)->CheckHoldsIntegers(16, 16));
    }
    ARROW_ASSIGN_OR_RAISE(def_map_, LevelMap::Make(layout.Numbers(6), leaf));
    rep_map_ = LevelMap::Identity(leaf.num_lists());
    size_width_ = layout.Number(10) != 0 ? 4 : 2;
    num_buffers_ = layout.Number(7);
    if (num_buffers_ < 1 || num_buffers_ > kMaxBuffers ||
        rep_.has_value() != (leaf.num_lists() > 0)) {
      return Corrupt("the layout of a page is corrupt");
    }
    return Status::OK();
  }

  Status ReadChunkTable(const PageInfo& info, int64_t num_values, Workspace& work) {
    ARROW_ASSIGN_OR_RAISE(const io::ByteRange data, info.Buffer(1));
    const int64_t count = info.buffers[0].length / size_width_;
    if (count == 0 || count > data.length / 8) return Corrupt("a page's chunk table is corrupt");
    ARROW_ASSIGN_OR_RAISE(const Bytes words, work.source.Read(info.buffers[0]));
    offsets_.resize(count + 1, data.offset);
    first_values_.resize(count + 1);
    for (int64_t i = 0; i < count; ++i) {
      const auto word = static_cast<int64_t>(LoadUnsigned(&words[i * size_width_], size_width_));
      offsets_[i + 1] = offsets_[i] + (((word >> 4) + 1) * 8);
      first_values_[i + 1] = first_values_[i] + (int64_t{1} << (word & 15));
      if (offsets_[i + 1] > data.end()) return Corrupt("a page's chunks exceed its buffer");
    }
    first_values_[count] = num_values;
    if (first_values_[count - 1] > num_values) return Corrupt("a page's chunks exceed its values");
    if (ValuesIn(count - 1) > kMaxChunkValues) return Corrupt("a page's values exceed its chunks");
    return Status::OK();
  }

  Status ReadDictionary(const Message& layout, const PageInfo& info, const Leaf& leaf,
                        Workspace& work) {
    ARROW_ASSIGN_OR_RAISE(const Encoding encoding, Encoding::Parse(layout.Child(4)));
    ARROW_RETURN_NOT_OK(encoding.CheckHolds(leaf));
    ARROW_ASSIGN_OR_RAISE(const io::ByteRange range, info.Buffer(2));
    ARROW_ASSIGN_OR_RAISE(const Bytes bytes, work.source.Read(range));
    const int64_t count = layout.Number(5);
    // Runs, and values of no bits, could claim any number. Entries that differ take some room.
    if (count > (range.length + 1) * 1024)
      return Corrupt("a dictionary claims ", count, " entries");
    ARROW_RETURN_NOT_OK(work.values.OpenWhole(encoding, bytes, count));
    format::ValueBuffer values(leaf.item_width(), count);
    ARROW_RETURN_NOT_OK(work.values.AppendItems({0, count}, values));
    return Dictionary::Make(std::move(values), leaf).Value(&dictionary);
  }

  Status ReadRepetitionIndex(const PageInfo& info, int64_t depth, Workspace& work) {
    const auto corrupt = [] { return Corrupt("a page's repetition index is corrupt"); };
    ARROW_ASSIGN_OR_RAISE(const io::ByteRange range, info.Buffer(dictionary ? 3 : 2));
    const int64_t count = std::ssize(offsets_) - 1;
    if (depth < 1 || depth > kMaxDepth || range.length != count * (depth + 1) * 8) return corrupt();
    ARROW_ASSIGN_OR_RAISE(const Bytes index, work.source.Read(range));
    first_rows_ = {0};
    int64_t ended = 0;
    for (int64_t i = 0; i < count; ++i) {
      const uint8_t* const entry = &index[i * (depth + 1) * 8];
      const auto ends = Load<int64_t>(entry);
      if (ends < 0 || ends > info.num_rows - ended) return corrupt();
      ended += ends;
      runs_on_.push_back(Load<uint64_t>(entry + 8) != 0 ? 1 : 0);
      first_rows_.push_back(ended + runs_on_.back());
      if (first_rows_[i + 1] < first_rows_[i]) return corrupt();
    }
    if (first_rows_.back() != info.num_rows) return corrupt();
    runs_on_.back() = 0;
    return Status::OK();
  }

  int64_t ValuesIn(int64_t chunk) const { return first_values_[chunk + 1] - first_values_[chunk]; }

  // Opens `work.values`.
  Result<Chunk> OpenChunk(int64_t chunk, Bytes bytes, Workspace& work) const {
    const int64_t num_levels = (rep_ ? 1 : 0) + (def_ ? 1 : 0);
    int64_t start = 2 + (2 * num_levels) + (num_buffers_ * size_width_);
    if (start > std::ssize(bytes)) return Corrupt("a chunk is shorter than its header");
    std::array<Bytes, 2 + kMaxBuffers> buffers;
    const uint8_t* next_size = bytes.data() + 2;
    for (int64_t i = 0; i < num_levels + num_buffers_; ++i) {
      const int width = i < num_levels ? 2 : size_width_;
      const auto size = static_cast<int64_t>(LoadUnsigned(next_size, width));
      next_size += width;
      start = arrow::bit_util::RoundUpToMultipleOf8(start);
      if (size > std::ssize(bytes) - start) return Corrupt("a chunk is shorter than its buffers");
      buffers[i] = bytes.subspan(std::exchange(start, start + size), size);
    }
    ARROW_RETURN_NOT_OK(work.values.OpenChunk(
        values_, std::span(buffers).subspan(num_levels, num_buffers_), ValuesIn(chunk)));
    return Chunk{Load<uint16_t>(bytes.data()), buffers[0], buffers[rep_ ? 1 : 0]};
  }

  Status AppendValues(const Rows& picks, int64_t first_entry, Workspace& work, Entries& out) const {
    if (picks.count == 0) return Status::OK();
    if (!dictionary) return work.values.Append(picks, out);
    ARROW_ASSIGN_OR_RAISE(uint32_t* const codes, out.RoomForCodes(dictionary, picks.count));
    ARROW_RETURN_NOT_OK(work.values.CopyCodes(picks, codes));
    return out.CommitCodes(picks.count, first_entry);
  }

  Status ReadValues(int64_t chunk, const Chunk& parts, const Rows& picks, Workspace& work,
                    Entries& out) const {
    const uint8_t* definitions = nullptr;
    if (def_) {
      ARROW_RETURN_NOT_OK(work.levels.OpenWhole(*def_, parts.definitions, ValuesIn(chunk)));
      ARROW_ASSIGN_OR_RAISE(definitions, def_map_.Decode(picks, work, work.definitions));
    }
    const int64_t first_entry = out.levels().count;
    out.levels().Append(nullptr, definitions, {0, picks.count});
    return AppendValues(picks, first_entry, work, out);
  }

  // The header's count wraps around, which only levels in runs can make it do.
  Result<int64_t> CountLevels(int64_t chunk, const Chunk& parts, Workspace& work) const {
    const int64_t rows = first_rows_[chunk + 1] - first_rows_[chunk];
    for (const auto& [encoding, bytes] :
         {std::pair(&rep_, parts.repetitions), std::pair(&def_, parts.definitions)}) {
      if (!*encoding || (*encoding)->kind != Encoding::Kind::kRuns) continue;
      ARROW_RETURN_NOT_OK(work.levels.OpenWhole(**encoding, bytes, parts.num_levels, rows));
      if (work.levels.count() % (1 << 16) == parts.num_levels) return work.levels.count();
      return Corrupt("the levels of a chunk differ in number");
    }
    return parts.num_levels;
  }

  // Appends what the chunk holds of `rows`, which may be only the start, middle or end of one.
  Status ReadLists(int64_t chunk, const Chunk& parts, const Rows& rows, Workspace& work,
                   Entries& out) const {
    ARROW_ASSIGN_OR_RAISE(const int64_t count, CountLevels(chunk, parts, work));
    ARROW_RETURN_NOT_OK(work.levels.OpenWhole(*rep_, parts.repetitions, count, count));
    ARROW_RETURN_NOT_OK(rep_map_.Decode({0, count}, work, work.repetitions));
    const uint8_t* const repetitions = work.repetitions.data();
    const uint8_t* definitions = nullptr;
    if (def_) {
      ARROW_RETURN_NOT_OK(work.levels.OpenWhole(*def_, parts.definitions, count, count));
      ARROW_ASSIGN_OR_RAISE(definitions, def_map_.Decode({0, count}, work, work.definitions));
    }
    const auto row_start = static_cast<uint8_t>(rep_map_.greatest());
    const auto values_among = [&, hidden = out.leaf().HiddenFrom(0)](int64_t begin, int64_t end) {
      if (definitions == nullptr) return end - begin;
      return std::count_if(definitions + begin, definitions + end,
                           [hidden](uint8_t level) { return level < hidden; });
    };
    const int64_t first_row = first_rows_[chunk];
    const int64_t end_row = first_rows_[chunk + 1];
    const bool continues = chunk > 0 && runs_on_[chunk - 1];
    if (count == 0 || (repetitions[0] != row_start) != continues ||
        std::ranges::count(work.repetitions, row_start) != end_row - first_row ||
        values_among(0, count) != ValuesIn(chunk)) {
      return Corrupt("the levels of a chunk do not match its rows and values");
    }

    // Moves `entry` and `value` to the start of a row, or past the end if it starts later.
    int64_t entry = 0;
    int64_t value = 0;
    int64_t row = first_row - (continues ? 1 : 0);
    const auto seek = [&](int64_t wanted) {
      const int64_t from = entry;
      if (wanted >= end_row) entry = count;
      for (; row < wanted && entry < count; ++row) {
        entry = std::find(repetitions + entry + 1, repetitions + count, row_start) - repetitions;
      }
      value += values_among(from, entry);
    };
    const int64_t skipped = rows.CountBelow(row);
    const int64_t first_entry = out.levels().count;
    RowsBuilder picks;
    ARROW_RETURN_NOT_OK(ForEachRun(rows.Slice(skipped, rows.CountBelow(end_row) - skipped),
                                   [&](int64_t first, int64_t length) {
                                     seek(first);
                                     const auto [from_entry, from_value] = std::pair(entry, value);
                                     seek(first + length);
                                     out.levels().Append(repetitions, definitions,
                                                         {from_entry, entry - from_entry});
                                     return picks.Add(from_value, value - from_value);
                                   }));
    if (out.levels().count > kMaxEntries) return TooManyItems();
    return AppendValues(picks.rows(), first_entry, work, out);
  }

  std::optional<Encoding> rep_;
  std::optional<Encoding> def_;
  Encoding values_;
  LevelMap rep_map_;
  LevelMap def_map_;
  int size_width_ = 0;
  int64_t num_buffers_ = 0;

  // One for each chunk, and one more for the end.
  std::vector<int64_t> offsets_;  // In the file.
  std::vector<int64_t> first_values_;
  std::vector<int64_t> first_rows_;  // Inside lists: how many rows start before the chunk.
  std::vector<uint8_t> runs_on_;     // Whether the chunk's last row goes on in the next.
};

}  // namespace

OpenedPage OpenMiniBlock(const Message& layout, const PageInfo& info, const Leaf& leaf,
                         Workspace& work) {
  auto page = std::make_shared<MiniBlockPage>();
  ARROW_RETURN_NOT_OK(page->Open(layout, info, leaf, work));
  return page;
}

}  // namespace skipstone::lance
