// MATCH. The patterns of clauses in a row are read first, since any of them can narrow the tables
// of a variable, and so the types of its properties. Then the names come into scope, clause by
// clause.
#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/text.h"
#include "graph/bind/binder.h"
#include "graph/bind/pattern_tables.h"
#include "graph/bind/untyped.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

// The planner tries each node as the start.
constexpr size_t kMaxElements = 64;

void AddConjuncts(const Expr& condition, std::vector<const Expr*>& out) {
  if (!condition.is_call("and")) return out.push_back(&condition);
  for (const Expr& operand : condition.args()) AddConjuncts(operand, out);
}

double GuessShare(const Expr& condition) {
  const std::string& name = condition.name();
  if (name == "ieee_equal") return 0.02;
  if (name == "ieee_not_equal" || name == "not" || name == "is_not_null") return 0.9;
  if (name == "has_label") return 1;
  return name == "ieee_in" || name == "contains" || name.ends_with("_with") ? 0.05 : 0.4;
}

bool IsVariable(const Expr& syntax, const std::string& name) {
  return syntax.kind() == Expr::Kind::kColumn && syntax.path()[0] == name;
}

// Whether the condition is true only if the variable has one of the labels, which are added.
bool RequiresLabels(const Expr& condition, const std::string& name,
                    std::vector<std::string>& labels) {
  if (condition.is_call("or")) {
    return std::ranges::all_of(
        condition.args(), [&](const Expr& each) { return RequiresLabels(each, name, labels); });
  }
  if (!condition.is_call("has_label") || !IsVariable(condition.args()[0], name)) return false;
  for (const Expr& label : condition.args().subspan(1)) {
    labels.emplace_back(FirstText(*label.value()->data()));
  }
  return true;
}

}  // namespace

class ScopeBinder::Patterns {
 public:
  explicit Patterns(ScopeBinder& binder)
      : binder_(binder), values_(binder.values_), query_(binder.query_) {}

  Status Bind(std::span<const Clause> clauses) {
    for (const Clause& clause : clauses) {
      Written& written = clauses_.emplace_back();
      if (clause.where) AddConjuncts(*clause.where, written.conjuncts);
      for (const PathPattern& path : clause.paths) ARROW_RETURN_NOT_OK(Declare(path));
    }
    Narrow();
    for (const Written& clause : clauses_) ARROW_RETURN_NOT_OK(BindClause(clause));
    DeferFallible();
    binder_.actions_.push_back({Action::Kind::kMatch, std::move(match_)});
    return Status::OK();
  }

 private:
  struct Element {
    const ElementPattern* pattern;
    int variable;
    int hop = -1;  // Of a relationship.
    std::vector<int> labelled;
  };
  struct Path {
    const PathPattern* pattern;
    int first_node;
    size_t first_hop;
  };
  struct Written {
    std::vector<Element> elements;
    std::vector<Path> paths;
    std::vector<const Expr*> conjuncts;
  };

  Status Declare(const PathPattern& path) {
    ARROW_ASSIGN_OR_RAISE(int left, Declare(path.nodes[0], true));
    clauses_.back().paths.push_back({&path, left, match_.hops.size()});
    for (size_t i = 0; i < path.relationships.size(); ++i) {
      const RelationshipPattern& written = path.relationships[i];
      ARROW_ASSIGN_OR_RAISE(const int edge, Declare(written.element, false));
      clauses_.back().elements.back().hop = static_cast<int>(match_.hops.size());
      ARROW_ASSIGN_OR_RAISE(const int right, Declare(path.nodes[i + 1], true));
      const int trail = written.count.varies
                            ? values_.AddStored(CypherType::List(CypherType::Element(false, {})))
                            : -1;
      match_.hops.push_back({left, edge, right, trail, written.direction, written.count,
                             path.choice, static_cast<int>(clauses_.size())});
      positions_.push_back(written.element.position);
      left = right;
    }
    return Status::OK();
  }

