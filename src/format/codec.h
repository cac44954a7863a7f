// The general-purpose codecs, which are Arrow's.
#pragma once

#include <arrow/util/type_fwd.h>

#include "base/error.h"

namespace skipstone::format {

// A codec may keep state between calls, so each thread has its own.
Result<arrow::util::Codec*> ThreadCodec(arrow::Compression::type type);

}  // namespace skipstone::format
