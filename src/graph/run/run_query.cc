#include "graph/run/run_query.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "graph/bind/binder.h"
#include "graph/run/evaluator.h"
#include "graph/run/report.h"
#include "graph/values/arrays.h"
#include "ops/allowance.h"

namespace skipstone::graph {
namespace {

enum class Purpose : uint8_t { kResult, kProfile, kForecast };

// Each stage is planned when the one before it has run, from the rows that it is really given.
class QueryRun {
 public:
  QueryRun(const BoundQuery& query, const QuerySources& sources, Purpose purpose)
      : query_(query),
        sources_(sources),
        purpose_(purpose),
        last_use_(LastUses(query)),
        readers_(query.variables.size()),
        rows_{query.variables.size()} {}

  Result<GraphProfile> Run() && {
    for (size_t stage = 0; stage < query_.stages.size(); ++stage) {
      ChooseRows(query_.stages[stage].source);
      ARROW_RETURN_NOT_OK(RunStage(stage));
    }
    return std::move(profile_);
  }

 private:
  bool runs() const { return purpose_ != Purpose::kForecast; }

  void ChooseRows(Stage::Source source) {
    if (source == Stage::Source::kStageBefore) return;
    for (auto& sink : rows_.sinks) parts_.push_back(std::move(sink));
    rows_.sinks.clear();
    estimate_of_parts_ += std::exchange(estimate_, 1);
    is_ordered_ = source == Stage::Source::kEveryPart;
    if (source == Stage::Source::kOneRow) return;
    rows_.sinks = std::move(parts_);
    estimate_ = estimate_of_parts_;
  }

  Status RunStage(size_t stage) {
    const bool is_last = stage + 1 == query_.stages.size();
    StageSetting setting{.rows = runs() ? static_cast<double>(rows_.size()) : estimate_,
                         .is_ordered = is_ordered_,
                         .last_use = last_use_,
                         .readers = readers_};
    if (!rows_.sinks.empty()) AddAll(rows_.sinks[0]->variables(), setting.variables);
    std::optional<Chunk> whole;
    if (runs() && !is_last && rows_.size() <= kLargeChunk) {
      ARROW_ASSIGN_OR_RAISE(whole, rows_.Read(0, kLargeChunk));
      setting.some = &*whole;
    }
    ARROW_ASSIGN_OR_RAISE(StagePlan plan, PlanStage(query_, stage, sources_, setting));
    Pipeline pipeline(plan);
    StageCounts counts{pipeline, rows_.size(), rows_.size()};
    if (is_last) {
      if (runs()) ARROW_RETURN_NOT_OK(MakeResult(plan));
    } else {
      auto sink = std::make_unique<StageSink>(plan);
      if (runs() && plan.stage.ending.limit != 0) {
        const auto add = [&](int worker, Chunk& chunk) { return sink->Add(plan, worker, chunk); };
        ARROW_RETURN_NOT_OK(pipeline.Run(rows_, std::move(whole), add));
        ARROW_RETURN_NOT_OK(sink->Finish());
      }
      counts.rows_out = sink->size();
      rows_.sinks.clear();
      rows_.sinks.push_back(std::move(sink));
    }
    estimate_ = EstimatedResult(plan);
    is_ordered_ = plan.is_ordered || !plan.stage.ending.order.empty();
    if (purpose_ == Purpose::kResult) return Status::OK();
    return DescribeStage(plan, runs() ? &counts : nullptr, profile_.steps);
  }

