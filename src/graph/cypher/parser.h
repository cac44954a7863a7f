// The grammar of read-only Cypher.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "expr/tokens.h"
#include "graph/cypher/syntax.h"

namespace skipstone::graph {

// Errors are ErrorKind::kQuery. They point at a place, and name any feature that is left out.
// Nesting is bounded, so the result is safe to walk by recursion.
Result<Statement> ParseCypher(std::string_view text);

// The state of ParseCypher(), which the files of its three parts share.
class Parser {
 public:
  explicit Parser(std::string_view text);
  Result<Statement> Parse() &&;

 private:
  using Token = expr::Token;
  using Spellings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // parse_clauses.cc
  Status Clauses(std::vector<Clause>& clauses);
  Status NotAClause(std::string_view wanted) const;
  Status Match(Clause& clause);
  Status Projection(Clause& clause);
  Status Item(Clause& clause);
  Status ExpressionAfter(std::string_view keyword, std::optional<Expr>& out);
  Result<Expr> BracedSubquery(SubqueryKind kind);
  Result<Expr> PatternPredicate();
  Result<Expr> PatternComprehension(size_t position);
  Result<Expr> ShortestPaths();
  Result<Expr> AddSubquery(Subquery subquery, size_t position);

  // parse_patterns.cc
  bool StartsPattern(size_t ahead) const;
  // How far ahead the token after this one is, or after its partner if it is a bracket.
  size_t PastBrackets(size_t ahead) const;
  Status Path(PathPattern& path);
  Status Chain(PathPattern& path);
  Status NodePattern(ElementPattern& node);
  Status Relationship(RelationshipPattern& hop);
  Status Labels(std::vector<std::vector<std::string>>& labels, bool bar_ends_them);
  Status Length(HopCount& count);
  Result<std::optional<int>> Bound();
  Status Conditions(ElementPattern& element);

  // parse_operators.cc
  Result<Expr> Expression(bool bar_ends_it = false);
  Result<Expr> Nested(Result<Expr> (Parser::*parse)());
  Result<Expr> Call(std::string_view function, std::vector<Expr> args, size_t position) const;
  Expr At(Expr expr, size_t position) const;
  // The function of the next token, or empty.
  std::string_view Find(Spellings spellings) const;
  Result<Expr> Disjunction() { return Junction(0); }
  Result<Expr> Junction(size_t level);
  Result<Expr> Negation();
  Result<Expr> Comparison();
  Result<Expr> Test();
  Result<Expr> Arithmetic(int level);
  Result<Expr> Signed();
  Result<Expr> Postfix();
  Result<Expr> Subscript(Expr owner);
  Result<Expr> LabelTest(const Expr& owner);

  // parse_atoms.cc
  Result<Expr> Atom();
  Result<Expr> Number(size_t position, bool negative);
  Result<Expr> Key();
  Result<Expr> Variable();
  Result<Expr> List();
  Result<Expr> Comprehension(size_t position, bool of_conditions);
  Result<Expr> Map(const Expr* projected);
  Result<Expr> Case();
  Result<Expr> Function(size_t name_tokens);
  Result<Expr> Reduce(size_t position);
  Status Operands(std::string_view close, std::vector<Expr>& operands);

  Status Unsupported(std::string_view feature) const {
    return tokens_.Fail(tokens_.Peek().position, Concat(feature, " is not supported"));
  }
  const Token& Peek(size_t ahead = 0) const { return tokens_.Peek(ahead); }

  expr::TokenCursor tokens_;
  Statement statement_;
  int nesting_ = 0;
  bool bar_ends_expression_ = false;  // Otherwise `a:B | C` tests for either label.
};

}  // namespace skipstone::graph
