#include "format/parquet/column_encoder.h"

#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/type_traits.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <algorithm>
#include <bit>
#include <unordered_set>
#include <utility>

#include "runtime/buffer_pool.h"
#include "types/cell_reader.h"

namespace skipstone::parquet {
namespace {

using Settings = ::parquet::WriterProperties::Builder;

struct Trade {
  std::string_view name;
  int64_t page_bytes;
  int64_t page_rows;
  int64_t dictionary_bytes;
  arrow::Compression::type codec;
  // An encoding or the codec is used only if it leaves at most this share of the bytes.
  double worthwhile;
};

// A lookup reads, checks and decompresses one page of each column. Snappy, because every reader has
// it and ours stops at the value that it wants.
constexpr Trade kForLookups = {"lookup", 4 << 10, 1024, 256 << 10, arrow::Compression::SNAPPY, 0.6};
constexpr Trade kForSize = {"compact", 128 << 10, 32 << 10, 1 << 20, arrow::Compression::ZSTD,
                            0.97};

const Trade& TradeOf(Layout layout) { return layout == Layout::kLookup ? kForLookups : kForSize; }

// In the form that other readers parse before they trust a file's statistics.
std::string WriterName(const Trade& trade) {
  return Concat("skipstone version ", SKIPSTONE_VERSION, " (build ", trade.name, ")");
}

Settings CommonSettings(const Trade& trade) {
  Settings settings;
  settings.created_by(WriterName(trade))
      ->enable_page_checksum()
      ->enable_write_page_index()
      ->enable_store_decimal_as_integer()
      ->disable_dictionary()
      ->dictionary_pagesize_limit(trade.dictionary_bytes)
      ->max_statistics_size(LeafSummary::kLongestBound)
      ->set_size_statistics_level(::parquet::SizeStatisticsLevel::ColumnChunk);
  return settings;
}

// Runs of neighbouring values from all over a leaf.
class Sample {
 public:
  explicit Sample(const Leaf& leaf) {
    constexpr int64_t kRuns = 16;
    const int64_t total = leaf.summary.values + leaf.summary.nulls;
    const int64_t step = std::max(kRunValues, total / kRuns);
    int64_t start = 0;
    for (const auto& chunk : leaf.chunks) {
      for (; start < chunk->length(); start += step) AddRun(*chunk, start);
      start -= chunk->length();
    }
  }

  // Each is an estimate of the share of the plain size that would be left.
  double AsDictionary() const {
    if (values_ < kFewValues || std::ssize(distinct_) * 3 > values_) return 1;
    return (static_cast<double>(distinct_.size()) / static_cast<double>(values_) / 2) +
           (std::bit_width(distinct_.size()) / (8 * width()));
  }
  double AsDeltas() const {
    return values_ < kFewValues ? 1 : static_cast<double>(delta_bits_) / (8.0 * plain_bytes_);
  }
  Result<double> Compressed(const Trade& trade) const {
    if (plain_.empty()) return 1;
    ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(trade.codec));
    const auto* input = reinterpret_cast<const uint8_t*>(plain_.data());
    const int64_t size = std::min(std::ssize(plain_), trade.page_bytes);
    std::vector<uint8_t> output(codec->MaxCompressedLen(size, input));
    ARROW_ASSIGN_OR_RAISE(const int64_t left,
                          codec->Compress(size, input, std::ssize(output), output.data()));
    return static_cast<double>(left) / static_cast<double>(size);
  }

 private:
  static constexpr int64_t kRunValues = 512;
  static constexpr int64_t kFewValues = 64;
  static constexpr size_t kMostPlain = 32 << 10;

  double width() const { return static_cast<double>(plain_bytes_) / static_cast<double>(values_); }

  void AddRun(const arrow::Array& chunk, int64_t start) {
    const types::CellReader cells(*chunk.data());
    const types::Domain domain = types::DomainOf(*chunk.type());
    const int64_t fixed = std::max(0, chunk.type()->byte_width());
    std::optional<types::Int128> last;
    types::Int128 least_step = types::kHugeKey;
    types::Int128 greatest_step = -types::kHugeKey;
    const int64_t before = values_;
    for (int64_t row = start; row < std::min(chunk.length(), start + kRunValues); ++row) {
      if (cells.IsNull(row)) continue;
      const std::string_view bytes = cells.Bytes(row);
      ++values_;
      plain_bytes_ += fixed > 0 ? std::max<int64_t>(fixed, 4) : std::ssize(bytes) + 4;
      distinct_.insert(std::hash<std::string_view>()(bytes));
      if (plain_.size() < kMostPlain) plain_.append(bytes.substr(0, kMostPlain));
      if (domain != types::Domain::kInteger || fixed > 8) continue;
      const types::Int128 key = cells.Key(row);
      if (last) {
        least_step = std::min(least_step, key - *last);
        greatest_step = std::max(greatest_step, key - *last);
      }
      last = key;
    }
    const types::Int128 spread =
        least_step <= greatest_step ? greatest_step - least_step : types::kHugeKey;
    const auto bits =
        std::bit_width(static_cast<uint64_t>(std::min<types::Int128>(spread, UINT64_MAX)));
    delta_bits_ += (values_ - before) * static_cast<int64_t>(bits);
  }

