#include "graph/run/operators.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace skipstone::graph {
namespace {

using enum Operator;

// A bit for each order that makes the comparison true: less, equal, greater, and unordered.
constexpr int kUnordered = 3;
constexpr unsigned OrdersThatPass(Operator op) {
  switch (op) {
    case kEqual:
      return 0b0010;
    case kNotEqual:
      return 0b1101;
    case kLess:
      return 0b0001;
    case kLessOrEqual:
      return 0b0011;
    case kGreater:
      return 0b0100;
    default:
      return 0b0110;
  }
}

template <typename T>
int OrderOf(T a, T b) {
  return (a >= b) + (a > b);
}

// Exact for integers and floats. A decimal is rounded to a double, as a literal with a point is.
class NumberReader {
 public:
  explicit NumberReader(const CypherType& type)
      : floating_(type.is_floating()), divisor_(std::pow(10.0, type.value.scale)) {}

  long double operator()(int64_t word) const {
    if (floating_) return types::FloatOfKey(word);
    return divisor_ == 1 ? static_cast<long double>(word) : static_cast<double>(word) / divisor_;
  }

 private:
  bool floating_;
  double divisor_;
};

// What to multiply a value of `a` by, so that its unit is no coarser than that of `b`.
types::Int128 FactorToward(const CypherType& a, const CypherType& b) {
  return types::UnitRatio(a.value, b.value).value_or(1);
}

Values NullWhereEitherIs(const Values& a, const Values& b, bool text) {
  Values out(a.size(), text);
  std::ranges::transform(a.nulls, b.nulls, out.nulls.begin(), std::bit_or());
  return out;
}

double CalculateFloat(Operator op, double a, double b) {
  switch (op) {
    case kAdd:
      return a + b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return a * b;
    case kDivide:
      return a / b;
    default:
      return std::fmod(a, b);
  }
}

Status CalculateInteger(Operator op, int64_t a, int64_t b, int64_t& out) {
  bool overflow = false;
  if (op == kAdd) {
    overflow = __builtin_add_overflow(a, b, &out);
  } else if (op == kSubtract) {
    overflow = __builtin_sub_overflow(a, b, &out);
  } else if (op == kMultiply) {
    overflow = __builtin_mul_overflow(a, b, &out);
  } else if (b == 0) {
    return Error(ErrorKind::kQuery, "an integer is divided by zero");
  } else if (b == -1) {
    overflow = __builtin_sub_overflow(0, op == kDivide ? a : 0, &out);
  } else {
    out = op == kDivide ? a / b : a % b;
  }
  return overflow ? IntegerOverflow() : Status::OK();
}

std::optional<int64_t> RestateWord(int64_t word, const CypherType& from, const CypherType& to) {
  int64_t restated = 0;
  if (!from.is_floating() && !to.is_floating()) {
    const types::Int128 scaled = types::SaturatingProduct(word, FactorToward(from, to));
    const types::Int128 divisor = FactorToward(to, from);
    restated = static_cast<int64_t>(scaled / divisor);
    return types::SaturatingProduct(restated, divisor) == scaled ? std::optional(restated)
                                                                 : std::nullopt;
  }
  const long double number = NumberReader(from)(word);
  if (to.is_floating()) {
    restated = types::FloatKey(static_cast<double>(number));
  } else {
    const long double scaled = std::round(number * std::pow(10.0L, to.value.scale));
    if (!(scaled >= -0x1p63L && scaled < 0x1p63L)) return std::nullopt;
    restated = static_cast<int64_t>(scaled);
  }
  return NumberReader(to)(restated) == number ? std::optional(restated) : std::nullopt;
}

}  // namespace

Status IntegerOverflow() { return Error(ErrorKind::kQuery, "a result does not fit in 64 bits"); }

