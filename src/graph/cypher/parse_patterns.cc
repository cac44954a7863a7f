#include <optional>
#include <utility>

#include "base/parse_number.h"
#include "graph/cypher/parser.h"

namespace skipstone::graph {

size_t Parser::PastBrackets(size_t ahead) const {
  int depth = 0;
  do {
    const Token& token = Peek(ahead++);
    if (token.kind == Token::Kind::kEnd || token.kind == Token::Kind::kInvalid) break;
    depth += token.IsAnyOf({"(", "[", "{"}) - token.IsAnyOf({")", "]", "}"});
  } while (depth > 0);
  return ahead;
}

bool Parser::StartsPattern(size_t ahead) const {
  if (!Peek(ahead).Is("(")) return false;
  const size_t inside = ahead + (Peek(ahead + 1).is_name() ? 2 : 1);
  if (!Peek(inside).IsAnyOf({":", "{", ")", "WHERE"})) return false;
  size_t dash = PastBrackets(ahead);
  if (Peek(dash).Is("<")) ++dash;
  return Peek(dash).Is("-") &&
         (Peek(dash + 1).Is("[") || (Peek(dash + 1).Is("-") && Peek(dash + 2).IsAnyOf({"(", ">"})));
}

Status Parser::Path(PathPattern& path) {
  path.position = Peek().position;
  if (Peek().is_name() && Peek(1).Is("=")) {
    path.variable = tokens_.Next().value;
    tokens_.Next();
  }
  if (Peek().IsAnyOf({"SHORTEST", "ALL", "ANY"})) {
    return Unsupported("a path selector other than shortestPath() and allShortestPaths()");
  }
  if (!Peek().IsAnyOf({"shortestPath", "allShortestPaths"})) return Chain(path);
  const Token function = tokens_.Next();
  path.choice = function.Is("shortestPath") ? PathChoice::kOneShortest : PathChoice::kAllShortest;
  ARROW_RETURN_NOT_OK(tokens_.Expect("("));
  ARROW_RETURN_NOT_OK(Chain(path));
  if (path.relationships.size() != 1 || path.relationships[0].count.least > 1) {
    return tokens_.Fail(function.position,
                        function.value + "() takes one relationship, whose least length is 0 or 1");
  }
  path.relationships[0].count.varies = true;
  return tokens_.Expect(")");
}

Status Parser::Chain(PathPattern& path) {
  ARROW_RETURN_NOT_OK(NodePattern(path.nodes.emplace_back()));
  while (Peek().Is("-") || (Peek().Is("<") && Peek(1).Is("-"))) {
    ARROW_RETURN_NOT_OK(Relationship(path.relationships.emplace_back()));
    if (Peek().IsAnyOf({"{", "+", "*"})) return Unsupported("a quantified pattern");
    ARROW_RETURN_NOT_OK(NodePattern(path.nodes.emplace_back()));
  }
  return Status::OK();
}

Status Parser::NodePattern(ElementPattern& node) {
  node.position = Peek().position;
  ARROW_RETURN_NOT_OK(tokens_.Expect("("));
  if (Peek().Is("(")) return Unsupported("a parenthesized pattern");
  if (Peek().is_name() && !Peek().Is("WHERE")) node.variable = tokens_.Next().value;
  ARROW_RETURN_NOT_OK(Labels(node.labels, false));
  ARROW_RETURN_NOT_OK(Conditions(node));
  return tokens_.Expect(")");
}

Status Parser::Relationship(RelationshipPattern& hop) {
  hop.element.position = Peek().position;
  const bool left = tokens_.Accept("<");
  ARROW_RETURN_NOT_OK(tokens_.Expect("-"));
  if (tokens_.Accept("[")) {
    if (Peek().is_name() && !Peek().Is("WHERE")) hop.element.variable = tokens_.Next().value;
    ARROW_RETURN_NOT_OK(Labels(hop.element.labels, false));
    if (tokens_.Accept("*")) ARROW_RETURN_NOT_OK(Length(hop.count));
    if (hop.count.varies && Peek().Is("WHERE")) {
      return Unsupported("WHERE inside a variable-length relationship");
    }
    ARROW_RETURN_NOT_OK(Conditions(hop.element));
    ARROW_RETURN_NOT_OK(tokens_.Expect("]"));
  }
  ARROW_RETURN_NOT_OK(tokens_.Expect("-"));
  const bool right = tokens_.Accept(">");
  if (left != right) hop.direction = left ? Direction::kLeft : Direction::kRight;
  return Status::OK();
}

Status Parser::Labels(std::vector<std::vector<std::string>>& labels, bool bar_ends_them) {
  while (tokens_.Accept(":")) {
    std::vector<std::string>& choices = labels.emplace_back();
    for (;;) {
      if (Peek().IsAnyOf({"!", "%", "("})) return Unsupported("a label expression with ! % or ( )");
      ARROW_ASSIGN_OR_RAISE(choices.emplace_back(), tokens_.Name("a label or type"));
      if (Peek().Is("&")) return Unsupported("a label expression with &");
      if (bar_ends_them || !tokens_.Accept("|")) break;
      tokens_.Accept(":");
    }
  }
  return Status::OK();
}

Status Parser::Length(HopCount& count) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<int> least, Bound());
  std::optional<int> most = least;
  if (tokens_.Accept("..")) {
    ARROW_ASSIGN_OR_RAISE(most, Bound());
  }
  count = {true, least.value_or(1), most.value_or(HopCount::kUnbounded)};
  return Status::OK();
}

Result<std::optional<int>> Parser::Bound() {
  if (Peek().kind == Token::Kind::kParameter) return Unsupported("a parameter as a path's length");
  if (Peek().kind != Token::Kind::kNumber) return std::nullopt;
  const std::optional<int> bound = ParseNumber<int>(Peek().value);
  if (!bound) {
    return tokens_.Unexpected(Concat("a length from 0 to ", HopCount::kUnbounded));
  }
  tokens_.Next();
  return bound;
}

Status Parser::Conditions(ElementPattern& element) {
  if (Peek().kind == Token::Kind::kParameter) return tokens_.Unexpected("a map such as {id: $id}");
  if (Peek().Is("{")) {
    ARROW_ASSIGN_OR_RAISE(element.properties, Map(nullptr));
  }
  return ExpressionAfter("WHERE", element.where);
}

}  // namespace skipstone::graph
