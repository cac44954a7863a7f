// The threads, memory budget and caches that tables share.
#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

namespace skipstone {

// How to reach an object store, such as {"region", "eu-west-1"}. docs/reference/s3.md lists the
// keys.
using StorageOptions = std::map<std::string, std::string>;

// What was read and written. Whatever came from a cache is not counted.
struct Stats {
  int64_t data_files_opened = 0;  // Each file counts once per run or call.
  int64_t delete_files_opened = 0;
  int64_t footers_read = 0;
  int64_t pages_read = 0;  // Data pages. Dictionary pages count only as bytes.
  int64_t read_calls = 0;
  int64_t bytes_read = 0;
  // Column chunks, and single pages, that libparquet decoded in place of the tuned decoder.
  int64_t fallback_decodes = 0;
  int64_t bytes_written = 0;   // To data files, delete files and indexes, but not to a catalog.
  int64_t manifests_read = 0;  // Of an Iceberg table, apart from its manifest lists.
};

struct ContextOptions {
  int64_t memory_bytes = 0;  // 0: a quarter of the memory that this process may use.
  int threads = 0;           // For decoding. 0: one for each core that this process may use.
  // For footers and listings, and for all work on an object store. 0: four per core, and at least 8
  // on a disk or 64 on an object store.
  int io_threads = 0;

  // The hooks run only on a thread that is inside a call to Skipstone, never on a pool thread.
  // Asked about every 50 ms during a long call; true ends the call with ErrorKind::kCancelled.
  std::function<bool()> interrupted;
  // Unset: warnings go to standard error.
  std::function<void(const std::string&)> on_warning;
  // Told what is in order but costs time, such as an index that covers only some files.
  std::function<void(const std::string&)> on_log;

  StorageOptions storage_options;  // What they leave out comes from the AWS variables and files.
};

// Thread-safe, and usable in a forked child. Starts no thread before there is work for it.
class Context {
 public:
  static arrow::Result<std::shared_ptr<Context>> Make(ContextOptions options = {});
  // Used wherever a context is optional and none is given.
  static const std::shared_ptr<Context>& Default();

  // A context with the same threads, budget, caches and counters, but other storage options.
  arrow::Result<std::shared_ptr<Context>> WithStorage(StorageOptions options) const;

  int64_t memory_bytes() const;
  int threads() const;
  int io_threads() const;

  // The totals of everything that ran in this context.
  Stats stats() const;
  // Bytes of the budget held now, and the most ever held, by caches and running scans.
  int64_t memory_in_use() const;
  int64_t peak_memory() const;
  // Forgets cached footers, page indexes and dictionaries.
  void ClearCaches();

 private:
  friend struct Access;
  struct Impl;
  explicit Context(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

// Cancels the work of every context, waits until no pool thread is busy, and makes later calls
// fail. Call it before exit if other threads may still be scanning, or if S3 has been used.
void Shutdown();

}  // namespace skipstone
