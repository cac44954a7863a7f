#include "graph/plan/join_order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "graph/cypher/bind_pattern.h"

namespace skipstone::graph {
namespace {

// Degrees are skewed, so from known nodes they are measured on a sample that follows the hops.
constexpr size_t kSampleSize = 16;
// Rows of a larger table miss the cache unless they come in order.
constexpr double kCachedRows = 100'000;
// Averages hide the busy nodes that a sample finds, so a plan made from them looks too cheap.
constexpr double kUnsampledMargin = 3;
constexpr double kChurn = 8;
constexpr double kMostRows = 1e18;

// In rough nanoseconds for each row.
constexpr double kMakeRow = 3;
constexpr double kFindList = 4;
constexpr double kCacheMiss = 8;
constexpr double kSearchList = 20;
constexpr double kTestInOrder = 3;
constexpr double kTestInFile = 8;
constexpr double kPickAndTest = 10;
constexpr double kTakeAndTest = 80;

double GuessSelectivity(const CypherExpression& condition) {
  if (condition.Is(Operator::kEqual)) return 0.02;
  if (condition.Is(Operator::kNotEqual) || condition.Is(Operator::kNot)) return 0.9;
  if (condition.Is(Operator::kIn) || IsStringTest(condition.op)) return 0.05;
  return 0.4;
}

// Evenly spaced.
std::vector<ElementId> SampleOf(std::span<const ElementId> ids) {
  const size_t count = std::min(ids.size(), kSampleSize);
  std::vector<ElementId> sample(count);
  for (size_t i = 0; i < count; ++i) sample[i] = ids[(2 * i + 1) * ids.size() / (2 * count)];
  return sample;
}

struct VariableFacts {
  double size = 0;
  double share = 1;       // That passes the conditions on it alone.
  double test_all = 0;    // The cost of testing the whole table.
  double test_one = 0;    // And that of testing one row.
  double properties = 0;  // How many are read for each match.
};

VariableFacts FactsOf(const MatchPlan& plan, int variable) {
  const VariablePlan& known = plan.variables[variable];
  VariableFacts facts{.size = std::max(1.0, static_cast<double>(plan.LoadedOf(variable).size))};
  if (const auto* candidates = known.candidates()) {
    facts.share = static_cast<double>(candidates->size()) / facts.size;
  }
  if (known.selected == nullptr && !known.lowered.empty()) {
    const bool in_files = plan.readers[variable]->takes();
    for (const CypherExpression* condition : known.lowered)
      facts.share *= GuessSelectivity(*condition);
    facts.test_all = facts.size * (in_files ? kTestInFile : kTestInOrder);
    facts.test_one = in_files ? kTakeAndTest : kPickAndTest;
  }
  for (const CypherExpression* condition : known.others) {
    if (!known.by_key) facts.share *= GuessSelectivity(*condition);
  }
  for (const CypherExpression* expression : EvaluatedPerMatch(plan.query.projection)) {
    expression->Walk([&](const CypherExpression& part) {
      facts.properties +=
          part.kind == CypherExpression::Kind::kProperty && part.variable == variable;
    });
  }
  return facts;
}

// One order, built from one start.
class OrderBuilder {
 public:
  OrderBuilder(const MatchPlan& plan, std::span<const VariableFacts> facts)
      : plan_(plan), facts_(facts), samples_(facts.size()) {}

  JoinOrder Build(int start) {
    for (first_ = start; start >= 0; start = SmallestUnbound()) {
      Start(start);
      while (const std::optional<Move> move = BestMove()) Make(*move);
    }
    for (int i = 0; i < std::ssize(facts_); ++i)
      order_.cost += rows_ * facts_[i].properties * Miss(i);
    if (samples_[first_].empty() && rows_ > 0) order_.cost *= kUnsampledMargin;
    return std::move(order_);
  }

 private:
  struct Move {
    MatchStep step;
    double fan_out = 0;
    double share = 1;
  };