Values CompareValues(Operator op, TypedValues a, TypedValues b) {
  Values out = NullWhereEitherIs(a.values, b.values, false);
  const auto each_row = [&, passing = OrdersThatPass(op)](const auto& order_of) {
    int64_t* const words = out.words.data();
    for (int64_t i = 0, size = out.size(); i < size; ++i) words[i] = (passing >> order_of(i)) & 1;
  };
  const bool is_equality = op == kEqual || op == kNotEqual;
  const int64_t* const x = a.values.words.data();
  const int64_t* const y = b.values.words.data();
  const bool same_elements = is_equality && a.type.is_element() && a.type.table == b.type.table;
  if (!same_elements && !AreOrdered(a.type, b.type)) {
    each_row([](int64_t) { return kUnordered; });
    if (!is_equality) std::ranges::fill(out.nulls, 1);
  } else if (a.type.is_text()) {
    each_row([&](int64_t i) { return OrderOf(a.values.texts[i].compare(b.values.texts[i]), 0); });
  } else if (a.type.is_floating() || b.type.is_floating()) {
    each_row([&, left = NumberReader(a.type), right = NumberReader(b.type)](int64_t i) {
      const long double p = left(x[i]);
      const long double q = right(y[i]);
      return std::isunordered(p, q) ? kUnordered : OrderOf(p, q);
    });
  } else if (const types::Int128 p = FactorToward(a.type, b.type), q = FactorToward(b.type, a.type);
             p != q) {
    each_row([&](int64_t i) {
      return OrderOf(types::SaturatingProduct(x[i], p), types::SaturatingProduct(y[i], q));
    });
  } else {
    each_row([&](int64_t i) { return OrderOf(x[i], y[i]); });
  }
  return out;
}

Values TestStrings(Operator op, TypedValues a, TypedValues b) {
  Values out = NullWhereEitherIs(a.values, b.values, false);
  if (a.type.kind() != types::ValueKind::kString || b.type.kind() != types::ValueKind::kString) {
    std::ranges::fill(out.nulls, 1);
    return out;
  }
  for (int64_t i = 0; i < out.size(); ++i) {
    const std::string_view text = a.values.texts[i];
    const std::string_view part = b.values.texts[i];
    out.words[i] = op == kStartsWith ? text.starts_with(part)
                   : op == kEndsWith ? text.ends_with(part)
                                     : text.find(part) != std::string_view::npos;
  }
  return out;
}

void Combine(Operator op, Values& a, const Values& b) {
  // The value that decides the result whatever the other is. XOR has none.
  const int64_t decisive = op == kOr ? 1 : op == kAnd ? 0 : -1;
  for (int64_t i = 0; i < a.size(); ++i) {
    const bool decided =
        (a.nulls[i] == 0 && a.words[i] == decisive) || (b.nulls[i] == 0 && b.words[i] == decisive);
    a.nulls[i] = decided ? 0 : a.nulls[i] | b.nulls[i];
    a.words[i] = op == kXor ? a.words[i] ^ b.words[i] : decided ? decisive : 1 - decisive;
  }
}

Result<Values> Calculate(Operator op, const Values& a, const Values& b, const CypherType& type,
                         TextArena& arena) {
  Values out = NullWhereEitherIs(a, b, type.is_text());
  for (int64_t i = 0; i < out.size(); ++i) {
    if (out.nulls[i] != 0) continue;
    if (type.is_text()) {
      const size_t size = a.texts[i].size() + b.texts[i].size();
      char* const joined = arena.Allocate(size);
      std::ranges::copy(b.texts[i], std::ranges::copy(a.texts[i], joined).out);
      out.texts[i] = {joined, size};
    } else if (type.is_floating()) {
      out.words[i] = types::FloatKey(
          CalculateFloat(op, types::FloatOfKey(a.words[i]), types::FloatOfKey(b.words[i])));
    } else {
      ARROW_RETURN_NOT_OK(CalculateInteger(op, a.words[i], b.words[i], out.words[i]));
    }
  }
  return out;
}

Result<Values> ConvertValues(Values values, const CypherType& from, const CypherType& to) {
  if (from.is_null()) {
    Values nulls(values.size(), to.is_text());
    nulls.nulls = std::move(values.nulls);
    return nulls;
  }
  if (to.is_floating()) {
    const NumberReader read(from);
    for (int64_t& word : values.words) word = types::FloatKey(static_cast<double>(read(word)));
    return values;
  }
  const types::Int128 factor = FactorToward(from, to);
  for (int64_t i = 0; i < std::ssize(values.words); ++i) {
    const bool overflow = __builtin_mul_overflow(values.words[i], factor, &values.words[i]);
    if (overflow && values.nulls[i] == 0) return IntegerOverflow();
  }
  return values;
}

Values Restate(const Values& values, const CypherType& from, const CypherType& to) {
  Values out(0, values.is_text);
  for (int64_t i = 0; i < values.size(); ++i) {
    if (values.nulls[i] != 0) continue;
    if (values.is_text) {
      out.texts.push_back(values.texts[i]);
    } else if (const std::optional<int64_t> word = RestateWord(values.words[i], from, to)) {
      out.words.push_back(*word);
    }
  }
  out.nulls.resize(out.texts.size() + out.words.size());
  return out;
}

}  // namespace skipstone::graph
