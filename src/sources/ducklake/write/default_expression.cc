#include "sources/ducklake/write/default_expression.h"

#include <arrow/extension/uuid.h>
#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/sql/lexer.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/text/value_text.h"

namespace skipstone::ducklake {
namespace {

using arrow::internal::AsciiToLower;
using Arguments = std::span<const SqlScalar>;

// `name` is in lower case, without spaces.
TypePtr SqlTypeNamed(const std::string& name) {
  static const std::map<std::string_view, std::string> kCatalogNames = {
      {"bool", "boolean"},
      {"tinyint", "int8"},
      {"smallint", "int16"},
      {"int", "int32"},
      {"integer", "int32"},
      {"bigint", "int64"},
      {"int8", "int64"},
      {"hugeint", "decimal(38,0)"},
      {"utinyint", "uint8"},
      {"usmallint", "uint16"},
      {"uinteger", "uint32"},
      {"ubigint", "uint64"},
      {"float", "float32"},
      {"real", "float32"},
      {"double", "float64"},
      {"decimal", "decimal(18,3)"},
      {"text", "varchar"},
      {"string", "varchar"},
      {"bytea", "blob"},
      {"datetime", "timestamp"},
      {"timestampwithtimezone", "timestamptz"}};
  const auto found = kCatalogNames.find(name);
  return CatalogType(found == kCatalogNames.end() ? name : found->second);
}

DefaultExpression Constant(SqlScalar value) {
  return {[value = std::move(value)]() -> Result<SqlScalar> { return value; }};
}

DefaultExpression Derived(std::vector<DefaultExpression> inputs,
                          std::function<Result<SqlScalar>(Arguments)> function) {
  const bool varies = std::ranges::any_of(inputs, &DefaultExpression::varies);
  return {[inputs = std::move(inputs), function = std::move(function)]() -> Result<SqlScalar> {
            std::vector<SqlScalar> values;
            for (const DefaultExpression& input : inputs) {
              ARROW_ASSIGN_OR_RAISE(values.emplace_back(), input.evaluate());
            }
            return function(values);
          },
          varies};
}

DefaultExpression Converted(DefaultExpression input, TypePtr type) {
  return Derived({std::move(input)},
                 [type = std::move(type)](Arguments values) { return values[0].CastTo(type); });
}

DefaultExpression Combined(DefaultExpression left, std::string symbol, DefaultExpression right) {
  return Derived({std::move(left), std::move(right)}, [symbol = std::move(symbol)](Arguments both) {
    return both[0].Apply(symbol, both[1]);
  });
}

// With an exponent it is a double, and otherwise exact.
DefaultExpression NumberLiteral(std::string_view text) {
  const size_t point = text.find('.');
  const size_t scale = point == std::string_view::npos ? 0 : text.size() - point - 1;
  const bool is_exact = text.find_first_of("eE") == std::string_view::npos && text.size() <= 38;
  return Converted(Constant({arrow::utf8(), std::string(text)}),
                   is_exact ? arrow::decimal128(38, static_cast<int>(scale)) : arrow::float64());
}

std::optional<DefaultExpression> CallWithoutArguments(const std::string& name, int64_t now) {
  static const std::map<std::string_view, std::string> kClocks = {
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
    return Converted(Constant({CatalogType("timestamptz"), TimeAsText(now)}),
                     CatalogType(clock->second));
  }
  const bool is_uuid = name == "uuid" || name == "uuidv4" || name == "gen_random_uuid";
  if (!is_uuid && name != "uuidv7" && name != "random") return std::nullopt;
  std::random_device device("/dev/urandom");
  std::seed_seq seeds = {device(), device(), device(), device(), device(), device()};
  return DefaultExpression{
      [=, random = std::make_shared<std::mt19937_64>(seeds)]() -> Result<SqlScalar> {
        if (name == "random") {
          const double number = std::ldexp(static_cast<double>((*random)() >> 11), -53);
          return SqlScalar{arrow::float64(),
                           FormatValue(number, *arrow::float64(), BlobText::kRaw)};
        }
        const uint64_t high = (*random)();
        return SqlScalar{arrow::extension::uuid(), UuidText(is_uuid ? 4 : 7, high, (*random)())};
      },
      true};
}

// In seconds as a double, or in whole smaller units.
Result<SqlScalar> SinceEpoch(const SqlScalar& instant, int64_t micros_per_unit) {
  const TypePtr type = CatalogType("timestamptz");
  if (!instant.text || !types::IsInstant(types::ValueTypeOf(*instant.type).kind)) {
    return Status::Invalid("epoch functions are supported only for dates and timestamps");
  }
  ARROW_ASSIGN_OR_RAISE(const SqlScalar cast, instant.CastTo(type));
  std::string scratch;
  const auto micros =
      std::get<types::Int128>(*ParseValue(*cast.text, *type, BlobText::kRaw, scratch));
  if (IsInfinite(micros, *type)) return SqlScalar{arrow::int64()};
  if (micros_per_unit == 1'000'000) {
    return SqlScalar{arrow::float64(), FormatValue(static_cast<double>(micros) / 1e6,
                                                   *arrow::float64(), BlobText::kRaw)};
  }
  return SqlScalar{arrow::int64(),
                   FormatValue(micros / micros_per_unit, *arrow::int64(), BlobText::kRaw)};
}

// DuckDB records INTERVAL 3 DAY as to_days() of a trunc().
std::optional<DefaultExpression> CallWithOneArgument(const std::string& name,
                                                     DefaultExpression argument) {
  for (const char* unit : {"years", "months", "weeks", "days", "hours", "minutes", "seconds",
                           "milliseconds", "microseconds"}) {
    if (name != Concat("to_", unit)) continue;
    return Converted(
        Combined(std::move(argument), "||", Constant({arrow::utf8(), Concat(" ", unit)})),
        CatalogType("interval"));
  }
  if (name == "epoch" || name == "epoch_ms" || name == "epoch_us") {
    const int64_t unit = name == "epoch" ? 1'000'000 : name == "epoch_ms" ? 1000 : 1;
    return Derived({std::move(argument)},
                   [unit](Arguments values) { return SinceEpoch(values[0], unit); });
  }
  if (name != "trunc" && name != "floor") return std::nullopt;
  return Derived({Converted(std::move(argument), arrow::float64())},
                 [name](Arguments values) -> Result<SqlScalar> {
                   if (!values[0].text) return values[0];
                   std::string scratch;
                   const TypePtr& type = values[0].type;
                   const auto number = std::get<double>(
                       *ParseValue(*values[0].text, *type, BlobText::kRaw, scratch));
                   if (std::abs(number) >= 0x1p53) return Status::Invalid("a number is too large");
                   const double whole = name == "trunc" ? std::trunc(number) : std::floor(number);
                   return SqlScalar{type, FormatValue(whole, *type, BlobText::kRaw)};
                 });
}

// Unlike ||, concat() passes over nulls.
Result<SqlScalar> JoinedText(Arguments values) {
  SqlScalar joined = {arrow::utf8(), ""};
  for (const SqlScalar& value : values) {
    if (!value.text) continue;
    ARROW_ASSIGN_OR_RAISE(joined, joined.Apply("||", value));
  }
  return joined;
}

// How DuckDB records AT TIME ZONE.
Result<SqlScalar> AtTimeZone(Arguments values) {
  if (!SameIgnoringCase(values[0].text.value_or(""), "UTC")) {
    return Status::Invalid("no time zone but UTC is supported");
  }
  const bool has_zone = types::ValueTypeOf(*values[1].type).kind == types::ValueKind::kTimestampTz;
  return values[1].CastTo(CatalogType(has_zone ? "timestamp" : "timestamptz"));
}

class DefaultParser {
 public:
  DefaultParser(std::string_view text, int64_t now)
      : text_(text), token_(expr::ReadSqlToken(text, 0)), now_(now) {}

