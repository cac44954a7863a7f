// The steps that search nodes and not paths, breadth first: for the ends that a path can have, and
// for the shortest paths between two nodes.
#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "graph/run/path_rules.h"
#include "ops/allowance.h"
#include "ops/key_table.h"

namespace skipstone::graph {
namespace {

// The nodes within some distance of the roots, numbered from 0 in the order in which they were
// reached.
class SearchTree {
 public:
  using PathVisitor = std::function<Status(const std::vector<ElementId>&)>;

  // It keeps every last hop of a shortest path to each node if `keeps_all`, and otherwise one.
  SearchTree(const PathRules& rules, std::span<const ElementId> roots, bool backward,
             bool keeps_all, const Flow& flow)
      : rules_(rules),
        backward_(backward),
        keeps_all_(keeps_all),
        flow_(flow),
        allowance_(flow.plan.operation().runtime().budget, "the search of this query") {
    const ops::Cells cells = CellsOf(roots);
    for (const uint32_t row : numbers_.InsertNew({&cells, 1}, std::ssize(roots))) {
      nodes_.push_back({.id = roots[row], .root = static_cast<int>(size()), .branch = size()});
    }
    way_back_.assign(size(), HopCount::kUnbounded);
  }

  int64_t num_roots() const { return std::ssize(way_back_); }
  int64_t size() const { return std::ssize(nodes_); }
  ElementId id(int64_t number) const { return nodes_[number].id; }
  int radius() const { return radius_; }
  // The nodes at that distance are those from this one on.
  int64_t rim() const { return rim_; }
  int64_t rim_size() const { return size() - rim_; }
  // The length of the shortest path to this root from any, with a hop and with no relationship
  // twice. It is right if it is at most the radius.
  int way_back(int64_t root) const { return way_back_[root]; }

  // The number of each, or ops::KeyTable::kAbsent.
  std::vector<uint64_t> Find(std::span<const ElementId> ids) const {
    std::vector<uint64_t> found(ids.size());
    const ops::Cells cells = CellsOf(ids);
    numbers_.Find({&cells, 1}, found);
    return found;
  }

  // Adds the nodes that are one hop further.
  Status Grow(const UsedEdges& used, int64_t row) {
    const int64_t begin = std::exchange(rim_, size());
    ++radius_;
    for (int64_t from = begin; from < rim_; ++from) {
      const ElementId back = from < num_roots() ? kNoElement : links_[nodes_[from].link].edge;
      rules_.ForEachHop(id(from), backward_, [&](ElementId edge, ElementId node) {
        if (edge == back || used.Has(row, edge)) return;
        hops_.push_back({from, edge});
        targets_.push_back(node);
      });
      if (std::ssize(hops_) >= kSmallChunk || from + 1 == rim_) ARROW_RETURN_NOT_OK(AddHops());
    }
    return Status::OK();
  }

  // Each is given from the node to the root.
  Status ForEachPath(int64_t node, const PathVisitor& visit) const {
    std::vector<ElementId> path = {id(node)};
    std::vector<int64_t> taken;
    for (int64_t link = nodes_[node].link;;) {
      for (; link >= 0; link = nodes_[links_[link].from].link) {
        taken.push_back(link);
        path.insert(path.end(), {links_[link].edge, id(links_[link].from)});
      }
      ARROW_RETURN_NOT_OK(visit(path));
      for (; link < 0; taken.pop_back()) {
        if (taken.empty()) return Status::OK();
        link = links_[taken.back()].other;
        path.resize(path.size() - 2);
      }
    }
  }

 private:
  struct Reached {
    ElementId id;
    int distance = 0;
    int root = 0;
    int64_t link = -1;
    int64_t branch = 0;  // The node after the root on a path to it, or the root itself.
  };
  struct Link {
    int64_t from;
    ElementId edge;
    int64_t other = -1;  // Another to the same node.
  };

