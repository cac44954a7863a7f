#include "graph/run/matcher.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace skipstone::graph {
namespace {

// A chunk of the first size stays in the cache. The second spreads the cost of a take.
constexpr int64_t kSmallChunk = 2048;
constexpr int64_t kLargeChunk = 64 << 10;
constexpr int64_t kSharesPerThread = 32;
// What a row may need for each of its columns, with the values computed from it.
constexpr int64_t kBytesPerCell = 32;

// Stands for a stop that is no failure. The owner of the flag knows it by that flag.
Status Stopped() { return Error(ErrorKind::kCancelled, "no more rows are wanted"); }

void DropRepeats(MatchChunk& chunk) {
  std::vector<Values> columns;
  for (const std::vector<ElementId>& ids : chunk.ids) {
    if (!ids.empty()) columns.push_back(Values::OfIds(ids));
  }
  if (!columns.empty()) chunk = chunk.Select(KeyTable().InsertNew(PointersTo(columns)));
}

}  // namespace

bool Selects(const MatchPlan& plan, const MatchStep& step, int variable) {
  if (!plan.readers[variable]->has_filter()) return false;
  if (step.hop == nullptr) return step.to == variable && !plan.variables[variable].by_key;
  return step.hop->edge == variable && plan.query.variables[variable].is_path;
}

std::vector<size_t> FirstRequests(const MatchPlan& plan) {
  std::vector<size_t> first(plan.variables.size(), plan.steps.size());
  for (size_t i = plan.steps.size(); i-- > 0;) {
    const MatchStep& step = plan.steps[i];
    for (const int variable : step.tested) first[variable] = i;
    for (int variable = 0; variable < std::ssize(first); ++variable) {
      std::vector<int> columns;
      for (const CypherExpression* condition : step.conditions) {
        AddFetchedColumns(*condition, variable, plan.TableOf(variable), false, columns);
      }
      if (Selects(plan, step, variable) || !columns.empty()) first[variable] = i;
    }
  }
  return first;
}

double EstimatedRowsAt(const MatchPlan& plan, size_t step) {
  if (step < plan.steps.size()) return plan.steps[step].estimated_reached;
  return plan.steps.empty() ? 1 : plan.steps.back().estimated_rows;
}

double RequestsFor(double rows) { return std::max(1.0, std::ceil(rows / kLargeChunk)); }

PatternMatcher::PatternMatcher(MatchPlan& plan, bool may_stop_early, Operation& operation)
    : plan_(plan),
      may_stop_early_(may_stop_early),
      operation_(operation),
      counts_(plan.steps.size()) {
  // Every thread holds a chunk for every step, and together they stay within a part of the budget.
  const int64_t cells =
      operation.runtime().cpu.size() * (std::ssize(plan.steps) + 1) * std::max(plan.num_columns, 1);
  largest_chunk_ = std::clamp(operation.runtime().budget.limit() / 4 / kBytesPerCell / cells,
                              kSmallChunk, kLargeChunk);
}

Status PatternMatcher::Prepare(size_t step) {
  while (extenders_.size() <= step) {
    ARROW_ASSIGN_OR_RAISE(Extender made,
                          Extender::Make(plan_, plan_.steps[extenders_.size()], operation_));
    extenders_.push_back(std::move(made));
  }
  return Status::OK();
}

Status PatternMatcher::Poll() { return stopped_ ? Stopped() : operation_.Poll(); }

Status PatternMatcher::Run(const Sink& sink) {
  MatchChunk rows{1, std::vector<std::vector<ElementId>>(plan_.num_columns)};
  for (size_t step = 0; step < plan_.steps.size() && rows.size > 0; ++step) {
    ARROW_RETURN_NOT_OK(Prepare(step));
    const double reach = extenders_[step].Reach(rows);
    ARROW_ASSIGN_OR_RAISE(std::optional<MatchChunk> next, ExtendWhole(step, rows, reach));
    if (!next) return Stream(step, rows, reach, sink);
    rows = *std::move(next);
    for (const int variable : plan_.steps[step].tested) {
      // A gather sees this one request for itself.
      if (plan_.readers[variable]->can_test()) continue;
      ARROW_RETURN_NOT_OK(
          plan_.readers[variable]->Expect(static_cast<double>(rows.size), 1, operation_));
    }
    ARROW_RETURN_NOT_OK(Narrow(step, rows));
    if (plan_.repeats_are_idle && step > 0 && step + 1 < plan_.steps.size()) DropRepeats(rows);
  }
  return rows.size > 0 ? sink(0, rows).status() : Status::OK();
}

Result<std::optional<MatchChunk>> PatternMatcher::ExtendWhole(size_t step, const MatchChunk& in,
                                                              double reach) {
  const int64_t most = may_stop_early_ ? kSmallChunk : largest_chunk_;
  if (reach > static_cast<double>(most)) return std::nullopt;
  MatchChunk all{0, std::vector<std::vector<ElementId>>(plan_.num_columns)};
  const ChunkSink append = [&](MatchChunk& chunk) {
    all.size += chunk.size;
    for (const int column : plan_.steps[step].made) {
      all.ids[column].insert(all.ids[column].end(), chunk.ids[column].begin(),
                             chunk.ids[column].end());
    }
    return all.size > most ? Stopped() : Status::OK();
  };
  const Extender& extender = extenders_[step];
  const Status status =
      extender.Extend(in, 0, extender.Units(in), kSmallChunk, append, [&] { return Poll(); });
  if (all.size > most) return std::nullopt;
  ARROW_RETURN_NOT_OK(status);
  return all;
}

