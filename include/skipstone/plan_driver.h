// Planning a scan while other processes read the footers. The caller carries the bytes between the
// two classes, which must be of the same version. None of the bytes hold credentials.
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
};

// Judges whole files, hands out the survivors, and packs what comes back. Its tasks are those of
// Scan::Plan(), in the same order, however the results arrive. An error of any kind but kArgument
// stands for every later call. One thread at a time.
class PlanDriver {
 public:
  // Judges the files, and reads no footer.
  static arrow::Result<PlanDriver> Make(const Scan& scan, const PlanOptions& options = {});
  // Scan::Count(), if the scan has no filter and the table knows it without opening a file.
  static arrow::Result<std::optional<int64_t>> KnownCount(const Scan& scan);

  PlanDriver(PlanDriver&& other) noexcept;
  ~PlanDriver();

  // The files that are yet to be handed out, unless a limit is met first.
  int64_t files_waiting() const;
  // Whether they are in an object store.
  bool remote() const;
  bool has_limit() const;
  // The files that were handed out and are not yet packed: at most 4,096 for each reader and 2,048
  // more.
  int64_t files_held() const;
  bool done() const;

  // For FooterReader::Make().
  arrow::Result<std::string> Instructions() const;
  // Some files, for any one of about `readers` readers. Unset if there are none until more results
  // have come. A request whose reader was lost can be given to another.
  arrow::Result<std::optional<std::string>> NextRequest(int readers);
  // Takes results in any order, and ignores what it has had before.
  arrow::Status Accept(std::string_view result);
  // Reads the next footers in this process. REQUIRES: files_held() == 0
  arrow::Status ReadHere();

  // The tasks that were completed since the last call.
  std::vector<Task> TakeTasks();
  // For after an ErrorKind::kFile. If maintenance has moved the table's rows to other files, it
  // starts again and returns true. All earlier bytes and tasks are then void.
  arrow::Result<bool> Relocate();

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