  int64_t values_ = 0;
  int64_t plain_bytes_ = 0;
  int64_t delta_bits_ = 0;
  std::unordered_set<size_t> distinct_;
  std::string plain_;
};

// Chooses the leaf's encoding and codec, and returns about how many bytes a value takes in a page.
Result<int64_t> Tune(const Leaf& leaf, const ::parquet::ColumnDescriptor& column,
                     const Trade& trade, Settings& settings) {
  const std::string path = column.path()->ToDotString();
  const ::parquet::Type::type physical = column.physical_type();
  if (&trade == &kForSize) settings.compression(path, trade.codec);
  if (leaf.summary.values == 0 || physical == ::parquet::Type::BOOLEAN) return 1;

  const Sample sample(leaf);
  const bool is_integer = physical == ::parquet::Type::INT32 || physical == ::parquet::Type::INT64;
  const double as_deltas = is_integer ? sample.AsDeltas() : 1;
  // A code is found by arithmetic, and a delta only by adding up those before it.
  if (sample.AsDictionary() <= trade.worthwhile && as_deltas * 4 >= sample.AsDictionary()) {
    settings.enable_dictionary(path);
    return 2;
  }
  if (as_deltas <= trade.worthwhile) {
    settings.encoding(path, ::parquet::Encoding::DELTA_BINARY_PACKED);
  } else {
    ARROW_ASSIGN_OR_RAISE(const double compressed, sample.Compressed(trade));
    if (compressed <= trade.worthwhile) settings.compression(path, trade.codec);
  }
  return std::max<int64_t>(1, leaf.summary.plain_bytes / leaf.summary.values);
}

Result<std::shared_ptr<arrow::Buffer>> Encode(const arrow::Schema& schema, Settings& settings,
                                              const arrow::ChunkedArray* column, int64_t bytes) {
  // A column whose plain size is too large for the pool is mostly one that compresses.
  const int64_t room = std::min(bytes + 4096, runtime::SlabPool::kLargest);
  ARROW_ASSIGN_OR_RAISE(const auto sink,
                        arrow::io::BufferOutputStream::Create(room, runtime::BufferPool()));
  ARROW_ASSIGN_OR_RAISE(
      const auto writer,
      ::parquet::arrow::FileWriter::Open(schema, runtime::BufferPool(), sink, settings.build()));
  if (column != nullptr) {
    ARROW_RETURN_NOT_OK(writer->NewRowGroup());
    ARROW_RETURN_NOT_OK(writer->WriteColumnChunk(
        std::make_shared<arrow::ChunkedArray>(column->chunks(), column->type())));
  }
  ARROW_RETURN_NOT_OK(writer->Close());
  return sink->Finish();
}

}  // namespace

bool HasHugeValue(const Leaf& leaf) {
  constexpr int64_t kHugeBytes = 2 << 20;
  if (leaf.summary.plain_bytes <= kHugeBytes) return false;
  return std::ranges::any_of(leaf.chunks, [](const auto& chunk) {
    if (!arrow::is_binary_like(chunk->type_id()) || chunk->length() == 0) return false;
    const auto* const offsets = chunk->data()->template GetValues<int32_t>(1);
    int32_t longest = 0;
    for (int64_t row = 0, rows = chunk->length(); row < rows; ++row) {
      longest = std::max(longest, offsets[row + 1] - offsets[row]);
    }
    return longest > kHugeBytes;
  });
}

Result<std::shared_ptr<arrow::Buffer>> EncodeColumn(const std::shared_ptr<arrow::Field>& field,
                                                    const arrow::ChunkedArray& column,
                                                    std::span<const Leaf> leaves, Layout layout) {
  const Trade& trade = TradeOf(layout);
  const arrow::Schema schema({field});
  Settings settings = CommonSettings(trade);
  std::shared_ptr<::parquet::SchemaDescriptor> stored;
  ARROW_RETURN_NOT_OK(::parquet::arrow::ToParquetSchema(&schema, *settings.build(), &stored));
  std::unordered_multiset<std::string> paths;
  for (int i = 0; i < stored->num_columns(); ++i) {
    paths.insert(stored->Column(i)->path()->ToDotString());
  }
  int64_t widest = 1;
  int64_t bytes = 0;
  for (int i = 0; i < stored->num_columns(); ++i) {
    const std::string path = stored->Column(i)->path()->ToDotString();
    bytes += leaves[i].summary.plain_bytes;
    // DuckDB takes a float's bounds to cover NaN too, and would skip such rows.
    if (leaves[i].summary.has_nan) settings.disable_statistics(path);
    // libparquet would copy such a value six times as a bound, and then leave the bound out.
    if (HasHugeValue(leaves[i])) settings.disable_statistics(path);
    // Settings go by the dotted path, which a dot in a name can make ambiguous.
    if (paths.count(path) > 1) continue;
    ARROW_ASSIGN_OR_RAISE(const int64_t width,
                          Tune(leaves[i], *stored->Column(i), trade, settings));
    widest = std::max(widest, width);
  }
  // libparquet ends a page only between batches of values, so a batch is about one page.
  const int64_t values = std::max<int64_t>(1, trade.page_bytes / widest);
  settings.write_batch_size(values)
      ->data_pagesize(trade.page_bytes * 3 / 4)
      ->max_rows_per_page(leaves.size() == 1 ? std::min(values, trade.page_rows) : trade.page_rows);
  return Encode(schema, settings, &column, bytes + (bytes / 16));
}

Result<std::shared_ptr<arrow::Buffer>> EncodeSchema(const arrow::Schema& schema, Layout layout) {
  Settings settings = CommonSettings(TradeOf(layout));
  return Encode(schema, settings, nullptr, 0);
}

std::optional<Layout> LayoutOfWriter(std::string_view created_by) {
  for (const Layout layout : {Layout::kLookup, Layout::kCompact}) {
    if (created_by.starts_with("skipstone ") &&
        created_by.ends_with(Concat(TradeOf(layout).name, ")"))) {
      return layout;
    }
  }
  return std::nullopt;
}

}  // namespace skipstone::parquet
