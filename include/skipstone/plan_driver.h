// Planning a scan while other processes read the footers. The caller carries the bytes between a
// PlanDriver and its FooterReaders, which must be of the same version. None of the bytes hold
// credentials.
#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/scan.h"

namespace skipstone {

struct PlanOptions {
  std::optional<int64_t> task_bytes;  // As in Scan::Plan().
  // Makes tasks smaller, down to 1 MiB, until the surviving files would fill this many.
  int64_t least_tasks = 1;
  // One reader is started for this many of the files that pruning leaves, if that makes two or
  // more. Unset: 50,000 on a disk, and 4,000 in an object store.
  std::optional<int64_t> files_per_reader;
  int max_readers = 32;
};

// Carries requests to FooterReaders, and their results back. The request of a reader that was lost
// can be given to another.
class FooterReaders {
 public:
  virtual ~FooterReaders() = default;

  // Prepares for one plan, and returns how many readers there will be at most. It drops what is
  // left of the plan before. `instructions` are for FooterReader::Make().
  virtual arrow::Result<int> Open(std::string_view instructions, int wanted) = 0;
  // Whether another request may be sent before a result has come.
  virtual arrow::Result<bool> HasRoom() = 0;
  virtual arrow::Status Send(std::string_view request) = 0;
  // Waits for a result. They may come in any order, and more than once. Unset if a request has
  // ended or is being retried, or if there is none.
  virtual arrow::Result<std::optional<std::string>> Receive() = 0;
};

struct PlanStep {
  // Maintenance has moved the table's rows to other files, so all earlier tasks are void.
  bool restarted = false;
  std::vector<Task> tasks;
};

// Judges whole files, hands out the survivors, and packs what comes back. It holds at most 4,096
// files for each reader, and 2,048 more. Its tasks are those of Scan::Plan(), in the same order,
// however the results arrive. One thread at a time.
class PlanDriver {
 public:
  // Judges the files, and reads no footer.
  static arrow::Result<PlanDriver> Make(const Scan& scan, const PlanOptions& options = {});
  // Scan::Count(), if the scan has no filter and the table knows it without opening a file.
  static arrow::Result<std::optional<int64_t>> KnownCount(const Scan& scan);

  PlanDriver(PlanDriver&& other) noexcept;
  ~PlanDriver();

  // Plans until more tasks are complete. Unset at the end. It reads the footers of a small table
  // itself, and those of the first files under a limit. An error stands for every later call.
  // REQUIRES: `readers` is the same in every call.
  arrow::Result<std::optional<PlanStep>> Next(FooterReaders& readers);

 private:
  class Impl;
  explicit PlanDriver(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

// Judges, sizes and coalesces the row groups of the files in a request. It needs neither the table
// nor its catalog, and uses only the context's I/O threads. One thread at a time.
class FooterReader {
 public:
  static arrow::Result<FooterReader> Make(std::string_view instructions,
                                          std::shared_ptr<Context> context = {});

  FooterReader(FooterReader&& other) noexcept;
  ~FooterReader();

  // Drops what is left of the request before.
  arrow::Status Start(std::string_view request);
  // A result for the next `files` files. Unset at the end of the request.
  arrow::Result<std::optional<std::string>> Next(int64_t files);

 private:
  class Impl;
  explicit FooterReader(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace skipstone
