// The connection through which a lake's catalog is read and written.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.h"

namespace skipstone::sql {

// A bound parameter. The first alternative is NULL.
using SqlValue = std::variant<std::monostate, int64_t, std::string>;

enum class SqlType : uint8_t {
  kInteger,  // int64. Booleans are 0 and 1.
  kText,     // large_binary: the bytes of a string or a blob.
};

// Between two of `quote`, and with each one inside it doubled.
std::string Quote(std::string_view text, char quote);

// Used by one thread, for one transaction. Destroying it rolls back what was not committed.
class SqlConnection {
 public:
  virtual ~SqlConnection() = default;

  // Runs one statement, whose parameters are written $1, $2 and so on. Returns one column for each
  // of `types`, of that type or of one that Arrow casts to it. With no `types` it may return null.
  // Ctrl-C ends any statement but COMMIT, since only its answer tells whether it has happened.
  virtual Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& statement,
                                                          std::span<const SqlValue> params,
                                                          std::span<const SqlType> types) = 0;
};

}  // namespace skipstone::sql

namespace skipstone::ducklake {
using sql::SqlType;
using sql::SqlValue;
}  // namespace skipstone::ducklake