  Result<int> Declare(const ElementPattern& pattern, bool is_node) {
    std::vector<int> labelled = binder_.graph_.Named("", is_node);
    const auto keep = [](std::vector<int>& tables, const std::vector<int>& allowed) {
      std::erase_if(tables, [&](int i) { return !std::ranges::binary_search(allowed, i); });
    };
    for (const std::vector<std::string>& choices : pattern.labels) {
      ARROW_ASSIGN_OR_RAISE(
          const std::vector<int> named,
          binder_.Placed(pattern.position, binder_.TablesNamed(choices, is_node)));
      keep(labelled, named);
    }
    ARROW_ASSIGN_OR_RAISE(const int variable,
                          binder_.Placed(pattern.position, VariableOf(pattern, is_node, labelled)));
    std::vector<int>& tables = tables_[variable];
    keep(tables, labelled);
    for (const Expr* condition : clauses_.back().conjuncts) {
      std::vector<std::string> labels;
      if (!is_node || !RequiresLabels(*condition, pattern.variable, labels)) continue;
      if (const auto named = binder_.TablesNamed(labels, true); named.ok()) keep(tables, *named);
    }
    clauses_.back().elements.push_back({&pattern, variable, -1, std::move(labelled)});
    return variable;
  }

  // A relationship always gets a new one. If its name is known, a condition makes the two equal.
  Result<int> VariableOf(const ElementPattern& pattern, bool is_node,
                         const std::vector<int>& tables) {
    const std::string& name = pattern.variable;
    if (is_node && nodes_.contains(name)) return nodes_[name];
    ARROW_ASSIGN_OR_RAISE(std::optional<Value> known, binder_.Find(name));
    if (is_node && known) {
      ARROW_RETURN_NOT_OK(ValueBuilder::Expect(*known, &CypherType::is_node, "a node"));
      if (known->type.is_null()) {
        ARROW_ASSIGN_OR_RAISE(known, ValueBuilder::Null(CypherType::Element(true, {})));
      }
      if (known->variable() < 0 ||
          query_.variables[known->variable()].kind != Variable::Kind::kStored) {
        known = binder_.Store(*known, name);
      }
      AddAll({known->variable()}, match_.given);
      tables_.try_emplace(known->variable(), known->type.tables);
      return nodes_[name] = known->variable();
    }
    if (!name.empty() && !known && binder_.subquery_ != nullptr &&
        binder_.subquery_->is_bare_pattern) {
      return Refuse("a pattern in a condition cannot name the new variable ",
                    QuoteExcerpt(name, '"'), "; use EXISTS { ... }");
    }
    if (match_.elements.size() == kMaxElements) {
      return Refuse("a MATCH may have at most ", kMaxElements, " nodes and relationships");
    }
    ARROW_RETURN_NOT_OK(binder_.CountStep());
    const int variable = values_.AddStored(CypherType::Element(is_node, tables), name);
    query_.variables[variable].is_never_null = true;
    match_.elements.push_back(variable);
    tables_[variable] = tables;
    if (is_node && !name.empty()) nodes_[name] = variable;
    return variable;
  }

  void Narrow() {
    const std::span<const GraphTable> all = binder_.graph_.tables();
    for (bool narrowed = true; std::exchange(narrowed, false);) {
      for (size_t i = 0; i < match_.hops.size(); ++i) {
        const Hop& hop = match_.hops[i];
        std::vector<int>& left = tables_[hop.left];
        std::vector<int>& edges = tables_[hop.edge];
        std::vector<int>& right = tables_[hop.right];
        const size_t before = left.size() + edges.size() + right.size();
        const bool had_some = !left.empty() && !right.empty();
        const int first_edges = edges.size() == 1 ? edges[0] : -1;
        NarrowTables(all, hop, left, edges, right);
        narrowed = narrowed || left.size() + edges.size() + right.size() < before;
        if (had_some && left.empty()) WarnOfMismatch(positions_[i], first_edges);
      }
    }
    for (Hop& hop : match_.hops) hop.tables = {tables_[hop.left], tables_[hop.right]};
    for (const int variable : match_.elements) {
      query_.variables[variable].type.tables = tables_[variable];
      AddAll(tables_[variable], query_.tables);
    }
  }

