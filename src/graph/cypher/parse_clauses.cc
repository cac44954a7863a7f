#include <arrow/util/utf8.h>

#include <array>
#include <optional>
#include <utility>

#include "graph/cypher/lexer.h"
#include "graph/cypher/parser.h"

namespace skipstone::graph {
namespace {

constexpr size_t kMaxQueryBytes = 16 << 20;

// Each is known by its first word.
constexpr std::array<std::string_view, 5> kOtherClauses = {"CALL", "LOAD CSV", "USE", "EXPLAIN",
                                                           "PROFILE"};
constexpr std::array<std::string_view, 7> kWritingClauses = {
    "CREATE", "MERGE", "SET", "DELETE", "DETACH DELETE", "REMOVE", "FOREACH"};

bool EndsInReturn(const std::vector<Clause>& clauses) {
  return !clauses.empty() && clauses.back().kind == Clause::Kind::kReturn;
}

}  // namespace

Result<Statement> ParseCypher(std::string_view text) {
  if (text.size() > kMaxQueryBytes) {
    return Error(ErrorKind::kQuery, "the query has ", text.size(), " bytes, and the most is ",
                 kMaxQueryBytes, "; pass long lists as parameters");
  }
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) return Error(ErrorKind::kQuery, "the query is not UTF-8");
  return CatchExceptions([&] { return Parser(text).Parse(); });
}

Parser::Parser(std::string_view text)
    : tokens_({std::string(text), "query", ErrorKind::kQuery}, ReadCypherToken) {}

Result<Statement> Parser::Parse() && {
  statement_.source = tokens_.source();
  for (;;) {
    std::vector<Clause> clauses;
    ARROW_RETURN_NOT_OK(Clauses(clauses));
    if (!EndsInReturn(clauses)) return NotAClause("MATCH, WITH, UNWIND or RETURN");
    statement_.parts.push_back(std::move(clauses));
    const size_t position = Peek().position;
    if (!tokens_.Accept("UNION")) break;
    const bool all = tokens_.Accept("ALL");
    if (statement_.parts.size() > 1 && all != statement_.union_all) {
      return tokens_.Fail(position, "one query cannot have both UNION and UNION ALL");
    }
    statement_.union_all = all;
  }
  tokens_.Accept(";");
  if (Peek().kind != Token::Kind::kEnd) return NotAClause("the end of the query");
  return std::move(statement_);
}

Status Parser::Clauses(std::vector<Clause>& clauses) {
  while (!EndsInReturn(clauses) &&
         Peek().IsAnyOf({"MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN"})) {
    const Token first = tokens_.Next();
    Clause& clause = clauses.emplace_back();
    clause.position = first.position;
    if (first.Is("OPTIONAL")) {
      clause.kind = Clause::Kind::kOptionalMatch;
      ARROW_RETURN_NOT_OK(tokens_.Expect("MATCH"));
    }
    if (first.IsAnyOf({"OPTIONAL", "MATCH"})) {
      ARROW_RETURN_NOT_OK(Match(clause));
    } else if (first.Is("UNWIND")) {
      clause.kind = Clause::Kind::kUnwind;
      ARROW_ASSIGN_OR_RAISE(Expr list, Expression());
      ARROW_RETURN_NOT_OK(tokens_.Expect("AS"));
      ARROW_ASSIGN_OR_RAISE(std::string name, tokens_.Name("a name"));
      clause.items.push_back({std::move(list), std::move(name)});
    } else {
      clause.kind = first.Is("WITH") ? Clause::Kind::kWith : Clause::Kind::kReturn;
      ARROW_RETURN_NOT_OK(Projection(clause));
    }
  }
  return Status::OK();
}

Status Parser::NotAClause(std::string_view wanted) const {
  const auto starts = [&](std::string_view clause) {
    return Peek().Is(clause.substr(0, clause.find(' ')));
  };
  for (const std::string_view clause : kOtherClauses) {
    if (starts(clause)) return Unsupported(clause);
  }
  for (const std::string_view clause : kWritingClauses) {
    if (starts(clause)) return Unsupported(Concat("graphs are read-only, so ", clause));
  }
  return tokens_.Unexpected(wanted);
}

Status Parser::Match(Clause& clause) {
  do {
    ARROW_RETURN_NOT_OK(Path(clause.paths.emplace_back()));
  } while (tokens_.Accept(","));
  return ExpressionAfter("WHERE", clause.where);
}

Status Parser::ExpressionAfter(std::string_view keyword, std::optional<Expr>& out) {
  if (tokens_.Accept(keyword)) {
    ARROW_ASSIGN_OR_RAISE(out, Expression());
  }
  return Status::OK();
}

