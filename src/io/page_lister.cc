#include "io/page_lister.h"

#include <arrow/util/future.h>

#include <algorithm>
#include <deque>
#include <iterator>

#include "runtime/backoff.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

// Holds the tasks that this thread spawns while it lives.
class PageRequests {
 public:
  PageRequests() : outer_(std::exchange(current, this)) {}
  ~PageRequests() {
    while (!waiting_.empty()) {
      if (auto on_stop = Next().on_stop) std::move(on_stop)(Status::Cancelled("abandoned"));
    }
    current = outer_;
  }
  PageRequests(const PageRequests&) = delete;
  PageRequests& operator=(const PageRequests&) = delete;

  struct Request {
    arrow::internal::FnOnce<void()> make;
    arrow::internal::Executor::StopCallback on_stop;
  };

  bool empty() const { return waiting_.empty(); }
  void Add(Request request) { waiting_.push_back(std::move(request)); }
  Request Next() {
    Request request = std::move(waiting_.front());
    waiting_.pop_front();
    return request;
  }

  static inline thread_local PageRequests* current = nullptr;

 private:
  PageRequests* outer_;
  std::deque<Request> waiting_;
};

struct Pages {
  arrow::fs::FileInfoVector entries;
  size_t last_size = 0;     // Of the last page that held something.
  bool ends_empty = false;  // That page promised more, and nothing came.
  bool is_partial = false;
};

Result<Pages> FetchPages(arrow::fs::FileSystem& files, const arrow::fs::FileSelector& selector,
                         bool (*stops)(std::string_view)) {
  PageRequests requests;
  const arrow::fs::FileInfoGenerator generator = files.GetFileInfoGenerator(selector);
  Pages pages;
  for (bool has_seen_enough = false;;) {
    auto page = generator();
    pages.is_partial = has_seen_enough && !page.is_finished() && !requests.empty();
    if (pages.is_partial) return pages;
    bool asked = false;
    for (; !page.is_finished() && !requests.empty(); asked = true) {
      ARROW_RETURN_NOT_OK(runtime::PollThisThread());
      requests.Next().make();
    }
    ARROW_ASSIGN_OR_RAISE(arrow::fs::FileInfoVector entries, page.MoveResult());
    if (entries.empty()) {
      pages.ends_empty = asked && !pages.entries.empty();
      return pages;
    }
    pages.last_size = entries.size();
    has_seen_enough |= stops != nullptr && std::ranges::any_of(entries, [&](const auto& entry) {
                         return stops(entry.path());
                       });
    std::ranges::move(entries, std::back_inserter(pages.entries));
  }
}

}  // namespace

Result<PageLister::Listed> PageLister::List(arrow::fs::FileSystem& files,
                                            const arrow::fs::FileSelector& selector,
                                            bool (*stops)(std::string_view)) {
  constexpr int kAttempts = 4;
  constexpr size_t kFullPage = 1000;
  size_t found_before = 0;
  bool always_the_same = true;
  for (int attempt = 0;; ++attempt) {
    ARROW_ASSIGN_OR_RAISE(Pages pages, FetchPages(files, selector, stops));
    // A first page can get lost too.
    const bool shrank_to_nothing = attempt > 0 && pages.entries.empty();
    if (!pages.ends_empty && !shrank_to_nothing)
      return Listed{std::move(pages.entries), pages.is_partial};
    always_the_same &= attempt == 0 || pages.entries.size() == found_before;
    found_before = pages.entries.size();
    if (attempt + 1 < kAttempts) {
      ARROW_RETURN_NOT_OK(runtime::WaitBeforeRetry(attempt));
    } else if (always_the_same && pages.last_size >= kFullPage) {
      return Listed{std::move(pages.entries)};  // Some stores promise more after every full page.
    } else {
      return Status::IOError("the store promised more than ", found_before,
                             " entries and sent an empty page, ", kAttempts, " times");
    }
  }
}

Status PageLister::SpawnReal(arrow::internal::TaskHints hints, arrow::internal::FnOnce<void()> task,
                             arrow::StopToken stop_token, StopCallback&& on_stop) {
  if (PageRequests::current == nullptr) {
    return threads_->Spawn(hints, std::move(task), std::move(stop_token), std::move(on_stop));
  }
  PageRequests::current->Add({std::move(task), std::move(on_stop)});
  return Status::OK();
}

}  // namespace skipstone::io