  Result<DefaultExpression> Whole() {
    ARROW_ASSIGN_OR_RAISE(DefaultExpression whole, Operations(0));
    if (token_.kind != expr::Token::Kind::kEnd) return Unsupported(token_.text);
    return whole;
  }

 private:
  // Bounds the depth of the recursion, in parsing and in evaluating.
  static constexpr int kMostOperands = 100;

  static Status Unsupported(std::string_view what) {
    return Status::Invalid(QuoteExcerpt(what, '`'), " is not supported");
  }

  expr::Token Next() { return std::exchange(token_, expr::ReadSqlToken(text_, token_.end())); }
  bool Take(std::string_view spelling) { return token_.Is(spelling) && (Next(), true); }
  Status Expect(std::string_view spelling) {
    return Take(spelling) ? Status::OK() : Unsupported(token_.text);
  }

  // Those that bind at least as tightly as `level`.
  Result<DefaultExpression> Operations(int level) {
    ARROW_ASSIGN_OR_RAISE(DefaultExpression left, Operand());
    for (;;) {
      const int own = token_.Is("||")                    ? 0
                      : token_.Is("+") || token_.Is("-") ? 1
                      : token_.Is("*") || token_.Is("/") ? 2
                                                         : -1;
      if (own < level) return left;
      std::string symbol = Next().value;
      ARROW_ASSIGN_OR_RAISE(DefaultExpression right, Operations(own + 1));
      left = Combined(std::move(left), std::move(symbol), std::move(right));
    }
  }

