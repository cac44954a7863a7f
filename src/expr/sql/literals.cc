#include "expr/sql/literals.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/parse_number.h"
#include "base/text.h"
#include "types/literal.h"
#include "types/numbers.h"

namespace skipstone::expr {
namespace {

Result<Expr> LiteralOfScalar(const arrow::Scalar& scalar) {
  return arrow::MakeArrayFromScalar(scalar, 1).Map(Expr::Literal);
}

}  // namespace

Result<Expr> NumberLiteral(std::string_view text, bool negative) {
  constexpr int kNarrow = arrow::Decimal128Type::kMaxPrecision;
  constexpr int kWide = arrow::Decimal256Type::kMaxPrecision;
  if (const auto value = ParseNumber<int64_t>(text))
    return Expr::Integer(negative ? -*value : *value);
  ARROW_ASSIGN_OR_RAISE(const types::Literal number,
                        types::Literal::FromText(text, types::ValueKind::kExact));
  const size_t point = text.find('.');
  const bool is_whole = point == std::string_view::npos;
  std::string digits = negative ? "-" : "";
  std::ranges::copy_if(text, std::back_inserter(digits), IsAsciiDigit);
  const auto precision = static_cast<int>(digits.size()) - (negative ? 1 : 0);
  if (std::ranges::any_of(text, IsAsciiLetter) || precision > (is_whole ? kWide : kNarrow)) {
    const double value = number.ToFloating(false);
    return LiteralOfScalar(arrow::DoubleScalar(negative ? -value : value));
  }
  if (const auto value = ParseNumber<int64_t>(digits); value && is_whole)
    return Expr::Integer(*value);
  if (precision > kNarrow) {
    ARROW_ASSIGN_OR_RAISE(const auto value, arrow::Decimal256::FromString(digits));
    return LiteralOfScalar(arrow::Decimal256Scalar(value, arrow::decimal256(kWide, 0)));
  }
  const auto scale = is_whole ? 0 : std::ranges::count_if(text.substr(point), IsAsciiDigit);
  ARROW_ASSIGN_OR_RAISE(const auto value, arrow::Decimal128::FromString(digits));
  return LiteralOfScalar(arrow::Decimal128Scalar(
      value, is_whole ? types::HugeInt() : arrow::decimal128(precision, static_cast<int>(scale))));
}

ItemPacker::ItemPacker(std::shared_ptr<const SourceText> source) : source_(std::move(source)) {}
ItemPacker::~ItemPacker() = default;

Result<arrow::ArrayBuilder*> ItemPacker::BuilderFor(const std::shared_ptr<arrow::DataType>& type,
                                                    const std::shared_ptr<arrow::DataType>& cast,
                                                    size_t position) {
  Pack& pack = cast ? packs_[type->fingerprint() + cast->ToString()] : packs_[type->fingerprint()];
  if (!pack.values) {
    ARROW_ASSIGN_OR_RAISE(pack.values, arrow::MakeBuilder(type));
    pack.cast = cast;
    pack.position = position;
  }
  return pack.values.get();
}

Result<bool> ItemPacker::AddToken(const Token& token) {
  if (token.kind == Token::Kind::kString) {
    ARROW_ASSIGN_OR_RAISE(auto* const texts, BuilderFor(arrow::utf8(), nullptr, token.position));
    ARROW_RETURN_NOT_OK(static_cast<arrow::StringBuilder*>(texts)->Append(token.value));
    return true;
  }
  const auto value =
      token.kind == Token::Kind::kNumber ? ParseNumber<int64_t>(token.text) : std::nullopt;
  if (!value) return false;
  ARROW_ASSIGN_OR_RAISE(auto* const numbers, BuilderFor(arrow::int64(), nullptr, token.position));
  ARROW_RETURN_NOT_OK(static_cast<arrow::Int64Builder*>(numbers)->Append(*value));
  return true;
}

Status ItemPacker::Add(Expr item) {
  const bool is_cast = item.is_call("cast");
  const auto& value = (is_cast ? item.args()[0] : item).value();
  const auto cast = is_cast && value ? item.args()[1].value()->type() : nullptr;
  if (!value || (cast && arrow::is_nested(cast->id()))) {
    others_.push_back(std::move(item));
    return {};
  }
  ARROW_ASSIGN_OR_RAISE(auto* const values, BuilderFor(value->type(), cast, item.position()));
  if (value->IsNull(0)) return values->AppendNull();
  return values->AppendArraySlice(arrow::ArraySpan(*value->data()), 0, 1);
}

Status ItemPacker::AppendTo(std::vector<Expr>& items) && {
  for (auto& [key, pack] : packs_) {
    ARROW_ASSIGN_OR_RAISE(const auto values, pack.values->Finish());
    Expr list = Expr::List(values).At(source_, pack.position);
    if (pack.cast) list = Expr::Cast(list, arrow::list(pack.cast)).At(source_, pack.position);
    others_.push_back(std::move(list));
  }
  std::ranges::stable_sort(others_, {}, &Expr::position);
  std::ranges::move(others_, std::back_inserter(items));
  return {};
}

}  // namespace skipstone::expr
