#include "graph/run/pipeline.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <tuple>
#include <utility>

#include "graph/run/evaluator.h"
#include "ops/key_table.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kSharesPerThread = 32;
// What a row may need for each of its variables, with the values computed from it.
constexpr int64_t kBytesPerVariable = 32;

Result<ProducerPtr> MakeProducer(StagePlan& plan, const Step& step) {
  switch (step.kind) {
    case Step::Kind::kStart:
      return MakeStart(plan, step);
    case Step::Kind::kSeek:
      return MakeSeek(step);
    case Step::Kind::kJoin:
      return MakeJoin(plan, step);
    case Step::Kind::kUnwind:
      return MakeUnwind(step);
    case Step::Kind::kOptional:
      return MakeOptional(step);
    case Step::Kind::kPass:
      return MakePass();
    default:
      if (!step.hop->count.varies) return MakeHop(step);
      return step.only_ends || step.hop->choice != PathChoice::kEvery ? MakeSearch(plan, step)
                                                                      : MakeWalk(plan, step);
  }
}

Status PrepareSteps(StagePlan& plan, std::span<Step> steps) {
  for (Step& step : steps) {
    if (step.producer) continue;
    ARROW_RETURN_NOT_OK(PrepareSteps(plan, step.branch));
    ARROW_ASSIGN_OR_RAISE(step.producer, MakeProducer(plan, step));
  }
  return Status::OK();
}

// All that a step does to its rows once they are made.
Status FinishStep(const StagePlan& plan, const Step& step, Chunk& chunk) {
  ChunkEvaluator evaluator(chunk, plan);
  for (const int variable : step.tested) {
    const ElementPlan& element = plan.elements[variable];
    if (!element.reader->can_test()) {
      for (const Condition* condition : element.lowered) {
        ARROW_RETURN_NOT_OK(evaluator.KeepWhere(condition->test));
      }
    } else if (chunk.size > 0) {
      ARROW_ASSIGN_OR_RAISE(const auto rows, element.reader->Test(chunk.ids[variable]));
      ARROW_RETURN_NOT_OK(evaluator.Keep(rows));
    }
  }
  for (const Value* condition : step.conditions)
    ARROW_RETURN_NOT_OK(evaluator.KeepWhere(*condition));
  for (const Assignment* assignment : step.computed)
    ARROW_RETURN_NOT_OK(evaluator.Assign(*assignment));
  chunk.KeepOnly(step.kept);
  return Status::OK();
}

Status DropRepeats(Chunk& chunk) {
  std::vector<ops::Cells> columns;
  for (const std::vector<ElementId>& ids : chunk.ids) {
    if (!ids.empty()) columns.push_back(CellsOf(ids));
  }
  if (columns.empty() || !chunk.values.empty()) return Status::OK();
  return chunk.Select(ops::KeyTable().InsertNew(columns, chunk.size)).Value(&chunk);
}

}  // namespace

Status Stopped() { return Error(ErrorKind::kCancelled, "no more rows are wanted"); }

double RequestsFor(double rows) { return std::max(1.0, std::ceil(rows / kLargeChunk)); }

Status PushAll(std::span<const Step> steps, Chunk& in, const Flow& flow, const ChunkSink& sink) {
  if (in.size == 0) return Status::OK();
  if (steps.empty()) return sink(in);
  const Producer& producer = *steps[0].producer;
  return producer.Produce(in, 0, producer.Units(in), flow, [&](Chunk& chunk) {
    ARROW_RETURN_NOT_OK(flow.poll());
    ARROW_RETURN_NOT_OK(FinishStep(flow.plan, steps[0], chunk));
    return PushAll(steps.subspan(1), chunk, flow, sink);
  });
}

// A subquery comes after those within it, whose values its preparation may need.
Status PrepareSubqueries(StagePlan& plan) {
  for (auto& [variable, steps] : plan.subqueries) ARROW_RETURN_NOT_OK(PrepareSteps(plan, steps));
  return Status::OK();
}