  Result<DefaultExpression> Operand() {
    if (++operands_ > kMostOperands) return Status::Invalid("it is too long");
    if (Take("-")) {
      ARROW_ASSIGN_OR_RAISE(DefaultExpression negated, Operand());
      return Combined(NumberLiteral("-1"), "*", std::move(negated));
    }
    ARROW_ASSIGN_OR_RAISE(DefaultExpression operand, Primary());
    if (!Take("::")) return operand;
    ARROW_ASSIGN_OR_RAISE(TypePtr type, TypeName());
    return Converted(std::move(operand), std::move(type));
  }

  Result<DefaultExpression> Primary() {
    const expr::Token first = Next();
    if (first.kind == expr::Token::Kind::kString) return Constant({arrow::utf8(), first.value});
    if (first.kind == expr::Token::Kind::kNumber) return NumberLiteral(first.text);
    if (first.Is("null")) return Constant({arrow::utf8()});
    if (first.Is("true") || first.Is("false")) {
      return Constant({arrow::boolean(), AsciiToLower(first.text)});
    }
    if (first.Is("(") || (first.Is("cast") && Take("("))) {
      ARROW_ASSIGN_OR_RAISE(DefaultExpression inner, Operations(0));
      if (first.Is("cast")) {
        ARROW_RETURN_NOT_OK(Expect("as"));
        ARROW_ASSIGN_OR_RAISE(TypePtr type, TypeName());
        inner = Converted(std::move(inner), std::move(type));
      }
      ARROW_RETURN_NOT_OK(Expect(")"));
      return inner;
    }
    if (!first.is_name()) return Unsupported(first.text);
    const bool has_schema = first.Is("main") && Take(".");
    return Function(AsciiToLower((has_schema ? Next() : first).value));
  }

  Result<DefaultExpression> Function(const std::string& name) {
    std::vector<DefaultExpression> arguments;
    if (Take("(") && !Take(")")) {
      do {
        ARROW_ASSIGN_OR_RAISE(arguments.emplace_back(), Operations(0));
      } while (Take(","));
      ARROW_RETURN_NOT_OK(Expect(")"));
    }
    std::optional<DefaultExpression> call;
    if (arguments.empty()) {
      call = CallWithoutArguments(name, now_);
    } else if (name == "concat") {
      call = Derived(std::move(arguments), JoinedText);
    } else if (arguments.size() == 1) {
      call = CallWithOneArgument(name, std::move(arguments[0]));
    } else if (arguments.size() == 2 && name == "timezone") {
      call = Derived(std::move(arguments), AtTimeZone);
    }
    if (!call) return Unsupported(name);
    return *std::move(call);
  }

  Result<TypePtr> TypeName() {
    std::string name;
    while (token_.is_name() && !token_.Is("as")) name += AsciiToLower(Next().value);
    if (token_.Is("(")) {
      while (!name.ends_with(')') && token_.kind != expr::Token::Kind::kEnd) name += Next().text;
    }
    std::erase(name, ' ');
    if (TypePtr type = SqlTypeNamed(name)) return type;
    return Unsupported(name);
  }

  std::string_view text_;
  expr::Token token_;
  int64_t now_;
  int operands_ = 0;
};

}  // namespace

Result<DefaultExpression> DefaultExpression::Parse(std::string_view text, int64_t now) {
  return DefaultParser(text, now).Whole();
}

}  // namespace skipstone::ducklake
