#include "format/parquet/footer.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "format/parquet/seal.h"
#include "format/parquet/size_limits.h"
#include "format/parquet/thrift_skip.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

constexpr int64_t kMagicBytes = 4;
constexpr int64_t kTrailerBytes = 8;  // The footer's length, then the magic.

Result<int64_t> FooterLength(const uint8_t* trailer, int64_t file_bytes) {
  const std::string_view magic(reinterpret_cast<const char*>(trailer) + 4, kMagicBytes);
  if (magic == "PARE")
    return Corrupt("the file is encrypted, and Skipstone reads such files only in a DuckLake");
  if (magic != "PAR1") {
    return Corrupt(
        "the file does not end in PAR1; it is truncated, still being written, or not "
        "Parquet");
  }
  uint32_t length = 0;
  std::memcpy(&length, trailer, sizeof length);
  if (length > file_bytes - kTrailerBytes - kMagicBytes) {
    return Corrupt("its footer claims ", length, " bytes but the file has ", file_bytes,
                   "; it may be truncated");
  }
  if (length > kMaxFooterBytes) {
    return Corrupt("its footer claims ", length, " bytes, and the limit is ", kMaxFooterBytes);
  }
  return length;
}

// The footer, after the bytes in which a seal would lie, as far as the file has those.
struct FooterBytes {
  std::shared_ptr<arrow::Buffer> bytes;
  int64_t length = 0;  // Of the footer alone.
};

Result<FooterBytes> ReadFooterBytes(io::InputFile& file, int64_t size_hint) {
  constexpr int64_t kUsualTail = 4 << 10;
  const int64_t size = file.identity().size;
  if (size == 0) return Corrupt("the file is empty");
  if (size < kTrailerBytes + kMagicBytes) {
    return Corrupt("the file has only ", size, " bytes; it is truncated or not Parquet");
  }
  const bool hinted = size_hint > 0 && size_hint <= kMaxFooterBytes;
  const int64_t tail_bytes =
      std::min(size, hinted ? kSealBytes + size_hint + kTrailerBytes : kUsualTail);
  ARROW_ASSIGN_OR_RAISE(const auto tail, file.Read({size - tail_bytes, tail_bytes}));
  const uint8_t* const trailer = tail->data() + tail_bytes - kTrailerBytes;
  ARROW_ASSIGN_OR_RAISE(const int64_t length, FooterLength(trailer, size));

  // The footer gets a buffer of its own size, because the cache keeps it.
  const int64_t wanted = std::min(kSealBytes + length, size - kTrailerBytes);
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> bytes, arrow::AllocateBuffer(wanted));
  const int64_t in_tail = std::min(wanted, tail_bytes - kTrailerBytes);
  std::copy_n(trailer - in_tail, in_tail, bytes->mutable_data() + wanted - in_tail);
  if (in_tail < wanted) {
    ARROW_RETURN_NOT_OK(
        file.ReadInto({size - kTrailerBytes - wanted, wanted - in_tail}, bytes->mutable_data()));
  }
  return FooterBytes{std::move(bytes), length};
}

Result<std::shared_ptr<const Footer>> LoadFooter(io::InputFile& file, int64_t size_hint) {
  ARROW_ASSIGN_OR_RAISE(const FooterBytes read, ReadFooterBytes(file, size_hint));
  file.operation().Count(runtime::Counter::kFootersRead);
  const std::string_view bytes(*read.bytes);
  const int64_t start = std::ssize(bytes) - read.length;
  ARROW_ASSIGN_OR_RAISE(const bool sealed, IsSealed(bytes.substr(0, start), bytes.substr(start)));
  return Footer::Parse(arrow::SliceBuffer(read.bytes, start),
                       file.identity().size - kTrailerBytes - read.length, sealed,
                       file.operation().runtime().cache);
}

Status InChunk(const FileSchema& schema, int row_group, int leaf, std::string_view message) {
  return Corrupt("column \"", schema.descriptor(leaf).path()->ToDotString(), "\" of row group ",
                 row_group, ": ", message);
}

}  // namespace

