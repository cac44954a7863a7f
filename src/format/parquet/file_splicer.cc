#include "format/parquet/file_splicer.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "format/parquet/seal.h"
#include "format/parquet/thrift_fields.h"
#include "format/parquet/thrift_writer.h"
#include "io/file.h"
#include "io/output_file.h"

namespace skipstone::parquet {
namespace {

constexpr std::string_view kMagic = "PAR1";

// Copies a struct, and adds `shift` to its fields `first` to `last`.
void CopyShifted(ThriftReader& in, int first, int last, int64_t shift, std::string& out) {
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    if (id < first || id > last) return false;
    writer.Int(id, type, in.Int(type) + shift);
    return true;
  });
}

// Its pages move by `shift`. Appends its page indexes to `indexes`, which will lie at `offset`.
void WriteChunk(const ChunkBytes& bytes, int64_t shift, int64_t offset, std::string& indexes,
                std::string& out) {
  constexpr int kDeprecatedOffset = 2;
  StructWriter chunk(out);
  chunk.Int(kDeprecatedOffset, ThriftType::kI64, 0);
  ThriftReader metadata(bytes.metadata);
  CopyShifted(metadata, InColumnMetaData::kDataPage, InColumnMetaData::kDictionaryPage, shift,
              chunk.Field(InColumnChunk::kMetaData, ThriftType::kStruct));
  const int64_t start = std::ssize(indexes);
  ThriftReader pages{std::string_view(*bytes.offset_index)};
  CopyEditingList(pages, kPageLocations, indexes, [&](std::string& page) {
    CopyShifted(pages, kPageOffset, kPageOffset, shift, page);
  });
  chunk.Int(InColumnChunk::kOffsetIndex, ThriftType::kI64, offset + start);
  chunk.Int(InColumnChunk::kOffsetIndexSize, ThriftType::kI32, std::ssize(indexes) - start);
  AppendIndexChecksum(indexes, start);
  if (!bytes.column_index) return;
  chunk.Int(InColumnChunk::kColumnIndex, ThriftType::kI64, offset + std::ssize(indexes));
  chunk.Int(InColumnChunk::kColumnIndexSize, ThriftType::kI32, bytes.column_index->size());
  indexes += std::string_view(*bytes.column_index);
  AppendIndexChecksum(indexes, indexes.size() - bytes.column_index->size());
}

}  // namespace

bool FindChunks(std::string_view footer, std::vector<ChunkPlace>& out) {
  ThriftReader in(footer);
  const auto read_metadata = [&](ChunkPlace& place) {
    const char* const start = in.position();
    in.Struct(ThriftType::kStruct, [&](int id, ThriftType type) {
      if (!IsInteger(type)) return false;
      const int64_t value = in.Int(type);
      if (id == InColumnMetaData::kUncompressed) place.uncompressed_bytes = value;
      if (id == InColumnMetaData::kStored) place.pages.length = value;
      // A dictionary's offset comes later in the struct, and its page earlier in the file.
      if (id == InColumnMetaData::kDataPage || id == InColumnMetaData::kDictionaryPage) {
        place.pages.offset = value;
      }
      return true;
    });
    place.metadata = {start, in.position()};
  };
  const auto read_chunk = [&] {
    ChunkPlace& place = out.emplace_back();
    in.Struct(ThriftType::kStruct, [&](int id, ThriftType type) {
      if (id == InColumnChunk::kMetaData) read_metadata(place);
      if (id == InColumnChunk::kOffsetIndex) place.offset_index.offset = in.Int(type);
      if (id == InColumnChunk::kOffsetIndexSize) place.offset_index.length = in.Int(type);
      if (id == InColumnChunk::kColumnIndex) place.column_index.offset = in.Int(type);
      if (id == InColumnChunk::kColumnIndexSize) place.column_index.length = in.Int(type);
      return id >= InColumnChunk::kMetaData && id <= InColumnChunk::kColumnIndexSize;
    });
  };
  ForEachIn(in, InFileMetaData::kRowGroups,
            [&] { ForEachIn(in, InRowGroup::kColumns, read_chunk); });
  return in.ok();
}

Result<std::vector<ChunkBytes>> ChunksOf(const std::shared_ptr<arrow::Buffer>& encoded) {
  std::vector<ChunkPlace> places;
  if (!FindChunks(FooterOf(std::string_view(*encoded)), places)) {
    return Corrupt("libparquet wrote a footer that cannot be read");
  }
  const auto slice = [&](io::ByteRange range) {
    return arrow::SliceBuffer(encoded, range.offset, range.length);
  };
  std::vector<ChunkBytes> chunks;
  chunks.reserve(places.size());
  for (const ChunkPlace& place : places) {
    chunks.push_back({std::string(place.metadata), place.pages, place.uncompressed_bytes, nullptr,
                      encoded, slice(place.offset_index),
                      place.column_index.length > 0 ? slice(place.column_index) : nullptr});
  }
  return chunks;
}

