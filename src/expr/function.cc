#include "expr/function.h"

#include <arrow/util/string.h>

#include <algorithm>
#include <unordered_map>

#include "expr/functions/kinds.h"

namespace skipstone::expr {
namespace {

using FunctionTable = std::unordered_map<std::string_view, const Function*>;

const FunctionTable& FunctionsByName() {
  static const FunctionTable table = [] {
    FunctionTable by_name;
    for (const auto kind : kFunctionKinds) {
      for (const Function& function : kind()) {
        for (const std::string_view name : arrow::internal::SplitString(function.names, ' ')) {
          by_name.emplace(name, &function);
        }
      }
    }
    return by_name;
  }();
  return table;
}

}  // namespace

const Function* FindFunction(std::string_view name) {
  const auto found = FunctionsByName().find(arrow::internal::AsciiToLower(name));
  return found == FunctionsByName().end() ? nullptr : found->second;
}

std::vector<std::string_view> FunctionNames() {
  std::vector<std::string_view> names;
  for (const auto& [name, function] : FunctionsByName()) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

}  // namespace skipstone::expr
