#include "format/parquet/file_splicer.h"

#include <arrow/buffer.h>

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

// One leaf of an encoded column.
struct Piece {
  std::string_view file;
  std::string_view metadata;
  io::ByteRange pages;
  io::ByteRange offset_index;
  io::ByteRange column_index;
  int64_t uncompressed_bytes = 0;
  int64_t shift = 0;  // How far its pages move.

  std::string_view Bytes(io::ByteRange range) const {
    return file.substr(range.offset, range.length);
  }
};

bool ReadPieces(std::string_view file, std::vector<Piece>& pieces) {
  ThriftReader in(FooterOf(file));
  const auto read_metadata = [&](Piece& piece) {
    const char* const start = in.position();
    in.Struct(ThriftType::kStruct, [&](int id, ThriftType type) {
      if (!IsInteger(type)) return false;
      const int64_t value = in.Int(type);
      if (id == InColumnMetaData::kUncompressed) piece.uncompressed_bytes = value;
      if (id == InColumnMetaData::kStored) piece.pages.length = value;
      // A dictionary's offset comes later in the struct, and its page earlier in the file.
      if (id == InColumnMetaData::kDataPage || id == InColumnMetaData::kDictionaryPage) {
        piece.pages.offset = value;
      }
      return true;
    });
    piece.metadata = {start, in.position()};
  };
  const auto read_chunk = [&] {
    Piece& piece = pieces.emplace_back(Piece{file});
    in.Struct(ThriftType::kStruct, [&](int id, ThriftType type) {
      if (id == InColumnChunk::kMetaData) read_metadata(piece);
      if (id == InColumnChunk::kOffsetIndex) piece.offset_index.offset = in.Int(type);
      if (id == InColumnChunk::kOffsetIndexSize) piece.offset_index.length = in.Int(type);
      if (id == InColumnChunk::kColumnIndex) piece.column_index.offset = in.Int(type);
      if (id == InColumnChunk::kColumnIndexSize) piece.column_index.length = in.Int(type);
      return id >= InColumnChunk::kMetaData && id <= InColumnChunk::kColumnIndexSize;
    });
  };
  ForEachIn(in, InFileMetaData::kRowGroups,
            [&] { ForEachIn(in, InRowGroup::kColumns, read_chunk); });
  return in.ok();
}

// Copies a struct, and adds `shift` to its fields `first` to `last`.
void CopyShifted(ThriftReader& in, int first, int last, int64_t shift, std::string& out) {
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    if (id < first || id > last) return false;
    writer.Int(id, type, in.Int(type) + shift);
    return true;
  });
}

void CopyOffsetIndex(const Piece& piece, std::string& out) {
  ThriftReader in(piece.Bytes(piece.offset_index));
  CopyEditingList(in, kPageLocations, out, [&](std::string& page) {
    CopyShifted(in, kPageOffset, kPageOffset, piece.shift, page);
  });
}

// Appends the piece's page indexes to `indexes`, which will lie at `offset`.
void WriteChunk(const Piece& piece, int64_t offset, std::string& indexes, std::string& out) {
  constexpr int kDeprecatedOffset = 2;
  StructWriter chunk(out);
  chunk.Int(kDeprecatedOffset, ThriftType::kI64, 0);
  ThriftReader metadata(piece.metadata);
  CopyShifted(metadata, InColumnMetaData::kDataPage, InColumnMetaData::kDictionaryPage, piece.shift,
              chunk.Field(InColumnChunk::kMetaData, ThriftType::kStruct));
  const int64_t start = std::ssize(indexes);
  CopyOffsetIndex(piece, indexes);
  chunk.Int(InColumnChunk::kOffsetIndex, ThriftType::kI64, offset + start);
  chunk.Int(InColumnChunk::kOffsetIndexSize, ThriftType::kI32, std::ssize(indexes) - start);
  AppendIndexChecksum(indexes, start);
  if (piece.column_index.length == 0) return;
  chunk.Int(InColumnChunk::kColumnIndex, ThriftType::kI64, offset + std::ssize(indexes));
  chunk.Int(InColumnChunk::kColumnIndexSize, ThriftType::kI32, piece.column_index.length);
  indexes += piece.Bytes(piece.column_index);
  AppendIndexChecksum(indexes, indexes.size() - piece.column_index.length);
}

}  // namespace

FileSplicer::FileSplicer(std::string path, std::shared_ptr<arrow::Buffer> schema)
    : path_(std::move(path)), schema_(std::move(schema)) {}

Status FileSplicer::AddRowGroup(std::span<const std::shared_ptr<arrow::Buffer>> columns,
                                int64_t rows) {
  std::vector<Piece> pieces;
  for (const auto& column : columns) {
    if (!ReadPieces(std::string_view(*column), pieces)) {
      return Corrupt(path_, ": libparquet wrote a footer that cannot be read");
    }
  }
  std::vector<std::string_view> parts;
  if (row_groups_ == 0) {
    parts.push_back(kMagic);
    bytes_ = std::ssize(kMagic);
  }
  int64_t uncompressed_bytes = 0;
  for (Piece& piece : pieces) {
    piece.shift = bytes_ - piece.pages.offset;
    parts.push_back(piece.Bytes(piece.pages));
    bytes_ += piece.pages.length;
    uncompressed_bytes += piece.uncompressed_bytes;
  }
  std::string indexes;
  std::string chunks;
  for (const Piece& piece : pieces) WriteChunk(piece, bytes_, indexes, chunks);
  parts.emplace_back(indexes);
  bytes_ += std::ssize(indexes);
  rows_ += rows;

  StructWriter group(encoded_groups_);
  group.Structs(InRowGroup::kColumns, std::ssize(pieces), chunks);
  group.Int(InRowGroup::kBytes, ThriftType::kI64, uncompressed_bytes);
  group.Int(InRowGroup::kRows, ThriftType::kI64, rows);
  return io::AppendToFile(path_, row_groups_++ == 0 ? io::Opening::kCreate : io::Opening::kExisting,
                          parts);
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