Result<std::shared_ptr<const Footer>> Footer::Parse(std::shared_ptr<arrow::Buffer> bytes,
                                                    int64_t offset, bool sealed,
                                                    runtime::Cache& cache) {
  auto footer = std::make_shared<Footer>();
  footer->bytes_ = std::move(bytes);
  footer->offset_ = offset;
  footer->sealed_ = sealed;
  const char* const start = footer->bytes().data();
  ThriftReader in(footer->bytes());

  int64_t chunks_per_group = -1;
  std::string_view first_chunks;
  StructSkipper chunk_skipper;
  const auto read_row_group = [&](ThriftType type) {
    RowGroup group{.first_row = footer->num_rows_, .num_rows = -1};
    const size_t chunks_before = footer->chunk_offsets_.size();
    in.Struct(type, [&](int id, ThriftType field) {
      if (id == 3) group.num_rows = in.Int(field);
      if (id != 1) return id == 3;
      const char* const list = in.position();
      in.List(field, [&](ThriftType item) {
        if (item != ThriftType::kStruct) in.Fail();
        footer->chunk_offsets_.push_back(static_cast<uint32_t>(in.position() - start));
        chunk_skipper.Skip(in);
      });
      if (first_chunks.empty() && !sealed) first_chunks = {list, in.position()};
      return true;
    });
    const auto chunks = static_cast<int64_t>(footer->chunk_offsets_.size() - chunks_before);
    if (group.num_rows < 0 || group.num_rows > kMaxFileRows - footer->num_rows_ ||
        (chunks_per_group >= 0 && chunks != chunks_per_group)) {
      in.Fail();
      return;
    }
    chunks_per_group = chunks;
    footer->num_rows_ += group.num_rows;
    footer->row_groups_.push_back(group);
  };

  EncodedSchema schema;
  int64_t stated_rows = -1;
  bool has_row_groups = false;
  const auto keep = [&](std::string_view& out, ThriftType field, ThriftType wanted) {
    if (field != wanted) in.Fail();
    out = in.Skip(field);
    return true;
  };
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType field) {
    switch (id) {
      case 2:
        return keep(schema.elements, field, ThriftType::kList);
      case 3:
        stated_rows = in.Int(field);
        return true;
      case 4:
        has_row_groups = true;
        in.List(field, read_row_group);
        return true;
      case 5:
        return keep(schema.key_values, field, ThriftType::kList);
      case 6:
        return keep(schema.created_by, field, ThriftType::kBinary);
      case 7:
        return keep(schema.column_orders, field, ThriftType::kList);
      default:
        return false;
    }
  });

  if (!in.ok() || schema.elements.empty() || !has_row_groups) {
    return Corrupt("its footer is corrupt");
  }
  // Old writers left the file's own count at 0.
  if (stated_rows != footer->num_rows_ && stated_rows != 0) {
    return Corrupt("its footer claims ", stated_rows, " rows but its row groups hold ",
                   footer->num_rows_);
  }
  ARROW_ASSIGN_OR_RAISE(footer->schema_, FileSchema::Intern(schema, cache, first_chunks));
  if (chunks_per_group >= 0 && chunks_per_group != footer->schema().num_leaves()) {
    return Corrupt("its schema has ", footer->schema().num_leaves(),
                   " columns but its row groups have ", chunks_per_group);
  }
  return footer;
}

Result<ColumnChunk> Footer::Chunk(int row_group, int leaf) const {
  const size_t index = (static_cast<size_t>(row_group) * schema().num_leaves()) + leaf;
  auto chunk = ParseColumnChunk(bytes().substr(chunk_offsets_[index]), schema(), leaf, offset_);
  if (!chunk.ok()) return InChunk(schema(), row_group, leaf, chunk.status().message());
  chunk->key = static_cast<int64_t>(index);
  chunk->sealed = sealed_;
  return chunk;
}

Result<ColumnChunk> Footer::ReadableChunk(int row_group, int leaf) const {
  ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, Chunk(row_group, leaf));
  if (chunk.encrypted) {
    return InChunk(schema(), row_group, leaf,
                   "it is encrypted, which Skipstone does not support; name the other columns to "
                   "read them");
  }
  const int64_t rows = row_groups_[row_group].num_rows;
  const bool in_list = schema().descriptor(leaf).max_repetition_level() > 0;
  if (in_list ? chunk.num_values < rows : chunk.num_values != rows) {
    return InChunk(schema(), row_group, leaf,
                   Concat("it has ", chunk.num_values, " values for ", rows, " rows"));
  }
  return chunk;
}

std::string_view Footer::bytes() const { return std::string_view(*bytes_); }

int64_t Footer::memory_bytes() const {
  return bytes_->size() +
         static_cast<int64_t>(sizeof(Footer) + (chunk_offsets_.capacity() * sizeof(uint32_t)) +
                              (row_groups_.capacity() * sizeof(RowGroup)));
}

Result<std::shared_ptr<const Footer>> ReadFooterAfresh(io::InputFile& file, int64_t size_hint) {
  return InFile(file.identity().path, LoadFooter(file, size_hint));
}

Result<std::shared_ptr<const Footer>> ReadFooter(io::InputFile& file, int64_t size_hint) {
  runtime::Cache& cache = file.operation().runtime().cache;
  std::string key = file.identity().Key('F');
  if (auto known = cache.Find<Footer>(key)) return known;
  ARROW_ASSIGN_OR_RAISE(auto footer, ReadFooterAfresh(file, size_hint));
  cache.Insert(std::move(key), footer, footer->memory_bytes());
  return footer;
}

}  // namespace skipstone::parquet
