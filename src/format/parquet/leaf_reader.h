// The selective decoder for one leaf of one row group: from rows to pages to levels and values.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "format/parquet/chunk_pages.h"
#include "format/parquet/data_page.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/levels.h"
#include "format/parquet/read_column.h"
#include "format/value_buffer.h"

namespace skipstone::parquet {

struct LeafEntries : Levels {
  // The values, without gaps. They stay codes for as long as only dictionary pages are met.
  format::ValueBuffer codes;
  format::ValueBuffer values;
};

class LeafReader {
 public:
  // `type` is the Arrow type of the values. REQUIRES: DataPage and ToArrow() serve the leaf.
  static Result<std::unique_ptr<LeafReader>> Make(RowGroupInput& input, int leaf,
                                                  const ColumnChunk& chunk,
                                                  std::shared_ptr<arrow::DataType> type);

  LeafReader(RowGroupInput& input, int leaf, std::shared_ptr<arrow::DataType> type,
             const ColumnChunk& chunk, ChunkPages pages);

  const ::parquet::ColumnDescriptor& column() const { return column_; }
  const ColumnChunk& chunk() const { return chunk_; }

  // Adds the ranges of the file that reading `rows` is going to ask the RangeReader for.
  void AddRanges(const Rows& rows, std::vector<io::ByteRange>& ranges) const {
    pages_.AddRanges(rows, ranges);
  }
  // These three are as in ColumnReader.
  Result<int64_t> BytesPerRow();
  Result<LeafEntries> Read(const Rows& rows);
  // REQUIRES: the leaf holds strings, and is not inside a list.
  Result<LeafEntries> ReadContaining(const Rows& rows, const Needle& needle,
                                     std::span<uint8_t> kept);

  // Null if the chunk has none.
  Result<const Dictionary*> GetDictionary();
  // Its entries as an array of `type`, which is the same object each time. REQUIRES: there is one.
  Result<ArrayPtr> DictionaryAs(const TypePtr& type);
  // Turns the codes of `entries` into values.
  Status DecodeCodes(LeafEntries& entries);
  // The same, but into values of the Arrow type, if that saves converting them. Otherwise false.
  Result<bool> DecodeConverted(LeafEntries& entries);

 private:
  void KeepWarm(const std::shared_ptr<const Dictionary>& dictionary) const;
  // Calls append(rows, index) for each page: with its part of `rows`, counted from its start, and
  // the index of the first of them.
  template <typename Append>
  Status ForEachPage(const Rows& rows, LeafEntries& out, const Append& append);
  // Opens the page in which `row` starts.
  Status Seek(int64_t row);
  Status WalkTo(int64_t row);
  Status OpenPage(StoredPage stored);
  // Whether only the start of the next page, which has `entries`, is likely to be needed.
  bool StopsEarly(int64_t entries) const;
  // `rows` and `first` count from the start of the open page.
  Status AppendRows(const Rows& rows, LeafEntries& out);
  Status AppendContaining(const Rows& rows, const Needle& needle, uint8_t* kept, LeafEntries& out);
  // Whether that can drop rows of the open page.
  Result<bool> CanSearch(const Needle& needle);
  // Sets `found_` and appends as PageValues::AppendContaining() does, for a page of codes.
  Status AppendCandidates(const Rows& positions, LeafEntries& out);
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
  bool keeps_repetitions_;  // In place of row ends.
  Reach reach_;
  ChunkPages pages_;
  std::optional<std::shared_ptr<const Dictionary>> dictionary_;  // Unset until it is looked for.
  ArrayPtr converted_;                                           // By DictionaryAs().
  // For each entry, whether it may hold `needle_`. Empty if most do.
  std::vector<uint8_t> candidates_;
  const Needle* needle_ = nullptr;

  Rows wanted_;  // By the call that is running.
  DataPage page_;
  // The rows that start in the open page.
  int64_t first_row_ = 0;
  int64_t end_row_ = 0;
  int64_t entries_walked_ = 0;  // Without an index: up to the end of the open page.
  int64_t uncounted_pages_ = 0;
  std::vector<uint32_t> positions_;
  std::vector<uint32_t> found_;
};

}  // namespace skipstone::parquet