  Status AddHops() {
    std::vector<uint64_t> numbers(hops_.size());
    const ops::Cells cells = CellsOf(targets_);
    if (!numbers.empty()) numbers_.Insert({&cells, 1}, numbers);
    for (size_t i = 0; i < hops_.size(); ++i) {
      const auto number = static_cast<int64_t>(numbers[i]);
      const Reached from = nodes_[hops_[i].from];
      if (number == size()) {
        nodes_.push_back({targets_[i], radius_, from.root, std::ssize(links_),
                          from.distance == 0 ? number : from.branch});
        links_.push_back(hops_[i]);
        continue;
      }
      Reached& known = nodes_[number];
      // Where two branches meet, a path without directions goes out by one and in by the other.
      const bool meets = rules_.is_two_way() && known.branch != from.branch;
      const auto shorten = [&](int root) {
        way_back_[root] = std::min(way_back_[root], radius_ + known.distance);
      };
      if (meets) shorten(from.root);
      if (meets || known.distance == 0) shorten(known.root);
      if (keeps_all_ && known.distance == radius_) {
        links_.push_back(
            {hops_[i].from, hops_[i].edge, std::exchange(known.link, std::ssize(links_))});
      }
    }
    hops_.clear();
    targets_.clear();
    ARROW_RETURN_NOT_OK(flow_.poll());
    return allowance_.Hold(numbers_.memory_bytes() + ops::BytesWithRoom(nodes_, size()) +
                           ops::BytesWithRoom(links_, std::ssize(links_)));
  }

  const PathRules& rules_;
  bool backward_;
  bool keeps_all_;
  const Flow& flow_;
  ops::KeyTable numbers_;
  std::vector<Reached> nodes_;
  std::vector<Link> links_;
  std::vector<Link> hops_;  // That are still to be added, with the nodes that they reach.
  std::vector<ElementId> targets_;
  int64_t rim_ = 0;
  int radius_ = 0;
  std::vector<int> way_back_;  // By root.
  ops::Allowance allowance_;
};

class SearchProducer final : public Producer {
 public:
  SearchProducer(const StagePlan& plan, const Step& step, PathRules rules)
      : step_(step),
        rules_(std::move(rules)),
        merges_rows_(step.only_ends && step.kind == Step::Kind::kExpand && step.used.empty() &&
                     std::ranges::includes(step.binds, step.made) && !plan.is_ordered) {}

  int64_t Units(const Chunk& in) const override { return merges_rows_ ? 1 : in.size; }

  double Reach(const Chunk& in) const override {
    // A search costs as much as making many rows, so many searches are worth sharing among threads.
    constexpr double kRowsPerSearch = 256;
    return static_cast<double>(in.size) * kRowsPerSearch;
  }

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    RowMaker out(step_, in, flow, sink);
    const UsedEdges used(step_, in);
    std::optional<SearchTree> tree;
    if (merges_rows_) {
      std::vector<ElementId> starts = in.ids[step_.from];
      std::erase_if(starts, [&](ElementId node) { return !rules_.MayStartAt(node); });
      if (starts.empty()) return Status::OK();
      ARROW_RETURN_NOT_OK(AddEnds(tree.emplace(rules_, starts, false, false, flow), used, 0, out));
      return out.Flush();
    }
    for (int64_t row = begin; row < end; ++row) {
      const ElementId start = in.ids[step_.from][row];
      const ElementId target = step_.kind == Step::Kind::kClose ? in.ids[step_.to][row] : start;
      if (!rules_.MayStartAt(start) ||
          (step_.kind == Step::Kind::kClose && !rules_.MayEndAt(target))) {
        continue;
      }
      // Rows in a run often start at one node, and then share its search.
      if (!tree || tree->id(0) != start || !used.empty())
        tree.emplace(rules_, std::span(&start, 1), false, keeps_all(), flow);
      ARROW_RETURN_NOT_OK(target == start ? AddEnds(*tree, used, row, out)
                                          : AddShortest(*tree, target, used, row, flow, out));
    }
    return out.Flush();
  }

