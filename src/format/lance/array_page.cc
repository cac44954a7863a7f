// The pages of version 2.0, which hold Arrow's buffers much as they are in memory.
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "format/lance/page.h"
#include "format/lance/size_limits.h"

namespace skipstone::lance {
namespace {

using arrow::bit_util::BytesForBits;

enum ArrayEncoding : uint8_t {
  kFlatArray = 1,
  kNullableArray = 2,
  kFixedSizeListArray = 3,
  kListArray = 4,
  kStructArray = 5,
  kBinaryArray = 6,
  kDictionaryArray = 7,
};

Status RefuseArray(int choice) {
  constexpr std::string_view kNames[] = {"FSST", "packed struct", "bit packing",
                                         "fixed-size binary", "bit packing"};
  const int unread = choice - kDictionaryArray - 1;
  if (unread < 0) return Corrupt("a page does not hold values of its type");
  if (unread >= std::ssize(kNames)) return Unsupported(Concat("encoding number ", choice));
  return Unsupported(Concat("the encoding \"", kNames[unread], "\" of version 2.0"));
}

// A buffer of items with one width. It is left in the file, unless it is compressed.
class FlatBuffer {
 public:
  // It must have at least `count` items.
  static Result<FlatBuffer> Open(const Message& encoding, int64_t count, const PageInfo& info,
                                 Workspace& work) {
    if (encoding.Choice() != kFlatArray) return RefuseArray(encoding.Choice());
    const Message flat = encoding.Child(kFlatArray);
    if (flat.Child(2).Number(2) != 0) return Unsupported("a buffer outside its page");
    FlatBuffer buffer;
    buffer.bits_ = flat.Number(1);
    ARROW_ASSIGN_OR_RAISE(buffer.range_, info.Buffer(flat.Child(2).Number(1)));
    if (const std::string_view scheme = flat.Child(3).Text(1);
        !scheme.empty() && scheme != "none") {
      if (scheme != "zstd" && scheme != "lz4") {
        return Unsupported("the compression " + QuoteExcerpt(scheme, '"'));
      }
      ARROW_ASSIGN_OR_RAISE(const Bytes stored, work.source.Read(buffer.range_));
      Scratch scratch;
      ARROW_ASSIGN_OR_RAISE(
          const Bytes bytes,
          Decompress(scheme == "lz4" ? Codec::kLz4 : Codec::kZstd, stored, scratch));
      buffer.expanded_ = scratch.buffer();
      buffer.range_ = {0, std::ssize(bytes)};
    }
    if (buffer.bits_ <= 0 || count > buffer.range_.length * 8 / buffer.bits_) {
      return Corrupt("a buffer is too short for its values");
    }
    return buffer;
  }

  int64_t bits() const { return bits_; }
  int64_t size() const { return range_.length; }
  int64_t memory_bytes() const { return expanded_ ? expanded_->size() : 0; }

  // Adds some of its bytes to the ranges that the next two take. REQUIRES: it has them.
  void AddRange(int64_t offset, int64_t length, std::vector<io::ByteRange>& ranges) const {
    ranges.push_back({range_.offset + offset, length});
  }
  Status ReadEach(std::span<const io::ByteRange> ranges, Workspace& work,
                  const std::function<Status(size_t, Bytes)>& use) const {
    if (!expanded_) return work.source.ReadEach(ranges, use);
    for (size_t i = 0; i < ranges.size(); ++i) {
      ARROW_RETURN_NOT_OK(use(i, Bytes(expanded_->data() + ranges[i].offset, ranges[i].length)));
    }
    return Status::OK();
  }
  Status Copy(std::span<const io::ByteRange> ranges, Workspace& work, uint8_t* out) const {
    if (!expanded_) return work.source.Copy(ranges, out);
    for (const io::ByteRange& range : ranges) {
      out = std::copy_n(expanded_->data() + range.offset, range.length, out);
    }
    return Status::OK();
  }

