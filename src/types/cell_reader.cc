#include "types/cell_reader.h"

#include <arrow/buffer.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/binary_view_util.h>
#include <arrow/util/float16.h>

namespace skipstone::types {
namespace {

const char* BufferOf(const arrow::ArrayData& array, size_t index) {
  if (index >= array.buffers.size() || !array.buffers[index]) return nullptr;
  return array.buffers[index]->data_as<char>();
}

}  // namespace

arrow::Type::type LayoutOf(const arrow::DataType& storage) {
  using arrow::Type;
  switch (storage.id()) {
    case Type::DATE32:
    case Type::TIME32:
    case Type::DECIMAL32:
      return Type::INT32;
    case Type::DATE64:
    case Type::TIME64:
    case Type::TIMESTAMP:
    case Type::DURATION:
    case Type::DECIMAL64:
      return Type::INT64;
    case Type::STRING:
      return Type::BINARY;
    case Type::LARGE_STRING:
      return Type::LARGE_BINARY;
    case Type::STRING_VIEW:
      return Type::BINARY_VIEW;
    default:
      return storage.id();
  }
}

CellReader::CellReader(const arrow::ArrayData& array) {
  const arrow::DataType* type = array.type.get();
  while (type->id() == arrow::Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
  }
  if (type->id() == arrow::Type::DICTIONARY) {
    indices_ = Plain(array, *static_cast<const arrow::DictionaryType*>(type)->index_type());
    values_ = Plain(*array.dictionary, StorageOf(*type));
  } else {
    values_ = Plain(array, *type);
  }
}

CellReader::Plain::Plain(const arrow::ArrayData& source, const arrow::DataType& storage)
    : array(&source),
      validity(source.MayHaveNulls() ? source.buffers[0]->data() : nullptr),
      data(BufferOf(source, 1)),
      heap(BufferOf(source, 2)),
      offset(source.offset),
      width(storage.byte_width()),
      layout(LayoutOf(storage)) {}

Int128 CellReader::Plain::OtherKey(int64_t row) const {
  using arrow::Type;
  switch (layout) {
    case Type::BOOL:
      return arrow::bit_util::GetBit(reinterpret_cast<const uint8_t*>(data), offset + row) ? 1 : 0;
    case Type::INT8:
      return Load<int8_t>(row);
    case Type::INT16:
      return Load<int16_t>(row);
    case Type::UINT8:
      return Load<uint8_t>(row);
    case Type::UINT16:
      return Load<uint16_t>(row);
    case Type::UINT32:
      return Load<uint32_t>(row);
    case Type::UINT64:
      return Load<uint64_t>(row);
    case Type::HALF_FLOAT:
      return FloatKey(arrow::util::Float16::FromBits(Load<uint16_t>(row)).ToDouble());
    case Type::FLOAT:
      return FloatKey(Load<float>(row));
    case Type::DOUBLE:
      return FloatKey(Load<double>(row));
    default:
      return Load<Int128>(row);
  }
}

std::string_view CellReader::Plain::OtherBytes(int64_t row) const {
  if (layout == arrow::Type::LARGE_BINARY) return Slice<int64_t>(row);
  if (layout == arrow::Type::BINARY_VIEW) {
    const auto& view = array->GetValues<arrow::BinaryViewType::c_type>(1)[row];
    return arrow::util::FromBinaryView(view, array->buffers.data() + 2);
  }
  return {data + (offset + row) * width, static_cast<size_t>(width)};
}

}  // namespace skipstone::types