Status Parser::Projection(Clause& clause) {
  clause.distinct = tokens_.Accept("DISTINCT");
  clause.star = tokens_.Accept("*");
  if (!clause.star) ARROW_RETURN_NOT_OK(Item(clause));
  while (tokens_.Accept(",")) ARROW_RETURN_NOT_OK(Item(clause));
  if (tokens_.Accept("ORDER")) {
    ARROW_RETURN_NOT_OK(tokens_.Expect("BY"));
    do {
      ARROW_ASSIGN_OR_RAISE(Expr key, Expression());
      const bool descending = tokens_.Accept("DESC") || tokens_.Accept("DESCENDING");
      if (!descending && !tokens_.Accept("ASC")) tokens_.Accept("ASCENDING");
      clause.order.push_back({std::move(key), descending});
    } while (tokens_.Accept(","));
  }
  ARROW_RETURN_NOT_OK(ExpressionAfter("SKIP", clause.skip));
  ARROW_RETURN_NOT_OK(ExpressionAfter("LIMIT", clause.limit));
  return clause.kind == Clause::Kind::kWith ? ExpressionAfter("WHERE", clause.where) : Status();
}

Status Parser::Item(Clause& clause) {
  const size_t position = Peek().position;
  ARROW_ASSIGN_OR_RAISE(Expr value, Expression());
  std::string name;
  if (tokens_.Accept("AS")) {
    ARROW_ASSIGN_OR_RAISE(name, tokens_.Name("a name"));
  } else if (value.kind() == Expr::Kind::kColumn) {
    name = value.path()[0];
  } else if (clause.kind == Clause::Kind::kWith) {
    return tokens_.Fail(position, "in WITH, this needs a name; add AS and one");
  } else {
    name = tokens_.TextFrom(position);
  }
  clause.items.push_back({std::move(value), std::move(name)});
  return Status::OK();
}

Result<Expr> Parser::AddSubquery(Subquery subquery, size_t position) {
  statement_.subqueries.push_back(std::move(subquery));
  return Call("subquery", {Expr::Integer(std::ssize(statement_.subqueries) - 1)}, position);
}

Result<Expr> Parser::BracedSubquery(SubqueryKind kind) {
  const size_t position = tokens_.Next().position;
  tokens_.Next();
  Subquery subquery{kind};
  ARROW_RETURN_NOT_OK(Clauses(subquery.clauses));
  if (subquery.clauses.empty()) ARROW_RETURN_NOT_OK(Match(subquery.clauses.emplace_back()));
  if (Peek().Is("UNION")) return Unsupported("UNION inside a subquery");
  if (kind == SubqueryKind::kCollect && !EndsInReturn(subquery.clauses))
    return NotAClause("RETURN");
  if (!tokens_.Accept("}")) return NotAClause("\"}\"");
  return AddSubquery(std::move(subquery), position);
}

Result<Expr> Parser::PatternPredicate() {
  const size_t position = Peek().position;
  Subquery subquery{.is_bare_pattern = true};
  ARROW_RETURN_NOT_OK(Chain(subquery.clauses.emplace_back().paths.emplace_back()));
  return AddSubquery(std::move(subquery), position);
}

// As a value, it is the list of the paths, or the first of them.
Result<Expr> Parser::ShortestPaths() {
  const size_t position = Peek().position;
  Clause match;
  PathPattern& path = match.paths.emplace_back();
  ARROW_RETURN_NOT_OK(Path(path));
  const bool is_one = path.choice == PathChoice::kOneShortest;
  path.variable = Concat("the path at ", position);
  Clause result{.kind = Clause::Kind::kReturn,
                .position = position,
                .items = {{At(Expr::Column({path.variable}), position), "item"}}};
  ARROW_ASSIGN_OR_RAISE(
      Expr paths,
      AddSubquery({SubqueryKind::kCollect, {std::move(match), std::move(result)}, true}, position));
  return is_one ? Call("head()", {std::move(paths)}, position) : paths;
}

Result<Expr> Parser::PatternComprehension(size_t position) {
  Clause match;
  ARROW_RETURN_NOT_OK(Path(match.paths.emplace_back()));
  if (tokens_.Accept("WHERE")) {
    ARROW_ASSIGN_OR_RAISE(match.where, Expression(/*bar_ends_it=*/true));
  }
  ARROW_RETURN_NOT_OK(tokens_.Expect("|"));
  ARROW_ASSIGN_OR_RAISE(Expr value, Expression());
  ARROW_RETURN_NOT_OK(tokens_.Expect("]"));
  Clause result{.kind = Clause::Kind::kReturn, .position = position, .items = {{value, "item"}}};
  return AddSubquery({SubqueryKind::kCollect, {std::move(match), std::move(result)}}, position);
}

}  // namespace skipstone::graph
