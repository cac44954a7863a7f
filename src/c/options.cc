#include "c/options.h"

#include "base/parse_number.h"
#include "base/text.h"
#include "c/call.h"

namespace skipstone::c {

Options::Options(const skipstone_option* options, size_t count) {
  if (options == nullptr && count > 0) {
    status_ = Error(ErrorKind::kArgument, "the options are NULL, but their number is not 0");
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    unread_.emplace_back(View(options[i].key), View(options[i].value));
  }
}

std::vector<std::string> Options::List(std::string_view key) {
  known_.append(", ").append(key);
  std::vector<std::string> values;
  for (const auto& [name, value] : unread_) {
    if (name == key) values.emplace_back(value);
  }
  std::erase_if(unread_, [&](const auto& option) { return option.first == key; });
  return values;
}

std::vector<std::pair<std::string, std::string>> Options::Named(std::string_view prefix) {
  known_.append(", ").append(prefix).append("NAME");
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& [name, value] : unread_) {
    if (name.starts_with(prefix)) pairs.emplace_back(name.substr(prefix.size()), value);
  }
  std::erase_if(unread_, [&](const auto& option) { return option.first.starts_with(prefix); });
  return pairs;
}

std::optional<std::string> Options::Text(std::string_view key) {
  std::vector<std::string> values = List(key);
  if (values.empty()) return std::nullopt;
  if (values.size() > 1) {
    status_ &= Error(ErrorKind::kArgument, "the option ", key, " is given more than once");
  }
  return std::move(values.front());
}

std::optional<int64_t> Options::Integer(std::string_view key) {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  const auto number = ParseNumber<int64_t>(*text);
  if (!number) Refuse(key, "an integer", *text);
  return number;
}

std::optional<bool> Options::Boolean(std::string_view key) {
  return Choice<bool>(key, {{"true", true}, {"false", false}});
}

std::optional<std::vector<std::string>> Options::Columns() {
  std::vector<std::string> columns = List("column");
  const bool none = Boolean("no_columns").value_or(false);
  if (none && !columns.empty()) {
    status_ &= Error(ErrorKind::kArgument, "give either column or no_columns, not both");
  }
  if (columns.empty() && !none) return std::nullopt;
  return columns;
}

std::optional<Host> Options::ForHost() { return Choice<Host>("host", {{"spark", Host::kSpark}}); }

std::optional<Layout> Options::FileLayout() {
  return Choice<Layout>("layout", {{"lookup", Layout::kLookup}, {"compact", Layout::kCompact}});
}

Status Options::Check() const {
  if (!status_.ok() || unread_.empty()) return status_;
  return Error(ErrorKind::kArgument, "unknown option ", QuoteExcerpt(unread_.front().first, '"'),
               "; this call takes ", known_.empty() ? "none" : known_.substr(2));
}

void Options::Refuse(std::string_view key, std::string_view wanted, std::string_view found) {
  status_ &= Error(ErrorKind::kArgument, "the option ", key, " must be ", wanted, ", not ",
                   QuoteExcerpt(found, '"'));
}

}  // namespace skipstone::c
