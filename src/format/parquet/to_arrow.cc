#include "format/parquet/to_arrow.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/schema.h>

#include <algorithm>
#include <cstring>

#include "base/bytes.h"
#include "format/parquet/file_schema.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

using Physical = ::parquet::Type;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

enum class Conversion : uint8_t { kNone, kNulls, kSame, kBits, kResize, kBigEndian, kStrings };

Conversion Choose(const ::parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::NA) return Conversion::kNulls;
  const bool same_width = type.byte_width() == PhysicalWidth(column);
  switch (column.physical_type()) {
    case Physical::BOOLEAN:
      return id == arrow::Type::BOOL ? Conversion::kBits : Conversion::kNone;
    case Physical::INT32:
    case Physical::INT64:
      if (arrow::is_integer(id) || arrow::is_decimal(id)) {
        return same_width ? Conversion::kSame : Conversion::kResize;
      }
      return (arrow::is_temporal(id) || id == arrow::Type::DURATION) && same_width
                 ? Conversion::kSame
                 : Conversion::kNone;
    case Physical::FLOAT:
    case Physical::DOUBLE:
      return arrow::is_floating(id) && same_width ? Conversion::kSame : Conversion::kNone;
    case Physical::BYTE_ARRAY:
      if (arrow::is_decimal(id)) return Conversion::kBigEndian;
      return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ? Conversion::kStrings
                                                                              : Conversion::kNone;
    default:
      if (arrow::is_decimal(id)) return Conversion::kBigEndian;
      return (id == arrow::Type::FIXED_SIZE_BINARY || id == arrow::Type::HALF_FLOAT) && same_width
                 ? Conversion::kSame
                 : Conversion::kNone;
  }
}

// Cuts or sign-extends each integer to `width` bytes.
template <typename From>
void Resize(const format::ValueBuffer& values, int width, uint8_t* out) {
  const auto each = [in = values.data(), count = values.count(),
                     start = out]<int kWords>(auto word) {
    uint8_t* out = start;
    for (int64_t i = 0; i < count; ++i) {
      const auto value = Load<From>(in + (i * sizeof(From)));
      for (int part = 0; part < kWords; ++part, out += sizeof word) {
        word = static_cast<decltype(word)>(part == 0 ? value : -From{value < 0});
        std::memcpy(out, &word, sizeof word);
      }
    }
  };
  if (width == 1) each.template operator()<1>(int8_t{});
  if (width == 2) each.template operator()<1>(int16_t{});
  if (width == 4) each.template operator()<1>(int32_t{});
  if (width == 8) each.template operator()<1>(int64_t{});
  if (width == 16) each.template operator()<2>(int64_t{});
  if (width == 32) each.template operator()<4>(int64_t{});
}

// Loads 8 or 16 bytes, and shifts out those of the next values.
// REQUIRES: `width` is 8 or 16, and the values are no wider.
void FromShortBigEndian(const format::ValueBuffer& values, int width, uint8_t* out) {
  const int size = values.width();
  const uint8_t* in = values.data();
  const uint8_t* const end = in + values.bytes();
  const auto word = [](const uint8_t* at) { return __builtin_bswap64(Load<uint64_t>(at)); };
  const auto store = [&](int64_t low, int64_t high) {
    std::memcpy(out, &low, 8);
    std::memcpy(out + 8, &high, 8);  // With a width of 8, over the next value or the padding.
    out += width;
  };
  if (size <= 8) {
    for (; in != end; in += size) {
      const int64_t low = static_cast<int64_t>(word(in)) >> (64 - (8 * size));
      store(low, low >> 63);
    }
    return;
  }
  for (; in != end; in += size) {
    store(static_cast<int64_t>(word(in + size - 8)),
          static_cast<int64_t>(word(in)) >> (128 - (8 * size)));
  }
}

Status FromBigEndian(const format::ValueBuffer& values, int width, uint8_t* out) {
  const bool variable = values.width() == format::ValueBuffer::kVariableWidth;
  if (!variable && (width == 8 || width == 16) && values.width() <= width) {
    FromShortBigEndian(values, width, out);
    return Status::OK();
  }
  for (int64_t i = 0; i < values.count(); ++i, out += width) {
    const int64_t start = variable ? values.offsets()[i] : i * values.width();
    const int64_t size = variable ? values.offsets()[i + 1] - start : values.width();
    const uint8_t* const bytes = values.data() + start;
    const int64_t kept = std::min<int64_t>(size, width);
    const int64_t dropped = size - kept;
    const uint8_t sign = kept > 0 && bytes[dropped] >= 0x80 ? 0xFF : 0;
    if (std::count(bytes, bytes + dropped, sign) != dropped) {
      return Corrupt("a decimal of ", size, " bytes does not fit its type");
    }
    std::reverse_copy(bytes + dropped, bytes + size, out);
    std::memset(out + kept, sign, width - kept);
  }
  return Status::OK();
}

Result<ArrayPtr> FromStrings(const format::ValueBuffer& values,
                             const std::shared_ptr<arrow::DataType>& type) {
  // Cast between binary types, so that Arrow does not check the text: libparquet does not either.
  const bool view = arrow::is_binary_view_like(type->id());
  ArrayPtr strings = arrow::ArrayData::Make(
      arrow::binary(), values.count(), {nullptr, values.offsets_buffer(), values.data_buffer()}, 0);
  if (view || arrow::is_large_binary_like(type->id())) {
    ARROW_ASSIGN_OR_RAISE(
        strings, types::CastExactly(strings, view ? arrow::binary_view() : arrow::large_binary()));
  }
  return types::WithType(strings, type);
}

}  // namespace

bool CanConvert(const ::parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  return Choose(column, type) != Conversion::kNone;
}

bool ConversionCopies(const ::parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  return Choose(column, type) != Conversion::kSame && !arrow::is_binary_like(type.id());
}

Result<ArrayPtr> ToArrow(const format::ValueBuffer& values,
                         const ::parquet::ColumnDescriptor& column,
                         const std::shared_ptr<arrow::DataType>& type) {
  const Conversion conversion = Choose(column, *type);
  if (conversion == Conversion::kNulls) return types::MakeNulls(type, values.count());
  if (conversion == Conversion::kStrings) return FromStrings(values, type);

  BufferPtr data = values.data_buffer();
  if (conversion == Conversion::kBits) {
    ARROW_ASSIGN_OR_RAISE(data, format::PackBits(data->span_as<uint8_t>()));
  } else if (conversion != Conversion::kSame) {
    const int width = type->byte_width();
    ARROW_ASSIGN_OR_RAISE(data, io::AllocatePadded(values.count() * width));
    if (conversion == Conversion::kBigEndian) {
      ARROW_RETURN_NOT_OK(FromBigEndian(values, width, data->mutable_data()));
    } else if (values.width() == sizeof(int32_t)) {
      Resize<int32_t>(values, width, data->mutable_data());
    } else {
      Resize<int64_t>(values, width, data->mutable_data());
    }
  }
  return arrow::ArrayData::Make(type, values.count(), {nullptr, std::move(data)}, 0);
}

}  // namespace skipstone::parquet
