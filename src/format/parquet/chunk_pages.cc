#include "format/parquet/chunk_pages.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

#include "base/checksum.h"
#include "format/parquet/page_body.h"
#include "format/parquet/size_limits.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

// What to read when only a header is needed, and what to read beyond a page that is.
constexpr int64_t kHeaderAhead = 2 << 10;
constexpr int64_t kPageAhead = 16 << 10;
// A walk that wants one small page after another reads further ahead, as far as stays in the cache.
constexpr int64_t kMostAhead = 64 << 10;

// Without an index, a chunk this small is read whole, together with its neighbours. From an object
// store that is worth it for much larger ones.
int64_t SmallChunk(const io::InputFile& file) {
  constexpr int64_t kOnDisk = 128 << 10;
  if (!file.remote()) return kOnDisk;
  return std::clamp<int64_t>(file.operation().runtime().budget.limit() / 64, kOnDisk, 16 << 20);
}

// The page's body is at `offset` in `owner`.
Result<StoredPage> Verified(const PageHeader& header, std::shared_ptr<arrow::Buffer> owner,
                            int64_t offset) {
  const auto bytes = owner->span_as<uint8_t>().subspan(offset, header.stored_bytes);
  if (header.checksum && *header.checksum != Crc32(bytes)) {
    return Corrupt("a page does not match its checksum");
  }
  return StoredPage{header, bytes, std::move(owner)};
}

}  // namespace

ChunkPages::ChunkPages(io::RangeReader& ranges, const ColumnChunk& chunk,
                       std::shared_ptr<const OffsetIndex> index)
    : ranges_(ranges),
      chunk_(chunk.pages),
      compressed_(chunk.codec != kUncompressed),
      sealed_(chunk.sealed),
      encodings_(chunk.encodings),
      index_(std::move(index)),
      next_offset_(chunk.pages.offset) {}

Status ChunkPages::CheckHeader(const PageHeader& header) const {
  if (!compressed_ && header.uncompressed_bytes > header.stored_bytes) {
    return Corrupt("a page is compressed, and the footer names no codec");
  }
  // Other writers' lists of encodings cannot be relied on.
  const bool listed =
      header.encoding >= 0 && header.encoding < 32 && ((encodings_ >> header.encoding) & 1) != 0;
  if (sealed_ && (!listed || !header.checksum)) return Corrupt("a page header is corrupt");
  return Status::OK();
}

void ChunkPages::SkipDictionary(int64_t offset) {
  wants_dictionary_ = false;
  next_offset_ = std::max(next_offset_, offset);
}

void ChunkPages::AddRanges(const Rows& rows, std::vector<io::ByteRange>& ranges) const {
  if (!index_) {
    if (!window_ && chunk_.length <= SmallChunk(ranges_.file())) {
      ranges.push_back({next_offset_, chunk_.end() - next_offset_});
    }
    return;
  }
  // A large dictionary is left out: the pages that are wanted may not use it.
  const int64_t dictionary_bytes = index_->pages[0].offset - chunk_.offset;
  if (wants_dictionary_ && dictionary_bytes > 0 && dictionary_bytes <= SmallChunk(ranges_.file())) {
    ranges.push_back({chunk_.offset, dictionary_bytes});
  }
  for (Rows rest = rows; rest.count > 0;) {
    const int64_t page = index_->PageOf(rest[0]);
    if (page > last_page_) ranges.push_back(index_->pages[page]);
    const int64_t here = rest.CountBelow(index_->end_row(page));
    rest = rest.Slice(here, rest.count - here);
  }
}

Result<std::optional<StoredPage>> ChunkPages::ReadDictionary(int64_t& end) {
  if (index_) {
    end = index_->pages[0].offset;
    if (end == chunk_.offset) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(StoredPage page, ReadWhole({chunk_.offset, end - chunk_.offset}));
    if (page.header.type != kDictionaryPage) return Corrupt("its offset index leaves out a page");
    return page;
  }
  ARROW_ASSIGN_OR_RAISE(const PageHeader header, HeaderAt(chunk_.offset));
  if (header.type != kDictionaryPage) return std::nullopt;
  end = chunk_.offset + header.header_bytes + header.stored_bytes;
  return BodyAt(chunk_.offset, header);
}

