// JSON, which is stored as text.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace skipstone::types {

// Whether `type` is Arrow's extension type for JSON.
bool IsJsonType(const arrow::DataType& type);

// One step into a document: a key for an object, a position for an array, or either.
struct JsonStep {
  std::optional<std::string> key;
  std::optional<int64_t> position;  // From 0, or from the end if negative.
};

// Parses one document after another in the same memory. As in DuckDB, it takes NaN, Infinity and a
// comma before a closing bracket.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  // Whether `text` is JSON. If so, the whole of it becomes the current value.
  bool Parse(std::string_view text);
  // Makes a part of the current value current. False if it has no such part.
  bool Descend(std::span<const JsonStep> path);

  // These are about the current value, and a view stays valid until the next call.

  bool is_null() const;
  // 0 for anything but an array.
  int64_t array_length() const;
  // Without white space.
  std::string_view Json();
  // A string without its quotes, and anything else as Json().
  std::string_view Text();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skipstone::types
