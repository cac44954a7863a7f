// The types of Cypher's values, and columns of them in the form that queries compute on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scan/row_store.h"
#include "types/value_type.h"

namespace skipstone::graph {

// A node's or relationship's number within its table. It is also its slot, if the table is held.
// What a graph stores of them takes 32 bits each where they fit.
using ElementId = uint64_t;
inline constexpr ElementId kNoElement = UINT64_MAX;

struct CypherType {
  // Looks through a dictionary.
  static CypherType Of(const TypePtr& type);
  static CypherType Element(int table);

  types::ValueKind kind() const { return value.kind; }
  bool is_null() const { return kind() == types::ValueKind::kNull; }
  bool is_element() const { return table >= 0; }
  bool is_text() const { return value.domain == types::Domain::kBytes; }
  bool is_floating() const { return types::IsFloating(kind()); }
  bool is_number() const {
    return (kind() == types::ValueKind::kExact || is_floating()) && !is_opaque();
  }
  bool is_integer() const { return kind() == types::ValueKind::kExact && !is_decimal(); }
  bool is_decimal() const;
  // It can be returned and tested for null, and nothing else.
  bool is_opaque() const {
    return !is_element() && (kind() == types::ValueKind::kOther || value.is_wide_decimal());
  }
  // The widest type that is computed on in the same way, such as int64 for int8.
  CypherType Widest() const;
  // For messages, such as "a string".
  std::string Name() const;

  TypePtr arrow;
  types::ValueType value;
  int table = -1;  // For a whole node or relationship: its table in the graph.
};

// Cypher orders only values of one kind. Others are unequal, and neither is less.
bool AreOrdered(const CypherType& a, const CypherType& b);

// Text is in `texts`, and all else in `words`: the stored integer, an ElementId, or the FloatKey()
// of a float, so that one order and one equality serve for all. A null row may hold anything.
struct Values {
  Values() = default;
  Values(int64_t size, bool text)
      : nulls(size), words(text ? 0 : size), texts(text ? size : 0), is_text(text) {}
  static Values OfIds(std::span<const ElementId> ids);

  int64_t size() const { return std::ssize(nulls); }
  int64_t memory_bytes() const;
  Values Select(std::span<const uint32_t> rows) const;
  Values Select(std::span<const ElementId> rows) const;
  Values Slice(int64_t begin, int64_t end) const;

  std::vector<uint8_t> nulls;
  std::vector<int64_t> words;
  std::vector<std::string_view> texts;  // Whoever made them keeps their bytes alive.
  bool is_text = false;
};

// In the order of ORDER BY, where null is last. REQUIRES: the two have one type.
inline int CompareRows(const Values& a, int64_t i, const Values& b, int64_t j) {
  if ((a.nulls[i] | b.nulls[j]) != 0) return a.nulls[i] - b.nulls[j];
  if (a.is_text) return a.texts[i].compare(b.texts[j]);
  return (a.words[i] > b.words[j]) - (a.words[i] < b.words[j]);
}

// Holds text at addresses that never change.
class TextArena {
 public:
  char* Allocate(size_t size);
  std::string_view Copy(std::string_view text);
  int64_t memory_bytes() const { return bytes_; }

 private:
  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> free_;
  int64_t bytes_ = 0;
};

// Values that own their text.
struct HeldValues {
  // REQUIRES: every call gives values of one type.
  void Append(const Values& from, int64_t row) {
    values.is_text = from.is_text;
    values.nulls.push_back(from.nulls[row]);
    if (from.is_text) {
      values.texts.push_back(from.nulls[row] != 0 ? "" : arena.Copy(from.texts[row]));
    } else {
      values.words.push_back(from.words[row]);
    }
  }
  int64_t memory_bytes() const { return values.memory_bytes() + arena.memory_bytes(); }

  Values values;
  TextArena arena;
};

// The text points into the store. A number that needs more than 64 bits is an error.
Result<Values> ReadValues(const scan::RowStore& store, int column,
                          std::span<const scan::Slot> slots, const CypherType& type);
// REQUIRES: the type is neither opaque nor an element, and the values fit it.
Result<ArrayPtr> ToArray(const Values& values, const CypherType& type);

}  // namespace skipstone::graph