  // Appends `factor` items for each of `rows`. REQUIRES: `out` has their width.
  Status Append(const Rows& rows, int64_t factor, Workspace& work, format::ValueBuffer& out) const {
    std::vector<Rows> runs;
    work.ranges.clear();
    ARROW_RETURN_NOT_OK(ForEachRun(rows, [&](int64_t first, int64_t count) {
      const int64_t first_bit = first * factor * bits_;
      AddRange(first_bit / 8, BytesForBits((first_bit % 8) + (count * factor * bits_)),
               work.ranges);
      if (bits_ == 1) runs.push_back({first_bit % 8, count * factor});
      return Status::OK();
    }));
    if (bits_ == 1) {
      return ReadEach(work.ranges, work, [&](size_t i, Bytes bytes) {
        return AppendBits(bytes.data(), runs[i].base, runs[i].count, out);
      });
    }
    const int64_t count = rows.count * factor;
    ARROW_RETURN_NOT_OK(out.Reserve(count, count * out.width()));
    ARROW_RETURN_NOT_OK(Copy(work.ranges, work, out.data() + out.bytes()));
    out.Commit(count, count * out.width());
    return Status::OK();
  }

 private:
  int64_t bits_ = 0;
  io::ByteRange range_;
  std::shared_ptr<arrow::Buffer> expanded_;
};

class ArrayPage final : public Page {
 public:
  Status Open(Message encoding, int64_t num_rows, const PageInfo& info, const Leaf& leaf,
              bool is_dictionary, Workspace& work) {
    int64_t count = num_rows;
    for (size_t depth = 0;; ++depth) {
      nulls_.emplace_back().factor = count / num_rows;
      ARROW_ASSIGN_OR_RAISE(encoding, UnwrapNulls(encoding, count, info, work));
      if (nulls_.back().all || depth == leaf.list_sizes.size()) break;
      const Message list = encoding.Child(kFixedSizeListArray);
      if (list.Number(1) != leaf.list_sizes[depth] || count > kMaxColumnRows / list.Number(1)) {
        return RefuseArray(encoding.Choice());
      }
      count *= list.Number(1);
      encoding = list.Child(2);
    }
    row_bytes = leaf.item_width() * leaf.items_per_value;
    choice_ = nulls_.back().all ? 0 : encoding.Choice();
    const Message body = encoding.Child(choice_);
    if (nulls_.back().all || (choice_ == kStructArray && leaf.item_bits == 0)) return Status::OK();
    if ((choice_ == kListArray) != (&leaf == &ListRangesLeaf())) return RefuseArray(choice_);

    if (choice_ == kFlatArray) {
      ARROW_ASSIGN_OR_RAISE(values_, FlatBuffer::Open(encoding, count, info, work));
      if (values_.bits() != leaf.item_bits) return RefuseArray(choice_);
    } else if (choice_ == kListArray) {
      ARROW_RETURN_NOT_OK(OpenIntegers(body.Child(1), count, info, work));
      null_adjustment_ = body.Number(2);
      first_item_ = info.first_item;
      num_items_ = info.num_items;
    } else if (choice_ == kBinaryArray && leaf.item_bits == Leaf::kVariableBits) {
      ARROW_RETURN_NOT_OK(OpenIntegers(body.Child(1), count, info, work));
      ARROW_ASSIGN_OR_RAISE(values_, FlatBuffer::Open(body.Child(2), 0, info, work));
      null_adjustment_ = body.Number(3);
      num_items_ = values_.size();
      row_bytes = 4 + (num_items_ / num_rows);
    } else if (choice_ == kDictionaryArray && !is_dictionary && leaf.list_sizes.empty()) {
      ARROW_RETURN_NOT_OK(OpenIntegers(body.Child(1), count, info, work));
      ARROW_RETURN_NOT_OK(ReadDictionary(body, info, leaf, work));
    } else {
      return RefuseArray(choice_);
    }
    memory_bytes += values_.memory_bytes() + integers_.memory_bytes();
    return Status::OK();
  }

