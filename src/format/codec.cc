#include "format/codec.h"

#include <arrow/util/compression.h>

#include <array>
#include <memory>

namespace skipstone::format {

Result<arrow::util::Codec*> ThreadCodec(arrow::Compression::type type) {
  thread_local std::array<std::unique_ptr<arrow::util::Codec>, arrow::Compression::LZ4_HADOOP + 1>
      codecs;
  if (!codecs.at(type)) {
    ARROW_ASSIGN_OR_RAISE(codecs[type], arrow::util::Codec::Create(type));
  }
  return codecs[type].get();
}

}  // namespace skipstone::format
