// Reads single values of an array of any ordered type, without building scalars.
#pragma once

#include <arrow/array/data.h>
#include <arrow/type_fwd.h>
#include <arrow/util/bit_util.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "types/value_type.h"

namespace skipstone::types {

// Looks through dictionaries and extension types. The array must outlive the reader.
class CellReader {
 public:
  explicit CellReader(const arrow::ArrayData& array);

  bool IsNull(int64_t row) const {
    if (indices_.array != nullptr && indices_.IsNull(row)) return true;
    return values_.IsNull(Entry(row));
  }

  // The rest REQUIRE a row that is not null.

  // The row's position in the dictionary, or the row itself if there is none.
  int64_t Entry(int64_t row) const {
    return indices_.array == nullptr ? row : static_cast<int64_t>(indices_.Key(row));
  }
  // The stored integer, or the FloatKey() of a float.
  Int128 Key(int64_t row) const { return values_.Key(Entry(row)); }
  // A string or binary value, or the stored bytes of a decimal.
  std::string_view Bytes(int64_t row) const { return values_.Bytes(Entry(row)); }

 private:
  // An array without a dictionary.
  struct Plain {
    Plain() = default;
    Plain(const arrow::ArrayData& source, const arrow::DataType& storage);

    template <typename T>
    T Load(int64_t row) const {
      T value;
      std::memcpy(&value, data + (offset + row) * int64_t{sizeof(T)}, sizeof(T));
      return value;
    }

    bool IsNull(int64_t row) const {
      if (validity == nullptr) return layout == arrow::Type::NA;
      return !arrow::bit_util::GetBit(validity, offset + row);
    }

    Int128 Key(int64_t row) const {
      if (layout == arrow::Type::INT64) return Load<int64_t>(row);
      return layout == arrow::Type::INT32 ? Load<int32_t>(row) : OtherKey(row);
    }

    std::string_view Bytes(int64_t row) const {
      return layout == arrow::Type::BINARY ? Slice<int32_t>(row) : OtherBytes(row);
    }

    template <typename Offset>
    std::string_view Slice(int64_t row) const {
      const auto begin = Load<Offset>(row);
      return {heap + begin, static_cast<size_t>(Load<Offset>(row + 1) - begin)};
    }

    Int128 OtherKey(int64_t row) const;
    std::string_view OtherBytes(int64_t row) const;

    const arrow::ArrayData* array = nullptr;
    const uint8_t* validity = nullptr;
    const char* data = nullptr;
    const char* heap = nullptr;
    int64_t offset = 0;
    int64_t width = 0;
    arrow::Type::type layout = arrow::Type::NA;
  };

  Plain indices_;
  Plain values_;
};

// The simplest type that is stored as `storage` is: INT64 for a timestamp, BINARY for a string.
arrow::Type::type LayoutOf(const arrow::DataType& storage);

}  // namespace skipstone::types
