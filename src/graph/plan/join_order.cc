#include "graph/plan/join_order.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

namespace skipstone::graph {
namespace {

// Degrees are skewed, so from known nodes they are measured on a sample that follows the hops.
constexpr size_t kSampleSize = 16;
constexpr size_t kMostLookedAt = 16 << 10;
// Rows of a larger table miss the cache unless they come in order.
constexpr double kCachedRows = 100'000;
// Averages hide the busy nodes that a sample finds, so a plan made from them looks too cheap.
constexpr double kUnsampledMargin = 3;
constexpr double kChurn = 8;
constexpr double kMostEstimated = 1e18;
constexpr int kLongestEstimated = 16;
constexpr double kKeysInList = 10;

// In rough nanoseconds for each row.
constexpr double kMakeRow = 3;
constexpr double kFindList = 4;
constexpr double kCacheMiss = 8;
constexpr double kMissesPerRead = 2;  // Unlike a hop, a read of properties fetches nothing ahead.
constexpr double kSearchList = 20;
constexpr double kHashRow = 15;
constexpr double kTestInOrder = 3;
constexpr double kTestInFile = 8;
constexpr double kPickAndTest = 10;
constexpr double kTakeAndTest = 80;

struct VariableFacts {
  double size = 0;
  double share = 1;     // That passes the conditions on it alone.
  double test_all = 0;  // The cost of testing the whole table.
  double test_one = 0;  // And that of testing one row.
};

VariableFacts FactsOf(const StagePlan& plan, int variable) {
  const ElementPlan& known = plan.elements[variable];
  const int64_t size = plan.SizeOf(plan.variable(variable).type.tables);
  VariableFacts facts{.size = std::max(1.0, static_cast<double>(size))};
  if (const auto* candidates = known.candidates()) {
    facts.share = static_cast<double>(candidates->size()) / facts.size;
  }
  if (known.selected == nullptr && !known.lowered.empty()) {
    const bool in_files = known.reader->takes();
    for (const Condition* condition : known.lowered) facts.share *= condition->share;
    facts.test_all = facts.size * (in_files ? kTestInFile : kTestInOrder);
    facts.test_one = in_files ? kTakeAndTest : kPickAndTest;
  }
  for (const Condition* condition : known.others) {
    if (!known.by_key) facts.share *= condition->share;
  }
  return facts;
}

// Over the nodes of the tables that the ways leave from.
double AverageDegree(const StagePlan& plan, std::span<const Way> ways) {
  std::vector<int> tables;
  int64_t edges = 0;
  for (const Way& way : ways) {
    AddAll({way.from}, tables);
    edges += way.adjacency->num_edges();
  }
  return static_cast<double>(edges) / std::max(1.0, static_cast<double>(plan.SizeOf(tables)));
}

// A hop in one of its two directions.
struct Heading {
  Step step;
  double average_degree = 0;
};

// One order, built from one start.
class OrderBuilder {
 public:
  OrderBuilder(const StagePlan& plan, const Match& match, std::span<const VariableFacts> facts,
               std::span<const Heading> headings, double rows)
      : plan_(plan),
        match_(match),
        facts_(facts),
        headings_(headings),
        bound_(facts.size(), 1),
        rows_(rows) {
    for (const int variable : match.elements) bound_[variable] = 0;
    for (const Hop& hop : match.hops) {
      if (hop.trail >= 0) bound_[hop.trail] = 0;
    }
    for (const int variable : match.given)
      order_.samples[variable] = plan.elements[variable].sample;
  }

  // Leaves the given rows, which have these variables, until a hop reaches one of their nodes.
  void JoinLater(const std::vector<int>& variables) {
    unjoined_ = &variables;
    unjoined_rows_ = std::exchange(rows_, 1);
    for (const int variable : variables) bound_[variable] = 0;
  }

