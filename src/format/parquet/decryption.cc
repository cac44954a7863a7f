#include "format/parquet/decryption.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <iterator>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "format/parquet/aes_gcm.h"
#include "format/parquet/footer.h"
#include "format/parquet/size_limits.h"
#include "runtime/cached.h"

namespace skipstone::parquet {
namespace {

constexpr std::string_view kEncryptedMagic = "PARE";

Status NotEncrypted() {
  return Corrupt("it has a key, but does not start and end as an encrypted Parquet file does");
}

// Consecutive modules. A page or a Bloom filter is two, its header and its body.
struct EncryptedRegion {
  int64_t end() const { return range.end(); }

  io::ByteRange range;
  bool has_headers = true;
};

struct EncryptedRegions {
  int64_t memory_bytes() const { return std::ssize(all) * int64_t{sizeof(EncryptedRegion)}; }

  std::vector<EncryptedRegion> all;  // Ascending.
};

Result<std::shared_ptr<const EncryptedRegions>> FindRegions(const Footer& footer) {
  auto regions = std::make_shared<EncryptedRegions>();
  std::vector<EncryptedRegion>& all = regions->all;
  for (int group = 0; group < std::ssize(footer.row_groups()); ++group) {
    for (int leaf = 0; leaf < footer.schema().num_leaves(); ++leaf) {
      ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer.Chunk(group, leaf));
      for (const EncryptedRegion& region : {EncryptedRegion{chunk.pages},
                                            {chunk.bloom_filter},
                                            {chunk.offset_index, false},
                                            {chunk.column_index, false}}) {
        if (region.range.length > 0) all.push_back(region);
      }
    }
  }
  std::ranges::sort(all, {}, &EncryptedRegion::end);
  const auto overlap = [](const auto& a, const auto& b) { return a.end() > b.range.offset; };
  if (std::ranges::adjacent_find(all, overlap) != all.end()) {
    return Corrupt("its footer lists parts that overlap");
  }
  return regions;
}

// The stored bytes that one read needs, fetched in few requests.
class StoredWindow {
 public:
  explicit StoredWindow(io::InputFile& file) : file_(file) {}

  // If they must be read, so is all up to `through`. They last until the next call.
  Result<std::span<const uint8_t>> Get(io::ByteRange range, int64_t through = 0) {
    constexpr int64_t kUsualHeader = 512;
    ARROW_RETURN_NOT_OK(file_.CheckRange(range));
    if (!bytes_ || range.offset < offset_ || range.end() > offset_ + bytes_->size()) {
      const int64_t end =
          std::min(file_.identity().size, std::max(range.end() + kUsualHeader, through));
      offset_ = range.offset;
      ARROW_ASSIGN_OR_RAISE(bytes_, io::AllocatePadded(end - offset_));
      ARROW_RETURN_NOT_OK(file_.ReadStoredInto({offset_, end - offset_}, bytes_->mutable_data()));
    }
    return bytes_->span_as<uint8_t>().subspan(range.offset - offset_, range.length);
  }

  // The module that starts at `offset`, and must end by `end`.
  Result<io::ByteRange> ModuleAt(int64_t offset, int64_t end, int64_t through) {
    ARROW_ASSIGN_OR_RAISE(const auto prefix, Get({offset, 4}, through));
    const int64_t length = int64_t{Load<uint32_t>(prefix.data())} + 4;
    if (length < kModuleOverhead || length > std::min<int64_t>(end - offset, INT32_MAX)) {
      return Corrupt("the encrypted part at offset ", offset,
                     " has a wrong length; it was changed");
    }
    return io::ByteRange{offset, length};
  }

 private:
  io::InputFile& file_;
  int64_t offset_ = 0;
  std::shared_ptr<arrow::Buffer> bytes_;
};

// What the view shows at some place.
struct PlainPart {
  int64_t end() const { return offset + bytes->size(); }

  int64_t offset = 0;
  std::shared_ptr<arrow::Buffer> bytes;
};

// Makes a Thrift struct longer by the overhead of two modules, with a field that no reader knows.
// REQUIRES: there is room after it, and `stop` is its last byte.
void PadHeader(uint8_t* stop) {
  constexpr uint8_t kBinaryField = 8;
  constexpr uint8_t kUnusedId = 2 * 63;
  constexpr uint8_t kFiller = (2 * kModuleOverhead) - 3;
  std::fill_n(std::ranges::copy(std::to_array({kBinaryField, kUnusedId, kFiller}), stop).out,
              kFiller + 1, 0);
}

class DecryptingView final : public io::FileView {
 public:
  DecryptingView(std::string key, int64_t size_hint)
      : key_(std::move(key)), size_hint_(size_hint) {}