Pipeline::Pipeline(StagePlan& plan)
    : plan_(plan),
      operation_(plan.operation()),
      may_stop_early_(plan.stage.ending.order.empty() && plan.stage.ending.limit),
      threads_(plan.is_ordered ? 1 : operation_.runtime().cpu.size()),
      counts_(plan.steps.size()) {
  // Every thread holds a chunk for every step, and together they stay within a part of the budget.
  int64_t width = 1;
  for (const Step& step : plan.steps) width += std::ssize(step.binds) + std::ssize(step.computed);
  const int64_t cells = threads_ * (std::ssize(plan.steps) + 1) * width;
  largest_chunk_ = std::clamp(operation_.runtime().budget.limit() / 4 / kBytesPerVariable / cells,
                              kSmallChunk, kLargeChunk);
}

Status Pipeline::Poll() { return stopped_ ? Stopped() : operation_.Poll(); }

Status Pipeline::Run(const StageRows& input, std::optional<Chunk> whole, const Sink& sink) {
  if (input.size() == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(PrepareSubqueries(plan_));
  if (!whole) return StreamAll(input, sink);
  Chunk rows = plan_.joined ? plan_.NewChunk(1) : *std::move(whole);
  for (size_t i = 0; i < plan_.steps.size() && rows.size > 0; ++i) {
    Step& step = plan_.steps[i];
    ARROW_RETURN_NOT_OK(PrepareSteps(plan_, {&step, 1}));
    const double reach = step.producer->Reach(rows);
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, ProduceWhole(i, rows, reach));
    if (!next) return Stream(i, rows, reach, sink);
    rows = *std::move(next);
    if (rows.size == 0) break;
    for (const int variable : step.tested) {
      // A gather sees this one request for itself.
      VariableReader& reader = *plan_.elements[variable].reader;
      if (!reader.can_test()) ARROW_RETURN_NOT_OK(reader.Expect(static_cast<double>(rows.size), 1));
    }
    ARROW_RETURN_NOT_OK(Count(i, rows));
    if (plan_.repeats_are_idle && i > 0 && i + 1 < plan_.steps.size()) {
      ARROW_RETURN_NOT_OK(DropRepeats(rows));
    }
  }
  return rows.size > 0 ? sink(0, rows).status() : Status::OK();
}

Result<std::optional<Chunk>> Pipeline::ProduceWhole(size_t step, const Chunk& in, double reach) {
  const int64_t most = may_stop_early_ ? kSmallChunk : largest_chunk_;
  if (reach > static_cast<double>(most)) return std::nullopt;
  std::vector<Chunk> pieces;
  int64_t size = 0;
  const ChunkSink append = [&](Chunk& chunk) {
    size += chunk.size;
    pieces.push_back(std::move(chunk));
    return size > most ? Stopped() : Status::OK();
  };
  // A producer clears room for a whole chunk, which is much beside a few rows.
  const int64_t chunk_rows =
      plan_.steps[step].kind == Step::Kind::kOptional
          ? kSmallChunk
          : std::clamp<int64_t>(2 * static_cast<int64_t>(reach), 256, kSmallChunk);
  const Producer& producer = *plan_.steps[step].producer;
  const Status status = producer.Produce(in, 0, producer.Units(in),
                                         {plan_, chunk_rows, [&] { return Poll(); }}, append);
  if (size > most) return std::nullopt;
  ARROW_RETURN_NOT_OK(status);
  return pieces.empty() ? plan_.NewChunk(0) : Chunk::Concatenate(std::move(pieces));
}

Status Pipeline::Count(size_t step, Chunk& chunk) {
  counts_[step].reached += chunk.size;
  ARROW_RETURN_NOT_OK(FinishStep(plan_, plan_.steps[step], chunk));
  counts_[step].kept += chunk.size;
  return Status::OK();
}

