#include "graph/cypher/bind_pattern.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "graph/cypher/cypher_tokens.h"

namespace skipstone::graph {
namespace {

// Whether some length of `hop` leads from the node table `left` to `right`.
bool Joins(const PatternHop& hop, const GraphTable& edges, int left, int right) {
  // Wherever a node has two legs, both lead to its own table.
  for (int length = 0; length <= hop.max_hops; ++length) {
    if (length >= hop.min_hops && left == right) return true;
    const std::vector<Leg> legs = LegsFrom(edges, left, hop.direction);
    if (legs.empty()) break;
    left = edges.ends[1 - legs[0].from_end];
  }
  return false;
}

class PatternBinder {
 public:
  PatternBinder(const GraphState& graph, std::string_view text) : graph_(graph), text_(text) {}

  Result<BoundPattern> Bind(std::span<const MatchClause> matches) {
    for (const MatchClause& match : matches) {
      bound_.clauses.emplace_back();
      for (const PathPattern& path : match.paths) ARROW_RETURN_NOT_OK(AddPath(path));
      bound_.clauses.back().scope = bound_.variables.size();
    }
    for (bool narrowed = true; narrowed;) {
      narrowed = false;
      for (const PatternHop& hop : bound_.hops) ARROW_RETURN_NOT_OK(Narrow(hop, narrowed));
    }
    for (size_t i = 0; i < tables_.size(); ++i) {
      PatternVariable& variable = bound_.variables[i];
      if (tables_[i].size() > 1) {
        return Fail(variable.position,
                    Concat("matching several tables at once is not supported; give this ",
                           variable.is_node ? "node a label" : "relationship a type", " out of ",
                           graph_.ListNames(tables_[i])));
      }
      variable.table = tables_[i][0];
    }
    return std::move(bound_);
  }

 private:
  Status Fail(size_t position, std::string_view message) const {
    return ErrorInCypher(text_, position, message);
  }

  Status AddPath(const PathPattern& path) {
    ARROW_ASSIGN_OR_RAISE(int left, Declare(path.nodes[0], true));
    for (size_t i = 0; i < path.relationships.size(); ++i) {
      const RelationshipPattern& written = path.relationships[i];
      ARROW_ASSIGN_OR_RAISE(const int edge, Declare(written.element, false));
      ARROW_ASSIGN_OR_RAISE(const int right, Declare(path.nodes[i + 1], true));
      bound_.variables[edge].is_path = written.variable_length;
      bound_.hops.push_back({left, edge, right, written.direction, written.min_hops,
                             written.max_hops, static_cast<int>(bound_.clauses.size())});
      left = right;
    }
    return Status::OK();
  }

  Result<int> Declare(const ElementPattern& element, bool is_node) {
    const std::vector<int> named = graph_.Named(element.label, is_node);
    if (named.empty()) {
      const std::string_view noun = is_node ? "label" : "type";
      return Fail(element.position,
                  Concat("there is no ", noun, " ", QuoteExcerpt(element.label, '"'), "; the ",
                         noun, "s are ", graph_.ListNames(graph_.Named("", is_node))));
    }
    std::vector<PatternVariable>& variables = bound_.variables;
    const auto known = element.variable.empty()
                           ? variables.end()
                           : std::ranges::find(variables, element.variable, &PatternVariable::name);
    const auto index = static_cast<int>(known - variables.begin());
    if (known == variables.end()) {
      if (index == kMaxVariables) {
        return Fail(element.position,
                    Concat("a query may have at most ", kMaxVariables, " nodes and relationships"));
      }
      variables.push_back(
          {.name = element.variable, .is_node = is_node, .position = element.position});
      tables_.push_back(named);
    } else if (!is_node || !known->is_node) {
      return Fail(element.position, "repeating the name of a relationship is not supported");
    } else {
      std::erase_if(tables_[index],
                    [&](int table) { return std::ranges::count(named, table) == 0; });
      if (tables_[index].empty())
        return Fail(element.position, "this node has another label already");
    }
    bound_.clauses.back().elements.emplace_back(index, &element);
    return index;
  }

  // Drops the tables that the hop's three variables cannot have together.
  Status Narrow(const PatternHop& hop, bool& narrowed) {
    const std::array variables = {hop.left, hop.edge, hop.right};
    std::array<std::vector<int>, 3> possible;
    for (const int edges : tables_[hop.edge]) {
      for (const int left : tables_[hop.left]) {
        for (const int right : tables_[hop.right]) {
          if (hop.left == hop.right && left != right) continue;
          if (!Joins(hop, graph_.tables()[edges], left, right)) continue;
          possible[0].push_back(left);
          possible[1].push_back(edges);
          possible[2].push_back(right);
        }
      }
    }
    if (possible[1].empty()) return Mismatch(hop);
    // A longer path could mix tables, even those that cannot make one alone.
    const bool may_mix = hop.max_hops > 1 && tables_[hop.edge].size() > 1;
    if (may_mix) {
      return Fail(bound_.variables[hop.edge].position,
                  "a variable length over several tables of relationships is not supported");
    }
    for (size_t i = 0; i < variables.size(); ++i) {
      const auto impossible = [&](int table) {
        return std::ranges::count(possible[i], table) == 0;
      };
      narrowed = std::erase_if(tables_[variables[i]], impossible) > 0 || narrowed;
    }
    return Status::OK();
  }

  Status Mismatch(const PatternHop& hop) const {
    std::string message = "no relationship joins these labels in this direction";
    if (tables_[hop.edge].size() == 1) {
      const GraphTable& edges = graph_.tables()[tables_[hop.edge][0]];
      message +=
          Concat(": ", edges.Describe(), " lead from ", graph_.ListNames({&edges.ends[0], 1}),
                 " to ", graph_.ListNames({&edges.ends[1], 1}));
    }
    return Fail(bound_.variables[hop.edge].position, message);
  }

  const GraphState& graph_;
  std::string_view text_;
  BoundPattern bound_;
  std::vector<std::vector<int>> tables_;  // Those that each variable may still have.
};

}  // namespace

std::vector<Leg> LegsFrom(const GraphTable& edges, int nodes, Direction direction) {
  std::vector<Leg> legs;
  if (direction != Direction::kLeft && edges.ends[0] == nodes) legs.push_back({0});
  if (direction != Direction::kRight && edges.ends[1] == nodes) legs.push_back({1, !legs.empty()});
  return legs;
}

Result<BoundPattern> BindPattern(const GraphState& graph, std::string_view text,
                                 std::span<const MatchClause> matches) {
  return PatternBinder(graph, text).Bind(matches);
}

}  // namespace skipstone::graph