  bool IsBound(int variable) const { return (bound_ & Only(variable)) != 0; }
  double Miss(int variable) const {
    return variable != first_ && facts_[variable].size > kCachedRows ? kCacheMiss : 0;
  }
  double TestCost(int variable, double rows) const {
    return std::min(facts_[variable].test_all, rows * facts_[variable].test_one);
  }

  int SmallestUnbound() const {
    int best = -1;
    const auto count = [&](int i) { return facts_[i].size * facts_[i].share; };
    for (int i = 0; i < std::ssize(facts_); ++i) {
      if (plan_.query.variables[i].is_node && !IsBound(i) && (best < 0 || count(i) < count(best))) {
        best = i;
      }
    }
    return best;
  }

  void Start(int variable) {
    const VariableFacts& facts = facts_[variable];
    const std::vector<ElementId>* const candidates = plan_.variables[variable].candidates();
    if (candidates != nullptr) samples_[variable] = SampleOf(*candidates);
    const double count = facts.size * facts.share;
    order_.cost += plan_.variables[variable].by_key ? TestCost(variable, count) : facts.test_all;
    Add({.to = variable}, count, 1, Only(variable));
  }

  std::optional<Move> BestMove() const {
    std::optional<Move> best;
    for (const PatternHop& hop : plan_.query.hops) {
      if (IsBound(hop.edge)) continue;
      for (const bool reversed : {false, true}) {
        if (!IsBound(reversed ? hop.right : hop.left)) continue;
        const Move move = Consider(hop, reversed);
        const auto rank = [&](const Move& m) {
          // Both ends of a closing hop give the same rows. It is quickest from the end with the
          // shorter lists, or the one that stays the same over runs of rows.
          const bool closes = m.step.kind == MatchStep::Kind::kClose;
          const double churn = m.step.from == last_expanded_ ? kChurn : 1;
          return std::pair(!closes, m.fan_out * (closes ? churn : m.share));
        };
        if (!best || rank(move) < rank(*best)) best = move;
      }
    }
    return best;
  }

  Move Consider(const PatternHop& hop, bool reversed) const {
    MatchStep step{.from = reversed ? hop.right : hop.left,
                   .to = reversed ? hop.left : hop.right,
                   .hop = &hop,
                   .direction = hop.direction};
    if (reversed && hop.direction != Direction::kEither) {
      step.direction = hop.direction == Direction::kLeft ? Direction::kRight : Direction::kLeft;
    }
    step.kind = IsBound(step.to) ? MatchStep::Kind::kClose : MatchStep::Kind::kExpand;
    const std::vector<ElementId>& sample = samples_[step.from];
    double average = 0;
    double sampled = 0;
    for (const Adjacency* adjacency : AdjacenciesOf(step)) {
      average += adjacency->average_degree();
      sampled += static_cast<double>(adjacency->TotalDegree(sample));
    }
    // A sample that is not all of the nodes may well have missed the busy ones.
    const std::vector<ElementId>* const all = plan_.variables[step.from].candidates();
    const bool is_whole = all != nullptr && all->size() == sample.size();
    const double mean = sample.empty() ? average : sampled / static_cast<double>(sample.size());
    const double degree = is_whole ? mean : std::max(mean, average);
    double fan_out = hop.min_hops == 0 ? 1 : 0;
    double paths = degree;
    for (int length = 1; length <= hop.max_hops;
         ++length, paths = std::min(paths * average, kMostRows)) {
      if (length >= hop.min_hops) fan_out += paths;
    }
    return {step, fan_out, facts_[hop.edge].share * (IsBound(step.to) ? 1 : facts_[step.to].share)};
  }

  std::vector<const Adjacency*> AdjacenciesOf(const MatchStep& step) const {
    std::vector<const Adjacency*> found;
    const int nodes = plan_.query.variables[step.from].table;
    for (const Leg leg : LegsFrom(plan_.TableOf(step.hop->edge), nodes, step.direction)) {
      found.push_back(&plan_.LoadedOf(step.hop->edge).from_end[leg.from_end]);
    }
    return found;
  }

