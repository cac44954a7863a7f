#include "format/parquet/transcode.h"

#include <arrow/buffer.h>
#include <arrow/buffer_builder.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <vector>

#include "format/parquet/file_schema.h"
#include "format/parquet/size_limits.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

// A multiple of 8, so that blocks of booleans are whole bytes.
constexpr int kBlock = 1024;

Status EndsEarly() { return Corrupt("a page ends before its values do"); }

Status Append(arrow::BufferBuilder& out, const void* data, int64_t bytes) {
  if (out.length() + bytes > kMaxPageBytes) {
    return Corrupt("a page decodes to more than the limit of ", kMaxPageBytes, " bytes");
  }
  return bytes == 0 ? Status::OK() : out.Append(data, bytes);
}

template <typename Physical>
Status DecodeAll(::parquet::Decoder& untyped, int64_t count, int width, arrow::BufferBuilder& out) {
  using Value = typename Physical::c_type;
  auto& decoder = dynamic_cast<::parquet::TypedDecoder<Physical>&>(untyped);
  std::array<Value, kBlock> values;
  for (int64_t done = 0; done < count; done += kBlock) {
    const auto size = static_cast<int>(std::min<int64_t>(kBlock, count - done));
    if (decoder.Decode(values.data(), size) != size) return EndsEarly();
    if constexpr (std::is_same_v<Value, bool>) {
      std::array<uint8_t, kBlock / 8> bits{};
      for (int i = 0; i < size; ++i) bits[i / 8] |= values[i] << (i % 8);
      ARROW_RETURN_NOT_OK(Append(out, bits.data(), bits.size()));
    } else if constexpr (std::is_same_v<Value, ::parquet::ByteArray>) {
      for (const Value& value : std::span(values).first(size)) {
        ARROW_RETURN_NOT_OK(Append(out, &value.len, sizeof value.len));
        ARROW_RETURN_NOT_OK(Append(out, value.ptr, value.len));
      }
    } else if constexpr (std::is_same_v<Value, ::parquet::FLBA>) {
      for (const Value& value : std::span(values).first(size)) {
        ARROW_RETURN_NOT_OK(Append(out, value.ptr, width));
      }
    } else {
      ARROW_RETURN_NOT_OK(Append(out, values.data(), size * int64_t{sizeof(Value)}));
    }
  }
  return Status::OK();
}

Status Decode(const ::parquet::ColumnDescriptor& column, ::parquet::Decoder& decoder, int64_t count,
              arrow::BufferBuilder& out) {
  const int width = PhysicalWidth(column);
  switch (column.physical_type()) {
    case ::parquet::Type::BOOLEAN:
      return DecodeAll<::parquet::BooleanType>(decoder, count, width, out);
    case ::parquet::Type::INT32:
      return DecodeAll<::parquet::Int32Type>(decoder, count, width, out);
    case ::parquet::Type::INT64:
      return DecodeAll<::parquet::Int64Type>(decoder, count, width, out);
    case ::parquet::Type::INT96:
      return DecodeAll<::parquet::Int96Type>(decoder, count, width, out);
    case ::parquet::Type::FLOAT:
      return DecodeAll<::parquet::FloatType>(decoder, count, width, out);
    case ::parquet::Type::DOUBLE:
      return DecodeAll<::parquet::DoubleType>(decoder, count, width, out);
    case ::parquet::Type::BYTE_ARRAY:
      return DecodeAll<::parquet::ByteArrayType>(decoder, count, width, out);
    default:
      return DecodeAll<::parquet::FLBAType>(decoder, count, width, out);
  }
}

}  // namespace

Result<std::shared_ptr<arrow::Buffer>> ToPlain(const ::parquet::ColumnDescriptor& column,
                                               int64_t encoding, int64_t count,
                                               std::span<const uint8_t> input) {
  if (encoding < 0 || encoding >= ::parquet::Encoding::UNDEFINED) {
    return Corrupt("a page's encoding (number ", encoding, ") is not supported");
  }
  arrow::BufferBuilder plain;
  ARROW_RETURN_NOT_OK(CatchExceptions([&] {
    const auto decoder = ::parquet::MakeDecoder(
        column.physical_type(), static_cast<::parquet::Encoding::type>(encoding), &column);
    decoder->SetData(static_cast<int>(count), input.data(), static_cast<int>(input.size()));
    return Decode(column, *decoder, count, plain);
  }));
  ARROW_RETURN_NOT_OK(plain.Reserve(io::kPadding));
  return plain.Finish(/*shrink_to_fit=*/false);
}

Status UnpackOldLevels(std::span<const uint8_t> input, int max_level, int64_t count, uint8_t* out) {
  return CatchExceptions([&] {
    const auto size = static_cast<int32_t>(count);
    std::vector<int16_t> levels(size);
    ::parquet::LevelDecoder decoder;
    decoder.SetData(::parquet::Encoding::BIT_PACKED, static_cast<int16_t>(max_level), size,
                    input.data(), static_cast<int32_t>(input.size()));
    if (decoder.Decode(size, levels.data()) != size) return EndsEarly();
    std::ranges::copy(levels, out);
    return Status::OK();
  });
}

}  // namespace skipstone::parquet
