// The steps that bind a node without a hop.
#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "base/sort_unique.h"
#include "graph/run/evaluator.h"
#include "graph/run/producer.h"

namespace skipstone::graph {
namespace {

class StartProducer final : public Producer {
 public:
  // With null `candidates`, they are all the nodes of the variable's tables.
  StartProducer(const StagePlan& plan, const Step& step, const std::vector<ElementId>* candidates)
      : step_(step), tables_(plan.variable(step.to).type.tables), candidates_(candidates) {
    for (const int table : tables_)
      firsts_.push_back(firsts_.back() + plan.sources.loaded[table]->size);
    count_ = candidates != nullptr ? std::ssize(*candidates) : firsts_.back();
  }

  double Reach(const Chunk& in) const override { return static_cast<double>(Units(in)); }
  int64_t Units(const Chunk& in) const override { return in.size * count_; }

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    RowMaker out(step_, in, flow, sink);
    while (begin < end) {
      const int64_t first = begin % count_;
      int64_t count = std::min({end - begin, count_ - first, out.capacity - out.size});
      const auto nodes = out.nodes.begin() + out.size;
      if (candidates_ != nullptr) {
        std::copy_n(candidates_->begin() + first, count, nodes);
      } else {
        const auto table = std::ranges::upper_bound(firsts_, first) - firsts_.begin() - 1;
        count = std::min(count, firsts_[table + 1] - first);
        std::iota(nodes, nodes + count, FirstOf(tables_[table]) + (first - firsts_[table]));
      }
      std::fill_n(out.parents.begin() + out.size, count, begin / count_);
      begin += count;
      out.size += count;
      if (out.size == out.capacity) ARROW_RETURN_NOT_OK(out.Flush());
    }
    return out.Flush();
  }

 private:
  const Step& step_;
  const std::vector<int>& tables_;
  const std::vector<ElementId>* candidates_;
  std::vector<int64_t> firsts_ = {0};  // How many nodes the tables before each have.
  int64_t count_;
};

class SeekProducer final : public Producer {
 public:
  explicit SeekProducer(const Step& step) : step_(step) {}

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    const StagePlan& plan = flow.plan;
    ARROW_ASSIGN_OR_RAISE(Chunk rows, in.Slice(begin, end));
    ARROW_ASSIGN_OR_RAISE(expr::Vector keys,
                          ChunkEvaluator(rows, plan).Evaluate(step_.lookup->key));
    std::optional<ListColumn> lists;
    if (step_.lookup->key.type.is_list()) {
      ARROW_ASSIGN_OR_RAISE(keys, lists.emplace(keys).Items());
    }
    const std::vector<int>& tables = plan.variable(step_.to).type.tables;
    std::vector<std::vector<uint64_t>> numbers;
    for (const int table : tables) {
      ARROW_ASSIGN_OR_RAISE(numbers.emplace_back(), plan.sources.loaded[table]->FindNodes(keys));
    }
    RowMaker out(step_, in, flow, sink);
    std::vector<ElementId> nodes;
    for (int64_t row = 0; row < rows.size; ++row) {
      const auto [first, last] = lists ? (*lists)[row] : types::ListReader::Range{row, row + 1};
      nodes.clear();
      for (size_t i = 0; i < tables.size(); ++i) {
        for (const uint64_t number : std::span(numbers[i]).subspan(first, last - first)) {
          if (number != kNoElement) nodes.push_back(FirstOf(tables[i]) + number);
        }
      }
      SortUnique(nodes);
      for (const ElementId node : nodes) ARROW_RETURN_NOT_OK(out.Add(begin + row, node));
    }
    return out.Flush();
  }

 private:
  const Step& step_;
};

}  // namespace

Result<ProducerPtr> MakeStart(StagePlan& plan, const Step& step) {
  ElementPlan& known = plan.elements[step.to];
  if (Selects(plan, step, step.to)) {
    ARROW_ASSIGN_OR_RAISE(known.selected, known.reader->Select());
  }
  return std::make_shared<StartProducer>(plan, step, known.candidates());
}

ProducerPtr MakeSeek(const Step& step) { return std::make_shared<SeekProducer>(step); }

}  // namespace skipstone::graph