  // From the given nodes, if `start` is one of them.
  JoinOrder Build(int start) && {
    for (first_ = start; start >= 0; start = SmallestUnbound()) {
      if (!IsBound(start)) Start(start);
      while (const std::optional<Move> move = BestMove(false)) {
        Make(*move);
        JoinIfReached();
      }
      if (unjoined_ != nullptr) return {.cost = std::numeric_limits<double>::infinity()};
    }
    // A search for the shortest paths needs both its ends.
    while (const std::optional<Move> move = BestMove(true)) Make(*move);
    for (const int variable : match_.elements) {
      order_.cost += rows_ * plan_.elements[variable].read_at_end * kMissesPerRead * Miss(variable);
    }
    if (order_.samples[first_].empty() && rows_ > 0) order_.cost *= kUnsampledMargin;
    return std::move(order_);
  }

 private:
  struct Move {
    const Step* step;
    double fan_out = 0;
    double share = 1;
  };

  bool IsBound(int variable) const { return bound_[variable] != 0; }
  bool AreBound(const std::vector<int>& variables) const {
    return std::ranges::all_of(variables, [&](int variable) { return IsBound(variable); });
  }
  double Miss(int variable) const {
    return variable != first_ && facts_[variable].size > kCachedRows ? kCacheMiss : 0;
  }
  double TestCost(int variable, double rows) const {
    return std::min(facts_[variable].test_all, rows * facts_[variable].test_one);
  }

  const KeyLookup* LookupOf(int variable) const {
    if (plan_.elements[variable].by_key) return nullptr;
    for (const KeyLookup& lookup : match_.lookups) {
      if (lookup.node == variable && AreBound(lookup.needs)) return &lookup;
    }
    return nullptr;
  }

  double CountOf(int variable) const {
    if (const KeyLookup* const lookup = LookupOf(variable)) {
      return lookup->key.type.is_list() ? kKeysInList : 1;
    }
    return facts_[variable].size * facts_[variable].share;
  }

  int SmallestUnbound() const {
    int best = -1;
    for (const int i : match_.elements) {
      if (plan_.variable(i).type.is_node() && !IsBound(i) &&
          (best < 0 || CountOf(i) < CountOf(best))) {
        best = i;
      }
    }
    return best;
  }

  void Start(int variable) {
    const ElementPlan& known = plan_.elements[variable];
    const double count = CountOf(variable);
    if (const KeyLookup* const lookup = LookupOf(variable)) {
      order_.cost += (rows_ * count * kSearchList) + TestCost(variable, rows_ * count);
      return Add({.kind = Step::Kind::kSeek, .to = variable, .lookup = lookup}, count, 1);
    }
    if (known.candidates() != nullptr) order_.samples[variable] = SampleOf(*known.candidates());
    order_.cost += known.by_key ? TestCost(variable, count) : facts_[variable].test_all;
    Add({.to = variable}, count, 1);
  }

  std::optional<Move> BestMove(bool of_shortest) {
    std::optional<Move> best;
    // Both ends of a closing hop give the same rows. It is quickest from the end with the shorter
    // lists, or the one that stays the same over runs of rows.
    const auto rank = [&](const Move& move) {
      const bool closes = IsBound(move.step->to);
      const double churn = move.step->from == last_expanded_ ? kChurn : 1;
      return std::pair(!closes, move.fan_out * (closes ? churn : move.share));
    };
    for (const Heading& heading : headings_) {
      const Step& step = heading.step;
      if (IsBound(step.hop->edge) || !IsBound(step.from)) continue;
      if ((step.hop->choice != PathChoice::kEvery) != of_shortest) continue;
      const Move move = Consider(heading);
      if (!best || rank(move) < rank(*best)) best = move;
    }
    return best;
  }

  static int64_t TotalDegree(const Step& step, std::span<const ElementId> nodes) {
    int64_t total = 0;
    for (const Way& way : step.ways) total += way.adjacency->TotalDegree(nodes, way.from);
    return total;
  }

