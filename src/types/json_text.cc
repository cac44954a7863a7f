#include "types/json_text.h"

#include <arrow/extension_type.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <charconv>
#include <vector>

#include "types/json_number.h"

namespace skipstone::types {
namespace {

// A document as a flat list, so that no depth of nesting needs recursion.
struct JsonTape : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonTape> {
  enum class Kind : uint8_t { kWord, kNumber, kString, kObject, kArray, kEndObject, kEndArray };
  struct Token {
    Kind kind;
    size_t begin = 0;  // In `texts`.
    size_t size = 0;   // Of the text, or the count of an array's elements.
    size_t next = 0;   // The token after this value.
  };

  std::string_view TextOf(const Token& token) const {
    return std::string_view(texts).substr(token.begin, token.size);
  }
  bool Add(Kind kind, std::string_view text = {}) {
    tokens.push_back({kind, texts.size(), text.size(), tokens.size() + 1});
    texts += text;
    return true;
  }
  bool Open(Kind kind) {
    open.push_back(tokens.size());
    return Add(kind);
  }
  bool Close(Kind kind, size_t count) {
    Add(kind);
    tokens[open.back()].next = tokens.size();
    tokens[open.back()].size = count;
    open.pop_back();
    return true;
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): that is how rapidjson calls them.
  bool Null() { return Add(Kind::kWord, "null"); }
  bool Bool(bool value) { return Add(Kind::kWord, value ? "true" : "false"); }
  bool RawNumber(const char* text, size_t size, bool) { return Add(Kind::kNumber, {text, size}); }
  bool String(const char* text, size_t size, bool) { return Add(Kind::kString, {text, size}); }
  bool StartObject() { return Open(Kind::kObject); }
  bool StartArray() { return Open(Kind::kArray); }
  bool EndObject(size_t count) { return Close(Kind::kEndObject, count); }
  bool EndArray(size_t count) { return Close(Kind::kEndArray, count); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  std::vector<Token> tokens;
  std::vector<size_t> open;
  std::string texts;
};

using JsonWriter = rapidjson::Writer<rapidjson::StringBuffer>;

// An integer keeps all its digits, and a fraction is spelled as its double is.
void WriteJsonNumber(std::string_view text, JsonWriter& out) {
  double value = 0;
  if (text.find_first_of(".eE") != std::string_view::npos &&
      std::from_chars(text.begin(), text.end(), value).ec == std::errc()) {
    const std::string spelled = JsonOfDouble(value);
    out.RawValue(spelled.data(), spelled.size(), rapidjson::kNumberType);
  } else {
    if (text == "-0") text = "0";
    out.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }
}

}  // namespace

bool IsJsonType(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.json";
}

struct JsonReader::State {
  const JsonTape::Token& token() const { return tape.tokens[current]; }

  rapidjson::Reader reader;
  JsonTape tape;
  size_t current = 0;
  rapidjson::StringBuffer written;
  JsonWriter writer;
};

JsonReader::JsonReader() : state_(std::make_unique<State>()) {}
JsonReader::~JsonReader() = default;

bool JsonReader::Parse(std::string_view text) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag |
                              rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseTrailingCommasFlag;
  JsonTape& tape = state_->tape;
  tape.tokens.clear();
  tape.open.clear();
  tape.texts.clear();
  state_->current = 0;
  rapidjson::MemoryStream in(text.data(), text.size());
  // The parser takes a NUL for the end.
  return !state_->reader.Parse<kFlags>(in, tape).IsError() && in.Tell() == text.size();
}

size_t JsonReader::error_position() const { return state_->reader.GetErrorOffset(); }

void JsonReader::Rewind() { state_->current = 0; }

bool JsonReader::Descend(std::span<const JsonStep> path) {
  const auto& tokens = state_->tape.tokens;
  for (const JsonStep& step : path) {
    const JsonTape::Token& parent = state_->token();
    size_t child = state_->current + 1;
    if (parent.kind == JsonTape::Kind::kObject && step.key) {
      while (child + 1 < parent.next && state_->tape.TextOf(tokens[child]) != *step.key) {
        child = tokens[child + 1].next;
      }
      if (++child == parent.next) return false;
    } else if (parent.kind == JsonTape::Kind::kArray && step.position) {
      int64_t position = *step.position + (*step.position < 0 ? array_length() : 0);
      if (position < 0 || position >= array_length()) return false;
      for (; position > 0; --position) child = tokens[child].next;
    } else {
      return false;
    }
    state_->current = child;
  }
  return true;
}

bool JsonReader::is_null() const {
  const JsonTape::Token& token = state_->token();
  return token.kind == JsonTape::Kind::kWord && state_->tape.TextOf(token) == "null";
}

bool JsonReader::is_string() const { return state_->token().kind == JsonTape::Kind::kString; }
bool JsonReader::is_array() const { return state_->token().kind == JsonTape::Kind::kArray; }

std::optional<std::vector<std::string>> JsonReader::keys() const {
  if (state_->token().kind != JsonTape::Kind::kObject) return std::nullopt;
  const auto& tokens = state_->tape.tokens;
  std::vector<std::string> keys;
  for (size_t key = state_->current + 1; key + 1 < state_->token().next;
       key = tokens[key + 1].next) {
    keys.emplace_back(state_->tape.TextOf(tokens[key]));
  }
  return keys;
}

int64_t JsonReader::array_length() const {
  const JsonTape::Token& token = state_->token();
  return token.kind == JsonTape::Kind::kArray ? static_cast<int64_t>(token.size) : 0;
}

std::string_view JsonReader::Json() {
  using enum JsonTape::Kind;
  JsonWriter& out = state_->writer;
  state_->written.Clear();
  out.Reset(state_->written);
  for (size_t i = state_->current; i < state_->token().next; ++i) {
    const JsonTape::Token& token = state_->tape.tokens[i];
    const std::string_view text = state_->tape.TextOf(token);
    if (token.kind == kWord) out.RawValue(text.data(), text.size(), rapidjson::kNullType);
    if (token.kind == kNumber) WriteJsonNumber(text, out);
    if (token.kind == kString) out.String(text.data(), text.size());
    if (token.kind == kObject) out.StartObject();
    if (token.kind == kArray) out.StartArray();
    if (token.kind == kEndObject) out.EndObject();
    if (token.kind == kEndArray) out.EndArray();
  }
  return {state_->written.GetString(), state_->written.GetSize()};
}

std::string_view JsonReader::Text() {
  const JsonTape::Token& token = state_->token();
  return token.kind == JsonTape::Kind::kString ? state_->tape.TextOf(token) : Json();
}

}  // namespace skipstone::types
