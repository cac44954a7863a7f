// Functions of JSON, which may also be given as plain text.

#include "expr/functions/json.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/parse_number.h"
#include "base/text.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "types/json_text.h"
#include "types/type_names.h"

namespace skipstone::expr {
namespace {

using JsonPath = std::vector<types::JsonStep>;

// RFC 6901: /a/0, with ~1 for a slash and ~0 for a tilde.
JsonPath ReadJsonPointer(std::string_view text) {
  JsonPath path;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '/') {
      path.push_back({.key = ""});
    } else if (text.substr(i, 2) == "~0" || text.substr(i, 2) == "~1") {
      *path.back().key += text[++i] == '0' ? '~' : '/';
    } else {
      *path.back().key += text[i];
    }
  }
  for (types::JsonStep& step : path) {
    if (*step.key == "0" || *step.key >= "1") step.position = ParseNumber<int64_t>(*step.key);
  }
  return path;
}

// Takes .key, ."key", [0], [-1] or [#-1] off the front of `rest`.
std::optional<types::JsonStep> TakeJsonStep(std::string_view& rest) {
  if (rest.starts_with(".\"")) {
    std::string key;
    for (size_t i = 2; i < rest.size(); key += rest[i++]) {
      if (rest[i] == '"') {
        rest.remove_prefix(i + 1);
        return {{.key = std::move(key)}};
      }
      if (rest.substr(i, 2) == "\\\"" || rest.substr(i, 2) == "\\\\") ++i;
    }
    return std::nullopt;
  }
  if (rest.starts_with('.')) {
    const std::string_view key = rest.substr(1, rest.find_first_of(".[", 1) - 1);
    rest.remove_prefix(key.size() + 1);
    if (key.empty() || key.starts_with('*')) return std::nullopt;
    return {{.key = std::string(key)}};
  }
  const size_t close = rest.find(']');
  if (!rest.starts_with('[') || close == std::string_view::npos) return std::nullopt;
  const size_t start = rest.starts_with("[#-") ? 2 : 1;
  const auto position = ParseNumber<int64_t>(rest.substr(start, close - start));
  rest.remove_prefix(close + 1);
  return position ? std::optional(types::JsonStep{.position = position}) : std::nullopt;
}

// A path that starts with $, a pointer that starts with /, or else one key.
Result<JsonPath> ParseJsonPath(std::string_view text) {
  if (text.empty() || text.starts_with('/')) return ReadJsonPointer(text);
  if (!text.starts_with('$')) return JsonPath{{.key = std::string(text)}};
  JsonPath path;
  for (std::string_view rest = text.substr(1); !rest.empty();) {
    std::optional<types::JsonStep> step = TakeJsonStep(rest);
    if (!step) {
      return BadValue(QuoteExcerpt(text, '\''),
                      " is not a JSON path such as '$.a[0]'; wildcards are not supported");
    }
    path.push_back(*std::move(step));
  }
  return path;
}

// A position, or text.
Result<JsonPath> ReadJsonPath(const Vector& paths, int64_t row) {
  const Cells cells(paths);
  if (paths.type()->id() != arrow::Type::INT64) return ParseJsonPath(cells.Bytes(row));
  return JsonPath{{.position = static_cast<int64_t>(cells.Key(row))}};
}

// `write(json, row, out)` is called with the value at the path. Where there is none, it is null.
template <typename Writer, typename Write>
Result<Overload> AtJsonPath(const BoundExprs& args, const TypePtr& type, const Write& write) {
  const bool by_position = args.size() > 1 && IsInteger(*args[1]->type);
  std::optional<JsonPath> fixed;
  if (args.size() == 1) {
    fixed.emplace();
  } else if (ConstantText(*args[1])) {
    ARROW_ASSIGN_OR_RAISE(fixed, ReadJsonPath(Vector::Flat(args[1]->value), 0));
  } else if (const auto position = ConstantInteger(*args[1])) {
    fixed = JsonPath{{.position = static_cast<int64_t>(*position)}};
  }
  const auto kernel = [=](Args in, int64_t rows) {
    const Cells texts(in[0]);
    types::JsonReader json;
    JsonPath path = fixed.value_or(JsonPath());
    return MapRows<Writer>(type, in, rows, [&](int64_t row, Writer& out) -> Status {
      if (!json.Parse(texts.Bytes(row))) {
        return BadValue(QuoteExcerpt(texts.Bytes(row), '\''),
                        " is not JSON; json_valid() tests for that");
      }
      if (!fixed) {
        ARROW_ASSIGN_OR_RAISE(path, ReadJsonPath(in[1], row));
      }
      json.Descend(path) ? write(json, row, out) : out.SetNull(row);
      return Status::OK();
    });
  };
  return Taking(args, {arrow::utf8(), by_position ? arrow::int64() : arrow::utf8()},
                {.type = type, .kernel = kernel, .can_fail = true});
}

Result<Overload> ResolveJsonExtract(const BoundExprs& args) {
  return AtJsonPath<BytesWriter>(
      args, types::FindTypeName("json"),
      [](types::JsonReader& json, int64_t, BytesWriter& out) { out.Append(json.Json()); });
}

Result<Overload> ResolveJsonExtractText(const BoundExprs& args) {
  return AtJsonPath<BytesWriter>(args, arrow::utf8(),
                                 [](types::JsonReader& json, int64_t row, BytesWriter& out) {
                                   json.is_null() ? out.SetNull(row) : out.Append(json.Text());
                                 });
}

Result<Overload> ResolveJsonLength(const BoundExprs& args) {
  return AtJsonPath<FixedWriter>(args, arrow::uint64(),
                                 [](types::JsonReader& json, int64_t row, FixedWriter& out) {
                                   out.SetKey(row, json.array_length());
                                 });
}

Result<Overload> ResolveJsonValid(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Cells texts(in[0]);
    types::JsonReader json;
    return MapFixed(arrow::boolean(), in, rows, [&](int64_t row, FixedWriter& out) {
      out.values<bool>()[row] = json.Parse(texts.Bytes(row));
    });
  };
  return Taking(args, {arrow::utf8()}, {.type = arrow::boolean(), .kernel = kernel});
}

}  // namespace

bool IsJsonOperator(std::string_view name, std::string_view arrow) {
  const Function* const function = FindFunction(name);
  return function != nullptr && function == FindFunction(arrow);
}

std::vector<std::string> KeysOfJsonPath(std::string_view path) {
  std::vector<std::string> keys;
  for (types::JsonStep& step : ParseJsonPath(path).ValueOr(JsonPath())) {
    if (step.position) return {};
    keys.push_back(*std::move(step.key));
  }
  return keys;
}

std::span<const Function> JsonFunctions() {
  static constexpr Function kFunctions[] = {
      {"json_extract json_extract_path ->", 2, 2, ResolveJsonExtract},
      {"json_extract_string json_extract_path_text ->>", 2, 2, ResolveJsonExtractText},
      {"json_array_length", 1, 2, ResolveJsonLength},
      {"json_valid", 1, 1, ResolveJsonValid},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