  Status Read(const Rows& rows, Workspace& work, Entries& out) const override {
    const int64_t first_value = out.num_values();
    out.levels().count += rows.count;
    // The items' own nulls come from their offsets or indices, so theirs are marked last.
    format::ValueBuffer valid(1, 0);
    for (size_t depth = 0; depth < nulls_.size(); ++depth) {
      const Nulls& nulls = nulls_[depth];
      valid.Commit(-valid.count(), -valid.bytes());
      if (nulls.validity)
        ARROW_RETURN_NOT_OK(nulls.validity->Append(rows, nulls.factor, work, valid));
      if (depth + 1 == nulls_.size()) ARROW_RETURN_NOT_OK(AppendItems(rows, work, valid, out));
      ARROW_RETURN_NOT_OK(MarkNulls(valid, depth, first_value * nulls.factor, out));
    }
    return Status::OK();
  }

 private:
  static constexpr uint32_t kNullCode = UINT32_MAX;

  // Of the rows, or of the items of fixed-size lists, of which a row has `factor`.
  struct Nulls {
    int64_t factor = 1;
    bool all = false;
    std::optional<FlatBuffer> validity;
  };

  // Returns the encoding of the values.
  Result<Message> UnwrapNulls(const Message& encoding, int64_t count, const PageInfo& info,
                              Workspace& work) {
    if (encoding.Choice() != kNullableArray) return encoding;
    const Message nullable = encoding.Child(kNullableArray);
    if (nullable.Has(1)) return nullable.Child(1).Child(1);
    if (nullable.Has(3)) {
      nulls_.back().all = true;
      return encoding;
    }
    std::optional<FlatBuffer>& validity = nulls_.back().validity;
    ARROW_ASSIGN_OR_RAISE(validity,
                          FlatBuffer::Open(nullable.Child(2).Child(1), count, info, work));
    if (validity->bits() != 1) return Corrupt("the validity of a page is no bitmap");
    return nullable.Child(2).Child(2);
  }

  Status OpenIntegers(const Message& encoding, int64_t count, const PageInfo& info,
                      Workspace& work) {
    ARROW_ASSIGN_OR_RAISE(const Message flat, UnwrapNulls(encoding, count, info, work));
    if (nulls_.back().all) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(integers_, FlatBuffer::Open(flat, count, info, work));
    const int64_t bits = integers_.bits();
    if (bits == 64 || (choice_ == kDictionaryArray && (bits == 8 || bits == 16 || bits == 32))) {
      return Status::OK();
    }
    return Corrupt("a page claims offsets or indices of ", bits, " bits");
  }

  // Our dictionaries hold no nulls, so `codes_` says what each index stands for.
  Status ReadDictionary(const Message& body, const PageInfo& info, const Leaf& leaf,
                        Workspace& work) {
    const int64_t count = body.Number(3);
    if (count < 0 || count > std::min(kMaxEntries, (info.StoredBytes() + 1) * 1024)) {
      return Corrupt("a dictionary claims ", count, " entries");
    }
    Entries entries(leaf, 0);
    if (count > 0) {
      ArrayPage items;
      ARROW_RETURN_NOT_OK(items.Open(body.Child(2), count, info, leaf, true, work));
      ARROW_RETURN_NOT_OK(items.Read({0, count}, work, entries));
    }
    std::vector<uint8_t>& is_null = entries.levels().definitions;
    is_null.resize(count);
    std::vector<uint32_t> kept;
    if (!leaf.categorical) codes_.push_back(kNullCode);
    for (uint32_t i = 0; i < count; ++i) {
      codes_.push_back(is_null[i] ? kNullCode : static_cast<uint32_t>(kept.size()));
      if (!is_null[i]) kept.push_back(i);
    }
    format::ValueBuffer values(leaf.item_width(), std::ssize(kept));
    ARROW_ASSIGN_OR_RAISE(const format::ValueBuffer* const all, entries.Items());
    if (!kept.empty()) ARROW_RETURN_NOT_OK(values.AppendEntries(*all, kept));
    ARROW_ASSIGN_OR_RAISE(dictionary, Dictionary::Make(std::move(values), leaf));
    row_bytes = 4 + dictionary->likely_bytes;
    memory_bytes += dictionary->values.memory_bytes() + (4 * count);
    return Status::OK();
  }