  // Until then it shows only the footer, and one thread uses it.
  void SetRegions(std::shared_ptr<const EncryptedRegions> regions) {
    regions_ = std::move(regions);
  }

  Status ReadInto(io::InputFile& file, io::ByteRange range, uint8_t* out) override {
    return InFile(file.identity().path, Show(file, range, out));
  }

 private:
  Status Show(io::InputFile& file, io::ByteRange range, uint8_t* out) {
    StoredWindow stored(file);
    for (int64_t at = range.offset; at < range.end();) {
      ARROW_RETURN_NOT_OK(file.operation().Poll());
      ARROW_ASSIGN_OR_RAISE(const PlainPart part, NextPart(file, stored, at, range.end()));
      const int64_t from = part.bytes ? std::clamp(part.offset, at, range.end()) : range.end();
      out = std::fill_n(out, from - at, 0);
      if (from == range.end()) break;
      at = std::min(part.end(), range.end());
      out = std::copy_n(part.bytes->data() + (from - part.offset), at - from, out);
      Keep(part, /*is_unfinished=*/at < part.end(), file.operation().runtime().budget);
    }
    return Status::OK();
  }

  // The first that ends after `at`. It has no bytes if it does not start before `end`.
  Result<PlainPart> NextPart(io::InputFile& file, StoredWindow& stored, int64_t at, int64_t end) {
    if (regions_) {
      const auto region = std::ranges::upper_bound(regions_->all, at, {}, &EncryptedRegion::end);
      if (region != regions_->all.end()) {
        if (region->range.offset >= end) return PlainPart();
        return PartAt(*region, stored, std::max(at, region->range.offset), end);
      }
    }
    const std::scoped_lock lock(mutex_);
    if (!tail_.bytes) {
      ARROW_ASSIGN_OR_RAISE(tail_, ReadTail(file, stored));
    }
    return tail_;
  }

  // The footer, its length and the magic of a plain file.
  Result<PlainPart> ReadTail(const io::InputFile& file, StoredWindow& stored) const {
    // A FileCryptoMetaData that names AES_GCM_V1, and no data to authenticate along with a module.
    constexpr std::string_view kAlgorithm("\x1c\x1c\0\0\0", 5);
    const auto text = [](std::span<const uint8_t> bytes) {
      return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    };
    const int64_t size = file.identity().size;
    // Nothing depends on the first bytes, so they are not worth a request.
    if (!file.remote()) {
      ARROW_ASSIGN_OR_RAISE(const auto head, stored.Get({0, 4}));
      if (text(head) != kEncryptedMagic) return NotEncrypted();
    }
    const int64_t likely = std::min(size, std::clamp<int64_t>(size_hint_, 4 << 10, 16 << 20) + 8);
    ARROW_ASSIGN_OR_RAISE(const auto tail, stored.Get({size - likely, likely}));
    if (likely < 8 || !text(tail).ends_with(kEncryptedMagic)) return NotEncrypted();
    const int64_t length = Load<uint32_t>(&tail[likely - 8]);
    if (length > std::min(size - 12, kMaxFooterBytes)) {
      return Corrupt("its footer claims ", length, " bytes, which it cannot have");
    }
    const int64_t end = size - 8;
    ARROW_ASSIGN_OR_RAISE(const auto whole, stored.Get({end - length, length}));
    if (!text(whole).starts_with(kAlgorithm)) {
      return Corrupt("it was changed, or is encrypted in another way than DuckDB's, which is the ",
                     "only one supported");
    }
    ARROW_ASSIGN_OR_RAISE(const io::ByteRange module,
                          stored.ModuleAt(end - length + std::ssize(kAlgorithm), end, 0));
    const auto plain = static_cast<uint32_t>(module.length - kModuleOverhead);
    ARROW_ASSIGN_OR_RAISE(auto bytes, io::AllocatePadded(int64_t{plain} + 8));
    ARROW_RETURN_NOT_OK(DecryptAt(module, stored, 0, bytes->mutable_data()));
    std::memcpy(bytes->mutable_data() + plain, &plain, 4);
    std::ranges::copy(std::string_view("PAR1"), bytes->mutable_data() + plain + 4);
    return PlainPart{end - plain, std::move(bytes)};
  }

