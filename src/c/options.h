// Reads the options of a call, which are pairs of strings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "skipstone/skipstone.h"

namespace skipstone::c {

// Ask for every key that the call knows, and then Check() before using any answer.
class Options {
 public:
  Options(const skipstone_option* options, size_t count);

  std::optional<std::string> Text(std::string_view key);
  std::optional<int64_t> Integer(std::string_view key);
  std::optional<bool> Boolean(std::string_view key);
  // The values of a key that may be repeated.
  std::vector<std::string> List(std::string_view key);
  // NAME and the value of each `prefix`NAME, in order.
  std::vector<std::pair<std::string, std::string>> Named(std::string_view prefix);

  template <typename Value>
  std::optional<Value> Choice(std::string_view key,
                              std::initializer_list<std::pair<std::string_view, Value>> choices) {
    const std::optional<std::string> text = Text(key);
    if (!text) return std::nullopt;
    std::string names;
    for (const auto& [name, value] : choices) {
      if (name == *text) return value;
      names.append(names.empty() ? "" : " or ").append(name);
    }
    Refuse(key, names, *text);
    return std::nullopt;
  }

  // Those that several calls have.
  std::optional<std::vector<std::string>> Columns();
  std::optional<Layout> FileLayout();
  std::optional<Host> ForHost();

  // The first bad value, or else the first key that was never asked for.
  Status Check() const;

 private:
  void Refuse(std::string_view key, std::string_view wanted, std::string_view found);

  std::vector<std::pair<std::string_view, std::string_view>> unread_;
  std::string known_;
  Status status_;
};

}  // namespace skipstone::c
