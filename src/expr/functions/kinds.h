// The parts of the function table. Each is defined in the file of its name.
#pragma once

#include <array>
#include <span>

#include "expr/function.h"

namespace skipstone::expr {

std::span<const Function> ArithmeticFunctions();
std::span<const Function> ComparisonFunctions();
std::span<const Function> DistanceFunctions();
std::span<const Function> JsonFunctions();
std::span<const Function> LogicFunctions();
std::span<const Function> MathFunctions();
std::span<const Function> NestedFunctions();
std::span<const Function> RegexFunctions();
std::span<const Function> SearchFunctions();
std::span<const Function> TextFunctions();
std::span<const Function> TimeFunctions();
std::span<const Function> TimePartFunctions();

inline constexpr std::array kFunctionKinds = {
    ArithmeticFunctions, ComparisonFunctions, DistanceFunctions, JsonFunctions,
    LogicFunctions,      MathFunctions,       NestedFunctions,   RegexFunctions,
    SearchFunctions,     TextFunctions,       TimeFunctions,     TimePartFunctions,
};

}  // namespace skipstone::expr