Result<StoredPage> ChunkPages::ReadPage(int64_t page) {
  last_page_ = page;
  ARROW_ASSIGN_OR_RAISE(StoredPage stored, ReadWhole(index_->pages[page]));
  if (!IsDataPage(stored.header.type)) return Corrupt("its offset index points at no data page");
  return stored;
}

Result<StoredPage> ChunkPages::ReadWhole(io::ByteRange range) {
  if (range.length > kMaxPageBytes + kMaxPageHeaderBytes) {
    return Corrupt("a page claims ", range.length, " bytes, and the limit is ", kMaxPageBytes);
  }
  ARROW_ASSIGN_OR_RAISE(auto bytes, ranges_.Read(range));
  ARROW_ASSIGN_OR_RAISE(const auto header, ParsePageHeader(std::string_view(*bytes)));
  if (!header || header->header_bytes + header->stored_bytes > range.length) {
    return Corrupt("the page header at offset ", range.offset, " is corrupt");
  }
  ARROW_RETURN_NOT_OK(CheckHeader(*header));
  return Verified(*header, std::move(bytes), header->header_bytes);
}

Result<PageHeader> ChunkPages::NextHeader() {
  do {
    if (next_offset_ >= chunk_.end()) return Corrupt("its pages end before its rows do");
    current_offset_ = next_offset_;
    ARROW_ASSIGN_OR_RAISE(current_, HeaderAt(current_offset_));
    next_offset_ += current_.header_bytes + current_.stored_bytes;
  } while (!IsDataPage(current_.type));
  return current_;
}

Result<StoredPage> ChunkPages::ReadCurrent() { return BodyAt(current_offset_, current_); }

Result<PageHeader> ChunkPages::HeaderAt(int64_t offset) {
  const int64_t most = std::min(chunk_.end() - offset, kMaxPageHeaderBytes);
  // A header's length is known only once it is parsed.
  for (int64_t wanted = 1; wanted <= most;) {
    ARROW_RETURN_NOT_OK(Cover({offset, wanted}, std::max(kHeaderAhead, 3 * wanted)));
    const auto bytes = std::string_view(*window_).substr(offset - window_range_.offset);
    ARROW_ASSIGN_OR_RAISE(const auto header, ParsePageHeader(bytes));
    if (header && header->header_bytes + header->stored_bytes > chunk_.end() - offset) break;
    if (header) {
      ARROW_RETURN_NOT_OK(CheckHeader(*header));
      return *header;
    }
    wanted = std::ssize(bytes) + 1;
  }
  return Corrupt("the page header at offset ", offset, " is corrupt");
}

Result<StoredPage> ChunkPages::BodyAt(int64_t offset, const PageHeader& header) {
  const io::ByteRange body{offset + header.header_bytes, header.stored_bytes};
  if (offset != streak_.end()) streak_ = {offset, 0};
  // The part of a page that was read ahead is copied, which would cost a large one too much.
  const int64_t ahead = body.length > kPageAhead ? 0 : std::min(streak_.length, kMostAhead);
  streak_.length = body.end() - streak_.offset;
  ARROW_RETURN_NOT_OK(Cover(body, std::max(ahead, kPageAhead)));
  return Verified(header, window_, body.offset - window_range_.offset);
}

Status ChunkPages::Cover(io::ByteRange range, int64_t ahead) {
  const bool starts_inside =
      window_ && range.offset >= window_range_.offset && range.offset <= window_range_.end();
  if (starts_inside && range.end() <= window_range_.end()) return Status::OK();

  const int64_t end = chunk_.length <= SmallChunk(ranges_.file())
                          ? chunk_.end()
                          : std::min(chunk_.end(), range.end() + ahead);
  const io::ByteRange wider{range.offset, end - range.offset};
  std::shared_ptr<arrow::Buffer> bytes;
  if (starts_inside) {
    const int64_t kept = window_range_.end() - range.offset;
    ARROW_ASSIGN_OR_RAISE(bytes, io::AllocatePadded(wider.length));
    std::copy_n(window_->data() + window_range_.length - kept, kept, bytes->mutable_data());
    ARROW_RETURN_NOT_OK(ranges_.file().ReadInto({window_range_.end(), wider.length - kept},
                                                bytes->mutable_data() + kept));
  } else {
    ARROW_ASSIGN_OR_RAISE(bytes, ranges_.Read(wider));
  }
  window_ = std::move(bytes);
  window_range_ = wider;
  return Status::OK();
}

}  // namespace skipstone::parquet