  // `valid` is empty if all are. Sets it to `count` times `value`, unless it has them.
  static Status Fill(format::ValueBuffer& valid, int64_t count, uint8_t value) {
    if (valid.count() > 0) return Status::OK();
    ARROW_RETURN_NOT_OK(valid.Reserve(count, count));
    std::memset(valid.data(), value, count);
    valid.Commit(count, count);
    return Status::OK();
  }

  static Status MarkNulls(const format::ValueBuffer& valid, size_t depth, int64_t first,
                          Entries& out) {
    const Bytes flags(valid.data(), valid.count());
    if (std::ranges::find(flags, 0) == flags.end()) return Status::OK();
    if (depth > 0) {
      ARROW_ASSIGN_OR_RAISE(const auto bits, format::PackBits(flags));
      return out.SetItemValidity(depth - 1, first, bits->data(), 0, valid.count());
    }
    std::vector<uint8_t>& definitions = out.levels().definitions;
    definitions.resize(first + valid.count());
    std::ranges::transform(flags, definitions.begin() + first,
                           [](uint8_t flag) { return flag ^ 1; });
    return Status::OK();
  }

  Status AppendItems(const Rows& rows, Workspace& work, format::ValueBuffer& valid,
                     Entries& out) const {
    const int64_t factor = nulls_.back().factor;
    if (nulls_.back().all || choice_ == kStructArray) {
      ARROW_RETURN_NOT_OK(out.AppendBlanks(rows.count));
      return Fill(valid, rows.count * factor, nulls_.back().all ? 0 : 1);
    }
    if (choice_ == kDictionaryArray) return AppendCodes(rows, work, valid, out);
    ARROW_ASSIGN_OR_RAISE(format::ValueBuffer* const items, out.Items());
    if (choice_ == kFlatArray) return values_.Append(rows, factor, work, *items);
    ARROW_RETURN_NOT_OK(Fill(valid, rows.count * factor, 1));
    std::vector<io::ByteRange> extents;
    ARROW_RETURN_NOT_OK(ReadExtents(rows, work, valid.data(), extents));
    return choice_ == kListArray ? AppendLists(extents, *items)
                                 : AppendStrings(extents, work, *items);
  }

  Status AppendCodes(const Rows& rows, Workspace& work, format::ValueBuffer& valid,
                     Entries& out) const {
    format::ValueBuffer indices(static_cast<int>(integers_.bits() / 8), rows.count);
    ARROW_RETURN_NOT_OK(integers_.Append(rows, 1, work, indices));
    ARROW_RETURN_NOT_OK(Fill(valid, rows.count, 1));
    ARROW_ASSIGN_OR_RAISE(uint32_t* const codes, out.RoomForCodes(dictionary, rows.count));
    ToCodes(indices.data(), indices.width(), rows.count, codes);
    uint8_t* const flags = valid.data();
    for (int64_t i = 0; i < rows.count; ++i) {
      if (flags[i] && codes[i] >= codes_.size())
        return Corrupt("an index lies beyond its dictionary");
      flags[i] = flags[i] && codes_[codes[i]] != kNullCode;
      codes[i] = flags[i] ? codes_[codes[i]] : 0;
    }
    if (dictionary->values.count() == 0) return out.AppendBlanks(rows.count);
    return out.CommitCodes(rows.count, 0);
  }

