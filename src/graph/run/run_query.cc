#include "graph/run/run_query.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <utility>

#include "graph/cypher/bind_query.h"
#include "graph/run/collector.h"
#include "graph/run/grouper.h"
#include "graph/run/matcher.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kBatchRows = scan::RowStore::kChunkRows;

int64_t Rounded(double rows) { return std::llround(std::min(rows, 1e18)); }

// One run of a planned query. The steps of its report are those of the plan, then grouping if there
// is any, then collecting, then the output.
class QueryRun {
 public:
  QueryRun(MatchPlan& plan, Lookup lookup, Operation& operation)
      : plan_(plan),
        projection_(plan.query.projection),
        lookup_(lookup),
        operation_(operation),
        matcher_(plan, !groups() && projection_.order.empty() && projection_.limit, operation) {}

  Result<std::shared_ptr<arrow::Table>> Run() {
    // A limit of 0 gives no bound to compare with.
    if (projection_.limit != 0) ARROW_RETURN_NOT_OK(groups() ? CollectGroups() : CollectMatches());
    std::vector<uint32_t> rows;
    if (!collectors_.empty()) {
      ARROW_ASSIGN_OR_RAISE(rows, collectors_[0].Finish());
    }
    num_rows_ = std::ssize(rows);
    return Output(rows);
  }

  Result<std::vector<GraphStep>> Describe() {
    std::vector<GraphStep> steps;
    const bool ran = num_rows_ >= 0;
    const auto add = [&](std::string description, double estimate, int64_t reached, int64_t rows) {
      steps.push_back(
          {std::move(description), Rounded(estimate), ran ? reached : -1, ran ? rows : -1});
    };
    int64_t matches = 1;
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      matches = matcher_.rows_kept(i);
      add(DescribeStep(plan_, plan_.steps[i]), plan_.steps[i].estimated_rows,
          matcher_.rows_reached(i), matches);
    }
    const double estimate = EstimatedRowsAt(plan_, plan_.steps.size());
    const double grouped = groups() && projection_.group_keys.empty() ? 1 : estimate;
    const double returned =
        std::min(grouped, static_cast<double>(projection_.limit.value_or(INT64_MAX)));
    if (groups()) add("group", grouped, matches, num_groups_);
    add(projection_.order.empty() ? "collect" : "sort", returned, groups() ? num_groups_ : matches,
        num_rows_);
    add("return", returned, num_rows_, num_rows_);

