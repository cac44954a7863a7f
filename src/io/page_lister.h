// Listing an object store so that a lost page does not pass for the end.
#pragma once

#include <arrow/filesystem/filesystem.h>
#include <arrow/util/thread_pool.h>

#include <memory>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace skipstone::io {

// Arrow takes an answer without a body, or a 404, for a listing's last page, and does not show its
// pages. But it fetches each in a task of its own, so a file system's executor can tell which
// requests brought nothing. This is that executor. Thread-safe.
class PageLister final : public arrow::internal::Executor {
 public:
  // All other work goes to `threads`.
  explicit PageLister(std::shared_ptr<arrow::internal::ThreadPool> threads)
      : threads_(std::move(threads)) {}

  struct Listed {
    arrow::fs::FileInfoVector entries;
    bool is_partial = false;
  };
  // Makes its requests on the calling thread. It asks for no more pages after one with a path for
  // which `stops`, if set, is true. REQUIRES: a PageLister is the executor of `files`.
  static Result<Listed> List(arrow::fs::FileSystem& files, const arrow::fs::FileSelector& selector,
                             bool (*stops)(std::string_view path));

  int GetCapacity() override { return threads_->GetCapacity(); }

 private:
  Status SpawnReal(arrow::internal::TaskHints hints, arrow::internal::FnOnce<void()> task,
                   arrow::StopToken stop_token, StopCallback&& on_stop) override;

  std::shared_ptr<arrow::internal::ThreadPool> threads_;
};

}  // namespace skipstone::io
