#include "hosts/host_values.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "types/numbers.h"

namespace skipstone::hosts {
namespace {

std::optional<int64_t> IntegerOf(const Expr& literal) {
  const auto& value = literal.value();
  if (!value || !arrow::is_integer(value->type_id()) || value->IsNull(0)) return std::nullopt;
  const auto wide = arrow::compute::Cast(*value, arrow::int64());
  return wide.ok() ? std::optional((*wide)->data()->GetValues<int64_t>(1)[0]) : std::nullopt;
}

}  // namespace

Expr StoredLiteral(const TypePtr& type, int64_t value) {
  const auto scalar = arrow::MakeScalar(type, value).ValueOrDie();
  return Expr::Literal(arrow::MakeArrayFromScalar(*scalar, 1).ValueOrDie());
}

std::optional<Expr> ValueTranslator::Translate(const Expr& value) {
  if (value.kind() == Expr::Kind::kLiteral) return value;
  if (value.kind() == Expr::Kind::kCall) return TranslateCall(value);
  const auto column = columns_.Find(value.path());
  return column && !column->truncated ? std::optional(column->expr) : std::nullopt;
}

std::optional<Expr> ValueTranslator::TranslateCall(const Expr& call) {
  std::vector<Expr> args;
  for (const Expr& arg : call.args()) {
    const auto translated = Translate(arg);
    const auto column = columns_.Find(arg.path());
    if (!translated || (column && !DoubtOddTimes(*column))) return std::nullopt;
    args.push_back(*translated);
  }
  const std::string_view name = call.name();
  const auto unprefixed = [&] { return std::string(name.substr(name.find('_') + 1)); };
  if (name.starts_with("wrapping_")) return Wrapping(unprefixed(), std::move(args));
  if (name.starts_with("unicode_") && args.size() == 1) {
    doubts_.push_back(
        Expr::Call("not_equal", {Expr::Call("length", args), Expr::Call("strlen", args)}));
    return Expr::Call(unprefixed(), std::move(args));
  }
  if (name == "floor_divide" || name == "floor_mod") {
    if (args.size() != 2 || IntegerOf(args[1]).value_or(0) <= 0) return std::nullopt;
    doubts_.push_back(Expr::Call("less", {args[0], Expr::Integer(0)}));
    return Expr::Call(name == "floor_mod" ? "%" : "//", std::move(args));
  }
  if (name == "unknown") return std::nullopt;
  return Expr::Call(call.name(), std::move(args));
}

// Computes in a type in which nothing can overflow, and doubts what the host's cannot hold.
std::optional<Expr> ValueTranslator::Wrapping(std::string_view function, std::vector<Expr> args) {
  if (args.size() != 3 || !args[2].value()) return std::nullopt;
  const TypePtr type = args[2].value()->type();
  args.pop_back();
  const size_t literal = args[0].value() ? 0 : 1;
  const std::optional<int64_t> constant = IntegerOf(args[literal]);
  if (!constant || !arrow::is_integer(type->id())) return std::nullopt;

  const double size = std::abs(static_cast<double>(*constant));
  magnitude_ = std::max(magnitude_, std::ldexp(1, type->bit_width()));
  magnitude_ = function == "multiply" ? magnitude_ * std::max(size, 1.0) : magnitude_ + size;
  if (magnitude_ > 1e37) return std::nullopt;
  const TypePtr wide = magnitude_ < 1e18 ? arrow::int64() : types::HugeInt();
  for (Expr& arg : args) arg = Expr::Cast(arg, wide);
  Expr result = Expr::Call(std::string(function), std::move(args));

  const bool is_signed = arrow::is_signed_integer(type->id());
  const uint64_t most = UINT64_MAX >> (64 - type->bit_width() + int{is_signed});
  DoubtOutside(result, Expr::Integer(is_signed ? static_cast<int64_t>(~most) : 0),
               StoredLiteral(arrow::uint64(), static_cast<int64_t>(most)));
  return result;
}

// Hosts lack our infinite times, have far years of their own, and round nanoseconds before 1970 in
// another direction. False for a column that they see in a time zone.
bool ValueTranslator::DoubtOddTimes(const HostColumn& column) {
  constexpr int64_t kYear1 = -719'162;  // In days since 1970.
  constexpr int64_t kYear2262 = 106'651;
  constexpr int64_t kYear10000 = 2'932'897;
  if (column.type->id() == arrow::Type::DATE32) {
    DoubtOutside(column.expr, StoredLiteral(column.type, kYear1),
                 StoredLiteral(column.type, kYear10000));
  }
  if (column.type->id() != arrow::Type::TIMESTAMP) return column.type->id() != arrow::Type::DATE64;
  const auto& type = static_cast<const arrow::TimestampType&>(*column.type);
  const bool is_nanos = type.unit() == arrow::TimeUnit::NANO;
  const auto day = [&](int64_t days) {
    return StoredLiteral(arrow::timestamp(arrow::TimeUnit::SECOND, type.timezone()), days * 86'400);
  };
  DoubtOutside(column.expr, day(is_nanos ? 0 : kYear1), day(is_nanos ? kYear2262 : kYear10000));
  return type.timezone().empty() || type.timezone() == "UTC";
}

void ValueTranslator::DoubtOutside(const Expr& value, Expr least, Expr most) {
  doubts_.push_back(Expr::Call("less", {value, std::move(least)}));
  doubts_.push_back(Expr::Call("greater", {value, std::move(most)}));
}

}  // namespace skipstone::hosts
