#include "format/parquet/transcode.h"

#include <arrow/buffer.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <algorithm>
#include <vector>

#include "format/parquet/file_schema.h"
#include "format/parquet/size_limits.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

Status EndsEarly() { return Corrupt("a page ends before its values do"); }

template <typename Physical>
int DecodeAll(::parquet::Decoder& decoder, int count, arrow::Buffer& out) {
  return dynamic_cast<::parquet::TypedDecoder<Physical>&>(decoder).Decode(
      out.mutable_data_as<typename Physical::c_type>(), count);
}

}  // namespace

Result<std::shared_ptr<arrow::Buffer>> FloatsToPlain(const ::parquet::ColumnDescriptor& column,
                                                     int64_t encoding, int64_t count,
                                                     std::span<const uint8_t> input) {
  if (encoding < 0 || encoding >= ::parquet::Encoding::UNDEFINED) {
    return Corrupt("a page's encoding (number ", encoding, ") is not supported");
  }
  const int64_t bytes = count * PhysicalWidth(column);
  if (bytes > kMaxPageBytes) {
    return Corrupt("a page decodes to more than the limit of ", kMaxPageBytes, " bytes");
  }
  ARROW_ASSIGN_OR_RAISE(auto plain, io::AllocatePadded(bytes));
  ARROW_RETURN_NOT_OK(CatchExceptions([&] {
    const auto decoder = ::parquet::MakeDecoder(
        column.physical_type(), static_cast<::parquet::Encoding::type>(encoding), &column);
    const auto size = static_cast<int>(count);
    decoder->SetData(size, input.data(), static_cast<int>(input.size()));
    const int decoded = column.physical_type() == ::parquet::Type::FLOAT
                            ? DecodeAll<::parquet::FloatType>(*decoder, size, *plain)
                            : DecodeAll<::parquet::DoubleType>(*decoder, size, *plain);
    return decoded == size ? Status::OK() : EndsEarly();
  }));
  return plain;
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
