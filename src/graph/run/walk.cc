// The step that lists every path of a variable length. It goes depth first, so that however many
// paths there are, it holds one, and the turnings that it has yet to try.
#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>

#include "graph/run/path_rules.h"
#include "ops/allowance.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kVisitsPerPoll = 1 << 16;
constexpr int64_t kStartsAtOnce = 32;

// A path that tells whether it has a relationship.
class Trail {
 public:
  const std::vector<ElementId>& ids() const { return ids_; }
  int64_t length() const { return std::ssize(ids_) / 2; }

  void StartAt(ElementId node) {
    CutTo(0);
    ids_.resize(1);
    ids_[0] = node;
  }
  void CutTo(int64_t hops) {
    for (; length() > hops; ids_.resize(ids_.size() - 2)) {
      if (length() > kSearched) far_.erase(ids_[ids_.size() - 2]);
    }
  }
  void Add(ElementId edge, ElementId node) {
    ids_.push_back(edge);
    ids_.push_back(node);
    if (length() > kSearched) far_.insert(edge);
  }
  bool Has(ElementId edge) const {
    for (int64_t i = std::min(length(), kSearched); i > 0; --i) {
      if (ids_[(2 * i) - 1] == edge) return true;
    }
    return length() > kSearched && far_.contains(edge);
  }

 private:
  static constexpr int64_t kSearched = 32;

  std::vector<ElementId> ids_;
  std::unordered_set<ElementId> far_;  // The relationships after the first kSearched.
};

class WalkProducer final : public Producer {
 public:
  WalkProducer(const Step& step, PathRules rules) : step_(step), rules_(std::move(rules)) {}

  double Reach(const Chunk& in) const override {
    return step_.kind == Step::Kind::kClose ? static_cast<double>(in.size) : rules_.CountFrom(in);
  }

  [[gnu::flatten]] Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                                  const ChunkSink& sink) const override {
    struct Turning {
      ElementId edge;
      ElementId node;
      int64_t after;  // So many hops.
    };
    const HopCount count = step_.hop->count;
    RowMaker out(step_, in, flow, sink);
    const UsedEdges used(step_, in);
    ops::Allowance allowance(flow.plan.operation().runtime().budget, "the paths of this query");
    Trail trail;
    std::vector<Turning> turnings;
    // Most hops are the last of their path, and need not be put on the trail.
    const bool wants_only_ends =
        step_.kind != Step::Kind::kClose && !out.has_trails() && count.least <= count.most;
    std::vector<ElementId> ends;
    int64_t visits = 0;
    for (int64_t row = begin; row < end; ++row) {
      if ((row - begin) % kStartsAtOnce == 0) {
        rules_.Prefetch(
            std::span(in.ids[step_.from]).subspan(row, std::min(kStartsAtOnce, end - row)));
      }
      if (!rules_.MayStartAt(in.ids[step_.from][row])) continue;
      for (trail.StartAt(in.ids[step_.from][row]);; turnings.pop_back()) {
        const ElementId node = trail.ids().back();
        if (trail.length() >= count.least && rules_.MayEndAt(node) &&
            (step_.kind != Step::Kind::kClose || node == in.ids[step_.to][row])) {
          ARROW_RETURN_NOT_OK(out.AddPath(row, trail.ids()));
        }
        if (trail.length() + 1 == count.most && wants_only_ends) {
          ends.clear();
          rules_.ForEachHop(node, false, [&](ElementId edge, ElementId next) {
            ++visits;
            if (!trail.Has(edge) && !used.Has(row, edge) && rules_.MayEndAt(next))
              ends.push_back(next);
          });
          for (const ElementId next : ends) ARROW_RETURN_NOT_OK(out.Add(row, next));
        } else if (trail.length() < count.most) {
          rules_.ForEachHop(node, false, [&](ElementId edge, ElementId next) {
            ++visits;
            if (!trail.Has(edge) && !used.Has(row, edge))
              turnings.push_back({edge, next, trail.length()});
          });
        }
        if (++visits > kVisitsPerPoll) {
          visits = 0;
          ARROW_RETURN_NOT_OK(flow.poll());
          // A hop of a long trail takes about as much as three turnings.
          ARROW_RETURN_NOT_OK(
              allowance.Hold((static_cast<int64_t>(turnings.capacity()) + (3 * trail.length())) *
                             int64_t{sizeof(Turning)}));
        }
        if (turnings.empty()) break;
        trail.CutTo(turnings.back().after);
        trail.Add(turnings.back().edge, turnings.back().node);
      }
    }
    return out.Flush();
  }

 private:
  const Step& step_;
  PathRules rules_;
};

}  // namespace

Result<ProducerPtr> MakeWalk(StagePlan& plan, const Step& step) {
  ARROW_ASSIGN_OR_RAISE(PathRules rules, PathRules::Make(plan, step));
  return std::make_shared<WalkProducer>(step, std::move(rules));
}

}  // namespace skipstone::graph
