// The layout for wide values: each lies in one piece with its levels, so a row is one read.
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <utility>

#include "format/lance/page.h"

namespace skipstone::lance {
namespace {

using arrow::bit_util::BytesForBits;

class FullZipPage final : public Page {
 public:
  Status Open(const Message& layout, const PageInfo& info, const Leaf& leaf) {
    const auto corrupt = [] { return Corrupt("the layout of a page is corrupt"); };
    ARROW_ASSIGN_OR_RAISE(values_, Encoding::Parse(layout.Child(7)));
    // A boolean has a byte to itself, and is its lowest bit.
    if (leaf.item_bits == 1 && values_.bits == 8 && values_.lists.empty()) values_.bits = 1;
    ARROW_RETURN_NOT_OK(values_.CheckHolds(leaf));
    ARROW_ASSIGN_OR_RAISE(def_map_, LevelMap::Make(layout.Numbers(8), leaf));
    num_lists_ = leaf.num_lists();
    const int64_t rep_bits = layout.Number(1);
    def_bits_ = layout.Number(2);
    if (rep_bits < 0 || rep_bits > 16 || def_bits_ < 0 || def_bits_ > 16) return corrupt();
    level_bytes_ = static_cast<int>(BytesForBits(rep_bits + def_bits_));
    if (level_bytes_ == 3) level_bytes_ = 4;

    if (values_.kind == Encoding::Kind::kVariable) {
      if (layout.Number(4) != 32 && layout.Number(4) != 64) return corrupt();
      length_bytes_ = static_cast<int>(layout.Number(4) / 8);
    } else {
      ARROW_RETURN_NOT_OK(MeasureFixedValue());
      if (layout.Number(3) != 8 * value_bytes_) return corrupt();
    }

    ARROW_ASSIGN_OR_RAISE(data_, info.Buffer(0));
    if (length_bytes_ > 0 || num_lists_ > 0) {
      ARROW_ASSIGN_OR_RAISE(index_, info.Buffer(1));
      index_width_ = static_cast<int>(std::min<int64_t>(index_.length / (info.num_rows + 1), 9));
      if (index_width_ < 1 || index_width_ > 8) return corrupt();
    } else if (level_bytes_ + value_bytes_ > data_.length / info.num_rows) {
      return Corrupt("a page is too short for its rows");
    }
    row_bytes = std::max(data_.length / info.num_rows * (values_.fsst ? 3 : 1),
                         leaf.item_width() * leaf.items_per_value);
    hides_size = values_.codec != Codec::kNone;
    memory_bytes += values_.fsst ? int64_t{sizeof(Fsst)} : 0;
    return Status::OK();
  }

  Status Read(const Rows& rows, Workspace& work, Entries& out) const override {
    work.ranges.clear();
    if (index_width_ > 0) {
      ARROW_RETURN_NOT_OK(LookUpRows(rows, work));
    } else if (is_plain()) {
      return ReadStraight(rows, work, out);
    } else {
      const int64_t stride = level_bytes_ + value_bytes_;
      for (int64_t i = 0; i < rows.count; ++i) {
        work.ranges.push_back({data_.offset + (rows[i] * stride), stride});
      }
    }
    format::ValueBuffer coded(format::ValueBuffer::kVariableWidth, 0);
    return work.source.ReadEach(
        work.ranges, [&](size_t, Bytes bytes) { return ReadRow(bytes, work, coded, out); });
  }

 private:
  Status MeasureFixedValue() {
    if (values_.codec != Codec::kNone ||
        (values_.kind != Encoding::Kind::kFlat && values_.kind != Encoding::Kind::kNullItems)) {
      return Unsupported("compressed values of a fixed width in a full-zip page");
    }
    for (const Encoding::FixedSizeList& list : values_.lists) {
      if (list.has_validity) part_bytes_.push_back(BytesForBits(list.items));
    }
    part_bytes_.push_back(BytesForBits(values_.items_per_value() * values_.bits));
    for (const int64_t bytes : part_bytes_) value_bytes_ += bytes;
    return part_bytes_.size() <= kMaxParts ? Status::OK() : Unsupported("lists nested this deep");
  }

  // Whether the page is just what Arrow would have in memory.
  bool is_plain() const {
    return level_bytes_ == 0 && part_bytes_.size() == 1 && values_.bits >= 8;
  }

  Status ReadStraight(const Rows& rows, Workspace& work, Entries& out) const {
    ARROW_ASSIGN_OR_RAISE(format::ValueBuffer* const items, out.Items());
    const int64_t count = rows.count * values_.items_per_value();
    ARROW_RETURN_NOT_OK(items->Reserve(count, rows.count * value_bytes_));
    ARROW_RETURN_NOT_OK(
        CopyFixedRows(data_, value_bytes_, rows, work, items->data() + items->bytes()));
    items->Commit(count, rows.count * value_bytes_);
    out.levels().count += rows.count;
    return Status::OK();
  }

