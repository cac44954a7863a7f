// JSON that is decoded only where it is asked for. A log is mostly statistics that a query does not
// need, so stepping over them must cost next to nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::logged {

// A view of one well-formed value. What is absent counts as null, and a value of another kind than
// the one asked for as empty.
class Json {
 public:
  using Object = std::map<std::string, Json, std::less<>>;

  Json() = default;
  static Result<Json> Parse(std::string_view text);

  std::string_view raw() const { return raw_; }
  bool is_null() const { return raw_.empty() || raw_ == "null"; }
  bool is_string() const { return raw_.starts_with('"'); }
  bool is_object() const { return raw_.starts_with('{'); }
  bool is_array() const { return raw_.starts_with('['); }

  std::optional<int64_t> Int() const;
  // A string without its quotes and escapes, nothing for null, and anything else as it stands.
  std::string Text() const;
  void AppendText(std::string& out) const;

  // Each passes over the whole value.
  Json operator[](std::string_view key) const;
  Object members() const;
  std::vector<Json> elements() const;

 private:
  friend class JsonCursor;
  explicit Json(std::string_view raw) : raw_(raw) {}

  std::string_view raw_;
};

// Reads values from front to back. After malformed text ok() is false for good, and there are no
// more members.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  bool ok() const { return ok_; }
  // Whether only white space is left.
  bool AtEnd();
  bool AtObject() { return Peek() == '{'; }

  // Each of these takes the next value.
  Json Value();
  // Calls visit(key) for each member, which must take the member's value. Anything but an object
  // has no members.
  template <typename Visit>
  void Members(const Visit& visit) {
    std::string unescaped;
    for (bool more = Enter('{', '}'); more; more = Continue('}')) visit(Key(unescaped));
  }
  // The same, with visit(), for an array.
  template <typename Visit>
  void Elements(const Visit& visit) {
    for (bool more = Enter('[', ']'); more; more = Continue(']')) visit();
  }
  // The part of the value that `keys` lead to.
  Json Pick(std::span<const std::string> keys);

 private:
  char Peek();
  bool Fail();
  bool Enter(char open, char close);
  bool Continue(char close);
  std::string_view Key(std::string& unescaped);
  // Returns whether it has escapes. REQUIRES: a quote is next.
  bool SkipString();

  const char* at_;
  const char* end_;
  int depth_ = 0;
  bool ok_ = true;
};

}  // namespace skipstone::logged
