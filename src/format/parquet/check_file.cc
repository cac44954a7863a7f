#include "format/parquet/check_file.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include "format/parquet/chunk_pages.h"
#include "format/parquet/footer.h"
#include "format/parquet/page_indexes.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

Status CheckPages(io::InputFile& file, const ColumnChunk& chunk) {
  if (chunk.num_values == 0) return Status::OK();
  io::RangeReader ranges(file);
  ChunkPages pages(ranges, chunk, nullptr);
  int64_t dictionary_end = 0;
  ARROW_RETURN_NOT_OK(pages.ReadDictionary(dictionary_end));
  pages.SkipDictionary(dictionary_end);
  int64_t values = 0;
  while (values < chunk.num_values) {
    ARROW_RETURN_NOT_OK(file.operation().Poll());
    ARROW_ASSIGN_OR_RAISE(const PageHeader header, pages.NextHeader());
    if (header.checksum) ARROW_RETURN_NOT_OK(pages.ReadCurrent());
    values += header.num_values;
  }
  if (values > chunk.num_values) return Corrupt("its pages hold more values than the footer says");
  return Status::OK();
}

Status CheckChunk(io::InputFile& file, const ColumnChunk& chunk) {
  if (chunk.encrypted) return Status::OK();
  ARROW_RETURN_NOT_OK(CheckPages(file, chunk));
  if (!chunk.sealed) return Status::OK();
  for (const io::ByteRange range : {chunk.offset_index, chunk.column_index}) {
    if (range.length == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const auto bytes, ReadIndexBytes(file, chunk, range));
    if (!bytes) return Corrupt("its page index does not match its checksum");
  }
  return Status::OK();
}

Status CheckChunks(io::InputFile& file) {
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooterAfresh(file));
  for (int group = 0; group < std::ssize(footer->row_groups()); ++group) {
    for (int leaf = 0; leaf < footer->schema().num_leaves(); ++leaf) {
      ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer->Chunk(group, leaf));
      Status status = CheckChunk(file, chunk);
      if (status.ok()) continue;
      if (status.IsCancelled()) return status;
      return status.WithMessage("column \"",
                                footer->schema().descriptor(leaf).path()->ToDotString(),
                                "\" of row group ", group, ": ", status.message());
    }
  }
  return file.CheckUnchanged();
}

}  // namespace

Status CheckParquetFile(io::InputFile& file) {
  return InFile(file.identity().path, CheckChunks(file));
}

}  // namespace skipstone::parquet
