#include "format/parquet/parquet.h"

#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "format/parquet/bloom_probe.h"
#include "format/parquet/check_file.h"
#include "format/parquet/column_encoder.h"
#include "format/parquet/decryption.h"
#include "format/parquet/page_body.h"
#include "format/parquet/page_indexes.h"
#include "format/parquet/read_column.h"
#include "format/parquet/trusted_statistics.h"
#include "io/wire.h"

namespace skipstone::parquet {
namespace {

// Only these have page indexes and Bloom filters that speak of the whole field.
bool IsStoredLeaf(const FileField& field) {
  return field.is_leaf() && field.first_leaf < field.end_leaf;
}

void AddCost(const ColumnChunk& chunk, format::ColumnCost& cost) {
  // Writers that do not count their pages mostly write large ones.
  constexpr int64_t kAssumedPage = 4 << 20;
  constexpr int64_t kLargePage = 8 << 20;
  constexpr int64_t kUsualDictionary = 1 << 20;
  const int64_t size = chunk.uncompressed_bytes;
  const bool counted = chunk.num_data_pages > 0;
  const int64_t page = counted ? size / chunk.num_data_pages : std::min(size, kLargePage);
  cost.bytes += size;
  cost.pages += counted ? chunk.num_data_pages : 1 + (size / kAssumedPage);
  // A page is held both as stored and decompressed.
  cost.working_bytes += (2 * page) + std::min(size, kUsualDictionary);
  cost.compressed |= chunk.codec != kUncompressed;
}

class ParquetReader final : public format::FileReader {
 public:
  ParquetReader(const io::FileIdentity& file, const format::OpenOptions& options,
                Operation& operation)
      : file_(file, operation, options.counter) {}

  io::InputFile& file() { return file_; }
  Status Load(int64_t metadata_bytes) { return ReadFooter(file_, metadata_bytes).Value(&footer_); }

  Operation& operation() const override { return file_.operation(); }
  const std::shared_ptr<const format::FileSchema>& schema() const override {
    return footer_->shared_schema();
  }
  std::span<const RowGroup> groups() const override { return footer_->row_groups(); }

  Result<prune::Evidence> GroupEvidence(const FileField& field, int first_group,
                                        int num_groups) const override {
    return RowGroupEvidence(*footer_, field, first_group, num_groups);
  }

  Result<format::FineEvidence> FineEvidenceOf(const FileField& field, int group) const override {
    if (field.first_leaf == field.end_leaf) return format::FineEvidence();
    ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer_->Chunk(group, field.first_leaf));
    return format::FineEvidence{.pages = chunk.column_index.length > 0,
                                .bloom_filter = field.is_leaf() && chunk.bloom_filter.offset > 0};
  }

  Result<std::optional<format::PageEvidence>> ReadPageEvidence(const FileField& field,
                                                               int group) const override {
    if (!IsStoredLeaf(field)) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer_->Chunk(group, field.first_leaf));
    // The one page of a chunk has the chunk's own statistics.
    if (chunk.column_index.length == 0 || chunk.num_data_pages == 1) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(const auto offsets,
                          ReadOffsetIndex(file_, chunk, groups()[group].num_rows));
    if (!offsets) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(auto pages,
                          ReadColumnIndex(file_, footer_->schema(), field, chunk, *offsets));
    if (!pages) return std::nullopt;
    return format::PageEvidence{offsets->first_rows, std::move(pages)};
  }

  bool MayContain(const FileField& field, int group, const types::ValueView& value) const override {
    if (!IsStoredLeaf(field)) return true;
    const auto chunk = footer_->Chunk(group, field.first_leaf);
    return !chunk.ok() || BloomFilterMayContain(file_, footer_->schema(), field, *chunk, value);
  }

