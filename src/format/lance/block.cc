#include "format/lance/block.h"

#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"
#include "format/byte_streams.h"
#include "format/lance/bit_packing.h"
#include "format/lance/size_limits.h"

namespace skipstone::lance {
namespace {

using arrow::bit_util::BytesForBits;
using format::ValueBuffer;

Status TooFewBytes() { return Corrupt("a buffer is too short for its values"); }

// Calls `body` with a zero of the unsigned type that has `bits` bits.
template <typename Body>
auto WithWord(int bits, const Body& body) {
  if (bits == 64) return body(uint64_t{0});
  if (bits == 32) return body(uint32_t{0});
  if (bits == 16) return body(uint16_t{0});
  return body(uint8_t{0});
}

template <typename Word>
void Store(uint8_t* out, int64_t index, Word value) {
  std::memcpy(out + (index * sizeof value), &value, sizeof value);
}

template <typename Word>
Word LoadAt(const uint8_t* from, int64_t index) {
  return Load<Word>(from + (index * sizeof(Word)));
}

template <typename Word>
void CopyRuns(const uint8_t* values, const uint8_t* lengths, int length_width, const Rows picks,
              uint8_t* out) {
  int64_t run_end = 0;
  for (int64_t run = 0, i = 0; i < picks.count; ++run) {
    run_end += length_width == 1 ? lengths[run]
                                 : LoadUnsigned(lengths + (run * length_width), length_width);
    const auto value = LoadAt<Word>(values, run);
    if (picks.dense()) {
      for (const int64_t end = picks.CountBelow(run_end); i < end; ++i) Store(out, i, value);
    } else {
      for (; i < picks.count && picks[i] < run_end; ++i) Store(out, i, value);
    }
  }
}

template <typename Offset>
Status AppendPickedStrings(const uint8_t* offsets, Bytes data, const Rows picks, ValueBuffer& out) {
  const auto at = [offsets](int64_t i) { return LoadAt<Offset>(offsets, i); };
  const auto corrupt = [] { return Corrupt("the offsets of its strings are corrupt"); };
  uint64_t bytes = 0;
  bool sound = true;
  if (picks.dense()) {
    Offset descents = 0;
    for (int64_t i = picks.base; i < picks.base + picks.count; ++i) descents |= at(i + 1) < at(i);
    sound = descents == 0 && at(picks.base + picks.count) <= data.size();
    bytes = at(picks.base + picks.count) - at(picks.base);
  } else {
    for (int64_t i = 0; i < picks.count; ++i) {
      sound &= at(picks[i]) <= at(picks[i] + 1) && at(picks[i] + 1) <= data.size();
      bytes += at(picks[i] + 1) - at(picks[i]);
    }
  }
  if (!sound) return corrupt();
  ARROW_RETURN_NOT_OK(out.Reserve(picks.count, static_cast<int64_t>(bytes)));

  uint8_t* const to = out.data();
  int32_t* const ends = out.offsets() + out.count() + 1;
  auto end = static_cast<int32_t>(out.bytes());
  if (picks.dense()) {
    const Offset first = at(picks.base);
    std::memcpy(to + end, data.data() + first, bytes);
    for (int64_t i = 0; i < picks.count; ++i) {
      ends[i] = end + static_cast<int32_t>(at(picks.base + i + 1) - first);
    }
  } else {
    for (int64_t i = 0; i < picks.count; ++i) {
      const Offset start = at(picks[i]);
      const Offset size = at(picks[i] + 1) - start;
      CopyPadded(to + end, data.data() + start, size);
      ends[i] = end += static_cast<int32_t>(size);
    }
  }
  out.Commit(picks.count, static_cast<int64_t>(bytes));
  return Status::OK();
}

}  // namespace

Status AppendBits(const uint8_t* bits, int64_t first, int64_t count, ValueBuffer& out) {
  ARROW_RETURN_NOT_OK(out.Reserve(count, count));
  uint8_t* const bytes = out.data() + out.bytes();
  for (int64_t done = 0; done < count; done += 8) {
    const uint64_t eight = (Load<uint16_t>(bits + ((first + done) / 8)) >> (first % 8)) & 0xFF;
    // Byte i keeps bit i, and the sum carries that into its top bit.
    const uint64_t apart = (eight * 0x0101010101010101ULL) & 0x8040201008040201ULL;
    Store(bytes, done / 8, ((apart + 0x7F7F7F7F7F7F7F7FULL) >> 7) & 0x0101010101010101ULL);
  }
  out.Commit(count, count);
  return Status::OK();
}

Status AppendString(Bytes string, ValueBuffer& out) {
  ARROW_RETURN_NOT_OK(out.Reserve(1, std::ssize(string)));
  std::ranges::copy(string, out.data() + out.bytes());
  out.Commit(1, std::ssize(string));
  out.offsets()[out.count()] = static_cast<int32_t>(out.bytes());
  return Status::OK();
}

void ToCodes(const uint8_t* integers, int width, int64_t count, uint32_t* out) {
  WithWord(8 * width, [=]<typename Word>(Word) {
    for (int64_t i = 0; i < count; ++i) {
      out[i] = static_cast<uint32_t>(std::min<uint64_t>(LoadAt<Word>(integers, i), UINT32_MAX));
    }
  });
}

Status Block::OpenChunk(const Encoding& encoding, std::span<const Bytes> buffers, int64_t count) {
  encoding_ = &encoding;
  count_ = count;
  const auto bitmaps =
      std::ranges::count(encoding.lists, true, &Encoding::FixedSizeList::has_validity);
  if (std::ssize(buffers) != bitmaps + (encoding.kind == Encoding::Kind::kRuns ? 2 : 1)) {
    return Corrupt("a chunk has ", buffers.size(), " buffers, which its encoding cannot have");
  }
  ARROW_ASSIGN_OR_RAISE(data_, Decompress(encoding.codec, buffers[0], decompressed_));
  validity_.clear();
  size_t next = 1;
  for (const Encoding::FixedSizeList& list : encoding.lists) {
    validity_.push_back(list.has_validity ? std::exchange(data_, buffers[next++]) : Bytes());
  }
  index_ = encoding.kind == Encoding::Kind::kRuns ? buffers[1] : data_;
  return Check();
}

Status Block::OpenWhole(const Encoding& encoding, Bytes buffer, int64_t count, int64_t vouched) {
  encoding_ = &encoding;
  count_ = count;
  if (!encoding.lists.empty()) return Unsupported("a dictionary of fixed-size lists");
  validity_.clear();
  ARROW_ASSIGN_OR_RAISE(data_, Decompress(encoding.codec, buffer, decompressed_));
  const int64_t size = std::ssize(data_);
  if (encoding.kind == Encoding::Kind::kRuns) {
    if (data_.size() < 8 || Load<uint64_t>(data_.data()) > data_.size() - 8) return TooFewBytes();
    index_ = data_.subspan(8 + Load<uint64_t>(data_.data()));
    data_ = data_.subspan(8, data_.size() - 8 - index_.size());
  } else if (encoding.kind == Encoding::Kind::kVariable) {
    // The header ends with the position of the bytes. Old files have a count before that.
    const size_t width = encoding.bits / 8;
    if (data_.size() < 4 || data_[0] != encoding.bits) return Corrupt("its dictionary is corrupt");
    const size_t header = (2 * width) + (Load<uint32_t>(data_.data()) > UINT8_MAX ? 1 : 0);
    if (data_.size() < header) return TooFewBytes();
    const uint64_t start = LoadUnsigned(&data_[header - width], static_cast<int>(width));
    if (start < header || start > data_.size()) return TooFewBytes();
    index_ = data_.subspan(header, start - header);
    data_ = data_.subspan(start);
  }
  ARROW_RETURN_NOT_OK(Check());
  if (count_ - vouched <= kFreeEntries + (size * kMaxEntriesPerByte)) return Status::OK();
  return Corrupt("a buffer of ", size, " bytes claims ", count_, " values");
}

Status Block::Check() {
  const Encoding& encoding = *encoding_;
  if (count_ < 0 || count_ > kMaxEntries / encoding.items_per_value()) {
    return Corrupt("a buffer claims ", count_, " values");
  }
  for (size_t i = 0; i < validity_.size(); ++i) {
    const int64_t bits = encoding.lists[i].has_validity ? count_ * encoding.lists[i].items : 0;
    if (std::ssize(validity_[i]) < BytesForBits(bits)) return TooFewBytes();
  }
  const int width = encoding.bits / 8;
  int64_t needed = 0;
  switch (encoding.kind) {
    case Encoding::Kind::kNullItems:
      break;
    case Encoding::Kind::kFlat:
    case Encoding::Kind::kByteStreamSplit:
      needed = BytesForBits(count_ * encoding.items_per_value() * encoding.bits);
      break;
    case Encoding::Kind::kVariable:
      if (std::ssize(index_) < (count_ + 1) * width) return TooFewBytes();
      break;
    case Encoding::Kind::kInlinePacked: {
      if (count_ == 0) break;
      if (std::ssize(data_) < width || count_ > kPackedGroup) return TooFewBytes();
      const uint64_t packed_bits = LoadUnsigned(data_.data(), width);
      data_ = data_.subspan(width);
      packed_bits_ = static_cast<int>(std::min<uint64_t>(packed_bits, UINT8_MAX));
      if (packed_bits_ > encoding.bits || std::ssize(data_) != PackedGroupBytes(packed_bits_)) {
        return Corrupt("a buffer of ", data_.size(), " bytes claims values of ", packed_bits,
                       " bits");
      }
      break;
    }
    case Encoding::Kind::kPacked: {
      packed_bits_ = encoding.packed_bits;
      needed = count_ / kPackedGroup * PackedGroupBytes(packed_bits_);
      const int64_t unpacked_tail = count_ % kPackedGroup * width;
      if (unpacked_tail > 0 && std::ssize(data_) != needed + unpacked_tail) {
        needed += PackedGroupBytes(packed_bits_);
      }
      break;
    }
    case Encoding::Kind::kRuns: {
      const int64_t runs = std::ssize(index_) / (encoding.packed_bits / 8);
      needed = runs * width;
      const int64_t total = WithWord(encoding.packed_bits, [&]<typename Word>(Word) {
        int64_t sum = 0;
        for (int64_t run = 0; run < runs; ++run) sum += LoadAt<Word>(index_.data(), run);
        return sum;
      });
      if (total < count_ || total > kMaxEntries) {
        return Corrupt("a buffer has runs of ", total, " values in place of ", count_);
      }
      count_ = total;
      break;
    }
  }
  return std::ssize(data_) < needed ? TooFewBytes() : Status::OK();
}

void Block::CopyPacked(const Rows& picks, uint8_t* out) const {
  const int width = encoding_->bits / 8;
  for (Rows rest = picks; rest.count > 0;) {
    const int64_t first = rest[0] / kPackedGroup * kPackedGroup;
    const Rows here = rest.Slice(0, rest.CountBelow(first + kPackedGroup)).From(first);
    const Bytes group = data_.subspan(first / kPackedGroup * PackedGroupBytes(packed_bits_));
    // A last group is left unpacked if that is no larger.
    if (encoding_->kind == Encoding::Kind::kPacked && count_ - first < kPackedGroup &&
        std::ssize(group) == (count_ - first) * width) {
      for (int64_t i = 0; i < here.count; ++i) {
        std::memcpy(out + (i * width), &group[here[i] * width], width);
      }
    } else {
      Unpack(group.data(), encoding_->bits, packed_bits_, here, out);
    }
    out += here.count * width;
    rest = rest.Slice(here.count, rest.count - here.count);
  }
}

void Block::Copy(const Rows& picks, uint8_t* out) const {
  const Encoding::Kind kind = encoding_->kind;
  if (kind == Encoding::Kind::kPacked || kind == Encoding::Kind::kInlinePacked) {
    return CopyPacked(picks, out);
  }
  if (kind == Encoding::Kind::kByteStreamSplit) {
    return format::JoinByteStreams(data_.data(), count_, encoding_->bits / 8, picks, out);
  }
  WithWord(encoding_->bits, [&, data = data_.data()]<typename Word>(Word) {
    if (kind == Encoding::Kind::kRuns) {
      return CopyRuns<Word>(data, index_.data(), encoding_->packed_bits / 8, picks, out);
    }
    for (int64_t i = 0; i < picks.count; ++i) Store(out, i, LoadAt<Word>(data, picks[i]));
  });
}

Status Block::CopyCodes(const Rows& picks, uint32_t* out) {
  const int width = encoding_->bits / 8;
  if (width == sizeof *out) {
    Copy(picks, reinterpret_cast<uint8_t*>(out));
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(uint8_t* const integers, narrow_.Get(picks.count * width));
  Copy(picks, integers);
  ToCodes(integers, width, picks.count, out);
  return Status::OK();
}

Rows Block::Sift(const Rows& picks, WordRange range) {
  if (encoding_->kind != Encoding::Kind::kInlinePacked) return picks;
  const auto count = FindPacked(data_.data(), encoding_->bits, packed_bits_, range, sifted_);
  if (!count) return picks;
  const Rows found{0, *count, sifted_.data()};
  const int64_t before = found.CountBelow(picks.base);
  return found.Slice(before, found.CountBelow(picks.base + picks.count) - before);
}

Status Block::AppendStrings(const Rows& picks, ValueBuffer& out) const {
  return encoding_->bits == 32 ? AppendPickedStrings<uint32_t>(index_.data(), data_, picks, out)
                               : AppendPickedStrings<uint64_t>(index_.data(), data_, picks, out);
}

Status Block::AppendItems(const Rows& picks, ValueBuffer& out) {
  if (picks.count == 0) return Status::OK();
  if (encoding_->fsst) {
    coded_.Commit(-coded_.count(), -coded_.bytes());
    ARROW_RETURN_NOT_OK(AppendStrings(picks, coded_));
    return encoding_->fsst->Expand(coded_, out);
  }
  if (encoding_->kind == Encoding::Kind::kVariable) return AppendStrings(picks, out);
  if (encoding_->kind != Encoding::Kind::kFlat) {
    ARROW_RETURN_NOT_OK(out.Reserve(picks.count, picks.count * out.width()));
    Copy(picks, out.data() + out.bytes());
    out.Commit(picks.count, picks.count * out.width());
    return Status::OK();
  }
  const int64_t items = encoding_->items_per_value();
  if (items == 1 && encoding_->bits > 1) return out.AppendFixed(data_.data(), picks);
  return ForEachRun(picks, [&](int64_t first, int64_t count) {
    return encoding_->bits == 1 ? AppendBits(data_.data(), first * items, count * items, out)
                                : out.AppendFixed(data_.data(), {first * items, count * items});
  });
}

Status Block::Append(const Rows& picks, Entries& out) {
  const bool null_items = encoding_->kind == Encoding::Kind::kNullItems;
  for (size_t depth = 0; depth < validity_.size(); ++depth) {
    const bool all_null = null_items && depth + 1 == validity_.size();
    if (!all_null && !encoding_->lists[depth].has_validity) continue;
    const int64_t items = encoding_->lists[depth].items;
    const uint8_t* const bits = all_null ? nullptr : validity_[depth].data();
    int64_t value = out.num_values();
    ARROW_RETURN_NOT_OK(ForEachRun(picks, [&](int64_t first, int64_t count) {
      return out.SetItemValidity(depth, std::exchange(value, value + count) * items, bits,
                                 first * items, count * items);
    }));
  }
  if (null_items) return out.AppendBlanks(picks.count);
  ARROW_ASSIGN_OR_RAISE(ValueBuffer* const items, out.Items());
  return AppendItems(picks, *items);
}

}  // namespace skipstone::lance