Result<bool> Pipeline::PrepareToStream(size_t first, double reach, double estimate) {
  ARROW_RETURN_NOT_OK(PrepareSteps(plan_, plan_.steps));
  if (may_stop_early_) return false;
  const double correction = reach / std::max(estimate, 1.0);
  bool takes = false;
  for (const ElementPlan& element : plan_.elements) {
    if (!element.first_request) continue;
    VariableReader& reader = *element.reader;
    const bool is_to_come = *element.first_request >= first;
    if (!is_to_come && !(reader.takes() && reader.has_columns())) continue;
    const double rows = correction * (is_to_come ? element.estimated_rows : plan_.estimated_rows);
    ARROW_RETURN_NOT_OK(reader.Expect(rows, std::max(RequestsFor(rows), RequestsFor(reach))));
    takes = takes || reader.takes();
  }
  return takes;
}

Status Pipeline::Stream(size_t first, const Chunk& in, double reach, const Sink& sink) {
  const Step& step = plan_.steps[first];
  ARROW_ASSIGN_OR_RAISE(const bool takes, PrepareToStream(first, reach, step.estimated_reached));
  // Takes are best few and large, and other work is best in many shares, for balance.
  const int64_t units = step.producer->Units(in);
  const auto few = static_cast<int64_t>(std::min(RequestsFor(reach), 1e6));
  const int64_t many = takes ? std::max<int64_t>(few, threads_) : threads_ * kSharesPerThread;
  const int64_t shares = std::min(units, plan_.is_ordered ? 1 : many);
  const auto boundary = [&](int64_t share) {
    return static_cast<int64_t>(types::Int128{units} * share / shares);
  };
  const Share run = [&](int64_t share, const Flow& flow, const ChunkSink& onward) {
    return Push(first, in, boundary(share), boundary(share + 1), flow, onward);
  };
  return RunShares(shares, takes, run, sink);
}

Status Pipeline::StreamAll(const StageRows& rows, const Sink& sink) {
  const auto size = static_cast<double>(rows.size());
  ARROW_ASSIGN_OR_RAISE(const bool takes, PrepareToStream(0, size, size));
  const int64_t batch_rows = takes ? largest_chunk_ : 4 * kSmallChunk;
  const Share run = [&](int64_t share, const Flow& flow, const ChunkSink& onward) -> Status {
    ARROW_RETURN_NOT_OK(Poll());
    ARROW_ASSIGN_OR_RAISE(Chunk batch, rows.Read(share * batch_rows, batch_rows));
    return PushWhole(0, batch, flow, onward);
  };
  return RunShares((rows.size() + batch_rows - 1) / batch_rows, takes, run, sink);
}

Status Pipeline::RunShares(int64_t shares, bool takes, const Share& run, const Sink& sink) {
  const Flow flow{plan_, takes ? largest_chunk_ : kSmallChunk, [&] { return Poll(); }};
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  std::condition_variable idle;
  int working = 0;
  Status failure;
  const auto work = [&](int64_t worker) {
    const ChunkSink hand_over = [&](Chunk& chunk) -> Status {
      ARROW_ASSIGN_OR_RAISE(const bool wants_more, sink(static_cast<int>(worker), chunk));
      if (!wants_more) stopped_ = true;
      return Status::OK();
    };
    std::unique_lock lock(mutex);
    ++working;
    lock.unlock();
    const Status status = CatchExceptions([&] {
      for (int64_t share = next++; share < shares; share = next++) {
        ARROW_RETURN_NOT_OK(run(share, flow, hand_over));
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
                                             std::min<int64_t>(threads_, shares), threads_, work));
  return failure;
}

Status Pipeline::PushWhole(size_t step, Chunk& in, const Flow& flow, const ChunkSink& sink) {
  if (in.size == 0) return Status::OK();
  if (step == plan_.steps.size()) return sink(in);
  return Push(step, in, 0, plan_.steps[step].producer->Units(in), flow, sink);
}

Status Pipeline::Push(size_t step, const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                      const ChunkSink& sink) {
  return plan_.steps[step].producer->Produce(in, begin, end, flow, [&](Chunk& chunk) {
    ARROW_RETURN_NOT_OK(Poll());
    ARROW_RETURN_NOT_OK(Count(step, chunk));
    return PushWhole(step + 1, chunk, flow, sink);
  });
}

}  // namespace skipstone::graph