  // The page, index or Bloom filter that holds `at`. The read goes on to `end`.
  Result<PlainPart> PartAt(const EncryptedRegion& region, StoredWindow& stored, int64_t at,
                           int64_t end) {
    int64_t start = region.range.offset;
    {
      const std::scoped_lock lock(mutex_);
      for (const PlainPart& part : unfinished_) {
        if (part.offset <= at && at < part.end()) return part;
      }
      if (const auto next = starts_.upper_bound(at); next != starts_.begin()) {
        start = std::max(start, *std::prev(next));
      }
    }
    while (true) {
      const int64_t through = start == at ? end : 0;
      io::ByteRange header{start, 0};
      if (region.has_headers) {
        ARROW_ASSIGN_OR_RAISE(header, stored.ModuleAt(start, region.end(), through));
      }
      ARROW_ASSIGN_OR_RAISE(const io::ByteRange body,
                            stored.ModuleAt(header.end(), region.end(), through));
      {
        const std::scoped_lock lock(mutex_);
        starts_.insert(body.end());
      }
      if (at < body.end()) return DecryptPart(header, body, stored, end);
      start = body.end();
    }
  }

  // A page keeps its size by a longer header, and an index by zeros after it.
  Result<PlainPart> DecryptPart(io::ByteRange header, io::ByteRange body, StoredWindow& stored,
                                int64_t through) const {
    ARROW_ASSIGN_OR_RAISE(auto bytes, io::AllocatePadded(header.length + body.length));
    uint8_t* out = bytes->mutable_data();
    if (header.length > 0) {
      if (header.length == kModuleOverhead) return Corrupt("an encrypted page has no header");
      ARROW_RETURN_NOT_OK(DecryptAt(header, stored, std::max(through, body.end()), out));
      PadHeader(out + header.length - kModuleOverhead - 1);
      out += header.length + kModuleOverhead;
    } else {
      std::fill_n(out + body.length - kModuleOverhead, kModuleOverhead, 0);
    }
    ARROW_RETURN_NOT_OK(DecryptAt(body, stored, through, out));
    return PlainPart{header.offset, std::move(bytes)};
  }

  Status DecryptAt(io::ByteRange module, StoredWindow& stored, int64_t through,
                   uint8_t* out) const {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, stored.Get(module, through));
    return DecryptModule(bytes, key_, out);
  }

  // Readers fetch a header before its page, so a part is kept until its end has been read.
  void Keep(const PlainPart& part, bool is_unfinished, runtime::MemoryBudget& budget) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(unfinished_, [&](const PlainPart& kept) { return kept.offset == part.offset; });
    if (is_unfinished) unfinished_.push_back(part);
    int64_t bytes = 0;
    for (const PlainPart& kept : unfinished_) bytes += kept.bytes->size();
    const int64_t most = std::min<int64_t>(budget.limit() / 16, 128 << 20);
    for (; bytes > most && unfinished_.size() > 1; unfinished_.pop_front()) {
      bytes -= unfinished_.front().bytes->size();
    }
    charge_.Reset(budget, bytes);
  }

  const std::string key_;
  const int64_t size_hint_;
  std::shared_ptr<const EncryptedRegions> regions_;

  std::mutex mutex_;
  PlainPart tail_;
  std::set<int64_t> starts_;  // Of parts, as far as they are known.
  std::deque<PlainPart> unfinished_;
  runtime::Reservation charge_;
};

}  // namespace

Status Decrypt(io::InputFile& file, std::string key, int64_t size_hint) {
  auto owned = std::make_unique<DecryptingView>(std::move(key), size_hint);
  DecryptingView& view = *owned;
  file.SetView(std::move(owned));
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file, size_hint));
  ARROW_ASSIGN_OR_RAISE(
      auto regions,
      runtime::Cached<EncryptedRegions>(file.operation(), file.identity().Key('E'), [&] {
        return InFile(file.identity().path, FindRegions(*footer));
      }));
  view.SetRegions(std::move(regions));
  return Status::OK();
}

}  // namespace skipstone::parquet
