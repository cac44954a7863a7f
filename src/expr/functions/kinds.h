// The parts of the function table. Each is defined in the file of its name.
#pragma once

#include <array>
#include <span>

#include "expr/function.h"

namespace skipstone::expr {

std::span<const Function> ArithmeticFunctions();
std::span<const Function> ComparisonFunctions();
std::span<const Function> LogicFunctions();

inline constexpr std::array kFunctionKinds = {
    ArithmeticFunctions,
    ComparisonFunctions,
    LogicFunctions,
};

}  // namespace skipstone::expr