  void Make(const Move& move) {
    const MatchStep& step = move.step;
    const bool is_path = plan_.query.variables[step.hop->edge].is_path;
    double fan_out = move.fan_out;
    const std::vector<ElementId>* const ends = plan_.variables[step.to].candidates();
    if (!IsBound(step.to) && !is_path && ends != nullptr && ends->size() == 1 && fan_out > kChurn) {
      // Looking for the one node beats listing every neighbour. The hop is then a closing one.
      Start(step.to);
      return;
    }
    if (!IsBound(step.to)) last_expanded_ = step.to;
    order_.cost += rows_ * (kFindList + Miss(step.from));
    if (step.kind == MatchStep::Kind::kClose) {
      order_.cost += rows_ * (is_path ? fan_out * kMakeRow : kSearchList);
      // Cycles close far more often than chance would have it.
      fan_out = std::min(fan_out, std::sqrt(fan_out / facts_[step.to].size));
    } else {
      order_.cost += TestCost(step.to, rows_ * fan_out);
      const auto& variables = plan_.query.variables;
      // The first hop of a path reaches the table of its end only if it stays in one table.
      const auto& tables = plan_.TableOf(step.hop->edge).ends;
      if (!is_path || (tables[0] == tables[1] && tables[0] == variables[step.to].table))
        Follow(step);
    }
    order_.cost += TestCost(step.hop->edge, rows_ * fan_out);
    Add(step, fan_out, move.share, Only(step.hop->edge) | Only(step.to));
  }

  void Follow(const MatchStep& step) {
    if (const std::vector<ElementId>* candidates = plan_.variables[step.to].candidates()) {
      samples_[step.to] = SampleOf(*candidates);
      return;
    }
    const std::vector<const Adjacency*> adjacencies = AdjacenciesOf(step);
    const std::vector<ElementId>& from = samples_[step.from];
    int64_t total = 0;
    for (const Adjacency* adjacency : adjacencies) total += adjacency->TotalDegree(from);
    const int64_t stride = (total / int64_t{kSampleSize}) + 1;
    int64_t next = stride / 2;
    for (const Adjacency* adjacency : adjacencies) {
      for (const ElementId node : from) {
        const int64_t degree = adjacency->Degree(node);
        for (; next < degree; next += stride)
          samples_[step.to].push_back(adjacency->NeighbourOf(node, next));
        next -= degree;
      }
    }
  }

  void Add(MatchStep step, double fan_out, double share, VariableSet binds) {
    step.estimated_reached = std::min(rows_ * fan_out, kMostRows);
    order_.cost += step.estimated_reached * kMakeRow;
    for (const CypherExpression& condition : plan_.query.conditions) {
      const VariableSet needs = condition.Variables();
      if (std::popcount(needs) > 1 && (needs & ~bound_) != 0 && (needs & ~(bound_ | binds)) == 0) {
        share *= GuessSelectivity(condition);
      }
    }
    bound_ |= binds;
    rows_ = step.estimated_rows = step.estimated_reached * share;
    order_.steps.push_back(std::move(step));
  }

  const MatchPlan& plan_;
  std::span<const VariableFacts> facts_;
  std::vector<std::vector<ElementId>> samples_;
  JoinOrder order_;
  VariableSet bound_ = 0;
  int first_ = -1;
  int last_expanded_ = -1;
  double rows_ = 1;
};

}  // namespace

JoinOrder ChooseJoinOrder(const MatchPlan& plan) {
  std::vector<VariableFacts> facts;
  facts.reserve(plan.variables.size());
  for (int i = 0; i < std::ssize(plan.variables); ++i) facts.push_back(FactsOf(plan, i));
  JoinOrder best;
  for (int start = 0; start < std::ssize(facts); ++start) {
    if (!plan.query.variables[start].is_node) continue;
    JoinOrder order = OrderBuilder(plan, facts).Build(start);
    if (best.steps.empty() || order.cost < best.cost) best = std::move(order);
  }
  return best;
}

}  // namespace skipstone::graph
