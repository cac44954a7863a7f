#include "format/lance/protobuf.h"

#include "base/byte_cursor.h"

namespace skipstone::lance {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

}  // namespace

// Steps through the fields of a message.
class Message::Fields {
 public:
  explicit Fields(const Message& message) : in_(message.bytes_), malformed_(message.malformed_) {}

  bool Next() {
    if (in_.left() == 0) return false;
    const auto key = in_.Varint<uint32_t>();
    field = static_cast<int>(key >> 3);
    type = static_cast<int>(key & 7);
    if (type == kVarint) {
      number = static_cast<int64_t>(in_.Varint());
    } else if (type == kDelimited) {
      text = in_.Bytes(in_.Varint());
    } else if (type == kFixed64 || type == kFixed32) {
      in_.Bytes(type == kFixed64 ? 8 : 4);
    } else {
      in_.Fail();
    }
    if (field == 0) in_.Fail();
    *malformed_ |= !in_.ok();
    return in_.ok();
  }
  bool Next(int wanted) {
    while (Next()) {
      if (field == wanted) return true;
    }
    return false;
  }

  int field = 0;
  int type = 0;
  int64_t number = 0;
  std::string_view text;

 private:
  ByteCursor in_;
  bool* malformed_;
};

bool Message::Has(int field) const { return Fields(*this).Next(field); }

int Message::Choice() const {
  Fields fields(*this);
  return fields.Next() ? fields.field : 0;
}

int64_t Message::Number(int field) const {
  Fields fields(*this);
  return fields.Next(field) && fields.type == kVarint ? fields.number : 0;
}

std::string_view Message::Text(int field) const {
  Fields fields(*this);
  return fields.Next(field) && fields.type == kDelimited ? fields.text : std::string_view();
}

std::vector<Message> Message::Children(int field) const {
  std::vector<Message> children;
  for (Fields fields(*this); fields.Next(field);) {
    if (fields.type == kDelimited) children.push_back({fields.text, malformed_});
  }
  return children;
}

std::vector<int64_t> Message::Numbers(int field) const {
  std::vector<int64_t> numbers;
  for (Fields fields(*this); fields.Next(field);) {
    if (fields.type == kVarint) numbers.push_back(fields.number);
    if (fields.type != kDelimited) continue;
    ByteCursor packed(fields.text);
    while (packed.left() > 0) numbers.push_back(static_cast<int64_t>(packed.Varint()));
    *malformed_ |= !packed.ok();
  }
  return numbers;
}

void AppendChild(std::string& out, int field, std::string_view child) {
  AppendVarint(out, static_cast<uint32_t>((field << 3) | kDelimited));
  AppendVarint(out, child.size());
  out += child;
}

}  // namespace skipstone::lance
