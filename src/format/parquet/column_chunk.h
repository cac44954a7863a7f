// What a footer says about one leaf in one row group.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/parquet/file_schema.h"
#include "io/file.h"

namespace skipstone::parquet {

// As the file states them, and not yet to be trusted. The views are into the footer.
struct RawStatistics {
  std::optional<std::string_view> min;
  std::optional<std::string_view> max;
  std::optional<std::string_view> deprecated_min;
  std::optional<std::string_view> deprecated_max;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
  std::optional<bool> min_is_exact;
  std::optional<bool> max_is_exact;
};

struct ColumnChunk {
  int64_t key = 0;         // Tells it from the file's other chunks, in caches.
  int codec = 0;           // The format's number for it.
  bool sealed = false;     // The footer matched its checksum, and the page indexes have theirs.
  bool encrypted = false;  // Then nothing below is known.
  uint32_t encodings = 0;  // A bit for each of the format's numbers.
  int64_t num_values = 0;
  int64_t uncompressed_bytes = 0;
  io::ByteRange pages;  // All of them, with their headers.
  RawStatistics statistics;
  // From the encoding statistics. Without them, 0 and false.
  int64_t num_data_pages = 0;
  bool only_dictionary_pages = false;
  // The length is 0 if absent. A Bloom filter may have an offset and no length.
  io::ByteRange offset_index;
  io::ByteRange column_index;
  io::ByteRange bloom_filter;
};

// `encoded` starts with the chunk's struct. The file's pages end at `data_end`. Refuses what the
// format does not allow or the schema contradicts, and gives only the reason.
Result<ColumnChunk> ParseColumnChunk(std::string_view encoded, const FileSchema& schema, int leaf,
                                     int64_t data_end);

}  // namespace skipstone::parquet