  // Where few nodes have any neighbour, a sample says little, and so all are looked at if they can.
  const std::vector<ElementId>& SampleFor(const Step& step) {
    const std::vector<ElementId>& sample = order_.samples[step.from];
    const std::vector<ElementId>* const all = plan_.elements[step.from].candidates();
    if (all == nullptr || all->size() > kMostLookedAt) return sample;
    const auto has_neighbours = [&](const ElementId& node) {
      return TotalDegree(step, {&node, 1}) > 0;
    };
    return 4 * std::ranges::count_if(sample, has_neighbours) < std::ssize(sample) ? *all : sample;
  }

  Move Consider(const Heading& heading) {
    const Step& step = heading.step;
    const std::vector<ElementId>& sample = SampleFor(step);
    const int64_t sampled = TotalDegree(step, sample);
    // A sample that is not all of the nodes may well have missed the busy ones.
    const std::vector<ElementId>* const all = plan_.elements[step.from].candidates();
    const bool is_whole = all != nullptr && all->size() == sample.size();
    const double mean = sample.empty()
                            ? heading.average_degree
                            : static_cast<double>(sampled) / static_cast<double>(sample.size());
    const double degree = is_whole ? mean : std::max(mean, heading.average_degree);
    return {&step, (step.hop->count.least == 0 ? 1 : 0) + CountPaths(plan_, step, degree),
            facts_[step.hop->edge].share * (IsBound(step.to) ? 1 : facts_[step.to].share)};
  }

  void Make(const Move& move) {
    Step step = *move.step;
    const bool is_path = step.hop->count.varies;
    double fan_out = move.fan_out;
    const std::vector<ElementId>* const ends = plan_.elements[step.to].candidates();
    if (!IsBound(step.to) && !is_path && fan_out > kChurn &&
        (ends != nullptr ? ends->size() == 1
                         : LookupOf(step.to) != nullptr && CountOf(step.to) == 1)) {
      // Looking for the one node beats listing every neighbour. The hop is then a closing one.
      Start(step.to);
      return;
    }
    step.kind = IsBound(step.to) ? Step::Kind::kClose : Step::Kind::kExpand;
    order_.cost += rows_ * (kFindList + Miss(step.from));
    if (step.hop->choice != PathChoice::kEvery) {
      fan_out = 1;
    } else if (step.kind == Step::Kind::kClose) {
      order_.cost += rows_ * (is_path ? fan_out * kMakeRow : kSearchList);
      // Cycles close far more often than chance would have it.
      fan_out = std::min(fan_out, std::sqrt(fan_out / facts_[step.to].size));
    } else {
      last_expanded_ = step.to;
      order_.cost += TestCost(step.to, rows_ * fan_out);
      Follow(step);
    }
    order_.cost += TestCost(step.hop->edge, rows_ * fan_out);
    Add(std::move(step), fan_out, move.share);
  }

  void JoinIfReached() {
    if (unjoined_ == nullptr) return;
    const auto node = std::ranges::find_if(match_.given, [&](int i) { return IsBound(i); });
    if (node == match_.given.end()) return;
    order_.cost += (rows_ + unjoined_rows_) * kHashRow;
    order_.samples[*node] = plan_.elements[*node].sample;
    Add({.kind = Step::Kind::kJoin, .from = *node, .binds = *std::exchange(unjoined_, nullptr)},
        unjoined_rows_ / facts_[*node].size, 1);
  }

  void Follow(const Step& step) {
    std::vector<ElementId>& reached = order_.samples[step.to];
    if (const std::vector<ElementId>* candidates = plan_.elements[step.to].candidates()) {
      reached = SampleOf(*candidates);
      return;
    }
    const std::vector<ElementId>& from = SampleFor(step);
    const int64_t stride = (TotalDegree(step, from) / int64_t{kSampleSize}) + 1;
    int64_t next = stride / 2;
    for (const Way& way : step.ways) {
      // The first hop of a path need not reach a table of its end.
      if (!std::ranges::binary_search(step.to_tables(), TableOf(way.first_node))) continue;
      way.adjacency->Visit([&](const auto& lists) {
        for (const ElementId node : from) {
          if (TableOf(node) != way.from) continue;
          const auto list = lists.Of(NumberOf(node));
          for (; next < std::ssize(list); next += stride)
            reached.push_back(way.first_node + list[next].AtMost(lists.greatest()).node);
          next -= std::ssize(list);
        }
      });
    }
  }