FileSplicer::FileSplicer(std::string path, std::shared_ptr<arrow::Buffer> schema)
    : path_(std::move(path)), schema_(std::move(schema)) {}

Status FileSplicer::Write(std::vector<std::string_view>& parts) {
  const bool existed = std::exchange(exists_, true);
  return io::AppendToFile(path_, existed ? io::Opening::kExisting : io::Opening::kCreate,
                          std::exchange(parts, {}));
}

Status FileSplicer::CopyPages(const ChunkBytes& chunk, std::vector<std::string_view>& parts) {
  // Small enough to be still in the processor's cache when it is written.
  constexpr int64_t kCopyBytes = 1 << 20;
  ARROW_ASSIGN_OR_RAISE(const auto buffer,
                        io::AllocatePadded(std::min(kCopyBytes, chunk.pages.length)));
  int64_t filled = 0;
  const auto flush = [&] {
    parts.push_back(std::string_view(*buffer).substr(0, std::exchange(filled, 0)));
    return Write(parts);
  };
  for (auto [rest, in_file] : chunk.stretches) {
    while (rest.length > 0) {
      ARROW_RETURN_NOT_OK(chunk.file->operation().Poll());
      if (filled == buffer->size()) ARROW_RETURN_NOT_OK(flush());
      const int64_t length = std::min(rest.length, buffer->size() - filled);
      uint8_t* const to = buffer->mutable_data() + filled;
      if (in_file) {
        ARROW_RETURN_NOT_OK(chunk.file->ReadInto({rest.offset, length}, to));
      } else {
        std::copy_n(chunk.encoded->data() + rest.offset, length, to);
      }
      filled += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
  ARROW_RETURN_NOT_OK(flush());
  return chunk.file->CheckUnchanged();
}

Status FileSplicer::AddRowGroup(std::span<const ChunkBytes> chunks, int64_t rows) {
  std::vector<std::string_view> parts;
  if (row_groups_++ == 0) {
    parts.push_back(kMagic);
    bytes_ = std::ssize(kMagic);
  }
  int64_t indexes_offset = bytes_;
  for (const ChunkBytes& chunk : chunks) indexes_offset += chunk.pages.length;
  int64_t uncompressed_bytes = 0;
  std::string indexes;
  std::string described;
  for (const ChunkBytes& chunk : chunks) {
    const auto [offset, length] = chunk.pages;
    WriteChunk(chunk, bytes_ - offset, indexes_offset, indexes, described);
    bytes_ += length;
    uncompressed_bytes += chunk.uncompressed_bytes;
    if (chunk.file == nullptr) {
      parts.push_back(std::string_view(*chunk.encoded).substr(offset, length));
    } else {
      ARROW_RETURN_NOT_OK(CopyPages(chunk, parts));
    }
  }
  parts.emplace_back(indexes);
  bytes_ += std::ssize(indexes);
  rows_ += rows;

  StructWriter group(encoded_groups_);
  group.Structs(InRowGroup::kColumns, std::ssize(chunks), described);
  group.Int(InRowGroup::kBytes, ThriftType::kI64, uncompressed_bytes);
  group.Int(InRowGroup::kRows, ThriftType::kI64, rows);
  return Write(parts);
}

Result<int64_t> FileSplicer::Finish() {
  ThriftReader in(FooterOf(std::string_view(*schema_)));
  std::string footer;
  CopyStruct(in, footer, [&](int id, ThriftType type, StructWriter& writer) {
    if (id != InFileMetaData::kRows && id != InFileMetaData::kRowGroups) return false;
    in.Skip(type);
    if (id == InFileMetaData::kRows) writer.Int(id, type, rows_);
    if (id == InFileMetaData::kRowGroups) writer.Structs(id, row_groups_, encoded_groups_);
    return true;
  });
  encoded_groups_ = std::string();
  const std::string end = SealedEnd(footer);
  bytes_ += std::ssize(end);
  ARROW_RETURN_NOT_OK(
      io::AppendToFile(path_, io::Opening::kExisting, std::array<std::string_view, 1>{end}));
  return std::ssize(footer);
}

}  // namespace skipstone::parquet
