// Looking up a stream of row ids: by takes while they are cheap, and after one scan once not.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "skipstone/gather_options.h"

namespace skipstone {

// From Table::Gather(). Sees the state that the table had then. Thread-safe: all threads count
// toward one switch. Scanned rows are held until the last copy is destroyed.
class Gather {
 public:
  std::shared_ptr<arrow::Schema> schema() const;
  // The matching rows with these ids, in the order asked and as often as asked. An id that names
  // no row is an ErrorKind::kRowId.
  arrow::Result<std::shared_ptr<arrow::Table>> Take(std::span<const int64_t> row_ids) const;
  GatherReport report() const;

 private:
  friend struct Access;
  struct Impl;
  explicit Gather(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace skipstone
