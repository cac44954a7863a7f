#include <array>
#include <utility>

#include "graph/cypher/parser.h"

namespace skipstone::graph {
namespace {

constexpr int kMaxNesting = 64;
constexpr int kMaxHeight = 200;
constexpr std::string_view kTooDeep = "this expression is nested too deeply";

// Loosest first.
constexpr std::array<std::string_view, 3> kJunctions = {"or", "xor", "and"};

}  // namespace

Result<Expr> Parser::Expression(bool bar_ends_it) {
  const bool outer = std::exchange(bar_ends_expression_, bar_ends_it);
  Result<Expr> expression = Nested(&Parser::Disjunction);
  bar_ends_expression_ = outer;
  return expression;
}

Result<Expr> Parser::Nested(Result<Expr> (Parser::*parse)()) {
  if (++nesting_ > kMaxNesting) return tokens_.Fail(Peek().position, kTooDeep);
  Result<Expr> expression = (this->*parse)();
  --nesting_;
  return expression;
}

Expr Parser::At(Expr expr, size_t position) const {
  return std::move(expr).At(tokens_.source(), position);
}

Result<Expr> Parser::Call(std::string_view function, std::vector<Expr> args,
                          size_t position) const {
  Expr call = At(Expr::Call(std::string(function), std::move(args)), position);
  if (call.height() > kMaxHeight) return tokens_.Fail(position, kTooDeep);
  return call;
}

std::string_view Parser::Find(Spellings spellings) const {
  const Token& token = Peek();
  for (const auto& [spelling, function] : spellings) {
    if (token.Is(spelling)) return function;
  }
  return {};
}

Result<Expr> Parser::Junction(size_t level) {
  if (level == kJunctions.size()) return Negation();
  Result<Expr> first = Junction(level + 1);
  if (!first.ok() || !Peek().Is(kJunctions[level])) return first;
  const size_t position = Peek().position;
  std::vector<Expr> operands = {*std::move(first)};
  while (tokens_.Accept(kJunctions[level])) {
    ARROW_ASSIGN_OR_RAISE(Expr next, Junction(level + 1));
    operands.push_back(std::move(next));
  }
  return Call(kJunctions[level], std::move(operands), position);
}

Result<Expr> Parser::Negation() {
  if (!Peek().Is("NOT")) return Comparison();
  const size_t position = tokens_.Next().position;
  ARROW_ASSIGN_OR_RAISE(Expr operand, Nested(&Parser::Negation));
  return Call("not", {std::move(operand)}, position);
}

// `a < b <= c` is `a < b AND b <= c`.
Result<Expr> Parser::Comparison() {
  ARROW_ASSIGN_OR_RAISE(Expr left, Test());
  std::vector<Expr> links;
  for (;;) {
    const std::string_view function = Find({{"=", "ieee_equal"},
                                            {"<>", "ieee_not_equal"},
                                            {"<", "ieee_less"},
                                            {"<=", "ieee_less_equal"},
                                            {">", "ieee_greater"},
                                            {">=", "ieee_greater_equal"}});
    if (function.empty()) break;
    const size_t position = tokens_.Next().position;
    ARROW_ASSIGN_OR_RAISE(Expr right, Test());
    ARROW_ASSIGN_OR_RAISE(Expr link, Call(function, {std::move(left), right}, position));
    links.push_back(std::move(link));
    left = std::move(right);
  }
  if (Peek().Is("!=")) return tokens_.Unexpected("\"<>\"");
  if (links.size() < 2) return links.empty() ? std::move(left) : std::move(links[0]);
  const size_t position = links[0].position();
  return Call("and", std::move(links), position);
}

Result<Expr> Parser::Test() {
  ARROW_ASSIGN_OR_RAISE(Expr left, Arithmetic(0));
  for (;;) {
    const size_t position = Peek().position;
    if (tokens_.Accept("IS")) {
      const bool negated = tokens_.Accept("NOT");
      ARROW_RETURN_NOT_OK(tokens_.Expect("NULL"));
      ARROW_ASSIGN_OR_RAISE(left, Call(negated ? "is_not_null" : "is_null", {left}, position));
      continue;
    }
    const std::string_view function = Find({{"STARTS", "starts_with"},
                                            {"ENDS", "ends_with"},
                                            {"CONTAINS", "contains"},
                                            {"IN", "ieee_in"},
                                            {"=~", "regexp_full_match"}});
    if (function.empty()) return left;
    tokens_.Next();
    if (function.ends_with("_with")) ARROW_RETURN_NOT_OK(tokens_.Expect("WITH"));
    ARROW_ASSIGN_OR_RAISE(Expr right, Arithmetic(0));
    ARROW_ASSIGN_OR_RAISE(left, Call(function, {left, std::move(right)}, position));
  }
}

Result<Expr> Parser::Arithmetic(int level) {
  const auto operand = [&] { return level == 2 ? Signed() : Arithmetic(level + 1); };
  const auto next_operator = [&] {
    if (level == 0) return Find({{"+", "cypher_add"}, {"-", "cypher_subtract"}});
    if (level == 2) return Find({{"^", "pow"}});
    return Find({{"*", "cypher_multiply"}, {"/", "cypher_divide"}, {"%", "cypher_modulo"}});
  };
  ARROW_ASSIGN_OR_RAISE(Expr left, operand());
  for (std::string_view function; !(function = next_operator()).empty();) {
    const size_t position = tokens_.Next().position;
    ARROW_ASSIGN_OR_RAISE(Expr right, operand());
    ARROW_ASSIGN_OR_RAISE(left, Call(function, {left, std::move(right)}, position));
  }
  return left;
}

Result<Expr> Parser::Signed() {
  if (!Peek().IsAnyOf({"-", "+"})) return Postfix();
  const Token sign = tokens_.Next();
  // The most negative integer has no positive twin.
  if (Peek().kind == Token::Kind::kNumber) return Number(sign.position, sign.Is("-"));
  ARROW_ASSIGN_OR_RAISE(Expr operand, Nested(&Parser::Signed));
  if (sign.Is("+")) return operand;
  return Call("cypher_negate", {std::move(operand)}, sign.position);
}

Result<Expr> Parser::Postfix() {
  ARROW_ASSIGN_OR_RAISE(Expr owner, Atom());
  for (;;) {
    if (tokens_.Accept(".")) {
      ARROW_ASSIGN_OR_RAISE(Expr key, Key());
      ARROW_ASSIGN_OR_RAISE(owner, Call(".", {owner, std::move(key)}, owner.position()));
    } else if (Peek().Is("[")) {
      ARROW_ASSIGN_OR_RAISE(owner, Subscript(owner));
    } else if (Peek().Is("{") && owner.kind() == Expr::Kind::kColumn) {
      ARROW_ASSIGN_OR_RAISE(owner, Map(&owner));
    } else {
      return Peek().Is(":") ? LabelTest(owner) : std::move(owner);
    }
  }
}

Result<Expr> Parser::Subscript(Expr owner) {
  const size_t position = tokens_.Next().position;
  std::vector<Expr> args = {std::move(owner), At(Expr::Integer(0), position)};
  if (!Peek().Is("..")) {
    ARROW_ASSIGN_OR_RAISE(args[1], Expression());
  }
  if (tokens_.Accept("..")) {
    args.push_back(At(Expr::Integer(INT64_MAX), position));
    if (!Peek().Is("]")) {
      ARROW_ASSIGN_OR_RAISE(args[2], Expression());
    }
  }
  ARROW_RETURN_NOT_OK(tokens_.Expect("]"));
  const std::string_view function = args.size() == 2 ? "subscript" : "slice";
  return Call(function, std::move(args), position);
}

Result<Expr> Parser::LabelTest(const Expr& owner) {
  const size_t position = Peek().position;
  std::vector<std::vector<std::string>> labels;
  ARROW_RETURN_NOT_OK(Labels(labels, bar_ends_expression_));
  std::vector<Expr> tests;
  for (const std::vector<std::string>& choices : labels) {
    std::vector<Expr> args = {owner};
    for (const std::string& label : choices) args.push_back(At(Expr::Text(label), position));
    ARROW_ASSIGN_OR_RAISE(Expr test, Call("has_label", std::move(args), position));
    tests.push_back(std::move(test));
  }
  return tests.size() == 1 ? std::move(tests[0]) : Call("and", std::move(tests), position);
}

}  // namespace skipstone::graph
