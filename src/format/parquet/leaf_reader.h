// The selective decoder for one leaf of one row group: from rows to pages to levels and values.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "format/parquet/chunk_pages.h"
#include "format/parquet/data_page.h"
#include "format/parquet/read_column.h"
#include "format/value_buffer.h"

namespace skipstone::parquet {

// A decoded dictionary page. The context caches it.
struct Dictionary {
  format::ValueBuffer values;
  ArrayPtr array;  // The same values, in the Arrow type.
  // The size to expect of a string. None is over 8 times longer, which bounds a batch.
  int64_t likely_bytes = 0;
  int64_t end_offset = 0;  // In the file.
};

// The entries of some rows. An entry is a value, a null, or an empty or null list.
struct LeafEntries {
  int64_t count = 0;
  std::vector<uint8_t> definitions;  // One per entry, or none if all are values.
  std::vector<int64_t> row_ends;     // Inside a list: one past each row's last entry.
  // The values, without gaps. They stay codes for as long as only dictionary pages are met.
  format::ValueBuffer codes;
  format::ValueBuffer values;
};

class LeafReader {
 public:
  // `type` is the Arrow type of the values. REQUIRES: DataPage and ToArrow() serve the leaf.
  static Result<std::unique_ptr<LeafReader>> Make(const RowGroupInput& input, int leaf,
                                                  const ColumnChunk& chunk,
                                                  std::shared_ptr<arrow::DataType> type);

  LeafReader(const RowGroupInput& input, int leaf, std::shared_ptr<arrow::DataType> type,
             const ColumnChunk& chunk, ChunkPages pages);

  const ::parquet::ColumnDescriptor& column() const { return column_; }
  const ColumnChunk& chunk() const { return chunk_; }

  // As in ColumnReader.
  void AddRanges(const Rows& rows, std::vector<io::ByteRange>& ranges) const {
    pages_.AddRanges(rows, ranges);
  }
  Result<int64_t> BytesPerRow();
  Result<LeafEntries> Read(const Rows& rows);

  // Null if the chunk has none.
  Result<const Dictionary*> GetDictionary();
  // Turns the codes of `entries` into values.
  Status DecodeCodes(LeafEntries& entries);
  // The same, but into values of the Arrow type, if that saves converting them. Otherwise false.
  Result<bool> DecodeConverted(LeafEntries& entries);

 private:
  void KeepWarm(const std::shared_ptr<const Dictionary>& dictionary) const;
  // Opens the page in which `row` starts.
  Status Seek(int64_t row);
  Status WalkTo(int64_t row);
  Status OpenPage(StoredPage stored);
  // `rows` and `first` count from the start of the open page.
  Status AppendRows(const Rows& rows, LeafEntries& out);
  Status AppendLists(const Rows& rows, LeafEntries& out);
  Status AppendEntries(int64_t first, int64_t count, LeafEntries& out);
  Status AppendValues(const Rows& positions, LeafEntries& out);
  Status FinishSplitRow(LeafEntries& out);

  io::InputFile& file_;
  const ::parquet::ColumnDescriptor& column_;
  std::shared_ptr<arrow::DataType> type_;
  ColumnChunk chunk_;
  int64_t num_rows_;
  bool in_list_;
  Reach reach_;
  ChunkPages pages_;
  std::optional<std::shared_ptr<const Dictionary>> dictionary_;  // Unset until it is looked for.

  DataPage page_;
  // The rows that start in the open page.
  int64_t first_row_ = 0;
  int64_t end_row_ = 0;
  int64_t entries_walked_ = 0;  // Without an index: up to the end of the open page.
  std::vector<uint32_t> positions_;
};

}  // namespace skipstone::parquet