  void Add(Step step, double fan_out, double share) {
    step.estimated_reached = std::min(rows_ * fan_out, kMostEstimated);
    order_.cost += step.estimated_reached * kMakeRow;
    if (step.kind != Step::Kind::kClose && step.to >= 0) step.binds = {step.to};
    if (step.hop != nullptr) {
      AddAll({step.hop->edge, step.hop->count.varies ? step.hop->trail : step.hop->edge},
             step.binds);
    }
    for (const int variable : step.binds) bound_[variable] = 1;
    for (const Condition& condition : match_.conditions) {
      const std::vector<int>& needs = condition.needs;
      if (needs.size() > 1 && step.lookup == nullptr && AreBound(needs) &&
          std::ranges::find_first_of(needs, step.binds) != needs.end()) {
        share *= condition.share;
      }
    }
    rows_ = step.estimated_rows = step.estimated_reached * share;
    order_.steps.push_back(std::move(step));
  }

  const StagePlan& plan_;
  const Match& match_;
  std::span<const VariableFacts> facts_;
  std::span<const Heading> headings_;
  std::vector<uint8_t> bound_;
  JoinOrder order_;
  int first_ = -1;
  int last_expanded_ = -1;
  double rows_;
  const std::vector<int>* unjoined_ = nullptr;
  double unjoined_rows_ = 0;
};

}  // namespace

std::vector<ElementId> SampleOf(std::span<const ElementId> ids) {
  const size_t count = std::min(ids.size(), kSampleSize);
  std::vector<ElementId> sample(count);
  for (size_t i = 0; i < count; ++i) sample[i] = ids[(2 * i + 1) * ids.size() / (2 * count)];
  return sample;
}

double CountPaths(const StagePlan& plan, const Step& step, double first) {
  const HopCount count = step.hop->count;
  if (!count.varies) return first;
  const double degree = AverageDegree(plan, step.ways);
  double total = 0;
  for (int length = 1; length <= std::min(count.most, kLongestEstimated); ++length) {
    if (length >= std::min(count.least, kLongestEstimated)) total += first;
    first = std::min(first * degree, kMostEstimated);
  }
  return total;
}

JoinOrder ChooseJoinOrder(const StagePlan& plan, const Match& match, double rows,
                          const std::vector<int>* joinable) {
  std::vector<VariableFacts> facts(plan.elements.size());
  for (const int variable : match.elements) facts[variable] = FactsOf(plan, variable);
  for (const int variable : match.given) facts[variable].size = FactsOf(plan, variable).size;
  std::vector<Heading> headings;
  headings.reserve(2 * match.hops.size());
  for (const Hop& hop : match.hops) {
    for (const bool reversed : {false, true}) {
      Step step{.from = reversed ? hop.right : hop.left,
                .to = reversed ? hop.left : hop.right,
                .hop = &hop,
                .is_reversed = reversed};
      step.ways = hop.count.varies
                      ? WaysOf(plan, hop, step.direction())
                      : WaysOf(plan, hop, step.direction(), &step.from_tables(), &step.to_tables());
      const double degree = AverageDegree(plan, step.ways);
      headings.push_back({std::move(step), degree});
    }
  }
  std::optional<JoinOrder> best;
  const auto consider = [&](int start, bool joins) {
    OrderBuilder builder(plan, match, facts, headings, rows);
    if (joins) builder.JoinLater(*joinable);
    JoinOrder order = std::move(builder).Build(start);
    if (!best || order.cost < best->cost) best = std::move(order);
  };
  if (!match.given.empty()) consider(match.given[0], false);
  for (const int variable : match.elements) {
    if (!plan.variable(variable).type.is_node()) continue;
    consider(variable, false);
    if (joinable != nullptr && !match.given.empty()) consider(variable, true);
  }
  return *std::move(best);
}

}  // namespace skipstone::graph
