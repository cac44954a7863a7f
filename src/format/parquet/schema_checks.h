// What a footer's schema must satisfy. libparquet reads on past most of it, with other values.
#pragma once

#include <string_view>

#include "base/error.h"

namespace parquet {
class FileMetaData;
}

namespace skipstone::parquet {

// `elements` is the encoded list of a footer's `schema`.
Status CheckSchemaElements(std::string_view elements);

// Most types are stated twice, in the old form and the new. `parsed` is what libparquet made of it.
Status CheckTypesAgree(std::string_view elements, const ::parquet::FileMetaData& parsed);

// Each column chunk repeats its column's type and names. `chunks` is the encoded list of one row
// group's.
Status CheckChunksAgree(std::string_view chunks, const ::parquet::FileMetaData& parsed);

}  // namespace skipstone::parquet
