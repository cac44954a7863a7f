// The parts of the function table. Each is defined in the file of its name.
#pragma once

#include <array>
#include <span>

#include "expr/function.h"

namespace skipstone::expr {

std::span<const Function> ArithmeticFunctions();
std::span<const Function> ComparisonFunctions();
std::span<const Function> CypherDurationFunctions();
std::span<const Function> CypherFieldFunctions();
std::span<const Function> CypherTimeFunctions();
std::span<const Function> CypherValueFunctions();
std::span<const Function> DistanceFunctions();
std::span<const Function> JsonFunctions();
std::span<const Function> LogicFunctions();
std::span<const Function> MathFunctions();
std::span<const Function> MembershipFunctions();
std::span<const Function> NestedFunctions();
std::span<const Function> RegexFunctions();
std::span<const Function> SearchFunctions();
std::span<const Function> TextFunctions();
std::span<const Function> TimeFormatFunctions();
std::span<const Function> TimeFunctions();
std::span<const Function> TimePartFunctions();

inline constexpr std::array kFunctionKinds = {
    ArithmeticFunctions, ComparisonFunctions,  CypherDurationFunctions, CypherFieldFunctions,
    CypherTimeFunctions, CypherValueFunctions, DistanceFunctions,       JsonFunctions,
    LogicFunctions,      MathFunctions,        MembershipFunctions,     NestedFunctions,
    RegexFunctions,      SearchFunctions,      TextFunctions,           TimeFormatFunctions,
    TimeFunctions,       TimePartFunctions,
};

}  // namespace skipstone::expr