  Status MakeResult(StagePlan& plan) {
    const std::vector<Assignment>& items = plan.stage.ending.columns;
    arrow::FieldVector fields;
    fields.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      fields.push_back(arrow::field(query_.names[i], items[i].value.type.arrow));
    }
    const auto schema = arrow::schema(std::move(fields));
    arrow::RecordBatchVector batches((rows_.size() + kLargeChunk - 1) / kLargeChunk);
    if (!batches.empty()) ARROW_RETURN_NOT_OK(PrepareSubqueries(plan));
    for (const ElementPlan& element : plan.elements) {
      if (!element.first_request || batches.size() < 2) continue;
      ARROW_RETURN_NOT_OK(
          element.reader->Expect(element.estimated_rows, RequestsFor(element.estimated_rows)));
    }
    ops::Allowance allowance(sources_.operation.runtime().budget, "the result of this query");
    std::mutex mutex;
    ARROW_RETURN_NOT_OK(sources_.operation.ParallelFor(
        runtime::Pool::kCpu, std::ssize(batches), std::ssize(batches), [&](int64_t i) -> Status {
          ARROW_ASSIGN_OR_RAISE(Chunk chunk, rows_.Read(i * kLargeChunk, kLargeChunk));
          ChunkEvaluator evaluator(chunk, plan);
          arrow::ArrayDataVector columns;
          for (const Assignment& item : items) {
            ARROW_ASSIGN_OR_RAISE(const expr::Vector values, evaluator.Evaluate(item.value));
            ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                                  FlattenWithin(values, sources_.operation));
          }
          batches[i] = arrow::RecordBatch::Make(schema, chunk.size, std::move(columns));
          const std::scoped_lock lock(mutex);
          return allowance.Hold(allowance.bytes() + arrow::util::TotalBufferSize(*batches[i]));
        }));
    return arrow::Table::FromRecordBatches(schema, batches).Value(&profile_.result);
  }

  const BoundQuery& query_;
  const QuerySources& sources_;
  Purpose purpose_;
  std::vector<int> last_use_;
  std::vector<std::shared_ptr<VariableReader>> readers_;
  StageRows rows_;
  double estimate_ = 0;  // Of those rows.
  bool is_ordered_ = false;
  std::vector<std::unique_ptr<StageSink>> parts_;  // Of a UNION, that have run.
  double estimate_of_parts_ = 0;
  GraphProfile profile_;
};

// Testing early is much the quicker, and differs only in that it can fail more often.
Result<GraphProfile> BindAndRun(Purpose purpose, const GraphState& graph, std::string_view text,
                                const CypherOptions& options, Testing testing,
                                Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const BoundQuery query,
                        BindCypher(graph, text, options, testing, operation));
  QuerySources sources{graph.tables(), {}, options.lookup, operation};
  ARROW_ASSIGN_OR_RAISE(sources.loaded, graph.Load(query.tables, operation));
  Result<GraphProfile> profile = QueryRun(query, sources, purpose).Run();
  // What is checked once may have changed while it was in use.
  for (const LoadedTable* table : sources.loaded) {
    if (table != nullptr && table->saved) table->saved->CheckUnchanged();
  }
  if (profile.ok() || testing == Testing::kLast || !query.tests_early) return profile;
  const ErrorKind kind = KindOf(profile.status());
  if (kind != ErrorKind::kFilter && kind != ErrorKind::kQuery) return profile;
  return BindAndRun(purpose, graph, text, options, Testing::kLast, operation);
}

Result<GraphProfile> RunFor(Purpose purpose, const GraphState& graph, std::string_view text,
                            const CypherOptions& options) {
  Operation operation(graph.context());
  const Operation::Scope scope(operation);
  Result<GraphProfile> profile = CatchExceptions(
      [&] { return BindAndRun(purpose, graph, text, options, Testing::kEarly, operation); });
  if (profile.ok()) profile->stats = operation.stats();
  // That is how the shared functions fail.
  if (profile.ok() || KindOf(profile.status()) != ErrorKind::kFilter) return profile;
  return MakeError(ErrorKind::kQuery, profile.status().message());
}

}  // namespace

Result<GraphProfile> RunCypher(const GraphState& graph, std::string_view text,
                               const CypherOptions& options, bool describe) {
  return RunFor(describe ? Purpose::kProfile : Purpose::kResult, graph, text, options);
}

Result<std::vector<GraphStep>> ExplainCypher(const GraphState& graph, std::string_view text,
                                             const CypherOptions& options) {
  ARROW_ASSIGN_OR_RAISE(GraphProfile profile, RunFor(Purpose::kForecast, graph, text, options));
  return std::move(profile.steps);
}

}  // namespace skipstone::graph
