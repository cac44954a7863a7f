// Feeding a scan's rows to training: shuffled batches, shared between ranks. See
// docs/reference/training.md.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "skipstone/loader_options.h"
#include "skipstone/run.h"
#include "skipstone/scan.h"

namespace skipstone {

// In an epoch, each row is in one batch of one rank. Immutable, thread-safe, and usable in a forked
// child.
class Loader {
 public:
  // Finds the matching rows, and reads no other column. `scan` may have no limit or order.
  static arrow::Result<Loader> Make(const Scan& scan, const LoaderOptions& options = {});

  std::shared_ptr<arrow::Schema> schema() const;
  // In an epoch. It is the same on every rank.
  int64_t num_batches() const;
  // The run reads ahead within the memory budget.
  arrow::Result<std::shared_ptr<Run>> Read(const EpochOptions& options = {}) const;

  LoaderState state() const;
  // A loader that gives the batches of the one that had `state`, from that one's snapshot. An
  // ErrorKind::kArgument if their options differ, or the rows are no longer the same.
  arrow::Result<Loader> Resume(const LoaderState& state) const;

  // For another process of the same version. Not a storage format.
  arrow::Result<std::string> Serialize() const;
  static arrow::Result<Loader> Deserialize(std::string_view bytes,
                                           std::shared_ptr<Context> context = {});

 private:
  friend struct Access;
  struct Impl;
  explicit Loader(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace skipstone