  // The bytes of each string, or the items of each list. The page has only where each ends, with
  // `null_adjustment_` added for a null.
  Status ReadExtents(const Rows& rows, Workspace& work, uint8_t* valid,
                     std::vector<io::ByteRange>& extents) const {
    const int64_t factor = nulls_.back().factor;
    work.ranges.clear();
    ARROW_RETURN_NOT_OK(ForEachRun(rows, [&](int64_t first, int64_t count) {
      const int64_t from = std::max<int64_t>((first * factor) - 1, 0);
      integers_.AddRange(from * 8, (((first + count) * factor) - from) * 8, work.ranges);
      return Status::OK();
    }));
    extents.reserve(rows.count * factor);
    return integers_.ReadEach(work.ranges, work, [&](size_t run, Bytes ends) {
      uint64_t begin = 0;
      for (size_t at = 0; at < ends.size(); at += 8) {
        const auto stored = Load<uint64_t>(&ends[at]);
        const bool null = null_adjustment_ > 0 && stored >= null_adjustment_;
        const uint64_t end = null ? stored - null_adjustment_ : stored;
        if (end < begin || std::cmp_greater(end, num_items_)) {
          return Corrupt("the offsets of a page are corrupt");
        }
        if (at > 0 || (run == 0 && rows[0] == 0)) {
          if (null) valid[extents.size()] = 0;
          extents.push_back({static_cast<int64_t>(begin), static_cast<int64_t>(end - begin)});
        }
        begin = end;
      }
      return Status::OK();
    });
  }

  Status AppendLists(std::vector<io::ByteRange>& extents, format::ValueBuffer& out) const {
    for (io::ByteRange& extent : extents) extent.offset += first_item_;
    return out.AppendFixed(reinterpret_cast<const uint8_t*>(extents.data()),
                           {0, std::ssize(extents)});
  }

  Status AppendStrings(std::span<const io::ByteRange> extents, Workspace& work,
                       format::ValueBuffer& out) const {
    work.ranges.clear();
    int64_t bytes = 0;
    int64_t last_end = -1;
    for (const io::ByteRange& extent : extents) {
      if (extent.offset < last_end) return Corrupt("the offsets of a page are corrupt");
      if (extent.offset > last_end) values_.AddRange(extent.offset, 0, work.ranges);
      work.ranges.back().length += extent.length;
      bytes += extent.length;
      last_end = extent.end();
    }
    ARROW_RETURN_NOT_OK(out.Reserve(std::ssize(extents), bytes));
    ARROW_RETURN_NOT_OK(values_.Copy(work.ranges, work, out.data() + out.bytes()));
    int32_t* ends = out.offsets() + out.count();
    for (const io::ByteRange& extent : extents) {
      ends[1] = ends[0] + static_cast<int32_t>(extent.length);
      ++ends;
    }
    out.Commit(std::ssize(extents), bytes);
    return Status::OK();
  }

  std::vector<Nulls> nulls_;  // It ends early at a depth where all is null.
  int choice_ = 0;            // The encoding of the items.
  FlatBuffer values_;
  FlatBuffer integers_;  // Offsets, or indices into the dictionary.
  uint64_t null_adjustment_ = 0;
  int64_t first_item_ = 0;
  int64_t num_items_ = 0;
  std::vector<uint32_t> codes_;
};

}  // namespace

OpenedPage OpenArrayPage(const Message& encoding, const PageInfo& info, const Leaf& leaf,
                         Workspace& work) {
  auto page = std::make_shared<ArrayPage>();
  ARROW_RETURN_NOT_OK(page->Open(encoding, info.num_rows, info, leaf, false, work));
  return page;
}

const Leaf& ListRangesLeaf() {
  static const Leaf kLeaf{.item_type = arrow::fixed_size_binary(sizeof(io::ByteRange)),
                          .item_bits = 8 * sizeof(io::ByteRange),
                          .layers = "i"};
  return kLeaf;
}

}  // namespace skipstone::lance
