// JSON, which is stored as text.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
  // The byte at which the last Parse() failed.
  size_t error_position() const;
  // Makes the whole document current again.
  void Rewind();
  // Makes a part of the current value current. False if it has no such part.
  bool Descend(std::span<const JsonStep> path);

  // These are about the current value, and a view stays valid until the next call.

  bool is_null() const;
  bool is_string() const;
  bool is_array() const;
  // In order, with any repeats. Unset for anything but an object.
  std::optional<std::vector<std::string>> keys() const;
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
