// The table of scalar functions. Their entries are in functions/, in one file for each kind.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "expr/vector.h"

namespace skipstone::expr {

struct Batch;
struct BoundExpr;
using BoundExprPtr = std::shared_ptr<const BoundExpr>;
using BoundExprs = std::vector<BoundExprPtr>;

// Gives an array of `rows` values. Each argument is flat or constant, and `rows` is positive.
// Threads call it at once. It must not fail on what a null row happens to hold.
using Kernel = std::function<Result<ArrayPtr>(std::span<const Vector> args, int64_t rows)>;
// Evaluates the arguments of `call` itself, each on the rows that need it.
using LazyKernel = std::function<Result<Vector>(const BoundExpr& call, const Batch& batch)>;

// How the result of a call moves as its only argument that is not constant rises.
//
// The claim is for the values on which the call neither fails nor gives null. Those form one
// unbroken range, so the ones that do fail lie at the two ends. Neighbours may give equal results.
// NaN and the infinities, of floats and of dates and timestamps, are outside the claim.
enum class Monotony : uint8_t { kNone, kRising, kFalling };

// What a function is for arguments of certain types.
struct Overload {
  TypePtr type;  // Of the result.
  // What each argument is cast to first. One whose entry is null or missing stays as it is.
  std::vector<TypePtr> casts;
  Kernel kernel;
  LazyKernel lazy;  // In place of `kernel`.
  // A null in any argument gives null. The kernel is then never given a constant null.
  bool strict = true;
  bool can_fail = false;
  // MakeCall() clears it unless exactly one argument is not constant.
  Monotony monotony = Monotony::kNone;
  // Equal arguments may give different results, so it is computed for every row.
  bool is_volatile = false;
  // In place of all the above: the call is just another way to write this expression.
  BoundExprPtr same_as;
};

struct Function {
  static constexpr int kAny = std::numeric_limits<int>::max();

  // Its own name and then its aliases, in lower case, with spaces between them.
  std::string_view names;
  int least_args = 0;
  int most_args = 0;
  // Sees the arguments' types, and the values of those that are constant. An overload without a
  // type means that the function does not take such arguments.
  Result<Overload> (*resolve)(const BoundExprs& args) = nullptr;

  std::string_view name() const { return names.substr(0, names.find(' ')); }
};

// Ignores case. Null if there is none.
const Function* FindFunction(std::string_view name);

// Every name and alias, in order.
std::vector<std::string_view> FunctionNames();

}  // namespace skipstone::expr
