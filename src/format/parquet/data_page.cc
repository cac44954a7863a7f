#include "format/parquet/data_page.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/bytes.h"
#include "format/parquet/file_schema.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/transcode.h"

namespace skipstone::parquet {
namespace {

SKIPSTONE_VECTORIZED int64_t CountAtLeast(const uint8_t* levels, int64_t count, uint8_t level) {
  uint32_t found = 0;
  for (int64_t i = 0; i < count; ++i) found += levels[i] >= level;
  return found;
}

// Without a branch for each level, since where a short list ends is close to random. Eight levels
// without a zero are stepped over at once. REQUIRES: 8 more levels can be read.
void FindZeros(const uint8_t* levels, int64_t count, std::vector<int32_t>& out) {
  constexpr uint64_t kLowBits = 0x7F7F7F7F7F7F7F7FULL;
  const int64_t zeros = count - CountAtLeast(levels, count, 1);
  out.resize(zeros + 8);
  int32_t* next = out.data();
  for (int32_t at = 0; at < count; at += 8) {
    const auto word = Load<uint64_t>(levels + at);
    if (~(((word & kLowBits) + kLowBits) | word | kLowBits) == 0) continue;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      *next = at + i;
      next += static_cast<uint8_t>(word >> (8 * i)) == 0;
    }
  }
  out.resize(zeros);
}

}  // namespace

DataPage::DataPage(const ::parquet::ColumnDescriptor& column, int codec, bool always_compressed)
    : column_(column),
      max_definition_(column.max_definition_level()),
      codec_(codec),
      always_compressed_(always_compressed),
      values_(column) {}

Status DataPage::Open(StoredPage page, bool stops_early) {
  const PageHeader& header = page.header;
  stored_ = page.bytes;
  const int64_t level_bytes =
      header.type == kDataPageV2 ? header.repetition_bytes + header.definition_bytes : 0;
  const bool compressed = header.type != kDataPageV2 || header.compressed || always_compressed_;
  body_.Reset(compressed ? codec_ : kUncompressed, stored_.subspan(level_bytes),
              std::move(page.owner), header.uncompressed_bytes - level_bytes, stops_early);
  values_start_ = 0;
  num_entries_ = header.num_values;
  counted_entries_ = counted_values_ = 0;
  num_definitions_ = 0;

  if (column_.max_repetition_level() > 0) {
    ARROW_ASSIGN_OR_RAISE(const size_t decoded, ReadLevels(header, true, repetitions_));
    if (std::cmp_equal(decoded, num_entries_)) {
      FindZeros(repetitions_.data(), num_entries_, row_starts_);
      row_starts_.push_back(static_cast<int32_t>(num_entries_));
    }
  }

  int64_t num_values = num_entries_;
  if (max_definition_ > 0) {
    ARROW_ASSIGN_OR_RAISE(num_definitions_, ReadLevels(header, false, definitions_));
    if (num_definitions_ > 0) {
      num_values = CountAtLeast(definitions_.data(), num_entries_, max_definition_);
    }
    if (num_values == num_entries_) num_definitions_ = 0;
  } else {
    ARROW_RETURN_NOT_OK(CheckHasNoLevels(header));
  }
  values_.Reset(body_, values_start_, header.encoding, num_values);
  return Status::OK();
}

// One bit turns an optional column into a required one, and if it has no nulls the footer may not
// show it. Its pages then start with a run of levels, which would be taken for values.
Status DataPage::CheckHasNoLevels(const PageHeader& header) {
  constexpr int64_t kLongestRun = 6;
  if (header.type != kDataPageV1 || body_.size() <= 4) return Status::OK();
  ARROW_RETURN_NOT_OK(body_.Need(std::min(body_.size(), 4 + kLongestRun)));
  const int64_t run = Load<uint32_t>(body_.data());
  if (run < 2 || run > std::min(kLongestRun, body_.size() - 4)) return Status::OK();
  // Codes never start like that, and plain values that do would leave no bytes over.
  const int64_t width = PhysicalWidth(column_);
  const bool cannot_be_values =
      IsDictionaryEncoding(header.encoding) ||
      (header.encoding == kPlain && width > 0 && body_.size() == 4 + run + (num_entries_ * width));
  HybridReader levels({body_.data() + 4, static_cast<size_t>(run)}, 1);
  if (!cannot_be_values || !levels.StartsWithRun(1, num_entries_)) return Status::OK();
  return Corrupt("a page has the levels of an optional column, and the schema makes it required");
}

Result<size_t> DataPage::ReadLevels(const PageHeader& header, bool repetitions,
                                    std::vector<uint8_t>& out) {
  if (num_entries_ == 0) return 0;
  const int max_level = repetitions ? column_.max_repetition_level() : max_definition_;
  const auto bit_width = static_cast<int>(std::bit_width(static_cast<unsigned>(max_level)));
  const int64_t encoding = repetitions ? header.repetition_encoding : header.definition_encoding;

  std::span<const uint8_t> input;
  if (header.type == kDataPageV2) {
    input = stored_.subspan(repetitions ? 0 : header.repetition_bytes,
                            repetitions ? header.repetition_bytes : header.definition_bytes);
  } else {
    int64_t bytes = ((num_entries_ * bit_width) + 7) / 8;
    if (encoding == kRle) {
      ARROW_RETURN_NOT_OK(body_.Need(values_start_ + 4));
      bytes = Load<uint32_t>(body_.data() + values_start_);
      values_start_ += 4;
    } else if (encoding != kBitPacked) {
      return Corrupt("a page's levels have an unknown encoding (number ", encoding, ")");
    }
    ARROW_RETURN_NOT_OK(body_.Need(values_start_ + bytes));
    input = {body_.data() + values_start_, static_cast<size_t>(bytes)};
    values_start_ += bytes;
  }

  const bool hybrid = header.type == kDataPageV2 || encoding == kRle;
  HybridReader reader(input, bit_width);
  if (hybrid && !repetitions && reader.StartsWithRun(max_level, num_entries_)) return 0;
  if (repetitions) {
    if (hybrid && !stored_repetitions_.empty() && row_starts_.back() == num_entries_ &&
        std::ranges::equal(input, stored_repetitions_)) {
      return 0;
    }
    stored_repetitions_.clear();
  }
  out.resize(std::max<size_t>(out.size(), num_entries_ + 8));
  if (!hybrid) {
    ARROW_RETURN_NOT_OK(UnpackOldLevels(input, max_level, num_entries_, out.data()));
  } else if (!reader.ReadBytes(num_entries_, out.data())) {
    return Corrupt("a page ends before its levels do");
  }
  if (CountAtLeast(out.data(), num_entries_, max_level + 1) > 0) {
    return Corrupt("a page has a level above the column's greatest");
  }
  constexpr size_t kMostRemembered = 1 << 10;
  if (repetitions && hybrid && input.size() <= kMostRemembered) {
    stored_repetitions_.assign(input.begin(), input.end());
  }
  return num_entries_;
}

int64_t DataPage::ValuesBefore(int64_t entry) {
  if (num_definitions_ == 0) return entry;
  const int64_t gap = entry - counted_entries_;
  const uint8_t* const levels = definitions_.data() + counted_entries_;
  if (gap > 16) {
    counted_values_ += CountAtLeast(levels, gap, max_definition_);
  } else {
    for (int64_t i = 0; i < gap; ++i) counted_values_ += levels[i] == max_definition_;
  }
  counted_entries_ = entry;
  return counted_values_;
}

}  // namespace skipstone::parquet
