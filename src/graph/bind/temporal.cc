// Chooses the shared functions for Cypher's dates, times and durations.
#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include "graph/bind/value_builder.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

constexpr std::array<std::string_view, 5> kInstantKinds = {"date", "localtime", "time",
                                                           "localdatetime", "datetime"};

constexpr auto kOtherTemporals = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"duration", "cypher_duration"},
    {"duration.between", "cypher_duration_between"},
    {"duration.inmonths", "cypher_duration_in_months"},
    {"duration.indays", "cypher_duration_in_days"},
    {"duration.inseconds", "cypher_duration_in_seconds"},
    {"datetime.fromepoch", "cypher_from_epoch"},
    {"datetime.fromepochmillis", "cypher_from_epoch_millis"},
});

}  // namespace

Value ValueBuilder::Now() {
  if (!now_) {
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    const int64_t micros = std::chrono::floor<std::chrono::microseconds>(since_1970).count();
    now_ = ArrayOf(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), std::vector{micros});
  }
  return Constant(now_);
}

Result<std::optional<Value>> ValueBuilder::TemporalFunction(std::string_view name, Values args) {
  if (name == "timestamp" && args.empty()) return Property(Now(), "epochMillis");
  const std::string_view kind = name.substr(0, name.find('.'));
  const std::string_view method = name.substr(kind.size());
  const auto* const other =
      std::ranges::find(kOtherTemporals, name, [](auto& each) { return each.first; });
  const bool is_clock =
      method.empty() || method == ".transaction" || method == ".statement" || method == ".realtime";
  std::string function;
  if (other != kOtherTemporals.end()) {
    function = other->second;
  } else if (std::ranges::count(kInstantKinds, kind) > 0 && (is_clock || method == ".truncate")) {
    function = Concat("cypher_", kind, is_clock ? "" : "_truncate");
  } else {
    return std::nullopt;
  }
  if (std::ranges::any_of(args, &CypherType::is_null, &Value::type)) return Null();
  if (is_clock && kind != "duration") {
    const bool names_zone = args.size() == 1 && args[0].type.is_map() &&
                            args[0].type.children.size() == 1 && args[0].type.key(0) == "timezone";
    if (names_zone || (!method.empty() && args.size() == 1)) {
      ARROW_ASSIGN_OR_RAISE(const Value zone, names_zone ? Field(args[0], 0) : args[0]);
      ARROW_ASSIGN_OR_RAISE(args[0], Call("cypher_datetime",
                                          Values{Text("datetime"), Now(), Text("timezone"), zone}));
    }
    if (args.empty()) args.push_back(Now());
  }
  for (const Value& arg : args) {
    if (arg.type.is_element()) return Refuse(name, "() cannot take ", arg.type.Name());
  }
  // A zone is part of the result's type, so the entries of a map go one by one, constants as such.
  if (!args.empty() && args.back().type.is_map()) {
    const Value map = std::move(args.back());
    args.pop_back();
    for (size_t i = 0; i < map.type.children.size(); ++i) {
      args.push_back(Text(map.type.key(i)));
      ARROW_ASSIGN_OR_RAISE(args.emplace_back(), Field(map, i));
    }
    return UnlessNull(map, Call(function, args));
  }
  return Call(function, args);
}

}  // namespace skipstone::graph
