// The layout for a page with at most one value other than null. It stores only levels.
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "format/lance/page.h"
#include "format/lance/size_limits.h"

namespace skipstone::lance {
namespace {

// A value buffer has a count and the sizes of one value's Arrow buffers, and then those. Of them
// this gives the last, cut to the string's offsets if there are two.
Result<Bytes> ValueInBuffer(Bytes buffer, const Leaf& leaf) {
  const auto corrupt = [] { return Corrupt("the value of a constant page is corrupt"); };
  const size_t count = leaf.item_bits == Leaf::kVariableBits ? 2 : 1;
  const size_t header = 4 + (4 * count);
  if (buffer.size() < header || Load<uint32_t>(buffer.data()) != count) return corrupt();
  const size_t first_size = Load<uint32_t>(&buffer[4]);
  if (first_size > buffer.size() - header) return corrupt();
  const Bytes first = buffer.subspan(header, first_size);
  if (count == 1) return first;
  const Bytes bytes = buffer.subspan(header + first_size);
  const int width = arrow::is_large_binary_like(leaf.item_type->id()) ? 8 : 4;
  if (std::ssize(first) < 2 * width) return corrupt();
  const uint64_t begin = LoadUnsigned(first.data(), width);
  const uint64_t end = LoadUnsigned(&first[width], width);
  if (begin > end || end > bytes.size()) return corrupt();
  return bytes.subspan(begin, end - begin);
}

// The value is the one entry of its dictionary. It has none if every value is null.
class ConstantPage final : public Page {
 public:
  Status Open(const Message& layout, const PageInfo& info, const Leaf& leaf, Workspace& work) {
    const size_t buffers = info.buffers.size();
    if (buffers > 3) return Corrupt("a constant page has ", buffers, " buffers");
    if (layout.Has(6)) {
      const std::string_view value = layout.Text(6);
      ARROW_RETURN_NOT_OK(
          SetValue({reinterpret_cast<const uint8_t*>(value.data()), value.size()}, leaf));
    } else if (buffers % 2 == 1) {
      ARROW_ASSIGN_OR_RAISE(const Bytes buffer, work.source.Read(info.buffers[0]));
      ARROW_ASSIGN_OR_RAISE(const Bytes value, ValueInBuffer(buffer, leaf));
      ARROW_RETURN_NOT_OK(SetValue(value, leaf));
    }
    row_bytes =
        dictionary ? dictionary->likely_bytes + 4 : leaf.item_width() * leaf.items_per_value;
    memory_bytes += dictionary ? dictionary->values.memory_bytes() : 0;

    const io::ByteRange rep = buffers >= 2 ? info.buffers[buffers - 2] : io::ByteRange();
    const io::ByteRange def = buffers >= 2 ? info.buffers[buffers - 1] : io::ByteRange();
    if ((rep.length > 0) != (leaf.num_lists() > 0)) return Corrupt("a page's levels are missing");
    if (rep.length == 0 && def.length == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(def_map_, LevelMap::Make(layout.Numbers(5), leaf));
    if (rep.length == 0 && !layout.Has(8)) {
      raw_definitions_ = def;
      return def.length / 2 == info.num_rows ? Status::OK() : Mismatch();
    }
    ARROW_RETURN_NOT_OK(ReadLevels(layout, 7, rep, LevelMap::Identity(leaf.num_lists()),
                                   info.num_rows, work, levels_.repetitions));
    const int64_t entries = std::max<int64_t>(info.num_rows, std::ssize(levels_.repetitions));
    ARROW_RETURN_NOT_OK(ReadLevels(layout, 8, def, def_map_, entries, work, levels_.definitions));
    return FindRows(info.num_rows, leaf);
  }

  Status Read(const Rows& rows, Workspace& work, Entries& out) const override {
    Levels& levels = out.levels();
    const int64_t first_entry = levels.count;
    ARROW_RETURN_NOT_OK(AppendLevels(rows, work, levels));
    if (levels.count > kMaxEntries) return TooManyItems();

    const Leaf& leaf = out.leaf();
    if (!dictionary && leaf.item_type->id() != arrow::Type::STRUCT) {
      levels.definitions.resize(levels.count);
      std::replace(levels.definitions.begin() + first_entry, levels.definitions.end(), 0, 1);
    }
    const auto known = std::span(levels.definitions)
                           .subspan(std::min<size_t>(first_entry, levels.definitions.size()));
    const int64_t count =
        levels.count - first_entry -
        std::ranges::count_if(
            known, [hidden = leaf.HiddenFrom(0)](uint8_t level) { return level >= hidden; });
    if (!dictionary) return out.AppendBlanks(count);
    ARROW_ASSIGN_OR_RAISE(uint32_t* const codes, out.RoomForCodes(dictionary, count));
    std::fill_n(codes, count, 0);
    return out.CommitCodes(count, first_entry);
  }

 private:
  static Status Mismatch() { return Corrupt("the levels of a page do not match its rows"); }

  Status SetValue(Bytes value, const Leaf& leaf) {
    if (!leaf.list_sizes.empty()) return Unsupported("a constant fixed-size list");
    format::ValueBuffer values(leaf.item_width(), 1);
    if (leaf.item_bits == Leaf::kVariableBits) {
      ARROW_RETURN_NOT_OK(AppendString(value, values));
    } else if (leaf.item_bits == 0 || std::ssize(value) != leaf.item_width()) {
      return Corrupt("the value of a constant page is not of its type, ", *leaf.item_type);
    } else {
      ARROW_RETURN_NOT_OK(values.AppendFixed(value.data(), {0, 1}));
      if (leaf.item_bits == 1) values.data()[0] &= 1;
    }
    return Dictionary::Make(std::move(values), leaf).Value(&dictionary);
  }

  // `field` of the layout has their encoding, and the second after it their count. There must
  // be at least `fewest`.
  static Status ReadLevels(const Message& layout, int field, io::ByteRange range,
                           const LevelMap& map, int64_t fewest, Workspace& work,
                           std::vector<uint8_t>& out) {
    if (range.length == 0) return Status::OK();
    Encoding encoding{.bits = 16};
    int64_t count = range.length / 2;
    if (layout.Has(field)) {
      ARROW_ASSIGN_OR_RAISE(encoding, Encoding::Parse(layout.Child(field)));
      ARROW_RETURN_NOT_OK(encoding.CheckHoldsIntegers(16, 16));
      count = layout.Number(field + 2);
    }
    ARROW_ASSIGN_OR_RAISE(const Bytes bytes, work.source.Read(range));
    ARROW_RETURN_NOT_OK(work.levels.OpenWhole(encoding, bytes, count, fewest));
    return count > 0 && count >= fewest ? map.Decode({0, count}, work, out).status() : Mismatch();
  }

  Status FindRows(int64_t num_rows, const Leaf& leaf) {
    const std::vector<uint8_t>& repetitions = levels_.repetitions;
    levels_.count = repetitions.empty() ? num_rows : std::ssize(repetitions);
    if (!levels_.definitions.empty() && std::ssize(levels_.definitions) != levels_.count) {
      return Mismatch();
    }
    memory_bytes += 2 * levels_.count;
    if (repetitions.empty()) return Status::OK();
    const int row_start = leaf.num_lists();
    for (int32_t i = 0; i < levels_.count; ++i) {
      if (repetitions[i] == row_start) row_starts_.push_back(i);
    }
    if (std::ssize(row_starts_) != num_rows || row_starts_[0] != 0) return Mismatch();
    row_starts_.push_back(static_cast<int32_t>(levels_.count));
    memory_bytes += 4 * num_rows;
    row_bytes = (row_bytes + 2) * (levels_.count / num_rows);
    return Status::OK();
  }

  Status AppendLevels(const Rows& rows, Workspace& work, Levels& out) const {
    const uint8_t* definitions = levels_.definitions.empty() ? nullptr : levels_.definitions.data();
    if (!row_starts_.empty()) {
      return ForEachRun(rows, [&](int64_t first, int64_t count) {
        out.Append(levels_.repetitions.data(), definitions,
                   {row_starts_[first], row_starts_[first + count] - row_starts_[first]});
        return Status::OK();
      });
    }
    if (raw_definitions_.length == 0) {
      out.Append(nullptr, definitions, rows);
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(uint8_t* const raw, work.scratch.Get(2 * rows.count));
    ARROW_RETURN_NOT_OK(CopyFixedRows(raw_definitions_, 2, rows, work, raw));
    ARROW_ASSIGN_OR_RAISE(definitions, def_map_.Translate(raw, rows.count, work.definitions));
    out.Append(nullptr, definitions, {0, rows.count});
    return Status::OK();
  }

  LevelMap def_map_;
  // Levels are left in the file if a row's can be found there, and otherwise kept.
  io::ByteRange raw_definitions_;
  Levels levels_;
  std::vector<int32_t> row_starts_;
};

}  // namespace

OpenedPage OpenConstant(const Message& layout, const PageInfo& info, const Leaf& leaf,
                        Workspace& work) {
  auto page = std::make_shared<ConstantPage>();
  ARROW_RETURN_NOT_OK(page->Open(layout, info, leaf, work));
  return page;
}

}  // namespace skipstone::lance
