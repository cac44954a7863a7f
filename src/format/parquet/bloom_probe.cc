#include "format/parquet/bloom_probe.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/schema.h>
#include <parquet/xxhasher.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "base/bloom_block.h"
#include "format/parquet/hybrid_calendar.h"
#include "format/parquet/thrift.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

struct BloomHead {
  int64_t blocks = 0;  // 0: the filter is of a kind that we do not know, or is corrupt.
  int64_t header_bytes = 0;
  std::shared_ptr<arrow::Buffer> bytes;  // The header and the first blocks.
};

Result<std::shared_ptr<const BloomHead>> ReadHead(io::InputFile& file, const ColumnChunk& chunk) {
  runtime::Cache& cache = file.operation().runtime().cache;
  std::string key = file.identity().Key('B', chunk.key);
  if (auto known = cache.Find<BloomHead>(key)) return known;

  constexpr int64_t kHeadBytes = 4 << 10;
  const io::ByteRange range = chunk.bloom_filter;
  ARROW_RETURN_NOT_OK(file.CheckRange(range));
  const int64_t room = range.length > 0 ? range.length : file.identity().size - range.offset;
  auto head = std::make_shared<BloomHead>();
  ARROW_ASSIGN_OR_RAISE(head->bytes, file.Read({range.offset, std::min(room, kHeadBytes)}));

  const std::string_view bytes(*head->bytes);
  ThriftReader in(bytes);
  int64_t size = 0;
  int usual_choices = 0;  // Of split blocks, xxHash and no compression.
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType field) {
    if (id == 1) size = in.Int(field);
    if (id >= 2 && id <= 4) usual_choices += in.UnionMember(field) == 1;
    return id >= 1 && id <= 4;
  });
  head->header_bytes = in.position() - bytes.data();
  const int64_t left = room - head->header_bytes;
  if (in.ok() && usual_choices == 3 && size > 0 && size <= INT32_MAX &&
      size % kBloomBlockBytes == 0 && (range.length > 0 ? size == left : size <= left)) {
    head->blocks = size / kBloomBlockBytes;
  }
  cache.Insert(std::move(key), head, head->bytes->size());
  return head;
}

Result<bool> Probe(io::InputFile& file, const ColumnChunk& chunk, uint64_t hash) {
  ARROW_ASSIGN_OR_RAISE(const auto head, ReadHead(file, chunk));
  if (head->blocks == 0) return true;
  const int64_t index = BloomBlock::IndexOf(hash, head->blocks);
  const int64_t offset = head->header_bytes + (index * kBloomBlockBytes);
  BloomBlock block;
  if (offset + kBloomBlockBytes <= head->bytes->size()) {
    std::memcpy(block.words.data(), head->bytes->data() + offset, kBloomBlockBytes);
  } else {
    ARROW_RETURN_NOT_OK(file.ReadInto({chunk.bloom_filter.offset + offset, kBloomBlockBytes},
                                      reinterpret_cast<uint8_t*>(block.words.data())));
  }
  return block.MayContain(hash);
}

// The hashes of every way in which the column could store `value`. None if we cannot list them.
std::vector<uint64_t> StoredHashes(const ::parquet::ColumnDescriptor& column,
                                   const arrow::DataType& type, const types::ValueView& value) {
  const ::parquet::XxHasher hasher;
  const ::parquet::Type::type physical = column.physical_type();
  if (const auto* bytes = std::get_if<std::string_view>(&value)) return {hasher.Hash(*bytes)};

  if (const auto* number = std::get_if<double>(&value)) {
    const double twin = *number == 0 ? -*number : *number;
    if (physical == ::parquet::Type::DOUBLE) return {hasher.Hash(*number), hasher.Hash(twin)};
    if (physical != ::parquet::Type::FLOAT) return {};
    return {hasher.Hash(static_cast<float>(*number)), hasher.Hash(static_cast<float>(twin))};
  }

  types::Int128 integer = std::get<types::Int128>(value);
  if (physical == ::parquet::Type::INT32) return {hasher.Hash(static_cast<int32_t>(integer))};
  if (physical == ::parquet::Type::INT64) return {hasher.Hash(static_cast<int64_t>(integer))};
  if (physical != ::parquet::Type::FIXED_LEN_BYTE_ARRAY || !arrow::is_decimal(type.id()) ||
      column.type_length() > 32) {
    return {};
  }
  std::string big_endian(column.type_length(), '\0');
  for (size_t i = big_endian.size(); i-- > 0; integer >>= 8) {
    big_endian[i] = static_cast<char>(integer);
  }
  return {hasher.Hash(big_endian)};
}

}  // namespace

bool BloomFilterMayContain(io::InputFile& file, const FileSchema& schema, const FileField& leaf,
                           const ColumnChunk& chunk, const types::ValueView& value) {
  if (chunk.bloom_filter.offset <= 0) return true;
  const std::optional<types::Int128> least = LeastGregorian(schema, leaf);
  if (least && value < types::ValueView(*least)) return true;
  const auto hashes = StoredHashes(schema.descriptor(leaf.first_leaf),
                                   types::StorageOf(*leaf.field->type()), value);
  // A read that fails proves nothing. If the file is at fault, reading its pages will say so.
  return hashes.empty() || std::ranges::any_of(hashes, [&](uint64_t hash) {
           return Probe(file, chunk, hash).ValueOr(true);
         });
}

}  // namespace skipstone::parquet
