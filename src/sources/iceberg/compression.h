// The codecs of manifests and metadata files, which do not say how large their output is.
#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace arrow::util {
class Decompressor;
}

namespace skipstone::iceberg {

class BlockCodec {
 public:
  // By its name in Avro, or "gzip". Refuses a block of more than `most_bytes`.
  static Result<BlockCodec> Named(std::string_view name, int64_t most_bytes);

  // Valid until the next call, and while `block` lives.
  Result<std::string_view> Decompress(std::string_view block);

 private:
  Result<std::string_view> Unsnap(std::string_view block);
  Status TooLarge() const;

  int64_t most_bytes_ = 0;
  bool is_snappy_ = false;
  std::shared_ptr<arrow::util::Decompressor> stream_;  // For the others. Null if there is no codec.
  std::string out_;
};

}  // namespace skipstone::iceberg