Status PatternMatcher::Narrow(size_t index, MatchChunk& chunk) {
  const MatchStep& step = plan_.steps[index];
  counts_[index].reached += chunk.size;
  ChunkEvaluator evaluator(chunk, plan_.readers, operation_);
  for (const int variable : step.tested) {
    const ElementReader& reader = *plan_.readers[variable];
    if (reader.can_test()) {
      ARROW_ASSIGN_OR_RAISE(const auto flags, reader.Test(chunk.ids[variable], operation_));
      evaluator.Keep(flags);
      continue;
    }
    for (const CypherExpression* condition : plan_.variables[variable].lowered) {
      ARROW_RETURN_NOT_OK(evaluator.KeepWhere(*condition));
    }
  }
  for (const CypherExpression* condition : step.conditions) {
    ARROW_RETURN_NOT_OK(evaluator.KeepWhere(*condition));
  }
  for (const int column : step.made) {
    if (!std::ranges::binary_search(step.kept, column)) chunk.ids[column].clear();
  }
  counts_[index].kept += chunk.size;
  return Status::OK();
}

Status PatternMatcher::Stream(size_t first, const MatchChunk& in, double reach, const Sink& sink) {
  ARROW_RETURN_NOT_OK(Prepare(plan_.steps.size() - 1));
  const int threads = operation_.runtime().cpu.size();
  const double correction = reach / std::max(plan_.steps[first].estimated_reached, 1.0);
  const std::vector<size_t> first_requests = FirstRequests(plan_);
  bool takes = false;
  for (size_t i = 0; i < first_requests.size(); ++i) {
    ElementReader& reader = *plan_.readers[i];
    if (first_requests[i] < first && !(reader.takes() && reader.has_columns())) continue;
    if (!may_stop_early_) {
      const size_t step = first_requests[i] >= first ? first_requests[i] : plan_.steps.size();
      const double rows = correction * EstimatedRowsAt(plan_, step);
      ARROW_RETURN_NOT_OK(
          reader.Expect(rows, std::max(RequestsFor(rows), RequestsFor(reach)), operation_));
    }
    takes = takes || reader.takes();
  }
  takes = takes && !may_stop_early_;
  chunk_rows_ = takes ? largest_chunk_ : kSmallChunk;

  // Takes are best few and large, and other work is best in many shares, for balance.
  const int64_t units = extenders_[first].Units(in);
  const auto few = static_cast<int64_t>(std::min(RequestsFor(reach), 1e6));
  const int64_t shares =
      std::min(units, takes ? std::max<int64_t>(few, threads) : threads * kSharesPerThread);
  const auto boundary = [&](int64_t share) {
    return static_cast<int64_t>(types::Int128{units} * share / shares);
  };
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  std::condition_variable idle;
  int working = 0;
  Status failure;
  const auto work = [&](int64_t worker) {
    std::unique_lock lock(mutex);
    ++working;
    lock.unlock();
    const Status status = CatchExceptions([&] {
      for (int64_t share = next++; share < shares; share = next++) {
        ARROW_RETURN_NOT_OK(
            Push(first, in, boundary(share), boundary(share + 1), static_cast<int>(worker), sink));
      }
      return Status::OK();
    });
    lock.lock();
    if (!status.ok() && !stopped_.exchange(true)) failure = status;
    --working;
    idle.notify_all();
    // Only the caller's thread can notice Ctrl-C, and one share may take for ever.
    while (worker == 0 &&
           !idle.wait_for(lock, Operation::kPollInterval, [&] { return working == 0; })) {
      lock.unlock();
      std::ignore = operation_.Poll();
      lock.lock();
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(operation_.ParallelFor(runtime::Pool::kCpu,
                                             std::min<int64_t>(threads, shares), threads, work));
  return failure;
}

Status PatternMatcher::Push(size_t step, const MatchChunk& in, int64_t begin, int64_t end,
                            int worker, const Sink& sink) {
  const ChunkSink onward = [&](MatchChunk& chunk) -> Status {
    ARROW_RETURN_NOT_OK(Poll());
    ARROW_RETURN_NOT_OK(Narrow(step, chunk));
    if (chunk.size == 0) return Status::OK();
    if (step + 1 < plan_.steps.size()) {
      return Push(step + 1, chunk, 0, extenders_[step + 1].Units(chunk), worker, sink);
    }
    ARROW_ASSIGN_OR_RAISE(const bool wants_more, sink(worker, chunk));
    if (!wants_more) stopped_ = true;
    return Status::OK();
  };
  return extenders_[step].Extend(in, begin, end, chunk_rows_, onward, [&] { return Poll(); });
}

}  // namespace skipstone::graph