    if (!ran) ARROW_RETURN_NOT_OK(MakeLaterReaders());
    const std::vector<size_t> first = FirstRequests(plan_);
    for (int i = 0; i < std::ssize(first); ++i) {
      ARROW_RETURN_NOT_OK(
          Note(plan_.readers, i, EstimatedRowsAt(plan_, first[i]), steps[first[i]]));
      const bool selects =
          first[i] < plan_.steps.size() && Selects(plan_, plan_.steps[first[i]], i);
      if (!ran && selects && plan_.readers[i]->takes()) {
        steps[first[i]].lookups[NameOfVariable(plan_, i)] = "scan";
      }
      ARROW_RETURN_NOT_OK(Note(group_readers_, i, grouped, steps[steps.size() - 2]));
      ARROW_RETURN_NOT_OK(Note(output_readers_, i, returned, steps.back()));
    }
    return steps;
  }

 private:
  bool groups() const { return !projection_.aggregates.empty(); }

  Status Note(const ElementReaders& readers, int variable, double rows, GraphStep& step) {
    if (readers.empty() ||
        (&readers != &plan_.readers && readers[variable] == plan_.readers[variable])) {
      return Status::OK();
    }
    std::string lookup = readers[variable]->Report();
    if (num_rows_ < 0) {
      ARROW_ASSIGN_OR_RAISE(lookup,
                            readers[variable]->Forecast(rows, RequestsFor(rows), operation_));
    }
    if (!lookup.empty()) step.lookups[NameOfVariable(plan_, variable)] = std::move(lookup);
    return Status::OK();
  }

  // For Describe() without a run.
  Status MakeLaterReaders() {
    if (groups()) {
      ARROW_ASSIGN_OR_RAISE(group_readers_, ReadersFor(projection_.columns, false, 0));
    }
    return ReadersFor(projection_.items, true, 0).Value(&output_readers_);
  }

  // Those of the match serve again where they hold the columns already.
  Result<ElementReaders> ReadersFor(std::span<const CypherExpression> expressions, bool as_output,
                                    int64_t rows) {
    ElementReaders readers = plan_.readers;
    for (int i = 0; i < std::ssize(readers); ++i) {
      std::vector<int> columns;
      for (const CypherExpression& expression : expressions) {
        AddFetchedColumns(expression, i, plan_.TableOf(i), as_output, columns);
      }
      if (columns.empty() || readers[i]->Holds(columns)) continue;
      ARROW_ASSIGN_OR_RAISE(
          readers[i], ElementReader::Make(plan_.TableOf(i), plan_.LoadedOf(i), std::move(columns),
                                          {}, lookup_, operation_.runtime().budget));
      if (rows <= kBatchRows) continue;
      const auto count = static_cast<double>(rows);
      ARROW_RETURN_NOT_OK(readers[i]->Expect(count, RequestsFor(count), operation_));
    }
    return readers;
  }

  Status CollectMatches() {
    for (int i = 0; i < operation_.runtime().cpu.size(); ++i) {
      collectors_.emplace_back(projection_, plan_.num_columns, operation_);
    }
    ARROW_RETURN_NOT_OK(matcher_.Run([&](int worker, MatchChunk& chunk) -> Result<bool> {
      ARROW_RETURN_NOT_OK(collectors_[worker].Add(chunk, plan_.readers));
      return !collectors_[worker].is_full();
    }));
    for (; collectors_.size() > 1; collectors_.pop_back()) {
      ARROW_RETURN_NOT_OK(collectors_[0].Merge(collectors_.back()));
    }
    return Status::OK();
  }

  Status CollectGroups() {
    std::vector<std::unique_ptr<Grouper>> groupers(operation_.runtime().cpu.size());
    const bool wide_ids = std::ranges::any_of(
        plan_.readers, [](const auto& reader) { return reader->loaded().wide_ids; });
    for (auto& grouper : groupers)
      grouper = std::make_unique<Grouper>(projection_, wide_ids, operation_);
    ARROW_RETURN_NOT_OK(matcher_.Run([&](int worker, MatchChunk& chunk) -> Result<bool> {
      ARROW_RETURN_NOT_OK(groupers[worker]->Add(chunk, plan_.readers));
      return true;
    }));
    // In pairs, and the smaller of each into the larger.
    while (groupers.size() > 1) {
      std::ranges::sort(groupers, std::greater(), &Grouper::memory_bytes);
      const int64_t pairs = std::ssize(groupers) / 2;
      ARROW_RETURN_NOT_OK(operation_.ParallelFor(runtime::Pool::kCpu, pairs, 0, [&](int64_t i) {
        return groupers[i]->Merge(*groupers[groupers.size() - 1 - i]);
      }));
      groupers.resize(groupers.size() - pairs);
    }
    num_groups_ = groupers[0]->num_groups();
    // Under a limit, only the first sort key is computed for every group.
    const bool reads_all = !projection_.limit ||
                           (!projection_.order.empty() && projection_.columns[0].Variables() != 0);
    ARROW_ASSIGN_OR_RAISE(group_readers_,
                          ReadersFor(projection_.columns, false, reads_all ? num_groups_ : 0));
    Collector& collector = collectors_.emplace_back(projection_, plan_.num_columns, operation_);
    for (int64_t begin = 0; begin < num_groups_ && !collector.is_full(); begin += kBatchRows) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      const int64_t end = std::min(num_groups_, begin + kBatchRows);
      ARROW_ASSIGN_OR_RAISE(MatchChunk chunk, groupers[0]->Groups(begin, end, plan_.num_columns));
      ARROW_RETURN_NOT_OK(collector.Add(chunk, group_readers_));
    }
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::Table>> Output(std::span<const uint32_t> rows) {
    arrow::FieldVector fields;
    for (size_t i = 0; i < projection_.items.size(); ++i) {
      fields.push_back(arrow::field(projection_.names[i],
                                    OutputType(projection_.items[i], plan_.graph.tables())));
    }
    const auto schema = arrow::schema(std::move(fields));
    ARROW_ASSIGN_OR_RAISE(output_readers_, ReadersFor(projection_.items, true, num_rows_));
    Allowance allowance(operation_.runtime().budget, "the result of this query");
    std::mutex mutex;
    arrow::RecordBatchVector batches((num_rows_ + kBatchRows - 1) / kBatchRows);
    ARROW_RETURN_NOT_OK(operation_.ParallelFor(
        runtime::Pool::kCpu, std::ssize(batches), std::ssize(batches), [&](int64_t i) -> Status {
          const int64_t begin = i * kBatchRows;
          MatchChunk chunk =
              collectors_[0].Rows(rows.subspan(begin, std::min(kBatchRows, num_rows_ - begin)));
          ChunkEvaluator evaluator(chunk, output_readers_, operation_);
          arrow::ArrayDataVector columns;
          for (const CypherExpression& item : projection_.items) {
            ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), evaluator.Output(item));
          }
          batches[i] = arrow::RecordBatch::Make(schema, chunk.size, std::move(columns));
          const std::scoped_lock lock(mutex);
          return allowance.Hold(allowance.bytes() + arrow::util::TotalBufferSize(*batches[i]));
        }));
    return arrow::Table::FromRecordBatches(schema, batches);
  }

  MatchPlan& plan_;
  const Projection& projection_;
  Lookup lookup_;
  Operation& operation_;
  PatternMatcher matcher_;
  std::deque<Collector> collectors_;
  ElementReaders group_readers_;
  ElementReaders output_readers_;
  int64_t num_groups_ = 0;
  int64_t num_rows_ = -1;  // Until it has run.
};

// Returns use(run) for a run of the query that has not started.
template <typename Use>
auto WithRun(const GraphState& graph, std::string_view text, const CypherOptions& options,
             Operation& operation, const Use& use) {
  return CatchExceptions([&]() -> std::invoke_result_t<Use, QueryRun&> {
    ARROW_ASSIGN_OR_RAISE(const BoundCypher query, BindCypher(graph, text, options, operation));
    ARROW_ASSIGN_OR_RAISE(MatchPlan plan, PlanMatch(graph, query, options.lookup, operation));
    QueryRun run(plan, options.lookup, operation);
    return use(run);
  });
}

}  // namespace

Result<GraphProfile> RunCypher(const GraphState& graph, std::string_view text,
                               const CypherOptions& options, bool describe) {
  Operation operation(graph.context());
  return WithRun(graph, text, options, operation, [&](QueryRun& run) -> Result<GraphProfile> {
    GraphProfile profile;
    ARROW_ASSIGN_OR_RAISE(profile.result, run.Run());
    if (describe) {
      ARROW_ASSIGN_OR_RAISE(profile.steps, run.Describe());
    }
    profile.stats = operation.stats();
    return profile;
  });
}

Result<std::vector<GraphStep>> ExplainCypher(const GraphState& graph, std::string_view text,
                                             const CypherOptions& options) {
  Operation operation(graph.context());
  return WithRun(graph, text, options, operation, [](QueryRun& run) { return run.Describe(); });
}

}  // namespace skipstone::graph