  // Sets `work.ranges` to where the rows lie.
  Status LookUpRows(const Rows& rows, Workspace& work) const {
    std::vector<io::ByteRange> runs;
    ARROW_RETURN_NOT_OK(ForEachRun(rows, [&](int64_t first, int64_t count) {
      runs.push_back({index_.offset + (first * index_width_), (count + 1) * index_width_});
      return Status::OK();
    }));
    uint64_t last_end = 0;
    return work.source.ReadEach(runs, [&](size_t, Bytes offsets) {
      for (size_t at = index_width_; at < offsets.size(); at += index_width_) {
        const uint64_t begin = LoadUnsigned(&offsets[at - index_width_], index_width_);
        const uint64_t end = LoadUnsigned(&offsets[at], index_width_);
        if (begin < last_end || end <= begin || std::cmp_greater(end, data_.length)) {
          return Corrupt("the offsets of a page's rows are corrupt");
        }
        work.ranges.push_back(
            {data_.offset + static_cast<int64_t>(begin), static_cast<int64_t>(end - begin)});
        last_end = end;
      }
      return Status::OK();
    });
  }

  Status ReadRow(Bytes row, Workspace& work, format::ValueBuffer& coded, Entries& out) const {
    const auto corrupt = [] { return Corrupt("a row of a page is corrupt"); };
    const int hidden = out.leaf().HiddenFrom(0);
    bool first = true;
    do {
      if (std::ssize(row) < level_bytes_) return corrupt();
      const uint64_t levels = LoadUnsigned(row.data(), level_bytes_);
      row = row.subspan(level_bytes_);
      const auto rep = static_cast<int64_t>(levels >> def_bits_);
      const auto def = static_cast<int>(levels & ((1U << def_bits_) - 1));
      if (def > def_map_.greatest() || (first ? rep != num_lists_ : rep >= num_lists_)) {
        return corrupt();
      }
      first = false;
      const auto repetition = static_cast<uint8_t>(rep);
      const uint8_t definition = def_map_[def];
      out.levels().Append(num_lists_ > 0 ? &repetition : nullptr, def > 0 ? &definition : nullptr,
                          {0, 1});
      if (definition >= hidden) continue;

      uint64_t size = value_bytes_;
      if (length_bytes_ > 0 && def == 0) {
        if (std::ssize(row) < length_bytes_) return corrupt();
        size = LoadUnsigned(row.data(), length_bytes_);
        row = row.subspan(length_bytes_);
      }
      if (size > row.size() || (size == 0 && level_bytes_ == 0 && num_lists_ > 0)) return corrupt();
      ARROW_RETURN_NOT_OK(length_bytes_ > 0 ? AppendVariable(row.first(size), work, coded, out)
                                            : AppendFixed(row, work, out));
      row = row.subspan(size);
    } while (!row.empty());
    return Status::OK();
  }

  Status AppendVariable(Bytes value, Workspace& work, format::ValueBuffer& coded,
                        Entries& out) const {
    ARROW_ASSIGN_OR_RAISE(value, Decompress(values_.codec, value, work.scratch));
    ARROW_ASSIGN_OR_RAISE(format::ValueBuffer* const items, out.Items());
    if (!values_.fsst) return AppendString(value, *items);
    coded.Commit(-coded.count(), -coded.bytes());
    ARROW_RETURN_NOT_OK(AppendString(value, coded));
    return values_.fsst->Expand(coded, *items);
  }

  // A value is laid out as a chunk that has only this one.
  Status AppendFixed(Bytes value, Workspace& work, Entries& out) const {
    std::array<Bytes, kMaxParts> parts;
    for (size_t i = 0; i < part_bytes_.size(); ++i) {
      parts[i] = value.first(part_bytes_[i]);
      value = value.subspan(part_bytes_[i]);
    }
    ARROW_RETURN_NOT_OK(work.values.OpenChunk(values_, {parts.data(), part_bytes_.size()}, 1));
    return work.values.Append({0, 1}, out);
  }

  static constexpr size_t kMaxParts = 8;

  Encoding values_;
  LevelMap def_map_;
  int num_lists_ = 0;
  int64_t def_bits_ = 0;
  int level_bytes_ = 0;
  int length_bytes_ = 0;  // 0 if values have a fixed width.
  int64_t value_bytes_ = 0;
  std::vector<int64_t> part_bytes_;  // Of a fixed value: the bitmaps of its lists, then its items.
  io::ByteRange data_;
  io::ByteRange index_;
  int index_width_ = 0;  // 0 if rows have a fixed width.
};

}  // namespace

OpenedPage OpenFullZip(const Message& layout, const PageInfo& info, const Leaf& leaf) {
  auto page = std::make_shared<FullZipPage>();
  ARROW_RETURN_NOT_OK(page->Open(layout, info, leaf));
  return page;
}

}  // namespace skipstone::lance
