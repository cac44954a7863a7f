#include "sources/ducklake/write/default_expression.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <cmath>
#include <map>
#include <random>
#include <string>
#include <utility>

#include "expr/bind.h"
#include "expr/functions/kernel.h"
#include "expr/functions/signature.h"
#include "expr/sql/parser.h"
#include "sources/ducklake/catalog/commit.h"
#include "types/type_names.h"

namespace skipstone::ducklake {
namespace {

std::mt19937_64 SeededGenerator() {
  std::random_device device("/dev/urandom");
  std::seed_seq seeds = {device(), device(), device(), device(), device(), device()};
  return std::mt19937_64(seeds);
}

Result<ArrayPtr> RandomNumbers(expr::Args /*args*/, int64_t rows) {
  std::mt19937_64 random = SeededGenerator();
  return expr::MapAll(arrow::float64(), {}, rows, [&](int64_t) {
    return std::ldexp(static_cast<double>(random() >> 11), -53);
  });
}

Result<expr::BoundExprPtr> RandomUuids(int version) {
  const auto kernel = [version](expr::Args, int64_t rows) {
    std::mt19937_64 random = SeededGenerator();
    return expr::MapText({}, rows, [&](int64_t, types::BytesWriter& out) {
      const uint64_t high = random();
      out.Append(UuidText(version, high, random()));
    });
  };
  ARROW_ASSIGN_OR_RAISE(
      expr::BoundExprPtr texts,
      expr::MakeCall("uuid", {}, {.type = arrow::utf8(), .kernel = kernel, .is_volatile = true}));
  return expr::MakeCast(std::move(texts), types::FindTypeName("uuid"));
}

// Null unless `name` is that of a clock or of a source of random values.
Result<expr::BoundExprPtr> BindWithoutArguments(const std::string& name, int64_t now) {
  static const std::map<std::string_view, std::string_view> kClocks = {
      {"now", "timestamptz"},
      {"current_timestamp", "timestamptz"},
      {"get_current_timestamp", "timestamptz"},
      {"transaction_timestamp", "timestamptz"},
      {"localtimestamp", "timestamp"},
      {"current_localtimestamp", "timestamp"},
      {"current_date", "date"},
      {"today", "date"},
      {"current_time", "time"},
      {"get_current_time", "time"},
      {"localtime", "time"},
      {"current_localtime", "time"}};
  if (const auto clock = kClocks.find(name); clock != kClocks.end()) {
    ARROW_ASSIGN_OR_RAISE(expr::BoundExprPtr instant,
                          expr::ConstantOf(types::FindTypeName("timestamptz"), types::Int128{now}));
    return expr::MakeCast(std::move(instant), types::FindTypeName(clock->second));
  }
  if (name == "random") {
    return expr::MakeCall("random", {},
                          {.type = arrow::float64(), .kernel = RandomNumbers, .is_volatile = true});
  }
  if (name == "uuid" || name == "uuidv4" || name == "gen_random_uuid") return RandomUuids(4);
  return name == "uuidv7" ? RandomUuids(7) : nullptr;
}

}  // namespace

Result<expr::BoundExprPtr> BindDefault(std::string_view text, int64_t now) {
  ARROW_ASSIGN_OR_RAISE(const Expr parsed, expr::ParseSql(text, "default", ErrorKind::kSchema));
  const arrow::Schema no_columns({});
  const expr::Params no_params;
  expr::Binder binder(no_columns, no_params, [&](const Expr& node) -> Result<expr::BoundExprPtr> {
    if (node.path().size() == 1) {
      return BindWithoutArguments(arrow::internal::AsciiToLower(node.path()[0]), now);
    }
    if (node.kind() != Expr::Kind::kCall) return nullptr;
    const std::span<const Expr> args = node.args();
    if (args.empty()) return BindWithoutArguments(node.name(), now);
    // DuckDB puts its schema before some functions, and main.f(x) parses as f(main, x).
    if (args[0].path() != std::vector<std::string>{"main"}) return nullptr;
    return binder.Bind(Expr::Call(node.name(), {args.begin() + 1, args.end()}));
  });
  return binder.Bind(parsed);
}

}  // namespace skipstone::ducklake
