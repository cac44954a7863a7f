// Setting up Arrow's S3 file system from storage options and the AWS variables.
#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>

#include "base/error.h"
#include "skipstone/context.h"

namespace arrow::fs {
class FileSystem;
}

namespace skipstone::io {

// Starts the AWS SDK at the first call.
Result<std::shared_ptr<arrow::fs::FileSystem>> ConnectToS3(const std::string& bucket,
                                                           const StorageOptions& options,
                                                           const arrow::io::IOContext& io);

// Stops the AWS SDK, if ConnectToS3() has been called.
void StopS3();

// What decides which server a URI leads to: the endpoint, and all options that are not S3's.
std::string ChoiceOfServer(const StorageOptions& options);

// `text` with every credential of the options and the AWS variables blanked out.
std::string WithoutSecrets(std::string text, const StorageOptions& options);

}  // namespace skipstone::io