  void WarnOfMismatch(size_t position, int edges) const {
    const GraphState& graph = binder_.graph_;
    std::string message =
        Concat("no relationship joins these labels in this direction, so the pattern near ",
               QuoteExcerpt(binder_.statement_.source->text.substr(position, 30), '"'),
               " matches nothing");
    if (edges >= 0) {
      const GraphTable& table = graph.tables()[edges];
      message += Concat(": ", table.Describe(), " lead from ", graph.ListNames({&table.ends[0], 1}),
                        " to ", graph.ListNames({&table.ends[1], 1}));
    }
    binder_.operation_.Warn("pattern", message);
  }

  Status BindClause(const Written& clause) {
    std::vector<std::string> relationships;
    for (const Element& element : clause.elements) {
      const std::string& name = element.pattern->variable;
      if (element.hop >= 0 && !name.empty()) {
        if (std::ranges::count(relationships, name) > 0) {
          return binder_.Fail(element.pattern->position,
                              "one MATCH cannot use a relationship twice");
        }
        relationships.push_back(name);
      }
      ARROW_RETURN_NOT_OK(binder_.Placed(element.pattern->position, Introduce(element)));
    }
    for (const Path& path : clause.paths) {
      ARROW_RETURN_NOT_OK(binder_.Placed(path.pattern->position, Introduce(path)));
    }
    std::vector<const Expr*> conjuncts;
    for (const Element& element : clause.elements) {
      if (element.pattern->properties) ARROW_RETURN_NOT_OK(BindProperties(element));
      if (element.pattern->where) AddConjuncts(*element.pattern->where, conjuncts);
    }
    conjuncts.insert(conjuncts.end(), clause.conjuncts.begin(), clause.conjuncts.end());
    for (const Expr* conjunct : conjuncts) ARROW_RETURN_NOT_OK(BindConjunct(clause, *conjunct));
    return Status::OK();
  }

  Status Introduce(const Element& element) {
    const std::string& name = element.pattern->variable;
    Value value = values_.Read(element.variable);
    if (std::ranges::binary_search(match_.given, element.variable)) {
      const auto reaches = [&](const Hop& hop) {
        return hop.left == element.variable || hop.right == element.variable;
      };
      // A hop leaves only from the tables that it allows, and never from a null.
      if (std::ranges::any_of(match_.hops, reaches)) return Status::OK();
      return AddCondition(values_.IsOfTables(value, element.labelled), 1);
    }
    if (name.empty()) return Status::OK();
    if (element.hop >= 0 && match_.hops[element.hop].count.varies) {
      ARROW_ASSIGN_OR_RAISE(
          value, values_.Alternate(values_.Read(match_.hops[element.hop].trail), 0, value.type));
    }
    const auto [known, is_new] = binder_.scope_.try_emplace(name, value);
    if (is_new || known->second.variable() == element.variable) return Status::OK();
    const CypherType& type = known->second.type;
    const bool is_alike =
        type.kind == value.type.kind &&
        (!type.is_list() || type.item().is_relationship() || type.item().is_null());
    if (element.hop < 0 || !(is_alike || type.is_null())) {
      return Refuse(QuoteExcerpt(name, '"'), " is ", type.Name(), " already");
    }
    return AddCondition(values_.Compare("ieee_equal", known->second, value), 0.02);
  }

