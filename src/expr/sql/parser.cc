#include "expr/sql/parser.h"

#include <string>
#include <utility>

#include "expr/sql/grammar.h"
#include "expr/sql/lexer.h"

namespace skipstone::expr {
namespace {

Result<TokenCursor> CursorOver(std::string_view sql, std::string_view noun, ErrorKind kind) {
  if (sql.size() > kMaxSqlBytes) {
    return Error(kind, "the ", noun, " has ", sql.size(), " bytes, and the limit is ", kMaxSqlBytes,
                 "; pass long lists as parameters");
  }
  return TokenCursor({std::string(sql), std::string(noun), kind}, ReadSqlToken);
}

}  // namespace

Result<Expr> ParseSql(std::string_view sql, std::string_view noun, ErrorKind kind) {
  ARROW_ASSIGN_OR_RAISE(TokenCursor tokens, CursorOver(sql, noun, kind));
  const bool is_filter = noun == "filter";
  if (tokens.Peek().kind == Token::Kind::kEnd) {
    return tokens.Fail(
        0, Concat("the ", noun, " is blank", is_filter ? "; leave it out to match every row" : ""));
  }
  const bool is_clause = is_filter && tokens.Peek().IsAnyOf({"SELECT", "WHERE"});
  SqlGrammar grammar(tokens);
  Result<Expr> root = grammar.Expression();
  if (root.ok() && tokens.Peek().kind == Token::Kind::kEnd) return root;
  if (is_clause) return tokens.Fail(0, "give only the condition, without SELECT or WHERE");
  ARROW_RETURN_NOT_OK(root.status());
  return grammar.Unexpected(Concat(is_filter ? "AND, OR or " : "", "the end of the ", noun));
}

Result<std::vector<OrderTerm>> ParseOrderBy(std::string_view sql) {
  std::vector<OrderTerm> terms;
  if (sql.empty()) return terms;
  ARROW_ASSIGN_OR_RAISE(TokenCursor tokens, CursorOver(sql, "order_by", ErrorKind::kArgument));
  SqlGrammar grammar(tokens);
  do {
    ARROW_ASSIGN_OR_RAISE(Expr value, grammar.Expression());
    OrderTerm& term = terms.emplace_back(OrderTerm{std::move(value)});
    term.descending = !tokens.Accept("ASC") && tokens.Accept("DESC");
    if (tokens.Accept("NULLS")) {
      term.nulls_first = tokens.Accept("FIRST");
      if (!term.nulls_first && !tokens.Accept("LAST")) return tokens.Unexpected("FIRST or LAST");
    }
  } while (tokens.Accept(","));
  if (tokens.Peek().kind == Token::Kind::kEnd) return terms;
  return grammar.Unexpected("ASC, DESC, NULLS or a comma");
}

}  // namespace skipstone::expr
