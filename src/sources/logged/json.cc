#include "sources/logged/json.h"

#include <rapidjson/encodings.h>
#include <rapidjson/stream.h>

#include <bit>
#include <charconv>

#include "base/bytes.h"
#include "base/parse_number.h"
#include "base/text.h"

namespace skipstone::logged {
namespace {

constexpr int kDeepestJson = 256;
constexpr uint32_t kReplacementCharacter = 0xFFFD;

// The first quote or backslash, or else `end`.
const char* FindSpecial(const char* at, const char* end) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto equal_bytes = [](uint64_t word, uint8_t byte) {
    word ^= kOnes * byte;
    return (word - kOnes) & ~word & (kOnes << 7);
  };
  for (; end - at >= 8; at += 8) {
    const auto word = Load<uint64_t>(at);
    const uint64_t found = equal_bytes(word, '"') | equal_bytes(word, '\\');
    if (found != 0) return at + (std::countr_zero(found) / 8);
  }
  while (at < end && *at != '"' && *at != '\\') ++at;
  return at;
}

// Takes the four digits of a \u escape.
uint32_t TakeCodeUnit(const char*& at, const char* end) {
  uint32_t unit = 0;
  if (end - at < 4 || std::from_chars(at, at + 4, unit, 16).ptr != at + 4) {
    return kReplacementCharacter;
  }
  at += 4;
  return unit;
}

// Half of a surrogate pair, which is left where a writer has cut a string, is no character.
uint32_t TakeCodePoint(const char*& at, const char* end) {
  const uint32_t high = TakeCodeUnit(at, end);
  if (high < 0xD800 || high > 0xDFFF) return high;
  if (high >= 0xDC00 || !std::string_view(at, end).starts_with("\\u")) return kReplacementCharacter;
  const char* after = at + 2;
  const uint32_t low = TakeCodeUnit(after, end);
  if (low < 0xDC00 || low > 0xDFFF) return kReplacementCharacter;
  at = after;
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

// No escape is shorter than what it stands for, but for a malformed one, which is left out.
void AppendUnescaped(std::string_view text, std::string& out) {
  const size_t before = out.size();
  out.resize(before + text.size());
  char* to = out.data() + before;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end;) {
    const char c = *at++;
    if (c != '\\') {
      *to++ = c;
    } else if (const char kind = *at++; kind == '"') {
      *to++ = kind;
    } else if (kind != 'u') {
      const size_t letter = std::string_view("bfnrt").find(kind);
      *to++ = letter == std::string_view::npos ? kind : "\b\f\n\r\t"[letter];
    } else {
      const char* const digits = at;
      const uint32_t point = TakeCodePoint(at, end);
      if (at == digits) continue;
      rapidjson::InsituStringStream encoded(to);
      encoded.PutBegin();
      rapidjson::UTF8<>::Encode(encoded, point);
      to += encoded.PutEnd(to);
    }
  }
  out.resize(to - out.data());
}

// Of a number or a word. Some writers put NaN and Infinity among statistics.
bool IsPartOfLiteral(char c) {
  return IsAsciiDigit(c) || IsAsciiLetter(c) || c == '-' || c == '+' || c == '.';
}

}  // namespace

Result<Json> Json::Parse(std::string_view text) {
  JsonCursor in(text);
  const Json value = in.Value();
  if (in.ok() && in.AtEnd()) return value;
  return Corrupt("its JSON is malformed or cut short");
}

std::optional<int64_t> Json::Int() const { return ParseNumber<int64_t>(raw_); }

std::string Json::Text() const {
  std::string text;
  AppendText(text);
  return text;
}

void Json::AppendText(std::string& out) const {
  if (!is_string()) {
    if (!is_null()) out += raw_;
  } else if (const auto inside = raw_.substr(1, raw_.size() - 2);
             inside.find('\\') == inside.npos) {
    out += inside;
  } else {
    AppendUnescaped(inside, out);
  }
}

Json Json::operator[](std::string_view key) const {
  const std::string only(key);
  return JsonCursor(raw_).Pick({&only, 1});
}

Json::Object Json::members() const {
  Object members;
  JsonCursor in(raw_);
  in.Members([&](std::string_view key) { members.insert_or_assign(std::string(key), in.Value()); });
  return members;
}

std::vector<Json> Json::elements() const {
  std::vector<Json> elements;
  JsonCursor in(raw_);
  in.Elements([&] { elements.push_back(in.Value()); });
  return elements;
}

char JsonCursor::Peek() {
  while (at_ < end_ && IsAsciiSpace(*at_)) ++at_;
  return at_ < end_ ? *at_ : '\0';
}

bool JsonCursor::AtEnd() { return Peek() == '\0' && at_ == end_; }

bool JsonCursor::Fail() {
  at_ = end_;
  ok_ = false;
  return false;
}

bool JsonCursor::Enter(char open, char close) {
  if (Peek() != open) {
    Value();
    return false;
  }
  if (++depth_ > kDeepestJson) return Fail();
  ++at_;
  return Peek() != close || Continue(close);
}

bool JsonCursor::Continue(char close) {
  const char next = Peek();
  if (next != ',' && next != close) return Fail();
  ++at_;
  if (next == close) --depth_;
  return next == ',';
}

bool JsonCursor::SkipString() {
  bool has_escapes = false;
  for (at_ = FindSpecial(at_ + 1, end_); at_ < end_; at_ = FindSpecial(at_ + 2, end_)) {
    if (*at_ == '"') {
      ++at_;
      return has_escapes;
    }
    if (end_ - at_ < 2) break;
    has_escapes = true;
  }
  return Fail();
}

std::string_view JsonCursor::Key(std::string& unescaped) {
  if (Peek() != '"') Fail();
  const char* const quote = at_;
  const bool has_escapes = ok_ && SkipString();
  const char* const after = at_;
  if (Peek() != ':') {
    Fail();
    return {};
  }
  ++at_;
  const std::string_view key(quote + 1, after - 1);
  if (!has_escapes) return key;
  unescaped.clear();
  AppendUnescaped(key, unescaped);
  return unescaped;
}

Json JsonCursor::Value() {
  const char first = Peek();
  const char* const start = at_;
  if (first == '"') {
    SkipString();
  } else if (first == '{') {
    Members([&](std::string_view /*key*/) { Value(); });
  } else if (first == '[') {
    Elements([&] { Value(); });
  } else {
    while (at_ < end_ && IsPartOfLiteral(*at_)) ++at_;
    if (at_ == start) Fail();
  }
  return ok_ ? Json({start, at_}) : Json();
}

Json JsonCursor::Pick(std::span<const std::string> keys) {
  if (keys.empty()) return Value();
  Json picked;
  Members([&](std::string_view key) {
    if (key == keys[0]) {
      picked = Pick(keys.subspan(1));
    } else {
      Value();
    }
  });
  return picked;
}

}  // namespace skipstone::logged
