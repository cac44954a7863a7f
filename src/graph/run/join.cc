// The step that pairs matches with the rows that the stage was given, by a node that they share.
#include <algorithm>
#include <iterator>
#include <memory>
#include <span>
#include <utility>

#include "graph/run/producer.h"
#include "ops/key_table.h"

namespace skipstone::graph {
namespace {

class JoinProducer final : public Producer {
 public:
  JoinProducer(const Step& step, const Chunk& given) : step_(step), given_(given) {
    std::ranges::set_difference(step.made, step.binds, std::back_inserter(of_match_));
    std::ranges::set_intersection(step.made, step.binds, std::back_inserter(of_given_));
    std::vector<uint64_t> numbers(given.size);
    const ops::Cells nodes = CellsOf(given.ids[step.from]);
    nodes_.Insert({&nodes, 1}, numbers);
    first_.assign(nodes_.size(), kEnd);
    next_.resize(given.size);
    for (uint32_t row = 0; row < given.size; ++row) {
      next_[row] = std::exchange(first_[numbers[row]], row);
    }
  }

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    std::vector<uint64_t> numbers(end - begin);
    const ops::Cells nodes = CellsOf(std::span(in.ids[step_.from]).subspan(begin));
    nodes_.Find({&nodes, 1}, numbers);
    std::vector<uint32_t> matches;
    std::vector<uint32_t> rows;
    const auto flush = [&] {
      Chunk chunk = flow.plan.NewChunk(std::ssize(rows));
      ARROW_RETURN_NOT_OK(chunk.Fill(in, std::exchange(matches, {}), of_match_));
      ARROW_RETURN_NOT_OK(chunk.Fill(given_, std::exchange(rows, {}), of_given_));
      return sink(chunk);
    };
    for (int64_t match = begin; match < end; ++match) {
      const uint64_t number = numbers[match - begin];
      if (number == ops::KeyTable::kAbsent) continue;
      for (uint32_t row = first_[number]; row != kEnd; row = next_[row]) {
        matches.push_back(static_cast<uint32_t>(match));
        rows.push_back(row);
        if (std::ssize(rows) == flow.chunk_rows) ARROW_RETURN_NOT_OK(flush());
      }
    }
    return rows.empty() ? Status::OK() : flush();
  }

 private:
  static constexpr uint32_t kEnd = UINT32_MAX;

  const Step& step_;
  const Chunk& given_;
  std::vector<int> of_match_;  // Of the variables that it makes.
  std::vector<int> of_given_;
  ops::KeyTable nodes_;
  // The given rows of each node form a chain.
  std::vector<uint32_t> first_;
  std::vector<uint32_t> next_;
};

}  // namespace

ProducerPtr MakeJoin(const StagePlan& plan, const Step& step) {
  return std::make_shared<JoinProducer>(step, *plan.joined);
}

}  // namespace skipstone::graph