  Status Introduce(const Path& path) {
    const std::string& name = path.pattern->variable;
    if (name.empty()) return Status::OK();
    if (binder_.scope_.contains(name)) {
      return Refuse("there is a variable ", QuoteExcerpt(name, '"'), " already");
    }
    const auto as_id = [&](int variable) {
      return Value{values_.Read(variable).expr, CypherType::Of(arrow::uint64())};
    };
    CypherType nodes = query_.variables[path.first_node].type;
    CypherType edges = CypherType::Element(false, {});
    Values pieces(1);
    ARROW_ASSIGN_OR_RAISE(pieces[0], values_.List({as_id(path.first_node)}));
    for (const Hop& hop :
         std::span(match_.hops).subspan(path.first_hop, path.pattern->relationships.size())) {
      ARROW_ASSIGN_OR_RAISE(nodes, CommonType(nodes, query_.variables[hop.right].type, false));
      ARROW_ASSIGN_OR_RAISE(edges, CommonType(edges, query_.variables[hop.edge].type, false));
      if (!hop.count.varies) {
        ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(),
                              values_.List({as_id(hop.edge), as_id(hop.right)}));
        continue;
      }
      pieces.push_back({values_.Read(hop.trail).expr, pieces[0].type});
      for (const int table : tables_[hop.edge]) {
        const auto [source, target] = binder_.graph_.tables()[table].ends;
        AddAll({source, target}, nodes.tables);
      }
    }
    nodes.named = binder_.graph_.Named("", true);
    ARROW_ASSIGN_OR_RAISE(const Value whole, values_.Concatenate(std::move(pieces)));
    binder_.scope_[name] = {whole.expr, CypherType::Path(std::move(nodes), std::move(edges))};
    return Status::OK();
  }

  Status BindProperties(const Element& element) {
    const std::span<const Expr> entries = element.pattern->properties->args();
    for (size_t i = 0; i < entries.size(); i += 2) {
      const size_t position = entries[i].position();
      const std::string name(FirstText(*entries[i].value()->data()));
      ARROW_ASSIGN_OR_RAISE(
          const Value property,
          binder_.Placed(position, values_.Property(values_.Read(element.variable), name)));
      ARROW_ASSIGN_OR_RAISE(Value value, binder_.BindValue(entries[i + 1]));
      ARROW_ASSIGN_OR_RAISE(value, binder_.Placed(position, TypedLike(value, property.type)));
      const bool is_on_each = element.hop >= 0 && match_.hops[element.hop].count.varies;
      if (is_on_each && !query_.Needs(value).empty()) {
        return binder_.Fail(
            position,
            "a value that is not constant is not supported on a variable-length relationship");
      }
      values_.SetPlace(std::string_view(binder_.statement_.source->text).substr(position));
      ARROW_RETURN_NOT_OK(binder_.Placed(
          position, AddCondition(values_.Compare("ieee_equal", property, value), 0.02)));
      if (is_on_each) match_.conditions.back().needs = {element.variable};
      AddLookup(property, value, false);
    }
    return Status::OK();
  }

  Status BindConjunct(const Written& clause, const Expr& syntax) {
    ARROW_ASSIGN_OR_RAISE(const bool is_on_each, BindOnEachRelationship(clause, syntax));
    if (is_on_each) return Status::OK();
    ARROW_RETURN_NOT_OK(AddCondition(binder_.BindCondition(syntax), GuessShare(syntax)));
    for (const Element& element : clause.elements) {
      const Hop* const hop = element.hop < 0 ? nullptr : &match_.hops[element.hop];
      // It would ask for the shortest of the paths that pass, which a search cannot tell.
      if (hop != nullptr && hop->choice != PathChoice::kEvery &&
          std::ranges::binary_search(match_.conditions.back().needs, hop->trail)) {
        return binder_.Fail(syntax.position(),
                            "this condition on a shortest path is not supported; write all(r IN "
                            "relationships(p) WHERE ...) or all(n IN nodes(p) WHERE ...), or test "
                            "the path that is found after WITH");
      }
    }
    // The bound call has the operands as they were, since comparisons cast nothing.
    const expr::BoundExprPtr test = match_.conditions.back().test.expr;
    const bool is_in = test->is_call("ieee_in") || test->is_call("in_list");
    if (!(is_in || test->is_call("ieee_equal")) || test->args.size() != 2) return Status::OK();
    for (int side = 0; side < (is_in ? 1 : 2); ++side) {
      const expr::BoundExprPtr& other = test->args[1 - side];
      if (!test->args[side]->is_column()) continue;
      AddLookup(values_.Read(test->args[side]->column), {other, CypherType::Of(other->type)},
                is_in);
    }
    return Status::OK();
  }

  // `all(r IN relationships(p) WHERE ...)` of one hop whose length varies is tested as it is
  // walked.
  Result<bool> BindOnEachRelationship(const Written& clause, const Expr& syntax) {
    if (!syntax.is_call("all") && !syntax.is_call("none")) return false;
    const std::span<const Expr> parts = syntax.args()[0].args();
    const bool of_nodes = parts[1].is_call("nodes()");
    const Hop* hop = nullptr;
    for (const Element& element : clause.elements) {
      if (element.hop >= 0 && IsVariable(parts[1], element.pattern->variable)) {
        hop = &match_.hops[element.hop];
      }
    }
    for (const Path& path : clause.paths) {
      // Listing paths and then testing their nodes is quicker, but a search cannot do that.
      if ((parts[1].is_call("relationships()") ||
           (of_nodes && path.pattern->choice != PathChoice::kEvery)) &&
          parts[1].args().size() == 1 && IsVariable(parts[1].args()[0], path.pattern->variable) &&
          path.pattern->relationships.size() == 1) {
        hop = &match_.hops[path.first_hop];
      }
    }
    if (hop == nullptr || !hop->count.varies) return false;
    // The nodes of a path are its first, and the ends of its relationships.
    Values items = {values_.Read(hop->edge)};
    for (int end = 0; of_nodes && end < 2; ++end) {
      ARROW_ASSIGN_OR_RAISE(items.emplace_back(), values_.EndNode(items[0], end));
    }
    if (of_nodes) {
      items[0] = values_.Read(hop->left);
      items[0].type.named = items[1].type.named;
    }
    std::vector<Condition> conditions;
    for (const Value& item : items) {
      ARROW_ASSIGN_OR_RAISE(Value test, binder_.BindWith({{parts[0].path()[0], item}}, parts[3]));
      std::vector<int> needs = query_.Needs(item);
      if (!std::ranges::includes(needs, query_.Needs(test)) || !test.type.is_boolean() ||
          query_.IsRandom(test) || (MustWait(test) && hop->choice == PathChoice::kEvery)) {
        return false;
      }
      conditions.push_back({std::move(test), std::move(needs)});
    }
    for (const auto& [test, needs, share] : conditions) {
      ARROW_RETURN_NOT_OK(AddCondition(
          syntax.is_call("all") ? test : values_.Operator("not", {test}), GuessShare(parts[3])));
      match_.conditions.back().needs = needs;  // Even if it is a constant.
    }
    return true;
  }

  bool MustWait(const Value& value) const {
    return binder_.testing_ == Testing::kLast && value.expr->can_fail;
  }

  // A condition is tested once all that it needs is bound.
  void DeferFallible() {
    for (Condition& condition : match_.conditions) {
      const auto is_on_each = [&](const Hop& hop) {
        return hop.count.varies && condition.needs == std::vector{hop.edge};
      };
      if (MustWait(condition.test) && std::ranges::none_of(match_.hops, is_on_each)) {
        AddAll(match_.elements, condition.needs);
      }
    }
  }

  Status AddCondition(const Result<Value>& test, double share) {
    ARROW_RETURN_NOT_OK(test.status());
    match_.conditions.push_back({*test, query_.Needs(*test), share});
    query_.tests_early = query_.tests_early || test->expr->can_fail;
    return Status::OK();
  }

  void AddLookup(const Value& property, const Value& key, bool is_list) {
    if (property.variable() < 0 || key.type.is_list() != is_list || query_.IsRandom(key) ||
        MustWait(key)) {
      return;
    }
    const Variable& read = query_.variables[property.variable()];
    if (read.kind != Variable::Kind::kProperty ||
        !AreOrdered(property.type, is_list ? key.type.item() : key.type)) {
      return;
    }
    const Value& owner = read.operands[0];
    for (size_t i = 0; i < read.columns.size(); ++i) {
      if (!binder_.graph_.tables()[owner.type.tables[i]].IsNodeKey(read.columns[i])) return;
    }
    match_.lookups.push_back({owner.variable(), key, query_.Needs(key)});
  }

  ScopeBinder& binder_;
  ValueBuilder& values_;
  BoundQuery& query_;
  Match match_;
  std::vector<Written> clauses_;
  std::vector<size_t> positions_;           // Of each hop.
  std::map<std::string, int> nodes_;        // The variable of each name.
  std::map<int, std::vector<int>> tables_;  // Those that each variable may still have.
};

Status ScopeBinder::BindMatches(std::span<const Clause> clauses) {
  return Patterns(*this).Bind(clauses);
}

}  // namespace skipstone::graph