 private:
  bool keeps_all() const { return step_.hop->choice == PathChoice::kAllShortest; }

  // If the step closes, the only end that it wants is the start.
  Status AddEnds(SearchTree& tree, const UsedEdges& used, int64_t row, RowMaker& out) const {
    const HopCount count = step_.hop->count;
    const bool closes = step_.kind == Step::Kind::kClose;
    const auto comes_back = [&](int64_t root) {
      const int length = tree.way_back(root);
      return count.least == 0 || (length <= count.most && length != HopCount::kUnbounded);
    };
    // A shortest path does not go round.
    while (step_.hop->choice == PathChoice::kEvery && tree.rim_size() > 0 &&
           tree.radius() < count.most && !(closes && comes_back(0))) {
      ARROW_RETURN_NOT_OK(tree.Grow(used, row));
    }
    for (int64_t root = 0; root < tree.num_roots(); ++root) {
      const ElementId start = tree.id(root);
      if (rules_.MayEndAt(start) &&
          (step_.hop->choice == PathChoice::kEvery ? comes_back(root) : count.least == 0)) {
        ARROW_RETURN_NOT_OK(out.AddPath(row, {&start, 1}));
      }
    }
    for (int64_t i = tree.num_roots(); i < tree.size() && !closes; ++i) {
      if (rules_.MayEndAt(tree.id(i))) ARROW_RETURN_NOT_OK(out.Add(row, tree.id(i)));
    }
    return Status::OK();
  }

  // The tree with the smaller rim grows, until that rim touches the other tree.
  Status AddShortest(SearchTree& ahead, ElementId target, const UsedEdges& used, int64_t row,
                     const Flow& flow, RowMaker& out) const {
    SearchTree behind(rules_, {&target, 1}, true, keeps_all(), flow);
    std::vector<std::array<int64_t, 2>> meetings;  // A node's numbers in the two trees.
    for (SearchTree* grown = &behind;;) {
      std::vector<ElementId> rim;
      for (int64_t i = grown->rim(); i < grown->size(); ++i) rim.push_back(grown->id(i));
      const std::vector<uint64_t> found = (grown == &ahead ? behind : ahead).Find(rim);
      for (int64_t i = 0; i < std::ssize(found); ++i) {
        if (found[i] == ops::KeyTable::kAbsent) continue;
        meetings.push_back({grown->rim() + i, static_cast<int64_t>(found[i])});
        if (grown == &behind) std::swap(meetings.back()[0], meetings.back()[1]);
      }
      if (!meetings.empty()) break;
      if (ahead.rim_size() == 0 || behind.rim_size() == 0 ||
          ahead.radius() + behind.radius() >= step_.hop->count.most) {
        return Status::OK();
      }
      grown = ahead.rim_size() <= behind.rim_size() ? &ahead : &behind;
      ARROW_RETURN_NOT_OK(grown->Grow(used, row));
    }
    if (!keeps_all()) meetings.resize(1);
    std::vector<ElementId> path;
    for (const std::array<int64_t, 2>& meeting : meetings) {
      ARROW_RETURN_NOT_OK(ahead.ForEachPath(meeting[0], [&](const std::vector<ElementId>& first) {
        return behind.ForEachPath(meeting[1], [&](const std::vector<ElementId>& second) {
          path.assign(first.rbegin(), first.rend());
          path.insert(path.end(), second.begin() + 1, second.end());
          return out.AddPath(row, path);
        });
      }));
    }
    return Status::OK();
  }

  const Step& step_;
  PathRules rules_;
  // Nothing needs to know which row an end was reached from, so one search serves them all.
  bool merges_rows_;
};

}  // namespace

Result<ProducerPtr> MakeSearch(StagePlan& plan, const Step& step) {
  ARROW_ASSIGN_OR_RAISE(PathRules rules, PathRules::Make(plan, step));
  return std::make_shared<SearchProducer>(plan, step, std::move(rules));
}

}  // namespace skipstone::graph