  Result<format::ColumnCost> Cost(const FileField& field, int group) const override {
    format::ColumnCost cost;
    for (int leaf = field.first_leaf; leaf < field.end_leaf; ++leaf) {
      ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer_->Chunk(group, leaf));
      AddCost(chunk, cost);
    }
    return cost;
  }

  Result<std::vector<format::PageRun>> Pages(const FileField& field, int group) const override {
    const int64_t rows = groups()[group].num_rows;
    std::vector<format::PageRun> runs;
    for (int leaf = field.first_leaf; leaf < field.end_leaf; ++leaf) {
      ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer_->Chunk(group, leaf));
      ARROW_ASSIGN_OR_RAISE(const auto index, ReadOffsetIndex(file_, chunk, rows));
      format::PageRun rest{0, rows, index ? 0 : std::max<int64_t>(chunk.num_data_pages, 1),
                           chunk.pages.length};
      for (int64_t page = 0; index && page < index->size(); ++page) {
        runs.push_back(
            {index->first_rows[page], index->end_row(page), 1, index->pages[page].length});
        rest.bytes -= runs.back().bytes;
      }
      runs.push_back(rest);
    }
    return runs;
  }

  Result<std::optional<format::FileDescription>> Describe() const override {
    constexpr int64_t kHugePage = 64 << 10;
    format::FileDescription file{.bytes = file_.identity().size,
                                 .writer = footer_->schema().created_by()};
    bool is_slow = false;
    for (int group = 0; group < std::ssize(groups()); ++group) {
      bool has_page_index = false;
      bool has_bloom_filter = false;
      for (int leaf = 0; leaf < footer_->schema().num_leaves(); ++leaf) {
        ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk, footer_->Chunk(group, leaf));
        const int64_t page = chunk.uncompressed_bytes / std::max<int64_t>(1, chunk.num_data_pages);
        has_page_index |= chunk.offset_index.length > 0;
        is_slow |= chunk.offset_index.length == 0 || page > kHugePage;
        has_bloom_filter |= chunk.bloom_filter.offset > 0;
        file.codecs.emplace(CodecName(chunk.codec));
      }
      file.groups_with_page_index += has_page_index;
      file.groups_with_bloom_filter += has_bloom_filter;
    }
    file.rewrite_speeds_lookups = is_slow && !LayoutOfWriter(file.writer);
    return file;
  }

  std::unique_ptr<format::GroupInput> OpenGroup(int group, Reach reach,
                                                Decoder decoder) const override {
    return std::make_unique<RowGroupInput>(file_, *footer_, group, reach, decoder);
  }

  Status CheckUnchanged() const override { return file_.CheckUnchanged(); }

 private:
  mutable io::InputFile file_;
  std::shared_ptr<const Footer> footer_;
};

class ParquetFormat final : public format::FileFormat {
 public:
  Result<std::unique_ptr<format::FileReader>> Open(const io::FileIdentity& file,
                                                   const format::OpenOptions& options,
                                                   Operation& operation) const override {
    auto reader = std::make_unique<ParquetReader>(file, options, operation);
    ARROW_RETURN_NOT_OK(reader->Load(options.metadata_bytes));
    return reader;
  }

  Status Check(const io::FileIdentity& file, const format::OpenOptions& options,
               Operation& operation) const override {
    io::InputFile input(file, operation, options.counter);
    return CheckParquetFile(input);
  }

  void Write(io::WireWriter& out) const override { out.String("parquet"); }
};

class EncryptedParquetFormat final : public format::FileFormat {
 public:
  explicit EncryptedParquetFormat(std::shared_ptr<const KeySource> key) : key_(std::move(key)) {}

  Result<std::unique_ptr<format::FileReader>> Open(const io::FileIdentity& file,
                                                   const format::OpenOptions& options,
                                                   Operation& operation) const override {
    return OpenDecrypting(file, options, operation);
  }

  Status Check(const io::FileIdentity& file, const format::OpenOptions& options,
               Operation& operation) const override {
    ARROW_ASSIGN_OR_RAISE(const auto reader, OpenDecrypting(file, options, operation));
    return CheckParquetFile(reader->file());
  }

  void Write(io::WireWriter& out) const override { key_->Write(out); }

 private:
  Result<std::unique_ptr<ParquetReader>> OpenDecrypting(io::FileIdentity file,
                                                        const format::OpenOptions& options,
                                                        Operation& operation) const {
    ARROW_ASSIGN_OR_RAISE(std::string key, InFile(file.path, key_->Key()));
    // What one key has put into the cache must not be found with another.
    file.scope ^= std::hash<std::string>()(key);
    auto reader = std::make_unique<ParquetReader>(file, options, operation);
    ARROW_RETURN_NOT_OK(Decrypt(reader->file(), std::move(key), options.metadata_bytes));
    ARROW_RETURN_NOT_OK(reader->Load(options.metadata_bytes));
    return reader;
  }

  std::shared_ptr<const KeySource> key_;
};

}  // namespace

format::FormatPtr Format() {
  // Never destroyed, and owned by nobody, so that threads which copy the pointer share no count.
  static const auto* const kOnly = new ParquetFormat();
  return {format::FormatPtr(), kOnly};
}

format::FormatPtr EncryptedFormat(std::shared_ptr<const KeySource> key) {
  return std::make_shared<EncryptedParquetFormat>(std::move(key));
}

format::FormatPtr ReadFormat(io::WireReader& /*in*/) { return Format(); }

Result<FileSummary> Summarize(io::InputFile& file, int64_t metadata_bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file, metadata_bytes));
  return FileSummary{footer->shared_schema(), footer->num_rows(), footer->schema().created_by(),
                     footer->buffer(), footer->sealed()};
}

Result<std::shared_ptr<const format::FileSchema>> UnpackSchema(std::string_view packed,
                                                               runtime::Cache& cache) {
  return FileSchema::Unpack(packed, cache);
}

}  // namespace skipstone::parquet
